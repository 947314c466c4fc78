//! A recorded session, run again with no model.

use serde_json::json;
use testkit::{Call, Model, Reply, bash, tool, wait_until};

use crate::compaction::asks_for_summary;
use crate::sessions::{json, sessions, turn};
use crate::{assert_has, project};

#[test]
fn a_session_replays_in_a_copy_of_the_workspace_as_it_was() {
    let project = project();
    project.write("a.txt", "old\n").write(".gitignore", "built\n").write("built/x", "ignored\n");
    let file = project.work.join("a.txt");
    let edit =
        |old| tool("edit", json!({ "file_path": file, "old_string": old, "new_string": "new" }));
    let read = tool("read", json!({ "file_path": file }));
    let bad = Reply::calling([Call::new("no such", "{\"a")]);
    let id = turn(
        &project,
        &["one"],
        [read, edit("old"), bash("pwd; cat built/x; echo x >> log; seq 99999"), bad],
    );
    project.write("mine.txt", "added between turns\n");
    turn(&project, &["--continue", "two"], [edit("new"), bash("cat mine.txt log a.txt")]);
    project
        .run(&Model::scripted([Reply::error(400, "no")]), &["--continue", "three"])
        .fails_with("no");
    project.write("a.txt", "today\n");
    let log = project.read(project.log_file()).replace("date: 2", "date: 1");
    project.write(project.log_file(), &log);

    assert_eq!(
        sessions(&project, &["replay", &id]).succeeds().stdout,
        "All 9 request(s) are as recorded.\n"
    );
    assert_eq!(
        [project.read("a.txt"), project.read("log"), project.read(project.log_file())],
        ["today\n", "x\n", &log]
    );
    let count = |folder| std::fs::read_dir(folder).unwrap().count();
    assert_eq!([project.outside.clone(), project.home.join("spills")].map(count), [0, 1]);
}

#[test]
fn a_projects_skills_are_in_the_copy() {
    let project = project();
    project.write(".dsh/skills/a/SKILL.md", crate::skills::skill("a"));
    let id = turn(&project, &["/a"], [tool("skill", json!({ "name": "a" })), bash("true")]);
    assert_eq!(json(&project, &["replay", &id])["matched"], 3);
}

#[test]
fn the_first_difference_is_named() {
    let project = project();
    let id = turn(&project, &["go"], [bash("echo same"), bash("seq 1000")]);
    for (patch, request, reason) in [
        ("{id: system-prompt, config: {personaSuffix: Be brief.}}", 1, "the system prompt differs"),
        ("{id: tool-todo, disabled: true}", 1, "the tools on offer differ"),
        ("{id: agent-default-model, merge: {model: other}}", 1, "the model or its settings differ"),
        (
            "{id: system-prompt, config: {includeRuntimeContext: false}}",
            1,
            "`runtime-context` is missing",
        ),
        ("{id: spill-policy, config: {maxInlineTokens: 300}}", 3, "the result of call"),
        ("{id: agent-loop, config: {maxSteps: 1}}", 2, "this request was not made"),
    ] {
        let report = sessions(project.patch(&format!("- {patch}")), &["replay", &id])
            .fails_with("REPLAY_DIFFERS")
            .stdout;
        assert!(report.starts_with(&format!("Request {request} ")), "{report}");
        assert_has(&report, reason);
    }
    project.patch("- {id: rewind, disabled: true}").finish([bash("touch f")]);
    sessions(&project, &["replay", &id]).fails_with("needs the row `rewind`");
}

#[test]
fn a_replay_never_has_the_rights_to_write_outside_its_copy() {
    let project = project();
    let id = turn(
        &project,
        &["--permission", "danger-full-access", "go"],
        [bash("echo x >> ~/outside")],
    );
    sessions(&project, &["replay", &id]).fails_with("request 2 is not as recorded");
    project.patch("- {id: sandbox-policy, merge: {workspaceRoot: '~/'}}");
    assert_has(&sessions(&project, &["replay", &id]).stdout, "opens more than the scratch copy");
    assert_eq!(project.read(project.user_home.join("outside")), "x\n");
}

#[test]
fn a_killed_call_is_not_run_by_a_replay_either() {
    let project = project();
    let model = Model::scripted([bash("echo x > ran; while [ -e ran ]; do sleep 0.02; done")]);
    let mut run = project.headless(&model, &["go"]).spawn().unwrap();
    wait_until(|| project.read("ran") == "x\n");
    run.kill().unwrap();
    run.wait().unwrap();
    let id = turn(&project, &["--continue", "on"], [bash("rm ran")]);
    assert_eq!(json(&project, &["replay", &id]), json!({ "matched": 3, "difference": null }));
}

#[test]
fn summaries_come_from_the_recording() {
    let (project, mut steps) = (project(), 0..12);
    project.patch("- {id: llm-deepseek, config: {defaultContextWindow: 16000}}");
    let model = Model::answering(move |request| match asks_for_summary(request) {
        true => Reply::saying("NOTES"),
        false => steps.next().map_or(Reply::saying("DONE"), |n| bash(&format!("seq {n} 999"))),
    });
    project.run(&model.with_window(16000), &["go"]).succeeds();
    assert!(!project.logged("compaction/summary").is_empty());
    assert_eq!(json(&project, &["replay", &project.session_id()])["matched"], 13);
}
