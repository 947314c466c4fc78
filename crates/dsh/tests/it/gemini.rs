//! Google's own wire.

use llm_conformance::Suite;
use serde_json::{Value, json};
use testkit::{Model, Reply, bash};

use crate::adapters::Shipped;
use crate::model_catalog::{events, moved};

const NAME: &str = "google/gemini-3-flash-preview";

/// Arguments as the object that they are, or else as a string.
pub(crate) fn as_written(arguments: &str) -> String {
    match serde_json::from_str::<serde_json::Map<String, Value>>(arguments) {
        Ok(_) => arguments.into(),
        Err(_) => json!(arguments).to_string(),
    }
}

fn render(reply: &Reply) -> String {
    if let Some(status) = reply.status {
        return json!([{ "error": { "code": status, "message": reply.text } }]).to_string();
    }
    let mut parts = vec![
        json!({ "text": reply.reasoning, "thought": true }).to_string(),
        json!({ "text": reply.text }).to_string(),
    ];
    parts.extend(reply.calls.iter().map(|it| {
        format!(
            r#"{{"functionCall":{{"name":"{}","args":{}}}}}"#,
            it.name,
            as_written(&it.arguments)
        )
    }));
    let mut events = Vec::from_iter(
        parts
            .iter()
            .map(|part| format!(r#"{{"candidates":[{{"content":{{"parts":[{part}]}}}}]}}"#)),
    );
    let usage = json!({ "promptTokenCount": 9, "cachedContentTokenCount": 4, "candidatesTokenCount": 2, "thoughtsTokenCount": 3 });
    let reason = if reply.hits_limit { "MAX_TOKENS" } else { "STOP" };
    events.extend((!reply.is_cut).then(|| {
        json!({ "candidates": [{ "finishReason": reason }], "usageMetadata": usage }).to_string()
    }));
    events.iter().map(|event| format!("data: {event}\r\n\r\n")).collect()
}

fn answer(parts: Value, reason: &str) -> Reply {
    events(&[json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": reason }] })])
}

#[tokio::test]
async fn it_conforms() {
    let connect = async |model: &Model| {
        Shipped::with(
            model,
            &model.patch(testkit::Wire::Chat).replace("openai-completions", "google-generative-ai"),
        )
        .await
    };
    assert_eq!(Suite::new("test", "model").rendering(render).breaches(connect).await, [""; 0]);
}

#[test]
fn a_signature_comes_back_on_its_call_and_results_share_one_content() {
    let call = |command| json!({ "name": "bash", "args": { "command": command } });
    let calls = json!([{ "functionCall": call("echo a"), "thoughtSignature": "c2ln" }, { "functionCall": call("echo b") }]);
    let model = Model::scripted([answer(calls, "STOP"), answer(json!([{ "text": "ok" }]), "STOP")]);
    moved("google", &model, json!({})).run(&model, &["--model", NAME, "go"]).succeeds();
    let request = model.last();
    assert_eq!(request.headers["x-goog-api-key"], testkit::API_KEY);
    let contents = request.body["contents"].as_array().unwrap();
    let at = contents.iter().position(|it| it["role"] == "model").unwrap();
    let (calls, results) = (&contents[at]["parts"], &contents[at + 1]["parts"]);
    assert_eq!(
        [&calls[0]["thoughtSignature"], &calls[1]["thoughtSignature"]],
        [&json!("c2ln"), &Value::Null]
    );
    let second = &results[1]["functionResponse"];
    assert_eq!([&second["name"], &second["id"]], [&json!("bash"), &calls[1]["functionCall"]["id"]]);
    assert!(second["response"]["output"].as_str().unwrap().starts_with('b'));
}

#[test]
fn another_models_call_gets_the_stand_in_and_a_malformed_one_is_made_again() {
    let script = [
        bash("true"),
        Reply::saying("a"),
        answer(json!([]), "MALFORMED_FUNCTION_CALL"),
        answer(json!([{ "text": "ok" }]), "STOP"),
    ];
    let model = Model::scripted(script);
    let project = moved("google", &model, json!({}));
    project.run(&model, &["go"]).succeeds();
    assert_eq!(
        project.run(&model, &["--continue", "--model", NAME, "on"]).succeeds().stdout,
        "ok\n"
    );
    crate::assert_has(
        &model.last().raw,
        r#""thoughtSignature":"skip_thought_signature_validator""#,
    );
    crate::assert_has(&model.last().raw, "discarded your last reply");
}

#[test]
fn a_signature_on_a_call_in_chat_completions_comes_back() {
    let function = json!({ "name": "bash", "arguments": r#"{"command":"true"}"# });
    let call = json!({ "id": "a", "function": function, "extra_content": { "google": { "thought_signature": "c2ln" } } });
    let model = Model::scripted([events(&[
        json!({ "choices": [{ "delta": { "tool_calls": [call] }, "finish_reason": "stop" }] }),
    ])])
    .lenient();
    moved("mine", &model, json!({})).run(&model, &["--model", "mine/m", "go"]).succeeds();
    crate::assert_has(
        &model.last().raw,
        r#""extra_content":{"google":{"thought_signature":"c2ln"}}"#,
    );
}
