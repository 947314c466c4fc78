//! What dsh knows of a hosted model with no set-up, and what it sends to it.

use serde_json::{Value, json};
use testkit::{Model, Outcome, Project, Reply, bash};

use crate::{assert_has, project};

/// A project in which the provider `id` is `model`, with `more` settings.
pub(crate) fn moved(id: &str, model: &Model, mut more: Value) -> Project {
    let project = project();
    more["baseURL"] =
        format!("{}{}", model.url(), more["baseURL"].as_str().unwrap_or_default()).into();
    more["apiKeyEnv"] = "DEEPSEEK_API_KEY".into();
    more["retryPolicy"] = json!({ "maxRetries": 1, "backoff": { "initialDelayMs": 1 } });
    project.patch(
        &json!([{ "id": "llm-pi-ai", "config": { "providers": { id: more } } }]).to_string(),
    );
    project
}

pub(crate) fn events(events: &[Value]) -> Reply {
    let frames = events
        .iter()
        .map(|it| format!("data: {}\n\n", it.as_str().map_or(it.to_string(), Into::into)));
    Reply { raw: Some(frames.collect()), ..Reply::default() }
}

fn described(project: &Project, name: &str) -> Value {
    let all = Outcome::of(&mut project.dsh(&["models", "--json", name])).succeeds().events();
    all.into_iter().find(|it| it["model"] == name).unwrap()
}

#[test]
fn a_model_has_its_window_and_price_and_a_patch_outranks_both() {
    let project = project();
    let model = described(&project, "openai/gpt-5");
    assert_eq!(
        [&model["contextWindow"], &model["price"][0]["output"]],
        [&json!(272_000), &json!(10.0)]
    );
    let found = Outcome::of(&mut project.dsh(&["models", "GEMINI", "2.5-pro"])).succeeds().stdout;
    assert_has(&found, "1M, $1.25 in, $10 out");
    Outcome::of(&mut project.dsh(&["models", "gpt-5-mimi"]))
        .fails_with("did you mean `gpt-5-mini`");
    project.patch(
        "- {id: llm-pi-ai, config: {providers: {openai: {modelOverrides: {gpt-5: {contextWindow: 9000}}}}}}\n\
         - {id: cost-meter, merge: {prices: {openai/gpt-5: {input: 1, output: 2}}}}",
    );
    let model = described(&project, "openai/gpt-5");
    assert_eq!(
        [&model["contextWindow"], &model["price"][0]["output"]],
        [&json!(9000), &json!(2.0)]
    );
}

#[test]
fn a_long_request_is_priced_by_its_tier() {
    let usd = [100_000, 300_000].map(|input| {
        let usage = json!({ "promptTokenCount": input, "candidatesTokenCount": 0 });
        let reply = json!({ "candidates": [{ "content": { "parts": [{ "text": "hi" }] }, "finishReason": "STOP" }], "usageMetadata": usage });
        let model = Model::scripted([events(&[reply])]);
        let project = moved("google", &model, json!({}));
        project.run(&model, &["--model", "google/gemini-2.5-pro", "--max-usd", "1", "go"]).succeeds();
        project.logged("request/cost")[0]["usd"].as_f64().unwrap()
    });
    assert_eq!(usd, [0.125, 0.75]);
}

#[test]
fn a_reply_with_no_usage_has_an_unknown_cost_and_stops_a_budget_in_money() {
    let call =
        json!({ "id": "a", "function": { "name": "bash", "arguments": r#"{"command":"true"}"# } });
    let model = Model::scripted([events(&[
        json!({ "choices": [{ "delta": { "tool_calls": [call] }, "finish_reason": "stop" }] }),
    ])]);
    let project = project();
    project.run(&model, &["--max-usd", "1", "go"]).fails_with("a request had no usage");
    assert_eq!(project.logged("request/cost")[0]["usd"], Value::Null);
}

#[test]
fn an_unknown_name_is_passed_on_with_one_warning_and_a_cap() {
    let model = Model::scripted([bash("true")]);
    let stderr = moved("groq", &model, json!({}))
        .run(&model, &["--model", "groq/openai/gpt-oss-12b", "go"])
        .succeeds()
        .stderr;
    assert_eq!(stderr.matches("did you mean `openai/gpt-oss-120b`").count(), 1, "{stderr}");
    assert_eq!(
        (model.last().body["model"].as_str(), model.last().max_tokens()),
        (Some("openai/gpt-oss-12b"), Some(32_000))
    );
}

#[test]
fn each_cloud_gets_the_path_of_the_models_own_wire() {
    for (name, ending, path) in [
        ("amazon-bedrock/anthropic.claude-opus-5", "", "/anthropic/v1/messages"),
        ("amazon-bedrock/openai.gpt-5.5", "", "/openai/v1/responses"),
        ("amazon-bedrock/other", "", "/v1/chat/completions"),
        (
            "azure/gpt-5",
            "/openai/v1/?api-version=preview",
            "/openai/v1/responses?api-version=preview",
        ),
        (
            "google-vertex/claude-haiku-4-5@20251001",
            "",
            "/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict",
        ),
        (
            "google-vertex/gemini-2.5-pro",
            "?a=b",
            "/publishers/google/models/gemini-2.5-pro:streamGenerateContent?alt=sse&a=b",
        ),
    ] {
        let model = Model::scripted([Reply::error(404, "seen")]);
        moved(name.split('/').next().unwrap(), &model, json!({ "baseURL": ending }))
            .run(&model, &["--model", name, "go"])
            .fails_with("seen");
        let request = model.last();
        assert_eq!(request.path, path);
        if name.starts_with("google-vertex") {
            assert!(
                request.body["model"].is_null()
                    && request.headers["authorization"].starts_with("Bearer ")
            );
        }
    }
}

#[test]
fn a_url_is_made_of_variables_and_a_missing_one_is_named() {
    let project = project();
    Outcome::of(&mut project.dsh(&["headless", "--model", "google-vertex/gemini-2.5-pro", "go"]))
        .fails_with("GOOGLE_CLOUD_PROJECT");
    for (location, host) in [("", "aiplatform"), ("us-east5", "us-east5-aiplatform")] {
        let mut models = project.dsh(&["models", "--json", "google-vertex/"]);
        let listed = Outcome::of(
            models.env("GOOGLE_CLOUD_PROJECT", "p").env("GOOGLE_CLOUD_LOCATION", location),
        )
        .events();
        assert_has(
            listed[0]["url"].as_str().unwrap(),
            &format!("https://{host}.googleapis.com/v1/projects/p/locations/"),
        );
    }
}

#[test]
fn mistral_gets_ids_of_nine_characters_and_its_parts_are_read() {
    let parts = json!([{ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] }, { "type": "text", "text": "yes" }]);
    let counts = json!({ "choices": [], "x_groq": { "usage": { "prompt_tokens": 21, "completion_tokens": 2 } } });
    let model = Model::scripted([
        bash("true"),
        events(&[
            json!({ "choices": [{ "delta": { "content": parts } }] }),
            counts,
            "[DONE]".into(),
        ]),
    ]);
    let project = moved("mistral", &model, json!({}));
    assert_eq!(
        project.run(&model, &["--model", "mistral/mistral-large-latest", "go"]).succeeds().stdout,
        "yes\n"
    );
    let request = model.last();
    let result = request.body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["role"] == "tool")
        .unwrap();
    assert_eq!(result["tool_call_id"].as_str().unwrap().len(), 9);
    let reply = project.logged("assistant/message").pop().unwrap();
    assert_eq!(
        [&reply["message"]["content"][0]["text"], &reply["usage"]["inputTokens"]],
        [&json!("hm"), &json!(21)]
    );
}

#[test]
fn openai_gets_one_cache_key_for_a_session_and_its_phase_back() {
    let said =
        json!({ "type": "message", "phase": "commentary", "content": [{ "text": "looking" }] });
    let done = json!({ "type": "response.output_item.done", "item": said });
    let model =
        Model::scripted([events(&[done, json!({ "type": "response.completed", "response": {} })])])
            .lenient();
    let project = moved("openai", &model, json!({}));
    for args in [&["go"][..], &["--continue", "on"], &["anew"]] {
        project.run(&model, &[&["--model", "openai/gpt-5"], args].concat()).succeeds();
    }
    let keys = Vec::from_iter(
        model.requests().iter().map(|it| it.body["prompt_cache_key"].as_str().unwrap().to_owned()),
    );
    assert!(keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
    assert_has(&model.requests()[1].raw, r#""text":"looking"}],"phase":"commentary""#);
}

#[test]
fn each_way_to_spell_an_effort_is_sent() {
    let template = json!({ "on": { "$var": "thinking.enabled" }, "level": { "$var": "thinking.effort" }, "fixed": 1 });
    for (format, field, sent) in [
        ("together", "reasoning", json!({ "enabled": true })),
        ("zai", "thinking", json!({ "type": "enabled", "clear_thinking": false })),
        ("string-thinking", "thinking", json!("high")),
        ("ant-ling", "thinking", json!({ "type": "enabled" })),
        (
            "chat-template",
            "chat_template_kwargs",
            json!({ "on": true, "level": "high", "fixed": 1 }),
        ),
    ] {
        let model = Model::scripted([bash("true")]).lenient();
        let compat = json!({ "thinkingFormat": format, "chatTemplateKwargs": template, "requiresToolResultName": true, "supportsStrictTools": false });
        moved("mine", &model, json!({ "compat": compat }))
            .run(&model, &["--model", "mine/m", "--effort", "high", "go"])
            .succeeds();
        assert_eq!(model.last().body[field], sent, "{format}");
        assert_has(&model.last().raw, r#"","name":"bash"}"#);
    }
}
