//! A request as JSON.

use seam_llm::{CallConfig, Request, ToolSpec};
use seam_session::{Failure, Role, ToolCall};
use seam_wire::{
    Body, Endpoint, Image, Outgoing, Part, Quirks, ThinkingFormat, encode_body, json_into,
    unsupported,
};
use serde_json::{Value, json};

pub(crate) fn body(request: &Request, endpoint: &Endpoint) -> Result<Body, Failure> {
    let mut fields = settings(&request.header.config, &endpoint.quirks)?;
    if endpoint.quirks.takes_cache_key {
        fields["prompt_cache_key"] = crate::shared::cache_key(request).into();
    }
    if !request.header.tools.is_empty() {
        fields["tools"] = request.header.tools.iter().map(|spec| tool(spec)).collect();
    }
    let system = request.system_text().map(|text| json!({ "role": "system", "content": text }));
    fields["messages"] = system.into_iter().collect();

    // A tool message cannot hold images, and no other message may come between two results.
    let mut held = Vec::new();
    Ok(encode_body(request, endpoint, &fields, |out, next| {
        let leave_results = |out: &mut Vec<u8>| {
            if endpoint.quirks.needs_reply_after_results {
                out.extend(br#"{"role":"assistant","content":"I have read the results."},"#);
            }
        };
        out.extend(next.previous.map(|_| b','));
        if (next.previous, next.message.role) == (Some(Role::Tool), Role::User) {
            leave_results(out);
        }
        json_into(out, &message(&next, &endpoint.quirks));
        if next.message.role == Role::Tool {
            held.extend(next.images().map(image));
        }
        if !held.is_empty() && !next.precedes_result {
            out.push(b',');
            leave_results(out);
            json_into(
                out,
                &json!({ "role": "user", "content": with_images("The images of the results above:", held.drain(..)) }),
            );
        }
    }))
}

fn settings(config: &CallConfig, quirks: &Quirks) -> Result<Value, Failure> {
    let mut fields = json!({ "model": config.model, "stream": true });
    if !quirks.lacks_stream_options {
        fields["stream_options"] = json!({ "include_usage": true });
    }
    let effort = config.reasoning_effort.as_deref();
    if let Some(effort) = effort {
        super::effort::set(&mut fields, effort, quirks)?;
    }
    if let Some(limit) = config.max_tokens {
        let name =
            if quirks.limits_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        fields[name] = limit.into();
    }
    if let Some(temperature) = config.temperature {
        if quirks.thinking == ThinkingFormat::Deepseek && effort != Some("off") {
            return Err(unsupported(
                "a temperature has no effect while the model thinks; set the effort to `off`",
            ));
        }
        fields["temperature"] = temperature.into();
    }
    if let Some(marker) = quirks.cache.marker() {
        fields["cache_control"] = marker;
    }
    Ok(fields)
}

fn tool(spec: &ToolSpec) -> Value {
    json!({ "type": "function", "function": spec })
}

fn message(next: &Outgoing, quirks: &Quirks) -> Value {
    let message = next.message;
    let mut fields = json!({ "role": message.role, "content": next.text() });
    if message.role == Role::User && next.images().next().is_some() {
        fields["content"] = with_images(&next.text(), next.images().map(image));
    }
    if let Some(call) = &message.tool_call_id {
        fields["tool_call_id"] = call_id(call.as_str(), quirks).into();
    }
    if let Some(tool) = next.tool.filter(|_| quirks.needs_result_names) {
        fields["name"] = tool.into();
    }
    let (mut reasoning, mut extras) = (String::new(), None);
    for part in &next.parts {
        let Part::Reasoning(text, seal) = part else { continue };
        reasoning += text;
        extras = seal.and_then(|seal| seal.get("extras")).or(extras);
        if let Some(details) = seal.and_then(|seal| seal.get("details")) {
            fields["reasoning_details"] = details.clone();
        }
    }
    if quirks.replays_reasoning_as_text && !reasoning.is_empty() {
        fields["content"] = format!("{reasoning}\n\n{}", next.text()).into();
    } else if message.role == Role::Assistant && quirks.replays_reasoning {
        fields["reasoning_content"] = reasoning.into();
    }
    if message.calls().next().is_some() {
        fields["tool_calls"] = message
            .calls()
            .enumerate()
            .map(|(at, it)| call(it, extras.and_then(|all| all.get(at.to_string())), quirks))
            .collect();
    }
    fields
}

fn with_images(text: &str, images: impl Iterator<Item = Value>) -> Value {
    (!text.is_empty())
        .then(|| json!({ "type": "text", "text": text }))
        .into_iter()
        .chain(images)
        .collect()
}

fn image(image: &Image) -> Value {
    json!({ "type": "image_url", "image_url": { "url": image.url() } })
}

fn call(call: &ToolCall, extra: Option<&Value>, quirks: &Quirks) -> Value {
    let function = json!({ "name": call.name, "arguments": call.arguments });
    let mut fields = json!({ "id": call_id(call.id.as_str(), quirks), "type": "function", "function": function });
    if let Some(extra) = extra {
        fields["extra_content"] = extra.clone();
    }
    fields
}

fn call_id(id: &str, quirks: &Quirks) -> String {
    let is_short = id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
    if quirks.needs_short_call_ids && !is_short { crate::shared::digest(id, 9) } else { id.into() }
}
