//! `dsh web`, over HTTP. The interop suite `browser` drives it through Chromium.

mod conversation;
mod errors;
mod finishing;
mod forks;
mod guard;
mod lists;
mod providers;
mod queue;
mod settings;
mod subagents;
mod trajectory;
mod truth;

use testkit::{Model, Page, Project, Reply, Site};

const ASK_FOR_BASH: &str = "- {id: approval, config: {rules: {bash: ask}}}";
/// Prints `42-beat`, which is not in its own text, until it is stopped.
const BEATS: &str = "while :; do echo $((6 * 7))-beat; sleep 0.05; done";

fn site(project: &Project, model: &Model) -> Site {
    Site::start(&mut project.with_model(model, &["web", "--no-open"]))
}

/// Starts a session, and waits for the end of its first turn.
fn finished(site: &Site, text: &str) -> String {
    let session = site.begin(text);
    site.follow(&session, "").until("Turn 1");
    session
}

/// Sends a message or a command once the agent is idle, which is a moment after its turn's end.
#[track_caller]
fn say(site: &Site, session: &str, text: &str) -> Page {
    site.follow(session, "").until("role=\"status\"></p>");
    site.post(session, &[("text", text)]).succeeds()
}

/// Forks a session after its first turn, and returns the fork's path.
fn fork(site: &Site, session: &str) -> String {
    let answer = site.post(&format!("{session}/-/fork?turn=1"), &[]).succeeds().json();
    answer["go"].as_str().unwrap().into()
}

/// Enough to be worth compacting. Its lines differ, since dsh cuts a reply that repeats itself.
fn long_answer() -> Reply {
    Reply::saying(&String::from_iter((0..1000).map(|line| format!("a long answer {line}\n"))))
}

/// What is between the first `start` and the next `end`.
#[track_caller]
fn between<'a>(html: &'a str, start: &str, end: &str) -> &'a str {
    let found = html.split_once(start).and_then(|(_, rest)| rest.split_once(end));
    found.unwrap_or_else(|| panic!("no {start:?} before {end:?} in {html}")).0
}

/// The value of the first attribute `name` that has `part`.
#[track_caller]
fn attribute(html: &str, name: &str, part: &str) -> String {
    let start = format!(" {name}=\"");
    let mut values = html.split(&start).skip(1).filter_map(|rest| rest.split('"').next());
    let found = values.find(|value| value.contains(part));
    found.unwrap_or_else(|| panic!("no {name} with {part}: {html}")).replace("&amp;", "&")
}

#[track_caller]
fn assert_has(html: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(html.contains(part), "no {part:?} in {html}"));
}
