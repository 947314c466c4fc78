//! Chat completions.

use serde_json::{Value, json};

use super::{Events, Tokens, halves, items, only_fields, require, say, text};
use crate::{Exchange, Reply, Request};

pub(super) fn exchanges(body: &Value) -> Vec<Exchange> {
    let mut exchanges = Vec::new();
    for message in items(&body["messages"]) {
        exchanges.extend(match &*text(&message["role"]) {
            "tool" => {
                Some(Exchange::Result(text(&message["tool_call_id"]), text(&message["content"])))
            }
            role => say(role, &message["content"]),
        });
        let call =
            |call: &Value| Exchange::Call(text(&call["id"]), text(&call["function"]["arguments"]));
        exchanges.extend(items(&message["tool_calls"]).iter().map(call));
    }
    exchanges
}

pub(super) fn check(request: &Request) -> Result<(), String> {
    let needs_reasoning = request.body["thinking"]["type"] == "enabled";
    for message in items(&request.body["messages"]) {
        only_fields(
            message,
            "role content tool_calls tool_call_id reasoning_content reasoning_details",
        )?;
        require(
            message["role"] == "user" || !message["content"].is_array(),
            "only a user message has parts",
        )?;
        let is_reply = message["role"] == "assistant";
        require(
            !(is_reply && needs_reasoning) || message["reasoning_content"].is_string(),
            "earlier reasoning is missing",
        )?;
    }
    Ok(())
}

pub(super) fn events(reply: &Reply, _: &Request, tokens: Tokens) -> Events {
    let delta = |delta: Value| json!({ "choices": [{ "index": 0, "delta": delta }] });
    let mut events = vec![delta(json!({ "role": "assistant", "content": null }))];
    events.extend(halves(&reply.reasoning).map(|part| delta(json!({ "reasoning_content": part }))));
    events.extend(halves(&reply.text).map(|part| delta(json!({ "content": part }))));
    for (index, call) in reply.calls.iter().enumerate() {
        let head = json!({ "index": index, "id": call.id, "function": { "name": call.name } });
        let rest = halves(&call.arguments)
            .map(|part| json!({ "index": index, "function": { "arguments": part } }));
        events.extend(
            [head].into_iter().chain(rest).map(|piece| delta(json!({ "tool_calls": [piece] }))),
        );
    }
    let reason = match (reply.hits_limit, reply.calls.is_empty()) {
        (true, _) => "length",
        (false, true) => "stop",
        (false, false) => "tool_calls",
    };
    let usage = json!({
        "prompt_tokens": tokens.input + reply.cache_writes,
        "prompt_tokens_details": { "cached_tokens": tokens.cached, "cache_write_tokens": reply.cache_writes },
        "completion_tokens": tokens.output,
    });
    let finish = json!({ "choices": [{ "delta": {}, "finish_reason": reason }] });
    (events, vec![finish, json!({ "choices": [], "usage": usage }), "[DONE]".into()])
}
