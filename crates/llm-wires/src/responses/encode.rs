//! A request as JSON.

use seam_llm::{CallConfig, Request, ToolSpec};
use seam_session::Role;
use seam_wire::{Body, Endpoint, Outgoing, Part, encode_body, json_into};
use serde_json::{Value, json};

pub(crate) fn body(request: &Request, endpoint: &Endpoint) -> Body {
    let mut fields = settings(&request.header.config);
    if endpoint.quirks.takes_cache_key {
        fields["prompt_cache_key"] = crate::shared::cache_key(request).into();
    }
    if !request.header.tools.is_empty() {
        fields["tools"] = request.header.tools.iter().map(|spec| tool(spec)).collect();
    }
    if let Some(system) = request.system_text() {
        fields["instructions"] = system.into();
    }
    fields["input"] = json!([]);
    encode_body(request, endpoint, &fields, |out, next| {
        for (at, item) in items(&next).iter().enumerate() {
            out.extend((at > 0 || next.previous.is_some()).then_some(b','));
            json_into(out, item);
        }
    })
}

fn settings(config: &CallConfig) -> Value {
    let mut fields = json!({ "model": config.model, "stream": true, "store": false, "include": ["reasoning.encrypted_content"] });
    match config.reasoning_effort.as_deref() {
        Some("off") => fields["reasoning"] = json!({ "effort": "none" }),
        Some(effort) => fields["reasoning"] = json!({ "effort": effort, "summary": "auto" }),
        None => {}
    }
    if let Some(limit) = config.max_tokens {
        fields["max_output_tokens"] = limit.into();
    }
    if let Some(temperature) = config.temperature {
        fields["temperature"] = temperature.into();
    }
    fields
}

/// Strict mode would refuse every schema with an optional parameter.
fn tool(spec: &ToolSpec) -> Value {
    json!({ "type": "function", "name": spec.name, "description": spec.description, "parameters": spec.parameters, "strict": false })
}

fn items(next: &Outgoing) -> Vec<Value> {
    match (&next.message.tool_call_id, next.message.role) {
        (Some(call), _) => {
            vec![json!({ "type": "function_call_output", "call_id": call, "output": input(next) })]
        }
        (None, Role::Assistant) => reply(next),
        (None, _) => vec![json!({ "type": "message", "role": "user", "content": input(next) })],
    }
}

fn input(next: &Outgoing) -> Value {
    let images: Vec<_> = next
        .images()
        .map(|image| json!({ "type": "input_image", "image_url": image.url() }))
        .collect();
    if images.is_empty() {
        return next.text().into();
    }
    [json!({ "type": "input_text", "text": next.text() })].into_iter().chain(images).collect()
}

fn reply(next: &Outgoing) -> Vec<Value> {
    let said = |text: &str| json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] });
    let item = |part: &Part| match part {
        Part::Text(text) => Some(said(text)),
        Part::Reasoning(_, seal) => seal.and_then(|seal| seal.get("item")).cloned(),
        Part::Call(call) => Some(
            json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments }),
        ),
        Part::Image(_) => None,
    };
    let mut items = Vec::<Value>::new();
    for part in &next.parts {
        // A message's phase is sealed just after its text.
        if let (Part::Reasoning(_, Some(seal)), Some(last)) = (part, items.last_mut())
            && let Some(phase) = seal.get("phase").filter(|_| last["type"] == "message")
        {
            last["phase"] = phase.clone();
        }
        items.extend(item(part));
    }
    // Reasoning that led to nothing is refused.
    while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
    if items.is_empty() {
        items.push(said(""));
    }
    items
}
