//! A session's terms, and policy that fails closed.

use serde_json::json;
use testkit::{Model, Outcome, Project, Reply, bash, tool};

use crate::{assert_has, project};

const GUARD: &str = "export const apply = ctx => ctx.tools.guard((call) =>
  call.writes.some((path) => path.endsWith('.lock')) ? 'leave lock files alone' : undefined)";

/// Its arguments have names that no built-in tool uses.
const TOOLS: &str = "export function apply(ctx) {
  const parameters = { type: 'object', properties: { target: { type: 'string' } } }
  ctx.tools.register({ name: 'stamp', parameters, touches: { writes: ['target'] }, execute: () => 'stamped' })
  ctx.tools.register({ name: 'peek', parameters, readOnly: true, touches: { reads: ['target'] }, execute: () => 'seen' })
}";

fn dsh(project: &Project, line: &str) -> Outcome {
    Outcome::of(&mut project.dsh(&Vec::from_iter(line.split(' '))))
}

/// The result of one call, in a run with `flags`.
fn result(project: &Project, flags: &[&str], call: Reply) -> String {
    let model = Model::scripted([call]);
    project.run(&model, &[flags, &["go"]].concat()).succeeds();
    model.last().results().pop().unwrap()
}

fn with_script(project: &Project, source: &str, more: &str) {
    project.write(project.home.join("p.js"), source);
    project.patch(&format!("- insert: [{{id: p, name: ./p.js, optional: false}}]\n{more}"));
}

#[test]
fn a_wider_grant_ends_with_the_process() {
    let project = project();
    let escape = || bash("echo x >> ~/outside");
    result(&project, &["--permission", "danger-full-access"], escape());
    assert_has(&result(&project, &["--continue"], escape()), "denied");
    assert_eq!(project.read(project.user_home.join("outside")), "x\n");
}

#[test]
fn a_closed_network_stays_closed_until_it_is_opened() {
    let (project, server) = (project(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let port = server.local_addr().unwrap().port();
    let connect =
        || bash(&format!("(: < /dev/tcp/127.0.0.1/{port}) 2>&- && echo open || echo shut"));
    assert_has(&result(&project, &["--network", "off"], connect()), "shut");
    assert_has(&result(&project, &["--continue"], connect()), "shut");
    assert_has(&result(&project, &["--continue", "--network", "on"], connect()), "open");
}

#[test]
fn a_budget_holds_for_each_run_until_it_is_lifted() {
    let project = project();
    let run = |args: &[&str]| project.run(&Model::scripted([bash("true"), bash("true")]), args);
    run(&["--max-steps", "1", "go"]).fails_with("BUDGET");
    run(&["--continue", "go"]).fails_with("BUDGET");
    assert_eq!(project.logged("assistant/message").len(), 2);
    run(&["--continue", "/budget off"]).succeeds();
    run(&["--continue", "go"]).succeeds();
}

#[test]
fn a_session_does_not_go_on_without_its_profiles_guard() {
    let (project, model) = (project(), Model::scripted([]));
    project.write("team/guard.js", GUARD);
    project.write("team/cordis.patch.yml", "- insert: [{id: locks, name: ./guard.js}]");
    dsh(&project, "profile new team --from headless").succeeds();
    dsh(&project, "plugin --profile team add ./team").succeeds();
    Outcome::of(&mut project.with_model(&model, &["team", "go"])).succeeds();

    let refused = project.run(&model, &["--continue", "go"]).fails_with("RESTRICTED");
    assert_has(&refused.stderr, "the guard `locks`");
    assert_eq!(model.requests().len(), 1);
    Outcome::of(&mut project.with_model(&model, &["team", "--continue", "go"])).succeeds();

    let adopt = refused.stderr.split('`').find_map(|it| it.strip_prefix("dsh sessions")).unwrap();
    dsh(&project, &format!("sessions{adopt}")).succeeds();
    project.run(&model, &["--continue", "go"]).succeeds();
}

#[test]
fn another_guard_of_the_same_name_or_another_project_does_not_lift_a_restriction() {
    let (project, model) = (project(), Model::scripted([]));
    for (folder, code) in
        [("a b", GUARD), ("c", "export const apply = ctx => ctx.tools.guard(() => {})")]
    {
        project.write(format!("{folder}/g.js"), code);
        project.write(format!("{folder}/p.yml"), "- insert: [{name: ./g.js, optional: false}]");
    }
    project.run(&model, &["--patch", "a b/p.yml", "go"]).succeeds();
    project.run(&model, &["--patch", "c/p.yml", "--continue", "go"]).fails_with("/a b/p.yml'`");

    let project = crate::project();
    project.write(".dsh/cordis.patch.yml", "- {id: approval, merge: {rules: {bash: deny}}}");
    dsh(&project, "trust --yes").succeeds();
    project.run(&model, &["go"]).succeeds();
    let moved = ["--session-id", &project.session_id(), "--cwd", "../outside", "go"];
    project.run(&model, &moved).fails_with("RESTRICTED");
}

#[test]
fn a_subagents_session_keeps_its_parents_terms_when_it_is_opened_by_itself() {
    let project = project();
    project.run(&crate::delegating(json!({}), []), &["--permission", "read-only", "go"]).succeeds();
    let sessions = crate::sessions::json(&project, &["list"]);
    let child = sessions.as_array().unwrap().iter().find(|it| it["delegated"] == true).unwrap();
    assert_has(
        &result(&project, &["--session-id", child["id"].as_str().unwrap()], bash("touch f")),
        "denied",
    );
    assert!(!project.work.join("f").exists());
}

#[test]
fn a_miswritten_name_in_touches_is_refused() {
    let project = project();
    with_script(&project, &TOOLS.replace("writes: ['target']", "writes: ['traget']"), "");
    project.run(&Model::scripted([]), &["go"]).fails_with("did you mean `target`");
}

#[test]
fn one_guard_stops_every_tool_that_writes() {
    let project = project();
    with_script(&project, GUARD, "");
    let write = tool("write", json!({ "file_path": "x.lock", "content": "x" }));
    let create =
        json!({ "command": "create", "path": project.work.join("x.lock"), "file_text": "x" });
    assert_has(&result(&project, &[], write), "leave lock files alone");
    let editor = result(&project, &["--preset", "minimal"], tool("str_replace_editor", create));
    assert_has(&editor, "leave lock files alone");
    assert!(!project.work.join("x.lock").exists());
}

#[test]
fn a_new_tool_is_logged_ruled_and_planned_by_what_it_declares() {
    let project = project();
    with_script(&project, TOOLS, "- {id: approval, merge: {rules: {'write(*.lock)': deny}}}");
    let call = |name, target| tool(name, json!({ "target": target }));
    let results = project.finish([call("stamp", "a.txt"), call("stamp", "a.lock")]);
    assert_eq!(results[0], "stamped");
    assert_has(&results[1], "write(*.lock)");
    let declared = &project.logged("tool/call")[0]["declared"];
    assert_eq!(
        (&declared["kind"], &declared["writes"]),
        (&json!("edit"), &json!([project.work.join("a.txt")]))
    );
    assert_eq!(declared["subject"], "a.txt");
    assert_eq!(project.logged("tool/result")[1]["status"], "refused");

    project.run(&Model::scripted([]), &["--continue", "/plan"]).succeeds();
    assert_eq!(result(&project, &["--continue"], call("peek", "a.txt")), "seen");
    assert_has(&result(&project, &["--continue"], call("stamp", "a.txt")), "plan");
}

#[test]
fn a_rule_that_cannot_apply_is_never_passed_over_in_silence() {
    let (project, model) = (project(), Model::scripted([]));
    project.patch("- {id: approval, merge: {rules: {web_serch: deny}}}");
    assert_has(&project.run(&model, &["go"]).succeeds().stderr, "`web_search`");
    for id in ["aproval", "permissions"] {
        project.patch(&format!("- {{id: {id}, merge: {{rules: {{bash: deny}}}}}}"));
        project.run(&model, &["go"]).fails_with("looks like policy");
    }
    assert_eq!(model.requests().len(), 1);
}
