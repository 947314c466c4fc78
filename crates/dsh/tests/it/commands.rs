//! Slash commands, through a host that does what a terminal would, and through `dsh headless`.

use kernel::CancellationToken;
use seam_agent::Agents;
use seam_commands::{Outcome, Spec};
use seam_session::{Failure, Message, Sessions};
use serde_json::json;
use testkit::{Model, Reply, Wire, bash, tool, wait_until};

use crate::compaction::asks_for_summary;
use crate::live::Live;
use crate::sessions::{json, sessions, turn};
use crate::{assert_has, project};

/// What the user sees.
#[derive(Debug, Default)]
pub(crate) struct Screen {
    pub(crate) text: String,
    offered: Vec<String>,
}

impl Live {
    /// All that a host has to do with a typed line.
    async fn try_type(&mut self, line: &str) -> Result<Screen, Failure> {
        let outcome = seam_commands::run(&self.agent, line, &CancellationToken::new()).await?;
        Ok(match outcome.unwrap_or_else(|| Outcome::Prompt(Message::user(line))) {
            Outcome::Show(text) => Screen { text, offered: Vec::new() },
            Outcome::Offer { text, lines } | Outcome::Review { text, lines, .. } => {
                Screen { text, offered: lines.into_iter().map(|offer| offer.line).collect() }
            }
            Outcome::Prompt(message) => {
                self.agent.followup(message)?.ended().await;
                self.agent.idle().await;
                Screen::default()
            }
            Outcome::Switch { text, session } => {
                self.agent.close().await?;
                let session = self.service::<dyn Sessions>().await.resume(&session).await?;
                self.agent = self.service::<Agents>().await.launch(session).await?;
                Screen { text, offered: Vec::new() }
            }
        })
    }

    pub(crate) async fn types(&mut self, line: &str) -> Screen {
        self.try_type(line).await.unwrap()
    }

    async fn is_refused(&mut self, line: &str, words: &str) {
        assert_has(&self.try_type(line).await.unwrap_err().message, words);
    }

    async fn commands(&self) -> Vec<String> {
        seam_commands::list(&self.agent).await.unwrap().into_iter().map(|spec| spec.name).collect()
    }
}

#[tokio::test]
async fn a_command_comes_and_goes_with_its_row_and_its_scope() {
    let (project, model) = (project(), Model::scripted([]));
    let all = "btw budget compact context cost diff effort export feedback fork goal help init jobs mcp model network permission plan preset rename review rewind tools";
    let mut live = Live::start(&project, &model).await;
    assert_eq!(live.commands().await.join(" "), all);
    assert_has(&live.types("/HELP").await.text, "\n/export [FILE]  ");

    let echo = |call: std::sync::Arc<seam_commands::Call>| async move {
        Ok(Outcome::Show(call.arguments.clone()))
    };
    seam_commands::register(live.agent.ctx(), Spec::new("echo", "", ""), echo).unwrap();
    assert_eq!(live.types("/echo\n a  b ").await.text, "a  b");
    live.types("go").await;
    live.types("/fork").await;
    live.is_refused("/echo", "there is no command /echo; /help lists them").await;
    live.booted.kernel.shutdown().await;

    let live = Live::start(project.patch("- {id: rewind, disabled: true}"), &model).await;
    assert_eq!(live.commands().await.join(" "), all.replace(" diff", "").replace(" rewind", ""));
    live.booted.kernel.shutdown().await;
}

#[tokio::test]
async fn a_typo_is_caught_and_a_path_is_text() {
    let (project, model) = (project(), Model::scripted([]));
    let mut live = Live::start(&project, &model).await;
    live.is_refused("/reviw the parser", "did you mean `review`?").await;
    assert!(model.requests().is_empty());
    for text in ["/tmp is full", "/usr/bin/env", " /help", "/", "// why?"] {
        live.types(text).await;
        assert!(model.last().said_by("user").contains(&text.into()), "{text}");
    }
    live.booted.kernel.shutdown().await;
}

#[tokio::test]
async fn the_model_and_the_permission_change_for_the_next_turn() {
    let write = |name| tool("write", json!({ "file_path": name, "content": "x" }));
    let (project, model) =
        (project(), Model::scripted([write("a"), Reply::saying("no"), write("b")]));
    let mut live = Live::start(project.patch(&model.patch(Wire::Chat)), &model).await;
    let shown = live.types("/model").await;
    assert_eq!(shown.text, "The model is test/model.");
    live.types(&shown.offered[0]).await;
    live.types("/model deepseek-v4-pro low").await;
    live.is_refused("/model nope/x", "there is no provider `nope`").await;
    live.is_refused("/permission root", "use one of").await;
    assert_eq!(live.types("/permission").await.text, "The preset is workspace-write.");

    for preset in ["/permission read-only", "/permission workspace-write"] {
        live.types(preset).await;
        live.types("write").await;
    }
    assert_eq!(["a", "b"].map(|name| project.read(name)), ["", "x"]);
    let body = &model.last().body;
    assert_eq!([&body["model"], &body["reasoning_effort"]], ["deepseek-v4-pro", "low"]);
    live.booted.kernel.shutdown().await;
}

#[tokio::test]
async fn compact_shrinks_what_context_and_cost_show() {
    let (project, mut steps) = (project(), 0..3);
    let model = Model::answering(move |request| match asks_for_summary(request) {
        true => Reply::saying("NOTES"),
        false => steps.next().map_or(Reply::saying("DONE"), |n| bash(&format!("seq {n} 2000"))),
    });
    let mut live = Live::start(&project, &model).await;
    assert_has(&live.types("/compact").await.text, "no older history");
    assert_has(&live.types("/context").await.text, "Nothing is sent yet");
    live.types("go").await;
    let results = |table: Screen| table.text.lines().filter(|row| row.ends_with(" tool")).count();
    assert_eq!(results(live.types("/context").await), 1);
    assert_has(&live.types("/cost").await.text, "Session:   80 tokens in, 400 cached, 40 out; $");

    assert_has(&live.types("/compact").await.text, "The history has gone from about");
    assert_eq!(results(live.types("/context").await), 0);
    live.types("on").await;
    assert_has(&model.last().said_by("user").concat(), "NOTES");
    live.booted.kernel.shutdown().await;
}

#[tokio::test]
async fn a_rewind_shows_its_diff_and_waits_for_the_offered_line() {
    let (project, done) = (project(), Reply::saying("DONE"));
    let model = Model::scripted([bash("echo one > f"), done, bash("echo two > f")]);
    let mut live = Live::start(&project, &model).await;
    live.types("first").await;
    live.types("second").await;
    assert_has(&live.types("/diff").await.text, "+two\nAdd    f");
    live.is_refused("/rewind soon", "type it as: /rewind [TURN|undo]").await;

    let shown = live.types("/rewind files").await;
    assert_has(&shown.text, "-two\n+one\n");
    assert_eq!((&*shown.offered[0], &*project.read("f")), ("/rewind 2 files yes", "two\n"));
    live.types(&shown.offered[0]).await;
    assert_eq!(project.read("f"), "one\n");
    live.types("/rewind undo yes").await;
    assert_eq!(project.read("f"), "two\n");

    project.write("f", "mine\n");
    live.is_refused("/rewind yes", "nothing was rewound").await;
    let offered = live.types("/rewind").await.offered;
    assert_eq!(
        offered,
        ["/rewind 2 keep yes", "/rewind 2 overwrite yes", "/rewind 2 conversation yes"]
    );
    live.types(&offered[1]).await;
    live.types("third").await;
    assert_eq!((&*project.read("f"), model.last().results().len()), ("one\n", 1));
    live.booted.kernel.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn during_a_turn_jobs_can_be_stopped_and_history_cannot_be_changed() {
    let job = json!({ "description": "d", "command": "sleep 600", "run_in_background": true });
    let waits = bash("touch waiting; while [ -e waiting ]; do sleep 0.02; done");
    let (project, model) = (project(), Model::scripted([tool("bash", job), waits]));
    let mut live = Live::start(&project, &model).await;
    let receipt = live.agent.followup(Message::user("go")).unwrap();
    wait_until(|| project.work.join("waiting").exists());
    for line in ["/compact", "/rewind yes", "/fork"] {
        live.is_refused(line, "has to wait for the turn").await;
    }
    let shown = live.types("/jobs").await;
    assert_has(&shown.text, "running — sleep 600");
    live.types(&shown.offered[0]).await;
    std::fs::remove_file(project.work.join("waiting")).unwrap();
    receipt.ended().await;
    assert_has(&model.last().said_by("user").concat(), "The user has stopped background job");
    let jobs = live.service::<dyn seam_jobs::Jobs>().await.list(&live.agent);
    jobs[0].ended().await;
    assert_has(&live.types("/jobs").await.text, "killed");
    live.booted.kernel.shutdown().await;
}

#[test]
fn headless_runs_a_command_and_keeps_no_empty_session() {
    let (project, model) = (project(), Model::scripted([]));
    let run = |args: &[&str]| project.run(&model, args);
    assert_has(&run(&["/help"]).succeeds().stdout, "/compact");
    assert_eq!(run(&["--json", "/cost"]).succeeds().events()[0]["sessionId"], json!(null));
    run(&["/nope"]).fails_with("UNKNOWN_COMMAND");
    assert_eq!(sessions(&project, &[]).stdout, "No sessions.\n");

    let id = turn(&project, &["my task"], []);
    run(&["--continue", "/export", "a b.html"]).succeeds();
    assert_has(&project.read("a b.html"), "<pre>my task</pre>");
    run(&["--continue", "/export", "a b.html"]).fails_with("name another file");
    let fork = run(&["--json", "--continue", "/fork"]).succeeds().events()[0]["sessionId"].clone();
    assert!(model.requests().is_empty() && fork != id);
    assert_eq!(turn(&project, &["--continue", "on"], []), fork);
}

#[test]
fn a_prompt_command_is_the_users_message_and_piped_text_is_never_a_command() {
    let (project, model) = (project(), Model::scripted([]));
    project.run(&model, &["/review", "the", "parser"]).succeeds();
    let said = &model.last().said_by("user")[0];
    assert!(said.starts_with("Review the changes") && said.ends_with("\n\nthe parser"));
    assert_eq!(json(&project, &["list"])[0]["title"], "/review the parser");
    project.run(&model, &["/init"]).succeeds();
    assert_has(&model.last().said_by("user")[0], "AGENTS.md");

    let piped = std::fs::File::open(project.write("in", "/export x").work.join("in")).unwrap();
    testkit::Outcome::of(project.headless(&model, &["-"]).stdin(piped)).succeeds();
    assert_eq!((&*model.last().said_by("user")[0], &*project.read("x")), ("/export x", ""));
}
