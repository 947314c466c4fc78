//! A request as JSON.

use seam_llm::{CallConfig, Request, ToolSpec, parse_arguments};
use seam_session::{Failure, Role};
use seam_wire::{
    Body, Endpoint, Outgoing, Part, Quirks, ThinkingFormat, encode_body, json_into, unsupported,
};
use serde_json::{Value, json};

/// The protocol requires a limit. Every model allows this one.
const FALLBACK_MAX_TOKENS: u64 = 4096;
const MIN_BUDGET: u64 = 1024;
/// Stands in for a message with nothing to send, which the protocol refuses.
const NOTHING: &str = "(no content)";

pub(crate) fn body(request: &Request, endpoint: &Endpoint) -> Result<Body, Failure> {
    let quirks = &endpoint.quirks;
    let mut fields = settings(&request.header.config, quirks)?;
    // At the top the marker follows the end of the history, so no earlier byte has to change.
    if let Some(marker) = quirks.cache.marker() {
        fields["cache_control"] = marker;
    }
    if !request.header.tools.is_empty() {
        fields["tools"] = request.header.tools.iter().map(|spec| tool(spec)).collect();
    }
    if let Some(system) = request.system_text() {
        fields["system"] = json!([text(&system)]);
        // This one keeps the tools and the prompt cached across sessions and compactions.
        if let Some(marker) = quirks.cache.marker() {
            fields["system"][0]["cache_control"] = marker;
        }
    }
    fields["messages"] = json!([]);

    let mut body = encode_body(request, endpoint, &fields, |out, next| append(out, &next, quirks));
    body.pieces.extend((!request.history.is_empty()).then(|| "]}".into()));
    Ok(body)
}

fn settings(config: &CallConfig, quirks: &Quirks) -> Result<Value, Failure> {
    let limit = config.max_tokens.unwrap_or(FALLBACK_MAX_TOKENS);
    let (key, name) = if quirks.is_on_vertex {
        ("anthropic_version", "vertex-2023-10-16")
    } else {
        ("model", &*config.model)
    };
    let mut fields = json!({ key: name, "stream": true, "max_tokens": limit });
    match (config.reasoning_effort.as_deref(), quirks.thinking) {
        (None, _) => {}
        (Some("off"), _) => fields["thinking"] = json!({ "type": "disabled" }),
        (Some(_), _) if config.temperature.is_some() => {
            return Err(unsupported(
                "a model that thinks takes no temperature; set the effort to `off`",
            ));
        }
        (Some(effort), ThinkingFormat::Budget) => {
            fields["thinking"] =
                json!({ "type": "enabled", "budget_tokens": budget(effort, limit, quirks)? });
        }
        (Some(effort), format) => {
            let mode = if format == ThinkingFormat::Deepseek { "enabled" } else { "adaptive" };
            fields["thinking"] = json!({ "type": mode });
            fields["output_config"] = json!({ "effort": effort });
        }
    }
    if let Some(temperature) = config.temperature {
        fields["temperature"] = temperature.into();
    }
    Ok(fields)
}

/// Thinking counts toward the output limit, so half of that is left for the answer.
fn budget(effort: &str, limit: u64, quirks: &Quirks) -> Result<u64, Failure> {
    let wanted = crate::shared::thinking_budget(effort, quirks)?;
    if limit <= MIN_BUDGET {
        return Err(unsupported(format!(
            "thinking needs an output limit above {MIN_BUDGET}; raise it, or set the effort to `off`"
        )));
    }
    Ok(wanted.min(limit / 2).max(MIN_BUDGET))
}

fn tool(spec: &ToolSpec) -> Value {
    json!({ "name": spec.name, "description": spec.description, "input_schema": spec.parameters })
}

/// All results of a step must share one user message, so each message is left open for more.
fn append(out: &mut Vec<u8>, next: &Outgoing, quirks: &Quirks) {
    let side = |role| if role == Role::Assistant { "assistant" } else { "user" };
    let role = side(next.message.role);
    if next.previous.map(side) == Some(role) {
        out.push(b',');
    } else {
        out.extend(next.previous.map_or("", |_| "]},").bytes());
        out.extend(format!(r#"{{"role":"{role}","content":["#).bytes());
    }
    for (at, block) in blocks(next, quirks).iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        json_into(out, block);
    }
}

fn blocks(next: &Outgoing, quirks: &Quirks) -> Vec<Value> {
    let mut blocks: Vec<_> = next.parts.iter().filter_map(|part| block(part, quirks)).collect();
    let is_thinking =
        |block: &Value| block["type"] == "thinking" || block["type"] == "redacted_thinking";
    if blocks.last().is_none_or(is_thinking) {
        blocks.push(text(NOTHING));
    }
    if next.message.role == Role::Assistant
        && quirks.replays_reasoning
        && !blocks.iter().any(is_thinking)
    {
        blocks.insert(0, thinking("", ""));
    }
    let Some(call) = &next.message.tool_call_id else { return blocks };
    let mut result = json!({ "type": "tool_result", "tool_use_id": call, "content": blocks });
    if next.message.is_error == Some(true) {
        result["is_error"] = true.into();
    }
    vec![result]
}

fn block(part: &Part, quirks: &Quirks) -> Option<Value> {
    match part {
        Part::Text(words) => (!words.trim().is_empty()).then(|| text(words)),
        Part::Image(image) => {
            let source =
                json!({ "type": "base64", "media_type": image.media_type, "data": image.base64 });
            Some(json!({ "type": "image", "source": source }))
        }
        Part::Reasoning(words, seal) => {
            let sealed = |key| seal.and_then(|seal| seal.get(key)?.as_str());
            match (sealed("redacted"), sealed("signature")) {
                (Some(data), _) => Some(json!({ "type": "redacted_thinking", "data": data })),
                (_, Some(signature)) => Some(thinking(words, signature)),
                _ => quirks.replays_reasoning.then(|| thinking(words, "")),
            }
        }
        Part::Call(call) => {
            let input = parse_arguments(&call.arguments).unwrap_or_default();
            Some(json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input }))
        }
    }
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn thinking(text: &str, signature: &str) -> Value {
    json!({ "type": "thinking", "thinking": text, "signature": signature })
}
