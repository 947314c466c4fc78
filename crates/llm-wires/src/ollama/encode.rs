//! A request as JSON.

use seam_llm::{Request, parse_arguments};
use seam_session::Failure;
use seam_wire::{Body, Endpoint, Outgoing, Part, encode_body, json_into, unsupported};
use serde_json::{Value, json};

pub(super) fn body(request: &Request, endpoint: &Endpoint) -> Result<Body, Failure> {
    let config = &request.header.config;
    let options = [
        ("num_ctx", json!(endpoint.quirks.window)),
        ("num_predict", json!(config.max_tokens)),
        ("temperature", json!(config.temperature)),
    ];
    let options = Value::from_iter(options.into_iter().filter(|(_, value)| !value.is_null()));
    let mut fields = json!({ "model": config.model, "stream": true, "truncate": false, "shift": false, "options": options });
    match config.reasoning_effort.as_deref() {
        None => {}
        Some("off") => fields["think"] = false.into(),
        Some(level @ ("low" | "medium" | "high")) => fields["think"] = level.into(),
        Some(other) => {
            return Err(unsupported(format!(
                "Ollama has no effort `{other}`; use off, low, medium or high"
            )));
        }
    }
    if !request.header.tools.is_empty() {
        fields["tools"] = request
            .header
            .tools
            .iter()
            .map(|spec| json!({ "type": "function", "function": **spec }))
            .collect();
    }
    fields["messages"] = request
        .system_text()
        .map(|text| json!({ "role": "system", "content": text }))
        .into_iter()
        .collect();
    Ok(encode_body(request, endpoint, &fields, |out, next| {
        out.extend(next.previous.map(|_| b','));
        json_into(out, &message(&next));
    }))
}

fn message(next: &Outgoing) -> Value {
    let thinking =
        next.parts.iter().map(|part| if let Part::Reasoning(text, _) = part { *text } else { "" });
    let calls = next.message.calls().map(|call| {
        let arguments = parse_arguments(&call.arguments).unwrap_or_default();
        json!({ "id": call.id, "function": { "name": call.name, "arguments": arguments } })
    });
    let fields = [
        ("role", json!(next.message.role)),
        ("content", next.text().into()),
        ("thinking", String::from_iter(thinking).into()),
        ("images", next.images().map(|image| &*image.base64).collect()),
        ("tool_calls", calls.collect()),
        ("tool_name", json!(next.tool)),
        ("tool_call_id", json!(next.message.tool_call_id)),
    ];
    let is_empty = |value: &Value| {
        value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
    };
    fields.into_iter().filter(|(name, value)| *name == "content" || !is_empty(value)).collect()
}
