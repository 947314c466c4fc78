//! Responses, at a server that stores nothing. Only its own model can read encrypted reasoning.

use serde_json::{Value, json};

use super::{Events, Tokens, halves, items, only_fields, require, say, text};
use crate::{Exchange, Reply, Request};

const MIN_OUTPUT_TOKENS: u64 = 16;

pub(super) fn exchanges(body: &Value) -> Vec<Exchange> {
    let exchange = |item: &Value| match item["type"].as_str()? {
        "function_call" => Some(Exchange::Call(text(&item["call_id"]), text(&item["arguments"]))),
        "function_call_output" => {
            Some(Exchange::Result(text(&item["call_id"]), text(&item["output"])))
        }
        _ => say(&text(&item["role"]), &item["content"]),
    };
    say("system", &body["instructions"])
        .into_iter()
        .chain(items(&body["input"]).iter().filter_map(exchange))
        .collect()
}

fn cipher(request: &Request) -> String {
    format!("encrypted for {}", text(&request.body["model"]))
}

pub(super) fn check(request: &Request) -> Result<(), String> {
    let (body, input) = (&request.body, items(&request.body["input"]));
    only_fields(
        body,
        "model stream store include reasoning max_output_tokens temperature prompt_cache_key tools instructions input",
    )?;
    require(body["store"] == false, "store must be false")?;
    require(
        body["max_output_tokens"].as_u64().is_none_or(|limit| limit >= MIN_OUTPUT_TOKENS),
        "max_output_tokens is below 16",
    )?;
    require(
        items(&body["tools"])
            .iter()
            .all(|tool| tool["name"].is_string() && tool["strict"] == false),
        "a tool is nested or strict",
    )?;
    for (at, item) in input.iter().enumerate() {
        require(item["id"].is_null(), "an item's id names nothing that is stored")?;
        let side = if item["role"] == "assistant" { "output_" } else { "input_" };
        require(
            items(&item["content"]).iter().all(|part| text(&part["type"]).starts_with(side)),
            "a part does not fit its role",
        )?;
        if item["type"] == "reasoning" {
            require(
                item["encrypted_content"] == cipher(request) && item["summary"].is_array(),
                "reasoning cannot be decrypted",
            )?;
            let is_followed = input
                .get(at + 1)
                .is_some_and(|next| next["role"] == "assistant" || next["type"] == "function_call");
            require(is_followed, "reasoning came without the item that followed it")?;
        }
    }
    Ok(())
}

pub(super) fn events(reply: &Reply, request: &Request, tokens: Tokens) -> Events {
    let mut output = Vec::new();
    if !reply.reasoning.is_empty() {
        let summary = json!([{ "type": "summary_text", "text": reply.reasoning }]);
        let is_wanted =
            items(&request.body["include"]).contains(&json!("reasoning.encrypted_content"));
        let item = json!({ "type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": is_wanted.then(|| cipher(request)) });
        output.push((item, "reasoning_summary_text", &reply.reasoning));
    }
    if !reply.text.is_empty() {
        let content = json!([{ "type": "output_text", "text": reply.text }]);
        output.push((
            json!({ "type": "message", "id": "msg", "role": "assistant", "content": content }),
            "output_text",
            &reply.text,
        ));
    }
    for call in &reply.calls {
        let item = json!({ "type": "function_call", "id": "fc", "call_id": call.id, "name": call.name, "arguments": call.arguments });
        output.push((item, "function_call_arguments", &call.arguments));
    }

    let mut events = vec![json!({ "type": "response.created", "response": { "error": null } })];
    for (item, kind, whole) in output {
        events.push(json!({ "type": "response.output_item.added", "item": { "type": item["type"], "id": item["id"] } }));
        events.extend(
            halves(whole)
                .map(|part| json!({ "type": format!("response.{kind}.delta"), "delta": part })),
        );
        events.push(json!({ "type": "response.output_item.done", "item": item }));
    }
    let input = tokens.input + reply.cache_writes;
    let usage = json!({ "input_tokens": input, "input_tokens_details": { "cached_tokens": tokens.cached, "cache_write_tokens": reply.cache_writes }, "output_tokens": tokens.output, "total_tokens": input + tokens.output });
    let (kind, details) = match reply.hits_limit {
        true => ("response.incomplete", json!({ "reason": "max_output_tokens" })),
        false => ("response.completed", Value::Null),
    };
    (
        events,
        vec![
            json!({ "type": kind, "response": { "id": "resp", "incomplete_details": details, "usage": usage } }),
        ],
    )
}
