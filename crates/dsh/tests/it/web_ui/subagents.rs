//! What the Agents panel says of a subagent, and what can be done with one.

use serde_json::json;
use testkit::{Model, Reply, Request, Site, bash, tool, wait_until};

use super::{BEATS, assert_has, attribute, between, say, site};
use crate::{delegating, project};

const WORK: &str = "touch begun; sleep 600";

fn panel(site: &Site, session: &str) -> String {
    let page = site.get(&format!("{session}/panel/agents")).succeeds().body;
    between(&page, "id=\"panel\"", "</main>").into()
}

/// The badge of the only subagent.
fn state(site: &Site, session: &str) -> String {
    between(between(&panel(site, session), "class=\"badge\"", "/span>"), ">", "<").into()
}

/// A parent that starts a subagent on `go`, and uses the tool that a later message names on it.
/// The child answers with `script`.
fn directing(script: impl IntoIterator<Item = Reply>) -> Model {
    let mut script = Vec::from_iter(script).into_iter();
    let mut orders = vec!["send_message", "interrupt_agent"];
    Model::answering(move |request: &Request| {
        let said = request.said_by("user");
        let has_said = |words: &str| said.iter().any(|it| it == words);
        let order = orders.iter().position(|it| has_said(it)).map(|at| orders.remove(at));
        match (order, request.results().first()) {
            _ if has_said("child") => script.next().unwrap_or(Reply::saying("DONE")),
            (_, None) => tool("subagent", json!({ "description": "d", "prompt": "child" })),
            (Some(order), Some(started)) => {
                tool(order, json!({ "agent_id": started.rsplit(' ').next(), "message": "more" }))
            }
            (None, _) => Reply::saying("DONE"),
        }
    })
}

#[test]
fn a_finished_subagent_that_is_woken_is_running() {
    let (project, model) = (project(), directing([Reply::saying("found"), bash(WORK)]));
    let site = site(&project, &model);
    let session = site.begin("go");
    wait_until(|| panel(&site, &session).contains(">Done<"));
    say(&site, &session, "send_message");
    wait_until(|| project.work.join("begun").exists());
    assert_eq!(state(&site, &session), "Running");
}

#[test]
fn after_a_crash_a_subagent_stays_interrupted_when_its_parent_goes_on() {
    let (project, model) = (project(), directing([bash(WORK)]));
    let first = site(&project, &model);
    let session = first.begin("go");
    first.follow(&session, "").until("Turn 1");
    wait_until(|| project.work.join("begun").exists());
    drop(first);
    let site = site(&project, &model);
    say(&site, &session, "on");
    site.follow(&session, "").until("Turn 2");
    assert_eq!(state(&site, &session), "Interrupted");
}

#[test]
fn a_subagent_that_its_parent_stops_is_stopped() {
    let (project, model) = (project(), directing([bash(WORK)]));
    let site = site(&project, &model);
    let session = site.begin("go");
    wait_until(|| project.work.join("begun").exists());
    say(&site, &session, "interrupt_agent");
    wait_until(|| state(&site, &session) != "Running");
    assert_eq!(state(&site, &session), "Stopped");
}

#[test]
fn the_user_stops_a_subagent_and_its_command() {
    let (project, model) = (project(), directing([bash("echo $$ > pid; touch begun; sleep 600")]));
    let site = site(
        project.patch("- {id: permission, merge: {defaultPreset: danger-full-access}}"),
        &model,
    );
    let session = site.begin("go");
    wait_until(|| project.work.join("begun").exists());
    assert!(crate::is_running(&project.read("pid")));
    site.post(&attribute(&panel(&site, &session), "data-post", "stop-agent"), &[]).succeeds();
    wait_until(|| state(&site, &session) != "Running");
    assert_eq!(state(&site, &session), "Stopped");
    wait_until(|| !crate::is_running(&project.read("pid")));
}

#[test]
fn the_output_of_a_subagents_command_is_shown_while_it_runs() {
    let (project, model) =
        (project(), delegating(json!({}), [bash(&format!("touch begun; {BEATS}"))]));
    let site = site(&project, &model);
    let session = site.begin("go");
    wait_until(|| project.work.join("begun").exists());
    let child = attribute(&panel(&site, &session), "href", "/s/");
    assert_has(&site.follow(&child, "").until("42-beat"), &["id=\"output\""]);
}

#[test]
fn the_output_of_a_subagents_job_is_shown_while_it_runs() {
    let job = json!({ "command": BEATS, "description": "d", "run_in_background": true });
    let (project, model) = (project(), delegating(json!({}), [tool("bash", job), bash(WORK)]));
    let site = site(&project, &model);
    let session = site.begin("go");
    wait_until(|| project.work.join("begun").exists());
    let child = attribute(&panel(&site, &session), "href", "/s/");
    wait_until(|| site.get(&format!("{child}/panel/jobs")).body.contains("42-beat"));
}
