//! The SDK protocol.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use testkit::{Model, Project, Reply, bash, tool, wait_until};

use crate::project;
use crate::rpc::Client;

fn connect(project: &Project, model: &Model, profile: &str) -> Client {
    let mut client = Client::start(project, model, profile);
    let setup = json!({
        "cwd": project.work, "provider": "deepseek-official", "model": "deepseek-v4-flash",
        "maxTokens": 777, "capabilities": { "deltas": true, "approvals": true, "questions": true },
    });
    assert_eq!(client.call("initialize", setup)["result"]["serverInfo"]["name"], "dsh");
    client
}

fn saying(id: &str, text: &str) -> Value {
    json!({ "sessionId": id, "contentBlocks": [{ "type": "text", "text": text }] })
}

fn is_idle(message: &Value) -> bool {
    message["params"]["status"] == "idle"
}

fn run(client: &mut Client, id: &str, text: &str) {
    client.send("session/prompt", saying(id, text));
    client.until(is_idle);
}

#[test]
fn a_turn_is_streamed_in_order_and_fits_the_schema() {
    let (project, model) = (project(), Model::scripted([bash("echo hi"), Reply::saying("Done.")]));
    let mut client = connect(&project, &model, "sdk");
    run(&mut client, "s1", "go");
    assert_eq!(model.last().max_tokens(), Some(777));
    let text: String =
        client.all("session.delta").iter().filter_map(|it| it["text"].as_str()).collect();
    assert_eq!(text, "Done.");
    let statuses: Vec<_> = client.all("session.status").iter().map(|it| &it["status"]).collect();
    assert_eq!(statuses, ["running", "idle"]);

    let schema = testkit::Outcome::of(&mut project.dsh(&["--profile", "sdk", "--schema"])).stdout;
    let schema: Value = serde_json::from_str(&schema).unwrap();
    for (method, message) in client.seen.iter().filter_map(|it| Some((it["method"].as_str()?, it)))
    {
        assert!(jsonschema::is_valid(&schema["$defs"][method], &message["params"]), "{message}");
    }
    assert_eq!(client.call("shutdown", json!({}))["result"], json!({}));
    assert!(client.child.wait().unwrap().success());
    let events: Vec<_> = client.all("session.event").iter().map(|it| it["event"].clone()).collect();
    assert!(project.log().ends_with(&events) && events[0]["seq"] == 0);
}

#[test]
fn each_mistake_gets_its_code_and_the_server_goes_on() {
    let (project, model) = (project(), Model::scripted([]));
    let mut client = Client::start(&project, &model, "sdk");
    assert_eq!(client.call("session/prompt", saying("s1", "x"))["error"]["code"], -32001);
    let mut client = connect(&project, &model, "sdk");
    client.write("{oops");
    assert_eq!(client.until(|_| true)["error"]["code"], -32700);
    run(&mut client, "s10", "x");
    let image = json!({ "sessionId": "a", "contentBlocks": [{ "type": "image", "data": "AAAA" }] });
    for (method, params, code) in [
        ("nope", json!({}), -32601),
        ("session/prompt", json!({ "sessionId": 1 }), -32602),
        ("session/prompt", image, -32602),
        ("initialize", json!({ "cwd": "/", "provider": "nope", "model": "m" }), -32602),
        ("session/working-directory/set", json!({ "sessionId": "s10", "path": "nope" }), -32602),
        ("session/resume", json!({ "sessionId": "s1" }), -32002),
        ("session/resume", json!({ "sessionId": "s10" }), -32003),
    ] {
        assert_eq!(client.call(method, params)["error"]["code"], code, "{method}");
    }
}

#[test]
fn a_session_is_cancelled_forked_closed_and_resumed_by_the_other_profile() {
    let (project, model) = (project(), Model::scripted([bash("sleep 600")]));
    let (mut client, s1) = (connect(&project, &model, "sdk"), json!({ "sessionId": "s1" }));
    client.call("session/prompt", saying("s1", "first"));
    wait_until(|| model.requests().len() == 1);
    client.send("session/cancel", s1.clone());
    client.until(|it| it["params"]["event"]["data"]["reason"]["kind"] == "aborted");
    client.until(is_idle);
    let fork = client.call("session/fork", s1.clone())["result"]["sessionId"].clone();
    client.send("session/steer", saying(fork.as_str().unwrap(), "aside"));
    assert_eq!(client.until(is_idle)["params"]["sessionId"], fork);
    assert_eq!(
        client.call("session/list", json!({}))["result"]["sessions"].as_array().unwrap().len(),
        2
    );
    client.call("session/close", s1.clone());

    let mut other = connect(&project, &model, "sdk-minimal");
    assert_eq!(other.call("session/prompt", saying("s1", "x"))["error"]["code"], -32003);
    assert_eq!(other.call("session/resume", s1)["result"], json!({}));
    run(&mut other, "s1", "second");
    assert!(model.last().raw.contains("first") && !model.last().raw.contains("aside"));
    run(&mut other, "s2", "new");
    assert_eq!(model.last().tools(), ["bash", "str_replace_editor", "working_directory"]);
}

#[test]
fn the_client_answers_approvals() {
    let write = |name| tool("write", json!({ "file_path": name, "content": "x" }));
    let (project, model) = (project(), Model::scripted([write("yes"), write("no")]));
    project.patch("- {id: approval, config: {rules: {write: ask}}}");
    let mut client = connect(&project, &model, "sdk");
    client.send("session/prompt", saying("s1", "go"));
    for answer in [json!({ "allow": "once" }), json!({ "reject": "not that" })] {
        let request = client.until(|it| it["method"] == "approval/request");
        client.reply(&request, answer);
    }
    client.until(is_idle);
    assert!(project.work.join("yes").exists() && !project.work.join("no").exists());
}

#[test]
fn an_idle_session_is_released_and_comes_back() {
    let (project, model) = (project(), Model::scripted([]));
    project.write(
        project.home.join("profiles/sdk/cordis.patch.yml"),
        "- {id: sdk-server, config: {idleSeconds: 1}}",
    );
    let mut client = connect(&project, &model, "sdk");
    run(&mut client, "s1", "first");
    // Another process can open it only once it has been let go.
    wait_until(|| project.run(&model, &["--session-id", "s1", "between"]).code == 0);
    run(&mut client, "s1", "last");
    assert!(["first", "between", "last"].iter().all(|word| model.last().raw.contains(word)));
}

#[test]
fn sessions_at_once_each_get_all_of_their_own_events() {
    let (project, model) = (project(), Model::answering(|_| Reply::saying("ok")));
    let (mut client, ids) =
        (connect(&project, &model, "sdk"), (0..30).map(|n| format!("job-{n}!")));
    ids.clone().for_each(|id| drop(client.send("session/prompt", saying(&id, &id))));
    ids.clone().for_each(|_| drop(client.until(is_idle)));
    for id in ids {
        let own: Vec<_> =
            client.all("session.event").into_iter().filter(|it| it["sessionId"] == id).collect();
        assert!(own.iter().enumerate().all(|(seq, it)| it["event"]["seq"] == seq));
        assert!(own.iter().any(|it| it["event"].to_string().contains(&id)));
        assert_eq!(own.last().unwrap()["event"]["type"], "turn/end");
    }
}

#[test]
fn the_client_answers_questions() {
    let ask =
        tool("ask_user_question", json!({ "questions": [{ "id": "q", "question": "Which?" }] }));
    let (project, model) = (project(), Model::scripted([ask]));
    let mut client =
        connect(project.patch("- {id: tool-ask-user, disabled: false}"), &model, "sdk");
    client.send("session/prompt", saying("s1", "go"));
    let request = client.until(|it| it["method"] == "question/request");
    client.reply(&request, json!({ "answers": [{ "id": "q", "custom": "the blue one" }] }));
    client.until(is_idle);
    crate::assert_has(&model.last().results()[0], "the blue one");
}

/// Starts a subagent, and then only talks.
pub(crate) fn delegating() -> Model {
    Model::scripted([tool("subagent", json!({ "description": "d", "prompt": "a child's task" }))])
}

#[test]
fn a_child_is_announced_before_its_events() {
    let (project, model) = (project(), delegating());
    let mut client = connect(&project, &model, "sdk");
    client.send("session/prompt", saying("s1", "go"));
    let child =
        client.until(|it| it["method"] == "subagent.started")["params"]["childSessionId"].clone();
    assert_eq!(client.until(|it| it["params"]["sessionId"] == child)["params"]["event"]["seq"], 0);
    let finished = client.until(|it| it["method"] == "subagent.finished");
    assert_eq!(
        (&finished["params"]["agentId"], &finished["params"]["status"]),
        (&child, &json!("ok"))
    );
}

#[test]
fn the_end_of_the_input_ends_the_server_though_a_request_is_waiting() {
    let (project, model) = (project(), Model::answering(|_| bash("touch begun; sleep 600")));
    let mut dsh = project.with_model(&model, &["--profile", "sdk"]);
    let mut dsh = dsh.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let setup = json!({ "cwd": project.work, "provider": "deepseek-official", "model": "deepseek-v4-flash" });
    let calls = [
        ("initialize", setup),
        ("session/prompt", saying("s", "go")),
        ("session/wait", json!({ "sessionId": "s" })),
    ];
    for (id, (method, params)) in calls.into_iter().enumerate() {
        let line = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        writeln!(dsh.stdin.as_ref().unwrap(), "{line}").unwrap();
    }
    wait_until(|| project.work.join("begun").exists());
    drop(dsh.stdin.take());
    wait_until(|| dsh.try_wait().unwrap().is_some());
    assert!(dsh.wait().unwrap().success());
    assert_eq!(project.logged("turn/end")[0]["reason"]["kind"], "aborted");
}
