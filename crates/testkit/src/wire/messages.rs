//! Messages. A signature covers the model, the system prompt, the tools and all messages before
//! it. A model whose name starts with `deepseek` checks none, and wants all its thinking back.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Events, Tokens, halves, items, only_fields, require, say, text};
use crate::{Exchange, Reply, Request};

const MAX_BREAKPOINTS: usize = 4;

pub(super) fn exchanges(body: &Value) -> Vec<Exchange> {
    let of_message = |message: &Value| {
        let exchange = |block: &Value| match block["type"].as_str()? {
            "tool_use" => Some(Exchange::Call(text(&block["id"]), block["input"].to_string())),
            "tool_result" => {
                Some(Exchange::Result(text(&block["tool_use_id"]), text(&block["content"])))
            }
            _ => say(&text(&message["role"]), &block["text"]),
        };
        items(&message["content"]).iter().filter_map(exchange).collect::<Vec<_>>()
    };
    say("system", &body["system"])
        .into_iter()
        .chain(items(&body["messages"]).iter().flat_map(of_message))
        .collect()
}

/// The signature for each message's place, and then for the reply's.
fn signatures(body: &Value) -> Vec<String> {
    let mut hash = DefaultHasher::new();
    (&body["model"], text(&body["system"]), &body["tools"]).hash(&mut hash);
    let mut signatures = vec![hash.finish().to_string()];
    for message in items(&body["messages"]) {
        message.hash(&mut hash);
        signatures.push(hash.finish().to_string());
    }
    signatures
}

pub(super) fn check(request: &Request) -> Result<(), String> {
    let (body, messages) = (&request.body, items(&request.body["messages"]));
    only_fields(
        body,
        "model stream max_tokens thinking output_config temperature cache_control tools system messages",
    )?;
    require(request.headers.contains_key("anthropic-version"), "anthropic-version is missing")?;
    require(
        body["max_tokens"].as_u64() > body["thinking"]["budget_tokens"].as_u64().or(Some(0)),
        "max_tokens is missing or too low",
    )?;
    require(
        items(&body["tools"]).iter().all(|tool| tool["input_schema"]["type"] == "object"),
        "a tool has no input_schema",
    )?;
    require(
        request.raw.matches("\"cache_control\":").count() <= MAX_BREAKPOINTS,
        "too many cache breakpoints",
    )?;
    require(messages.len() % 2 == 1, "the last message must be the user's")?;

    let is_deepseek = text(&body["model"]).starts_with("deepseek");
    let needs_thinking = is_deepseek && body["thinking"]["type"] != "disabled";
    for ((at, message), signature) in messages.iter().enumerate().zip(signatures(body)) {
        let blocks = items(&message["content"]);
        require(
            message["role"] == ["user", "assistant"][at % 2],
            "roles must alternate, from the user's",
        )?;
        require(
            blocks.last().is_some_and(|last| last["type"] != "thinking"),
            "a message is empty or ends in thinking",
        )?;
        require(
            !(needs_thinking && at % 2 == 1) || blocks[0]["type"] == "thinking",
            "earlier thinking is missing",
        )?;
        for block in blocks.iter().chain(blocks.iter().flat_map(|block| items(&block["content"]))) {
            require(
                block["type"] != "text" || !text(&block["text"]).trim().is_empty(),
                "a text block is blank",
            )?;
            let is_sound =
                block["type"] != "thinking" || is_deepseek || block["signature"] == signature;
            require(is_sound, "a thinking block has an invalid signature")?;
        }
    }
    Ok(())
}

pub(super) fn events(reply: &Reply, request: &Request, tokens: Tokens) -> Events {
    let deltas = |kind: &str, field: &str, whole: &str| -> Vec<Value> {
        halves(whole).map(|part| json!({ "type": kind, field: part })).collect()
    };
    let mut blocks = Vec::new();
    if !reply.reasoning.is_empty() {
        let mut thinking = deltas("thinking_delta", "thinking", &reply.reasoning);
        thinking.push(
            json!({ "type": "signature_delta", "signature": signatures(&request.body).pop() }),
        );
        blocks.push((json!({ "type": "thinking", "thinking": "", "signature": "" }), thinking));
    }
    if !reply.text.is_empty() {
        blocks.push((
            json!({ "type": "text", "text": "" }),
            deltas("text_delta", "text", &reply.text),
        ));
    }
    for call in &reply.calls {
        let opening = json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": {} });
        blocks.push((opening, deltas("input_json_delta", "partial_json", &call.arguments)));
    }

    let usage = json!({ "input_tokens": tokens.input - tokens.cached, "cache_read_input_tokens": tokens.cached, "cache_creation_input_tokens": reply.cache_writes, "output_tokens": 1 });
    let mut events = vec![
        json!({ "type": "message_start", "message": { "usage": usage } }),
        json!({ "type": "ping" }),
    ];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(
            deltas.iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let reason = match (reply.hits_limit, reply.calls.is_empty()) {
        (true, _) => "max_tokens",
        (false, true) => "end_turn",
        (false, false) => "tool_use",
    };
    let last = json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": tokens.output } });
    (events, vec![last, json!({ "type": "message_stop" })])
}
