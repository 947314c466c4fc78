//! Servers of the user's own, which are asked for their models and windows.

use llm_conformance::Suite;
use serde_json::{Value, json};
use testkit::{Model, Outcome, Reply};

use crate::adapters::Shipped;
use crate::model_catalog::moved;

fn render(reply: &Reply) -> String {
    if reply.status.is_some() {
        return json!({ "error": reply.text }).to_string();
    }
    let mut lines = vec![
        json!({ "message": { "thinking": reply.reasoning, "content": reply.text } }).to_string(),
    ];
    for call in &reply.calls {
        let arguments = crate::gemini::as_written(&call.arguments);
        lines.push(format!(r#"{{"message":{{"tool_calls":[{{"function":{{"name":"{}","arguments":{arguments}}}}}]}}}}"#, call.name));
    }
    let reason = if reply.hits_limit { "length" } else { "stop" };
    lines.extend((!reply.is_cut).then(|| {
        json!({ "done": true, "done_reason": reason, "prompt_eval_count": 9, "eval_count": 2 })
            .to_string()
    }));
    lines.join("\n") + "\n"
}

fn serving(pages: Value) -> Model {
    Model::answering(move |request| match request.path.split('?').next().unwrap() {
        "/api/chat" => Reply { raw: Some(render(&Reply::saying("DONE"))), ..Reply::default() },
        _ if request.wire().is_some() => Reply::saying("DONE"),
        path => pages.get(path).map_or(Reply::error(404, "no"), |page| Reply {
            raw: Some(page.to_string()),
            ..Reply::default()
        }),
    })
}

#[tokio::test]
async fn ollamas_wire_conforms() {
    let connect = async |model: &Model| {
        Shipped::with(
            model,
            &model.patch(testkit::Wire::Chat).replace("openai-completions", "ollama-chat"),
        )
        .await
    };
    assert_eq!(Suite::new("test", "model").rendering(render).breaches(connect).await, [""; 0]);
}

#[test]
fn each_server_gives_its_models_and_their_windows() {
    let list = json!({ "data": [{ "id": "m" }] });
    for (id, pages) in [
        (
            "llamacpp",
            json!({ "/v1/models": list, "/props": { "default_generation_settings": { "n_ctx": 20_000 } } }),
        ),
        ("vllm", json!({ "/v1/models": { "data": [{ "id": "m", "max_model_len": 20_000 }] } })),
        (
            "lmstudio",
            json!({ "/api/v0/models": { "data": [{ "id": "e", "type": "embeddings" }, { "id": "m", "type": "llm", "loaded_context_length": 20_000 }] } }),
        ),
        (
            "ollama",
            json!({ "/v1/models": list, "/api/show": { "model_info": { "llama.context_length": 20_000 } } }),
        ),
    ] {
        let model = serving(pages);
        let project =
            moved(id, &model, json!({ "baseURL": "/v1", "defaultContextWindow": 90_000 }));
        let listed = Outcome::of(&mut project.with_model(&model, &["models", "--json", id]))
            .succeeds()
            .events();
        let listed =
            Vec::from_iter(listed.iter().map(|it| json!([it["model"], it["contextWindow"]])));
        assert_eq!(listed, [json!([format!("{id}/m"), 20_000])]);
        project.run(&model, &["--model", &format!("{id}/m"), "go"]).succeeds();
        assert_eq!(project.logged("request/header")[0]["header"]["config"]["maxTokens"], 5000);
    }
}

#[test]
fn ollama_is_told_the_window_and_never_to_cut() {
    let model =
        serving(json!({ "/api/show": { "model_info": { "llama.context_length": 131_072 } } }));
    moved("mine", &model, json!({ "baseURL": "/v1", "server": "ollama" }))
        .run(&model, &["--model", "mine/m", "go"])
        .succeeds();
    let body = &model.last().body;
    assert_eq!(
        json!([body["options"]["num_ctx"], body["truncate"], body["shift"]]),
        json!([32_768, false, false])
    );
}
