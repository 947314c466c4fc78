//! Nothing is lost or doubled, and no way is a dead end.

use serde_json::json;
use testkit::{Model, Reply, bash, tool, wait_until};

use super::{assert_has, attribute, finished, site};
use crate::project;

#[test]
fn an_edited_message_keeps_its_place_and_a_correction_goes_first() {
    let (project, model) =
        (project(), Model::scripted([bash("while :; do echo beat; sleep 0.05; done")]));
    let site = site(&project, &model);
    let session = site.begin("start");
    let mut tab = site.follow(&session, "");
    tab.until("<code>beat");
    for text in ["first", "second"] {
        site.post(&session, &[("text", text)]).succeeds();
    }
    let queue = attribute(&tab.until("second"), "action", "queue");
    site.post(&format!("{session}/-/stop"), &[]).succeeds();
    tab.until("Turn 1");
    wait_until(|| !site.get(&session).body.contains("data-running"));
    site.post(&queue, &[("do", "edit"), ("text", "edited")]).succeeds();
    assert!(!site.get(&session).body.contains("data-running"));
    for _ in 0..2 {
        site.post(&session, &[("text", "mend"), ("nonce", "1")]).succeeds();
    }
    tab.until("Turn 4");
    let mut said = model.last().said_by("user");
    said.retain(|it| it.len() < 10);
    assert_eq!(said, ["start", "mend", "edited", "second"]);
}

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

#[test]
fn a_copied_preset_has_its_scripts_and_a_deleted_one_strands_no_session() {
    let (project, model) = (project(), Model::scripted([]));
    project
        .write(project.home.join("presets/mine/preset.yml"), "extends: standard")
        .write(project.home.join("presets/mine/lib/a.js"), "//");
    project.run(&model, &["--preset", "mine", "go"]).succeeds();
    let (site, session) = (site(&project, &model), format!("/s/{}", project.session_id()));
    site.post("/x/preset", &[("do", "copy"), ("original", "mine"), ("name", "twin")]).succeeds();
    assert!(project.home.join("presets/twin/lib/a.js").exists());
    site.post("/x/preset", &[("do", "delete"), ("name", "mine")]).succeeds();
    assert_has(&site.post(&session, &[("text", "more")]).body, &["/preset NAME"]);
    site.post(&session, &[("text", "/preset standard")]).succeeds();
    site.post(&session, &[("text", "more")]).succeeds();
    site.follow(&session, "").until("Turn 2");
}

#[test]
fn an_always_answer_is_taken_back_and_a_session_is_deleted() {
    let (project, model) = (project(), Model::scripted([bash("touch a")]));
    let site = site(project.patch("- {id: approval, config: {rules: {bash: ask}}}"), &model);
    let session = site.begin("go");
    let mut tab = site.follow(&session, "");
    site.post(
        &attribute(&tab.until("Run this command?"), "action", "answer"),
        &[("allow", "always")],
    )
    .succeeds();
    tab.until("Turn 1");
    site.post(&attribute(&site.get("/settings/permissions").body, "action", "forget-answer"), &[])
        .succeeds();
    assert!(!project.read(project.home.join("approvals.yaml")).contains("touch"));
    site.post(&format!("{session}/-/delete"), &[]).succeeds();
    assert_eq!(site.get(&session).status, 404);
}

#[test]
fn the_way_back_cannot_be_turned_off_policy_asks_first_and_headers_are_hidden() {
    let (project, model) = (project(), Model::scripted([]));
    let patch = "- {id: llm-pi-ai, config: {providers: {own: {baseURL: 'http://127.0.0.1:1', headers: {X-Key: dummy-secret}}}}}";
    let site = site(project.patch(patch), &model);
    let off = |row: &str| site.post(&format!("/x/row?row={row}"), &[("switch", "off")]);
    assert_eq!(["web-server", "ui-settings"].map(|row| off(row).status), [400, 400]);
    for row in ["approval", "sandbox"] {
        assert_has(&off(row).succeeds().body, &["Turn it off anyway"]);
    }
    assert_eq!(project.read(project.home.join("cordis.patch.yml")), patch);
    let form = site.get("/settings/plugins?row=llm-pi-ai").body;
    assert!(form.contains("X-Key") && !form.contains("dummy-secret"));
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
fn any_file_is_uploaded_and_the_user_runs_commands_and_follows_jobs() {
    let job = json!({ "command": "cat $DSH_HOME/uploads/*/*; sleep 600", "description": "d", "run_in_background": true });
    let (project, model) = (project(), Model::scripted([tool("bash", job)]));
    let site = site(&project, &model);
    let stored = site
        .send(&site.head("POST", "/uploads?name=..%2Fa+b.csv"), b"uploaded,1")
        .succeeds()
        .json();
    assert!(stored["done"].as_str().unwrap().ends_with("/_a_b.csv"), "{stored}");
    let session = finished(&site, "go");
    wait_until(|| site.get(&format!("{session}/panel/jobs")).body.contains("uploaded,1"));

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
fn a_search_leads_to_its_word_and_a_removed_workspace_comes_back() {
    let script =
        [Reply::saying("a needle")].into_iter().chain((0..60).map(|n| bash(&format!("echo {n}"))));
    let (project, model) = (project(), Model::scripted(script));
    let site = site(&project, &model);
    site.post("/workspaces", &[("do", "remove"), ("path", project.work.to_str().unwrap())])
        .succeeds();
    let session = finished(&site, "go");
    site.post(&session, &[("text", "on")]).succeeds();
    site.follow(&session, "").until("Turn 2");
    assert!(!site.get(&session).body.contains("a needle"));
    assert_has(
        &site.get(&attribute(&site.get("/search?words=needle").body, "href", "word=needle")).body,
        &["a needle"],
    );
    for list in ["/", "/sessions"] {
        assert_has(&site.get(list).body, &[&format!("href=\"{session}\"")]);
    }
}
