//! The command's contract: flags, streams and exit codes.

use std::io::Write;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use testkit::{API_KEY, Call, Model, Outcome, Reply, bash, tool, wait_until};

use crate::{assert_has, project};

#[test]
fn it_fixes_a_bug_and_prints_the_answer_alone() {
    let project = project();
    project.write("calc.sh", "add() { echo $(($1 - $2)); }\n");
    let test = || bash(". ./calc.sh; add 40 2");
    let model = Model::scripted([
        test(),
        tool("read", json!({ "file_path": "calc.sh" })),
        tool("edit", json!({ "file_path": "calc.sh", "old_string": "-", "new_string": "+" })),
        Reply { text: "Checking.".into(), ..test() },
        Reply { reasoning: "hmm".into(), ..Reply::saying("Fixed.") },
    ]);
    let outcome = project.run(&model, &["fix", "it"]);
    assert_eq!(
        outcome,
        Outcome { code: 0, stdout: "Fixed.\n".into(), stderr: "dsh: reasoning:\nhmm\n".into() }
    );
    let results = model.last().results();
    assert_eq!([&results[0], &results[3]], ["38\n", "42\n"]);
    assert_eq!(model.last().said_by("user")[0], "fix it");
}

#[test]
fn the_demo_needs_no_key_and_really_fixes_its_project() {
    let project = project();
    project.patch("- {id: agent-default-model, config: {provider: paid, model: x}}");
    let outcome = Outcome::of(&mut project.dsh(&["demo"])).succeeds();
    assert!(outcome.stdout.starts_with("[scripted model]"));
    assert_has(&outcome.stderr, "3 passed, 1 failed");
    let folder = outcome.stderr.lines().find_map(|line| line.strip_prefix("Project: ")).unwrap();
    Outcome::of(std::process::Command::new("bash").arg("test.sh").current_dir(folder)).succeeds();
}

#[test]
fn json_gives_one_event_per_line() {
    let call = Call {
        id: "c".into(),
        ..Call::new("bash", json!({ "description": "d", "command": "printf %9000s; exit 3" }))
    };
    let (project, model) =
        (project(), Model::scripted([Reply { reasoning: "hm".into(), ..Reply::calling([call]) }]));
    let outcome = project.run(&model, &["--json", "--model", "unpriced", "go"]).succeeds();
    let cost = |n: u64| json!({ "inputTokens": 20 * n, "cachedTokens": 100 * n, "outputTokens": 10 * n, "usd": null });
    let usage = json!({ "inputTokens": 20, "outputTokens": 10, "totalTokens": 130, "cacheReadTokens": 100 });
    let events = outcome.events();
    let expected = [
        json!({ "type": "session", "sessionId": project.session_id(), "cwd": project.work }),
        json!({ "type": "status", "phase": "turn_start", "turn": 1 }),
        json!({ "type": "status", "phase": "step_start", "turn": 1, "step": 1 }),
        json!({ "type": "thinking", "text": "hm" }),
        json!({ "type": "tool_call", "callId": "c", "tool": "bash", "kind": "run", "input": { "description": "d", "command": "printf %9000s; exit 3" } }),
        json!({ "type": "tool_result", "callId": "c", "status": "completed", "outcome": "failed", "result": " ".repeat(8192), "truncated": true }),
        json!({ "type": "status", "phase": "step_end", "turn": 1, "step": 1, "usage": usage, "cost": cost(1) }),
        json!({ "type": "status", "phase": "step_start", "turn": 1, "step": 2 }),
        json!({ "type": "text", "text": "DONE" }),
        json!({ "type": "status", "phase": "step_end", "turn": 1, "step": 2, "usage": usage, "cost": cost(1) }),
        json!({ "type": "status", "phase": "turn_end", "turn": 1, "reason": { "kind": "completed" }, "cost": cost(2), "sessionCost": cost(2) }),
        json!({ "type": "final", "text": "DONE" }),
    ];
    assert_eq!((events, &*outcome.stderr), (expected.into(), ""));
}

#[test]
fn stdin_is_the_task_or_follows_it_at_a_dash() {
    for (args, expected) in
        [(&[][..], "a diff"), (&["-"], "a diff"), (&["review", "-"], "review\n\na diff")]
    {
        let (project, model) = (project(), Model::scripted([]));
        let mut run = project.headless(&model, args).stdin(Stdio::piped()).spawn().unwrap();
        run.stdin.take().unwrap().write_all("\u{feff}a diff\r\n".as_bytes()).unwrap();
        Outcome::awaiting(run).succeeds();
        assert_eq!(model.last().said_by("user")[0], expected);
    }
}

#[test]
fn a_silent_open_stdin_does_not_hold_up_a_task() {
    let (project, model) = (project(), Model::scripted([]));
    let mut run = project.headless(&model, &["go"]).stdin(Stdio::piped()).spawn().unwrap();
    let _still_open = run.stdin.take();
    assert_eq!(Outcome::awaiting(run).succeeds().stdout, "DONE\n");
}

#[test]
fn bad_usage_exits_1_and_says_why_before_any_request() {
    let (project, model) = (project(), Model::scripted([]));
    for (args, words) in [
        (&[][..], "dsh: USAGE: there is no task"),
        (&["--jsno", "go"], "--json"),
        (&["--session-id", "../nope", "go"], "dsh: SESSION_NOT_FOUND:"),
        (&["--permission", "all", "go"], "read-only"),
        (&["--model", "antropic/x", "go"], "did you mean `anthropic`?"),
        (&["--cwd", "missing", "go"], "cannot work in `missing`"),
        (&["--effort", "heroic", "go"], "dsh: UNSUPPORTED_OPTION:"),
    ] {
        assert_eq!(project.run(&model, args).fails_with(words).stdout.trim(), "");
    }
    let events = project.run(&model, &["--json", "--session-id", "nope", "go"]).events();
    assert_eq!(events, [json!({ "type": "error", "message": "session \"nope\" not found" })]);
    Outcome::of(project.headless(&model, &["go"]).env("DEEPSEEK_API_KEY", ""))
        .fails_with("DEEPSEEK_API_KEY");
    Outcome::of(&mut project.dsh(&["hedless"])).fails_with("did you mean `headless`?");
    assert!(model.requests().is_empty());
}

#[test]
fn help_and_version_need_nothing() {
    let project = project();
    assert_has(&Outcome::of(&mut project.dsh(&["--help"])).succeeds().stdout, "--dump-config");
    assert_has(
        &Outcome::of(&mut project.dsh(&["headless", "--help"])).succeeds().stdout,
        "--session-id",
    );
    assert_eq!(
        Outcome::of(&mut project.dsh(&["-V"])).stdout,
        concat!(env!("CARGO_PKG_VERSION"), "\n")
    );
}

#[test]
fn flags_choose_the_model_the_effort_and_the_folder() {
    let (project, model) = (project(), Model::scripted([bash("pwd; touch made")]));
    project.write("sub/keep", "");
    project
        .run(&model, &["--model", "deepseek-v4-pro", "--effort", "off", "--cwd", "sub", "go"])
        .succeeds();
    let request = model.last();
    assert_eq!(
        [&request.body["model"], &request.body["thinking"]["type"]],
        ["deepseek-v4-pro", "disabled"]
    );
    assert_eq!(
        request.results(),
        [format!("{}/sub\n[files written: made (new)]", project.work.display())]
    );
}

#[test]
fn a_signal_ends_the_command_closes_the_log_and_sets_the_exit_code() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let (project, model) = (
            project(),
            Model::scripted([Reply::together([
                bash("echo $$ > pid; exec sleep 600"),
                bash("touch next"),
            ])]),
        );
        let run = project.headless(&model, &["--json", "go"]).spawn().unwrap();
        wait_until(|| project.read("pid").ends_with('\n'));
        kill_process(Pid::from_child(&run), signal).unwrap();
        let outcome = Outcome::awaiting(run);
        assert_eq!(
            (outcome.code, outcome.events().pop().unwrap()),
            (code, json!({ "type": "final", "text": "" }))
        );
        assert!(!crate::is_running(&project.read("pid")) && !project.work.join("next").exists());
        assert_eq!(project.logged("tool/result").len(), 2);
        assert_eq!(
            project.logged("turn/end")[0]["reason"],
            json!({ "kind": "aborted", "cause": "signal" })
        );
    }
}

#[test]
fn an_answer_that_cannot_be_printed_is_a_failure() {
    let (project, model) = (project(), Model::scripted([]));
    let (_, closed) = std::io::pipe().unwrap();
    Outcome::of(project.headless(&model, &["go"]).stdout(closed)).fails_with("dsh: OUTPUT:");
}

#[test]
fn the_debug_log_comes_on_request_and_never_has_the_key() {
    let (project, model) =
        (project(), Model::scripted([Reply::error(401, &format!("bad key {API_KEY}"))]));
    let outcome = project.run(&model, &["--debug", "go"]).fails_with("dsh: AUTH: bad key [key]");
    assert_has(&outcome.stderr, "status=401");
    assert!(
        !outcome.stderr.contains(API_KEY) && !project.read(project.log_file()).contains(API_KEY)
    );
    assert_eq!((&*outcome.stdout, model.requests().len()), ("\n", 1));
}
