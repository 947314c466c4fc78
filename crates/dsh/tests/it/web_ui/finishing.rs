//! Nothing is lost or doubled, and no way is a dead end.

use serde_json::json;
use testkit::{Model, Reply, Site, bash, tool, wait_until};

use super::{ASK_FOR_BASH, BEATS, assert_has, attribute, between, finished, site};
use crate::project;

#[test]
fn a_refused_plan_keeps_its_reason() {
    let (project, model) =
        (project(), Model::scripted([tool("exit_plan_mode", json!({ "plan": "# P" }))]));
    let site = site(&project, &model);
    let session = site.begin("/plan it");
    let refuse = attribute(&site.follow(&session, "").until("Go ahead"), "formaction", "refuse");
    site.post(&refuse, &[("words-0", "too costly")]).succeeds();
    wait_until(|| model.last().raw.contains("I refuse this plan. too costly"));
}

fn copy_preset(site: &Site, original: &str, name: &str) {
    site.post("/x/preset", &[("do", "copy"), ("original", original), ("name", name)]).succeeds();
}

#[test]
fn a_copied_preset_has_its_scripts() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    copy_preset(&site, "minimal", "mine");
    project.write(project.home.join("presets/mine/lib/a.js"), "// Mine.");
    copy_preset(&site, "mine", "twin");
    assert_eq!(project.read(project.home.join("presets/twin/lib/a.js")), "// Mine.");
}

#[test]
fn a_deleted_preset_strands_no_session() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    copy_preset(&site, "minimal", "mine");
    project.run(&model, &["--preset", "mine", "go"]).succeeds();
    let session = format!("/s/{}", project.session_id());
    site.post("/x/preset", &[("do", "delete"), ("name", "mine")]).succeeds();
    let refusal = site.post(&session, &[("text", "more")]).body;
    site.post(&session, &[("text", "/preset standard")]).succeeds();
    site.post(&session, &[("text", "more")]).succeeds();
    site.follow(&session, "").until("Turn 2");
    assert_has(&refusal, &["/preset NAME"]);
}

#[test]
fn an_always_answer_is_listed_and_taken_back() {
    let script = [bash("touch a"), Reply::saying("made"), bash("touch a")];
    let (project, model) = (project(), Model::scripted(script));
    let site = site(project.patch(ASK_FOR_BASH), &model);
    let mut tab = site.follow(&site.begin("go"), "");
    let approval = attribute(&tab.until("Run this command?"), "action", "answer");
    site.post(&approval, &[("allow", "always")]).succeeds();
    tab.until("Turn 1");
    let page = site.get("/settings/permissions").body;
    let saved = between(&page, "What you have always allowed", "</section>");
    assert_has(saved, &["touch a"]);
    site.post(&attribute(saved, "action", "forget-answer"), &[]).succeeds();
    site.follow(&site.begin("again"), "").until("Run this command?");
}

#[test]
fn a_session_is_deleted() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let (session, log) = (finished(&site, "go"), project.log_file());
    let question = attribute(&site.get(&format!("{session}/-/manage")).body, "href", "delete");
    let deletion = attribute(&site.get(&question).body, "action", "delete");
    assert!(log.exists(), "it asks first");
    site.post(&deletion, &[]).succeeds();
    assert_eq!((site.get(&session).status, log.exists()), (404, false));
    assert!(!site.get("/").body.contains(&session));
}

#[test]
fn the_way_back_cannot_be_turned_off() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    for row in ["ui-settings", "web-server"] {
        let answer = site.post(&format!("/x/row?row={row}"), &[("switch", "off")]);
        assert_has(&answer.body, &["you could not come back"]);
        assert_has(&site.get(&format!("/settings/plugins?row={row}")).body, &["Turn off"]);
    }
}

#[test]
fn a_row_of_policy_is_turned_off_only_once_that_is_confirmed() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let is_off = |row| site.get(&format!("/settings/plugins?row={row}")).body.contains("Turn on");
    for row in ["approval", "sandbox"] {
        let answer = site.post(&format!("/x/row?row={row}"), &[("switch", "off")]).succeeds();
        assert!(!is_off(row), "{row}");
        assert_has(&answer.body, &["Turn it off anyway"]);
    }
    site.post("/x/row?row=approval", &[("switch", "off"), ("sure", "yes")]).succeeds();
    assert!(is_off("approval"));
}

#[test]
fn a_bundle_is_looked_at_added_updated_and_removed() {
    let (project, model) = (project(), Model::scripted([]));
    project.write("acme/commands/hi.md", "Say hi.");
    let site = site(&project, &model);
    let change = |verb, field, value| {
        site.post("/x/bundle", &[("do", verb), (field, value)]).succeeds().body
    };
    assert_has(&change("check", "source", "./acme"), &["It brings: commands", "with your rights"]);
    change("add", "source", "./acme");
    assert_has(&site.get("/settings/bundles").body, &["<b>acme</b>"]);
    project.write("acme/commands/hi.md", "Say hello.");
    assert_has(&change("update", "name", "acme"), &["+Say hello."]);
    change("remove", "name", "acme");
    assert!(!site.get("/settings/bundles").body.contains("<b>acme</b>"));
}

#[test]
fn any_file_is_uploaded_under_a_safe_name() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let stored = site.send(&site.head("POST", "/uploads?name=..%2Fa+b.csv"), b"a,1").succeeds();
    let path = std::path::PathBuf::from(stored.json()["done"].as_str().unwrap());
    assert!(path.starts_with(project.home.join("uploads")) && path.ends_with("_a_b.csv"));
    assert_eq!(project.read(path), "a,1");
}

#[test]
fn the_output_of_a_command_is_shown_while_it_runs() {
    let (project, model) = (project(), Model::scripted([bash(BEATS)]));
    let site = site(&project, &model);
    assert_has(&site.follow(&site.begin("go"), "").until("42-beat"), &["id=\"output\""]);
}

#[test]
fn the_output_of_a_job_is_shown_while_it_runs() {
    let job = json!({ "command": BEATS, "description": "d", "run_in_background": true });
    let (project, model) = (project(), Model::scripted([tool("bash", job)]));
    let site = site(&project, &model);
    let panel = format!("{}/panel/jobs", finished(&site, "go"));
    wait_until(|| site.get(&panel).body.contains("42-beat"));
    assert_has(&site.get(&panel).body, &[">Running<", "data-live"]);
}

#[test]
fn the_terminal_is_in_the_sessions_world() {
    let (project, model) = (project(), Model::scripted([]));
    crate::world::go_remote(&project, json!({}));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    for (wish, line) in [("start", ""), ("type", "echo $SIDE > where")] {
        let action = format!("/x/shell?session={}", &session[3..]);
        site.post(&action, &[("do", wish), ("line", line)]).succeeds();
    }
    wait_until(|| project.read("../outside/far/where") == "far\n");
}

#[test]
fn the_user_runs_commands_in_a_terminal_and_shows_it_to_the_model() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    let act = |wish, line| {
        site.post(&format!("/x/shell?session={}", &session[3..]), &[("do", wish), ("line", line)])
    };
    let shows =
        |text: &str| wait_until(|| site.get(&format!("{session}/panel/shell")).body.contains(text));
    act("start", "").succeeds();
    act("type", "test -t 0 && echo $((1 + 1))-asks && read n; echo $((n * 7))-ran; sleep 600")
        .succeeds();
    shows("2-asks");
    act("type", "6").succeeds();
    shows("42-ran");
    act("interrupt", "").succeeds();
    act("type", "echo $((n + 1))-kept").succeeds();
    shows("7-kept");
    act("share", "").succeeds();
    site.post(&session, &[("text", "see")]).succeeds();
    wait_until(|| model.last().raw.contains("7-kept"));
    act("type", "exit").succeeds();
    shows("Start a terminal");
    assert_has(&act("type", "true").body, &["The terminal has ended."]);
}

#[test]
fn a_session_in_a_workspace_that_was_removed_is_listed() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    site.post("/workspaces", &[("do", "remove"), ("path", project.work.to_str().unwrap())])
        .succeeds();
    let session = finished(&site, "go");
    assert_has(&site.get("/").body, &[&format!("href=\"{session}\"")]);
}
