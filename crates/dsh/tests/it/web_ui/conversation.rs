//! Sessions, and what a reconnect keeps.

use serde_json::json;
use testkit::{Model, Reply, bash, tool, wait_until};

use super::{ASK_FOR_BASH, assert_has, attribute, finished, site};
use crate::project;

#[test]
fn a_pending_approval_and_question_are_shown_again_after_a_reconnect() {
    let question =
        json!({ "id": "a", "question": "Which?", "options": [{ "label": "x" }, { "label": "y" }] });
    let script =
        [bash("echo made > file"), tool("ask_user_question", json!({ "questions": [question] }))];
    let (project, model) = (project(), Model::scripted(script));
    let site = site(project.patch(ASK_FOR_BASH), &model);
    let session = site.begin("go");
    let answers: [(_, &[_]); 2] = [
        ("Run this command?", &[("allow", "once")]),
        ("Which?</legend>", &[("choice-0", "1"), ("words-0", "soon")]),
    ];
    for (words, answer) in answers {
        let mut first = site.follow(&session, "");
        let (form, cursor) = (first.until(words), first.cursor.clone());
        drop(first);
        assert_eq!(site.follow(&session, &cursor).until(words), form);
        assert_has(&site.get(&session).body, &[&form]);
        let url = attribute(&form, "action", "answer");
        site.post(&url, answer).succeeds();
        assert_eq!(site.post(&url, answer).status, 400, "a second tab cannot answer it again");
    }
    site.follow(&session, "").until("Turn 1");
    assert_eq!(project.read("file"), "made\n");
    assert_has(&model.last().results()[1], &[r#""selected":["y"],"custom":"soon""#]);
}

#[test]
fn an_accepted_prompt_outlives_the_server() {
    let (project, model) = (project(), Model::scripted([bash("true")]));
    let first = site(project.patch(ASK_FOR_BASH), &model);
    let session = first.begin("go");
    first.follow(&session, "").until("Run this command?");
    first.post(&session, &[("text", "and then this")]).succeeds();
    drop(first);

    let second = site(&project, &model);
    let mut tab = second.follow(&session, "");
    let queued = tab.until("Queued");
    second.post(&attribute(&queued, "action", "queue"), &[("do", "steer")]).succeeds();
    tab.until("Turn 2");
    assert_has(&model.last().said_by("user").concat(), &["and then this"]);
}

#[test]
fn a_turn_goes_on_unseen_and_a_stream_resumes_with_just_what_it_has_missed() {
    let script =
        [Reply::saying("first answer"), bash("echo made > file"), Reply::saying("second answer")];
    let (project, model) = (project(), Model::scripted(script));
    let site = site(&project, &model);
    let session = finished(&site, "one");
    let cursor = attribute(&site.get(&session).body, "data-cursor", "");
    site.post(&session, &[("text", "two")]).succeeds();
    wait_until(|| project.logged("turn/end").len() == 2);

    let mut tab = site.follow(&session, &cursor);
    tab.until("Turn 2");
    let kinds: Vec<_> = tab.items.iter().map(|item| attribute(item, "class", "item")).collect();
    assert_eq!(kinds, ["item said", "item call", "item reply", "item end"]);
    assert_has(&tab.items.concat(), &["two", "echo made", "second answer"]);
}

#[test]
fn queued_messages_can_be_edited_deleted_and_used_to_steer() {
    let (project, model) = (project(), Model::scripted([bash("true")]));
    let site = site(project.patch(ASK_FOR_BASH), &model);
    let session = site.begin("go");
    let mut tab = site.follow(&session, "");
    let approval = attribute(&tab.until("Run this command?"), "action", "answer");
    for (text, change) in [("unwanted", "delete"), ("urgent", "steer"), ("misspelt", "edit")] {
        site.post(&session, &[("text", text)]).succeeds();
        let dock = tab.until(text);
        let url = attribute(dock.rsplit("<form").next().unwrap(), "action", "queue");
        site.post(&url, &[("do", change), ("text", "mended")]).succeeds();
    }
    site.post(&approval, &[("reason", "not now")]).succeeds();
    tab.until("Turn 2");
    let requests = model.requests();
    assert_has(&requests[1].raw, &["not now", "urgent"]);
    assert_eq!((requests.len(), requests[1].raw.contains("mended")), (3, false));
    assert_has(&requests[2].raw, &["mended"]);
    assert!(!requests[2].raw.contains("unwanted") && !requests[2].raw.contains("misspelt"));
}

#[test]
fn a_plan_is_reviewed_and_the_choices_beside_the_input_apply() {
    let (project, model) =
        (project(), Model::scripted([tool("exit_plan_mode", json!({ "plan": "# Do it" }))]));
    let site = site(&project, &model);
    let fields = [("text", "go"), ("plan", "on"), ("model", "deepseek-official/other")];
    let session = site.post("/", &fields).json()["go"].as_str().unwrap().to_owned();
    let mut tab = site.follow(&session, "");
    site.post(&attribute(&tab.until("Keep planning"), "action", "answer"), &[("choice-0", "0")])
        .succeeds();
    tab.until("Turn 1");
    assert_has(&model.last().raw, &["The user approves", r#""model":"other""#]);

    for (name, value) in [("effort", "low"), ("permission", "read-only")] {
        site.post(&format!("{session}/-/choose"), &[("name", name), ("value", value)]).succeeds();
        tab.until(&format!("value=\"{value}\" selected"));
    }
    site.post(&session, &[("text", "again")]).succeeds();
    tab.until("Turn 2");
    assert_has(&model.last().raw, &[r#""reasoning_effort":"low""#, "sandbox mode to read-only"]);
}

#[test]
fn a_command_on_the_first_page_leaves_no_session() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    assert_has(&site.post("/", &[("text", "/help")]).succeeds().body, &["/compact"]);
    assert_has(&site.get("/mentions?word=/pl").body, &["/plan"]);
    assert_has(&site.post("/", &[("text", "/hlep")]).body, &["there is no command /hlep"]);
    assert_has(&site.get("/").body, &["No sessions yet"]);
}

#[test]
fn an_uploaded_image_reaches_the_model() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(project.patch(&model.patch(testkit::Wire::Chat)), &model);
    let chip =
        site.send(&site.head("POST", "/images"), &crate::images::png(8, 8)).succeeds().json();
    let chip = chip["html"].as_str().unwrap();
    assert_has(&site.get(&attribute(chip, "src", "/images")).succeeds().head, &["image/png"]);
    let image = attribute(chip, "value", "sha256").replace("&quot;", "\"");
    site.post("/", &[("text", "look"), ("image", &image)]).succeeds();
    wait_until(|| !model.requests().is_empty());
    assert_eq!(model.last().images().len(), 1);
}

#[test]
fn a_long_session_opens_at_its_end_without_being_resumed_and_pages_back_to_its_start() {
    let project = project();
    let steps =
        (0..90).map(|step| tool("glob", json!({ "pattern": format!("step-{step}.{:3000}", "") })));
    project.finish(steps);
    let (log, model) = (project.read(project.log_file()), Model::scripted([]));
    let site = site(&project, &model);
    let mut pages = vec![site.get(&format!("/s/{}", project.session_id())).succeeds().body];
    assert!(!pages[0].contains("step-0."));
    while let Some(page) = pages.last().filter(|page| page.contains("Show earlier steps")) {
        pages.push(site.get(&attribute(page, "href", "earlier")).succeeds().body);
    }
    let all = pages.concat();
    assert_eq!(
        Vec::from_iter((0..90).map(|step| all.matches(&format!("step-{step}.")).count())),
        [1; 90]
    );
    assert_eq!(project.read(project.log_file()), log);
}

#[test]
fn subagents_and_jobs_are_listed_and_a_subagent_is_only_read() {
    let job = json!({ "description": "wait", "command": "sleep 600", "run_in_background": true });
    let child = json!({ "description": "Count the stars", "prompt": "count" });
    let script = [tool("bash", job), tool("subagent", child)];
    let (project, model) = (project(), Model::scripted(script));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    let agents = || site.get(&format!("{session}/panel/agents")).succeeds().body;
    wait_until(|| agents().contains(">Done<"));
    let agents = agents();
    let child = attribute(agents.split("id=\"panel\"").nth(1).unwrap(), "href", "/s/");
    assert_has(&agents, &["Count the stars", "Done"]);
    assert_has(&site.get(&child).body, &["<p>count</p>", "DONE", "Parent session"]);
    assert_eq!(site.post(&child, &[("text", "hello")]).status, 400);

    let jobs = || site.get(&format!("{session}/panel/jobs")).succeeds().body;
    site.post(&attribute(&jobs(), "action", "kill-job"), &[]).succeeds();
    wait_until(|| jobs().contains("Stopped"));
}

#[test]
fn workspaces_and_sessions_are_arranged_on_top_of_the_stored_format() {
    let (project, model) = (project(), Model::scripted([]));
    let shelf = include_str!("../../fixtures/web-v1.json").replace('\n', "\r\n");
    project.write(project.home.join("web.json"), format!("\u{feff}{shelf}"));
    let (site, outside) = (site(&project, &model), project.outside.to_str().unwrap());
    let session = finished(&site, "go");
    for verb in ["add", "rename", "up", "up"] {
        site.post("/workspaces", &[("do", verb), ("path", outside), ("name", "Scratch")])
            .succeeds();
    }
    for verb in ["rename", "archive"] {
        site.post(&format!("{session}/-/manage"), &[("do", verb), ("title", "Renamed")]).succeeds();
    }
    let page = site.get("/").body;
    let places =
        ["Scratch", "Storefront", "Archived", "Renamed"].map(|word| page.find(word).unwrap());
    assert!(places.is_sorted(), "{page}");
    assert_has(&project.read(project.home.join("web.json")), &["session-a", "/srv/old"]);
    assert_has(
        &site.get(&format!("{session}/-/download?format=zip")).body,
        &["entries.jsonl", "Renamed"],
    );
}

#[test]
fn an_unused_session_gives_up_its_lock() {
    let (project, model) = (project(), Model::scripted([]));
    project.write(
        project.home.join("profiles/web/cordis.patch.yml"),
        "- {id: web-server, config: {idleSeconds: 1}}",
    );
    let site = site(&project, &model);
    let session = finished(&site, "go");
    wait_until(|| std::fs::File::open(project.log_file()).unwrap().try_lock().is_ok());
    site.post(&session, &[("text", "again")]).succeeds();
    site.follow(&session, "").until("Turn 2");
}
