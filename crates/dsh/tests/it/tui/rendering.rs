//! How the conversation is shown.

use serde_json::json;
use testkit::{Model, Reply, Terminal, bash, tool};

use super::{ESC, READY, say, scene, settles_on, start};
use crate::{assert_has, project};

const ANSWER: &str = "## Result\nIt *works*, as `main` shows:\n\n```rust\nfn main() { let s = \"hi\"; }\n```\n\n- first\n- second";

#[test]
fn each_kind_of_work_has_its_card() {
    let todos = json!([{ "content": "Look", "status": "completed" }, { "content": "Mend", "status": "in_progress" }]);
    let program = "await tools.glob({pattern: '*.txt'}); await tools.read({file_path: 'none'}).catch(() => 0); return 7";
    let (project, model) = (
        project(),
        Model::scripted([
            Reply {
                reasoning: "First look.\nThen mend it.".into(),
                ..tool("todo_write", json!({ "todos": todos }))
            },
            tool("read", json!({ "file_path": "a.txt" })),
            tool("grep", json!({ "pattern": "old" })),
            tool(
                "edit",
                json!({ "file_path": "a.txt", "old_string": "kept\nold", "new_string": "kept\nnew" }),
            ),
            bash("seq 100 108; exit 2"),
            tool("run_code", json!({ "description": "Count", "code": program })),
            Reply::saying(ANSWER),
        ]),
    );
    let mut command = project.write("a.txt", "kept\nold\n").with_model(&model, &["mend it"]);
    let terminal = Terminal::start(command.env("DSH_TOOLS_MODE", "both"), 80, 60);
    settles_on(&terminal, "• second");
    insta::assert_snapshot!("cards", scene(&terminal, &project));
    assert_eq!(project.read("a.txt"), "kept\nnew\n");
    assert!(
        ["\x1b[38;5;2m   2 + new", "\x1b[38;5;5mfn"]
            .iter()
            .all(|it| terminal.received().contains(it))
    );
    assert!(!terminal.text().contains("│ 100"));
    terminal.press("\x0f").shows("shown whole");
    ["│ Then mend it.", "│ 100", "await tools.glob"]
        .iter()
        .for_each(|it| assert_has(&terminal.text(), it));
}

#[test]
fn a_subagent_shows_what_it_does_and_what_it_found() {
    let project = project();
    let model = Model::answering(|request| {
        match (request.raw.contains("delegate it"), request.results().len()) {
            (true, 0) => tool("subagent", json!({ "description": "Survey", "prompt": "look" })),
            (true, _) => Reply::saying("Noted."),
            (false, 0) => bash(super::WAIT),
            (false, _) => Reply::saying("Nothing is amiss."),
        }
    });
    let terminal = start(&project, &model, &[]);
    say(&terminal, "delegate it");
    terminal.shows("○ subagent Survey  1 call\n  │ bash echo waiting");
    project.write("../outside/go", "");
    terminal.shows("● subagent Survey  1 call\n  │ Nothing is amiss.");
}

#[test]
fn a_reply_is_shown_as_it_arrives_and_a_retry_counts_down() {
    let busy =
        Reply { headers: vec![("retry-after", "600".into())], ..Reply::error(429, "slow down") };
    let unfinished = Reply { is_cut: true, hangs: true, ..Reply::saying("So far **so good**") };
    let (project, model) = (project(), Model::scripted([unfinished, busy]));
    let terminal = start(&project, &model, &[]);
    say(&terminal, "go");
    settles_on(terminal.shows("So far so good").press(ESC), "Interrupted.");
    assert_eq!(terminal.text().matches("So far").count(), 1);
    say(&terminal, "again");
    terminal.shows("slow down").shows("Retrying in 59").press(ESC).hides("Retrying").shows(READY);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn escape_sequences_are_shown_and_never_run() {
    let evil = "\x1b]0;owned\x07\x1b[2J\u{9b}31m\u{202e}";
    let (project, model) = (
        project(),
        Model::scripted([
            Reply { reasoning: evil.into(), ..bash(&format!("cat file # {evil}")) },
            Reply::saying(&format!("{evil} &#27;[2J `{evil}`\n```sh\n{evil}\n```\nend")),
        ]),
    );
    project.write("file", evil).patch("- {id: approval, config: {rules: {bash: ask}}}");
    let terminal = start(&project, &model, &[]);
    say(&terminal, "go");
    settles_on(terminal.shows("Allow this?").press("1"), "\nend");
    assert_has(&terminal.text(), "│ cat file # \\u{1b}]0;owned\\u{7}\\u{1b}[2J\\u{9b}31m\\u{202e}");
    assert!(
        !["\x1b]0", "\x1b[2J", "\u{9b}", "\u{202e}"]
            .iter()
            .any(|it| terminal.received().contains(it))
    );
}

#[test]
fn it_does_without_colour_in_40_columns_and_follows_a_resize() {
    let long = "These words are too many for one row of a narrow terminal.";
    let (project, model) =
        (project(), Model::scripted([bash("exit 1"), Reply::saying(long), Reply::saying(long)]));
    let terminal = Terminal::start(project.with_model(&model, &[]).env("NO_COLOR", "1"), 40, 30);
    say(terminal.shows(READY), "go");
    terminal
        .shows("These words are too many for one row of\na narrow terminal.")
        .shows("✗ bash exit 1")
        .shows(READY);
    terminal.resize(100, 30);
    say(terminal.shows("! shell"), "again");
    settles_on(&terminal, long);
    assert_eq!(terminal.text().matches(READY).count(), 1);
    assert!(!terminal.received().contains("[38;"));
}

#[test]
fn a_warning_goes_above_the_draft() {
    let (project, model) = (project(), Model::scripted([]));
    let terminal = start(&project, &model, &[]);
    terminal.press("draft").shows("› draft");
    project.patch("not: [a patch");
    terminal.shows("warning: the running set-up stays as it was").press("s").shows("\n› drafts\n");
    assert_eq!(terminal.text().matches("draft").count(), 1);
}
