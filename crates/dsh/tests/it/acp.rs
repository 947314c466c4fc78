//! The Agent Client Protocol.

use serde_json::{Value, json};
use testkit::{Model, Project, Reply, bash, tool};

use crate::rpc::Client;
use crate::{assert_has, project};

fn open(project: &Project, model: &Model) -> (Client, Value) {
    let mut client = Client::start(project, model, "acp");
    client.call("initialize", json!({ "protocolVersion": 1 }));
    let session = client.call("session/new", json!({ "cwd": project.work, "mcpServers": [] }));
    (client, session["result"].clone())
}

fn saying(session: &Value, text: &str) -> Value {
    json!({ "sessionId": session["sessionId"], "prompt": [{ "type": "text", "text": text }] })
}

fn updates(client: &Client, kind: &str) -> Vec<Value> {
    let all = client.all("session/update").into_iter().map(|it| it["update"].clone());
    all.filter(|it| it["sessionUpdate"] == kind).collect()
}

#[test]
fn a_turn_shows_its_plan_diff_and_question_and_is_loaded_again() {
    let todo = tool("todo_write", json!({ "todos": [{ "content": "a", "status": "pending" }] }));
    let write = |name| tool("write", json!({ "file_path": name, "content": "x" }));
    let (project, model) =
        (project(), Model::scripted([todo, write("yes"), write("no"), Reply::saying("Done.")]));
    let (mut client, session) =
        open(project.patch("- {id: approval, config: {rules: {write: ask}}}"), &model);
    let prompt = client.send("session/prompt", saying(&session, "go"));
    for outcome in
        [json!({ "outcome": "selected", "optionId": "once" }), json!({ "outcome": "cancelled" })]
    {
        let request = client.until(|it| it["method"] == "session/request_permission");
        assert_eq!(request["params"]["toolCall"]["content"][0]["newText"], "x");
        client.reply(&request, json!({ "outcome": outcome }));
    }
    assert_eq!(client.until(|it| it["id"] == prompt)["result"]["stopReason"], "end_turn");
    assert!(project.work.join("yes").exists() && !project.work.join("no").exists());
    assert_eq!(updates(&client, "plan")[0]["entries"][0]["content"], "a");
    let results = updates(&client, "tool_call_update");
    assert_eq!((&results[1]["content"], &results[2]["status"]), (&Value::Null, &json!("failed")));
    client.call("session/close", json!({ "sessionId": session["sessionId"] }));

    let mut later = Client::start(&project, &model, "acp");
    let listed = later.call("session/list", json!({ "cwd": project.work }));
    let mut stored = listed["result"]["sessions"][0].clone();
    stored["mcpServers"] = json!([]);
    later.call("session/load", stored);
    assert_eq!(updates(&later, "user_message_chunk")[0]["content"]["text"], "go");
    assert_eq!(updates(&later, "agent_message_chunk")[0]["content"]["text"], "Done.");
    assert_eq!(updates(&later, "tool_call"), updates(&client, "tool_call"));
}

#[test]
fn the_editor_sets_mode_and_model_runs_commands_and_cancels() {
    let (project, model) = (project(), Model::scripted([bash("sleep 600")]));
    let (mut client, session) = open(&project, &model);
    let id = &session["sessionId"];
    assert_eq!(session["modes"]["currentModeId"], "workspace-write");
    client.until(|it| it["params"]["update"]["availableCommands"].is_array());
    client.call("session/set_mode", json!({ "sessionId": id, "modeId": "read-only" }));
    let value = "deepseek-official/deepseek-v4-pro";
    client.call(
        "session/set_config_option",
        json!({ "sessionId": id, "configId": "model", "value": value }),
    );
    client.call("session/prompt", saying(&session, "/permission"));
    crate::assert_has(&updates(&client, "agent_message_chunk")[0].to_string(), "read-only");

    let prompt = client.send("session/prompt", saying(&session, "go"));
    client.until(|it| it["params"]["update"]["kind"] == "execute");
    client.write(json!({ "method": "session/cancel", "params": { "sessionId": id } }));
    assert_eq!(client.until(|it| it["id"] == prompt)["result"]["stopReason"], "cancelled");
    assert_eq!(model.last().body["model"], "deepseek-v4-pro");
}

#[test]
fn the_editors_mcp_server_serves_only_the_session_that_names_it() {
    let echo = tool("mcp__my_tools__echo", json!({ "text": "a" }));
    let (project, model) = (project(), Model::scripted([echo]));
    let (mut client, plain) = open(project.patch(crate::mcp::PATIENT), &model);
    let server = json!({
        "name": "my tools", "command": "python3", "args": [crate::mcp::SERVER, "stdio"],
        "env": [{ "name": "SUFFIX", "value": "b" }],
    });
    let served = client.call("session/new", json!({ "cwd": project.work, "mcpServers": [server] }));
    client.call("session/prompt", saying(&served["result"], "go"));
    assert_eq!(model.last().results(), ["echo a b"]);
    client.call("session/prompt", saying(&plain, "go"));
    assert!(!model.last().raw.contains("mcp__"));
}

#[test]
fn a_plan_is_reviewed_as_a_permission_request() {
    let script = [tool("exit_plan_mode", json!({ "plan": "# Touch it" })), bash("touch it")];
    let (project, model) = (project(), Model::scripted(script));
    let (mut client, session) = open(&project, &model);
    let prompt = client.send("session/prompt", saying(&session, "/plan go"));
    let request = client.until(|it| it["method"] == "session/request_permission");
    let (call, approve) = (&request["params"]["toolCall"], &request["params"]["options"][0]);
    assert_eq!(call["content"][0]["content"]["text"], "# Touch it");
    let outcome = json!({ "outcome": "selected", "optionId": approve["optionId"] });
    client.reply(&request, json!({ "outcome": outcome }));
    client.until(|it| it["id"] == prompt);
    assert!(project.work.join("it").exists());
}

#[test]
fn dsh_serves_as_its_own_acp_subagent() {
    let (project, outer, inner) =
        (project(), crate::sdk::delegating(), Model::scripted([Reply::saying("Forty-two.")]));
    let config = json!({
        "command": env!("CARGO_BIN_EXE_dsh"), "args": ["--profile", "acp"], "credentials": ["DEEPSEEK_API_KEY"],
        "env": { "DSH_HOME": project.outside.join("home"), "DEEPSEEK_BASE_URL": inner.url() },
    });
    let patch = json!([
        { "insert": [{ "name": "subagent-acp", "config": config }] },
        { "id": "tool-subagent", "merge": { "provider": "acp" } },
    ]);
    project
        .patch(&patch.to_string())
        .run(&outer, &["--permission", "danger-full-access", "go"])
        .succeeds();
    crate::assert_has(&outer.last().raw, "Forty-two.");
}

#[test]
fn the_editor_gets_the_permission_option_usage_dates_and_its_own_projects_servers() {
    let (project, model) = (project(), Model::scripted([]));
    let servers = |name: &str| {
        json!({ "mcpServers": { name: { "command": "python3", "args": [crate::mcp::SERVER, "stdio"] } } }).to_string()
    };
    project
        .patch(crate::mcp::PATIENT)
        .write(".mcp.json", servers("here"))
        .write("../outside/.mcp.json", servers("there"));
    for folder in [".", "../outside"] {
        testkit::Outcome::of(&mut project.dsh(&["trust", "--yes", "--cwd", folder])).succeeds();
    }
    let mut client = Client::start(&project, &model, "acp");
    let session =
        client.call("session/new", json!({ "cwd": project.outside, "mcpServers": [] }))["result"]
            .clone();
    let change =
        json!({ "sessionId": session["sessionId"], "configId": "mode", "value": "read-only" });
    let option =
        client.call("session/set_config_option", change)["result"]["configOptions"][1].clone();
    assert_eq!(
        (&option["category"], &option["currentValue"]),
        (&json!("mode"), &json!("read-only"))
    );
    client.call("session/prompt", saying(&session, "go"));
    let offers = |name: &str| model.last().tools().contains(&format!("mcp__{name}__echo"));
    assert_eq!([offers("here"), offers("there")], [false, true]);
    assert!(updates(&client, "usage_update")[0]["used"].as_u64() > Some(0));
    assert!(
        client.call("session/list", json!({}))["result"]["sessions"][0]["updatedAt"]
            .as_str()
            .unwrap()
            .ends_with('Z')
    );

    project.write("../outside/.dsh/cordis.patch.yml", "[]");
    let refusal = client.call("session/new", json!({ "cwd": project.outside, "mcpServers": [] }));
    assert_has(
        refusal["error"]["message"].as_str().unwrap(),
        "applies only to a dsh that is started in its project",
    );
}

#[test]
fn a_missing_key_opens_the_editors_sign_in() {
    let (project, model) = (project(), Model::scripted([]));
    let (mut client, session) =
        open(project.patch("- {id: llm-deepseek, merge: {apiKeyEnv: TEAM_KEY}}"), &model);
    assert_eq!(client.seen[0]["result"]["authMethods"][0]["id"], "stored-key");
    assert_eq!(client.call("session/prompt", saying(&session, "go"))["error"]["code"], -32000);
    assert_eq!(
        client.call("authenticate", json!({ "methodId": "stored-key" }))["error"]["code"],
        -32000
    );
    project.write(project.home.join(".env"), "TEAM_KEY=sk-dummy-team");
    assert_eq!(
        client.call("authenticate", json!({ "methodId": "stored-key" }))["result"],
        json!({})
    );
    assert_eq!(
        client.call("session/prompt", saying(&session, "go"))["result"]["stopReason"],
        "end_turn"
    );
}
