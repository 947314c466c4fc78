//! Nothing that is accepted is lost, nothing hangs, and memory follows the input.

use serde_json::json;
use testkit::{Model, Outcome, bash, tool, wait_until};

use crate::{assert_has, delegating, project};

#[test]
fn yaml_aliases_are_refused_in_a_skill_and_a_patch() {
    let (project, model) = (project(), Model::scripted([]));
    let aliases = format!("{{a: &a [{}], b: [{}]}}", "1,".repeat(3000), "*a,".repeat(2000));
    project.write(
        ".agents/skills/s/SKILL.md",
        format!("---\ndescription: d\nmore:\n  - {aliases}\n---\nDo it."),
    );
    assert_has(
        &Outcome::of(&mut project.with_model(&model, &["doctor"])).stdout,
        "aliases may add at most",
    );
    project
        .patch(&format!("- {{id: tool-todo, config: {aliases}}}"))
        .run(&model, &["go"])
        .fails_with("aliases may add at most");
}

#[test]
fn a_workflow_that_can_never_go_on_fails_and_one_that_sleeps_does_not() {
    let workflow = |script: &str| {
        tool("workflow", json!({ "script": script, "meta": { "name": "w", "description": "d" } }))
    };
    let results = project().finish(
        [
            "await new Promise(() => {})",
            "await new Promise((go) => setTimeout(go, 1500)); return 7",
        ]
        .map(workflow),
    );
    assert_has(&results[0], "no agent or timer will bring");
    assert!(results[1].ends_with('7'), "{results:?}");
}

#[test]
fn a_resumed_run_still_has_to_pass_its_check() {
    let (project, model) = (project(), Model::scripted([bash("touch started; sleep 600")]));
    project.patch("- {id: goal, config: {defaultMaxGoalRounds: 2}}");
    let mut run = project.headless(&model, &["--until", "false", "go"]).spawn().unwrap();
    wait_until(|| project.work.join("started").exists());
    run.kill().and_then(|()| run.wait()).unwrap();
    project.run(&model, &["--continue", "go on"]).fails_with("the goal is not met");
}

#[test]
fn a_prune_spares_the_finished_subagent_of_a_running_session() {
    let (project, model) = (project(), delegating(json!({}), []));
    project.run(&model, &["go"]).succeeds();
    let waiting = Model::scripted([bash("touch started; sleep 600")]);
    let mut run = project.headless(&waiting, &["--continue", "more"]).spawn().unwrap();
    wait_until(|| project.work.join("started").exists());
    Outcome::of(&mut project.dsh(&["sessions", "prune", "--max-size", "1"])).succeeds();
    run.kill().and_then(|()| run.wait()).unwrap();
    let logs = project.home.join("session-logs").read_dir().unwrap().flatten();
    assert_eq!(logs.filter(|it| it.path().extension().unwrap() == "jsonl").count(), 2);
}

#[test]
fn a_huge_mcp_result_names_the_limit_and_many_rows_stay_text() {
    const SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("huge", "rows")]}
    if message["method"] == "tools/call":
        is_huge = message["params"]["name"] == "huge"
        result = {"content": [{"type": "text", "text": "x" * (33 << 20)}]} if is_huge else {"structuredContent": {"rows": [{"id": 1}] * 300000}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"#;
    let project = project();
    project.write(
        project.home.join("mcp.json"),
        json!({ "mcpServers": { "s": { "command": "python3", "args": ["-c", SERVER] } } })
            .to_string(),
    );
    let results = project
        .patch("- {id: mcp, merge: {startupWaitMs: 20000}}")
        .finish(["mcp__s__huge", "mcp__s__rows"].map(|name| tool(name, json!({}))));
    assert_has(&results[0], "at most 33554432 bytes");
    assert_has(&results[1], r#"{"rows": [{"id": 1}, "#);
}
