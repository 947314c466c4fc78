//! The terminal UI, through the real binary on a PTY.

mod composer;
mod detaching;
mod everyday;
mod first_run;
mod picture;
mod rendering;
mod restoring;

use serde_json::json;
use testkit::{Model, Outcome, Project, Reply, Terminal, bash, tool, wait_until};

use crate::{assert_has, project};

const ESC: &str = "\x1b";
const READY: &str = "Ask anything";
const BUSY: &str = "Esc interrupts";
/// A command that runs until the test lets it go.
const WAIT: &str = "echo waiting; until [ -e ../outside/go ]; do sleep 0.05; done";

fn start(project: &Project, model: &Model, args: &[&str]) -> Terminal {
    let terminal = Terminal::start(&project.with_model(model, args), 80, 50);
    terminal.shows(READY);
    terminal
}

fn say(terminal: &Terminal, line: &str) {
    terminal.press(&format!("{line}\r"));
}

/// Waits for `text`, and for the turn to end.
#[track_caller]
fn settles_on(terminal: &Terminal, text: &str) {
    terminal.shows(text).hides(BUSY).shows(READY);
}

/// All that is on the terminal, without what differs from run to run.
fn scene(terminal: &Terminal, project: &Project) -> String {
    terminal.text().replace(project.work.to_str().unwrap(), "WORK")
}

#[test]
fn a_whole_task_with_approval_steering_interrupt_rewind_and_resume() {
    let (project, model) = (
        project(),
        Model::scripted([
            tool("write", json!({ "file_path": "notes.txt", "content": "one\ntwo\n" })),
            bash(WAIT),
            Reply::saying("Wrote **the notes**."),
            bash("sed -i 1d notes.txt; echo stuck; sleep 600"),
        ]),
    );
    let mut terminal =
        start(project.patch("- {id: approval, config: {rules: {write: ask}}}"), &model, &[]);
    say(&terminal, "write notes");
    terminal.shows("Allow this?");
    insta::assert_snapshot!("approval", scene(&terminal, &project));
    assert!(!project.work.join("notes.txt").exists() && terminal.received().contains('\x07'));
    terminal.press("1").shows("│ waiting");
    say(&terminal, "be brief");
    terminal.shows("next: be brief");
    project.write("../outside/go", "");
    settles_on(&terminal, "Wrote the notes.");
    assert_eq!(model.last().said_by("user").last().unwrap(), "be brief");
    assert_eq!(project.logged("turn/start").len(), 1);

    say(&terminal, "now break it");
    terminal.shows("│ stuck").press("and then this\t").shows("later: and then this").press(ESC);
    terminal.shows("Interrupted.").hides(BUSY).shows("› and then this");
    assert_eq!((project.read("notes.txt").as_str(), model.requests().len()), ("two\n", 4));
    insta::assert_snapshot!("interrupted", scene(&terminal, &project));

    terminal.press("\x03").shows(READY);
    say(&terminal, "/rewind");
    terminal.shows("› now break it  turn 2\n  write notes  turn 1").press("\r");
    terminal.shows("1. Go back, and restore the files").shows("notes.txt  +1 −0").press("\r");
    settles_on(&terminal, "Changed 1 path(s)");
    assert_eq!(project.read("notes.txt"), "one\ntwo\n");
    terminal.press("\x04").shows("To go on: dsh --session-id");
    assert!(terminal.ends().success());

    let mut terminal = start(&project, &model, &["--continue"]);
    say(&terminal, "thanks");
    settles_on(&terminal, "DONE");
    insta::assert_snapshot!("resumed", scene(&terminal, &project));
    assert!(model.last().raw.contains("be brief") && !model.last().raw.contains("now break it"));
    terminal.press("\x03").shows("again to quit").press("\x03");
    assert!(terminal.ends().success());
}

#[test]
fn an_approval_is_denied_with_a_reason_given_for_the_session_or_interrupted() {
    let script = [bash("touch a"), bash("touch b"), bash("touch b"), bash("mkdir c")];
    let (project, model) = (project(), Model::scripted(script));
    let terminal =
        start(project.patch("- {id: approval, config: {rules: {bash: ask}}}"), &model, &[]);
    say(&terminal, "go");
    terminal
        .shows("│ touch a")
        .shows("5. No, and say why")
        .press("5")
        .shows("should the agent know");
    say(&terminal, "use b");
    terminal.shows("│ touch b").shows("2. Yes, for this session").press("2");
    terminal.shows("│ mkdir c").shows("Allow this?").press(ESC);
    settles_on(&terminal, "Interrupted.");
    assert_has(&model.last().results()[0], "use b");
    assert_eq!(["a", "b", "c"].map(|name| project.work.join(name).exists()), [false, true, false]);
    assert_eq!(project.logged("approval/asked").len(), 3);
}

#[test]
fn questions_and_a_plan_are_answered() {
    let questions = json!([
        { "id": "a", "question": "Which ones?", "multi_select": true, "options": [{ "label": "red" }, { "label": "green" }, { "label": "blue" }] },
        { "id": "b", "question": "Its name?" },
    ]);
    let (project, model) = (
        project(),
        Model::scripted([
            tool("ask_user_question", json!({ "questions": questions })),
            tool("exit_plan_mode", json!({ "plan": "# Paint\n- the *fence*" })),
            bash("touch painted"),
        ]),
    );
    let terminal = start(&project, &model, &[]);
    say(&terminal, "/plan paint it");
    terminal
        .shows("Which ones?")
        .shows("[ ] blue")
        .press(" 3")
        .shows("[x] blue")
        .press("\r")
        .shows("Its name?");
    say(&terminal, "Tom");
    terminal.shows("• the fence").shows("1. Approve").press("1");
    settles_on(&terminal, "DONE");
    let answers = &model.last().results()[0];
    assert!(
        ["red", "blue", "Tom"].iter().all(|it| answers.contains(it)) && !answers.contains("green"),
        "{answers}"
    );
    assert!(project.work.join("painted").exists());
}

#[test]
fn sessions_are_switched_and_keep_the_permission_that_was_chosen() {
    let (project, model) = (project(), Model::scripted([]));
    for task in ["feed the cat", "water the plants"] {
        project.run(&model, &[task]).succeeds();
    }
    let mut terminal = start(&project, &model, &[]);
    say(&terminal, "/permission read-only");
    terminal.shows("flash · read-only");
    say(&terminal, "/resume");
    terminal
        .shows("2 of 2")
        .press("cat")
        .shows("1 of 2")
        .press("\r")
        .shows("› feed the cat\n\nDONE");
    say(&terminal, "again");
    wait_until(|| model.requests().len() == 3);
    assert_has(&model.last().raw, "feed the cat");
    settles_on(&terminal, "› again");
    say(&terminal, "/new");
    terminal.hides("context").shows("flash · read-only");
    say(&terminal, "/resume nothing");
    terminal.shows("nothing").shows(READY);
    say(&terminal, "/quit");
    assert!(terminal.ends().success());
    let listed = Outcome::of(&mut project.dsh(&["sessions", "list"])).succeeds().stdout;
    assert_eq!(listed.matches("the ").count(), 2, "{listed}");
}

#[test]
fn help_lists_every_command() {
    let (project, model) = (project(), Model::scripted([]));
    let terminal = start(&project, &model, &[]);
    say(&terminal, "/help");
    let listed = terminal.shows("/rewind").text();
    let names = "help model permission plan goal compact context cost diff rewind fork resume new preset mcp jobs export init review";
    names.split(' ').for_each(|name| assert_has(&listed, &format!("  /{name} ")));
}

#[test]
fn without_a_terminal_it_says_what_to_use() {
    Outcome::of(&mut project().dsh(&["tui"])).fails_with("use `dsh headless");
}
