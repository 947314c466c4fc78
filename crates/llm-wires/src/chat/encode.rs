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
    if !request.header.tools.is_empty() {
        fields["tools"] = request.header.tools.iter().map(|spec| tool(spec)).collect();
    }
    let system = request.system_text().map(|text| json!({ "role": "system", "content": text }));
    fields["messages"] = system.into_iter().collect();

    // A tool message cannot hold images, and no other message may come between two results.
    let mut held = Vec::new();
    Ok(encode_body(request, endpoint, &fields, |out, next| {
        out.extend(next.previous.map(|_| b','));
        json_into(out, &message(&next, &endpoint.quirks));
        if next.message.role == Role::Tool {
            held.extend(next.images().map(image));
        }
        if !held.is_empty() && !next.precedes_result {
            out.push(b',');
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
        set_effort(&mut fields, effort, quirks.thinking)?;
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

fn set_effort(fields: &mut Value, effort: &str, format: ThinkingFormat) -> Result<(), Failure> {
    let thinks = effort != "off";
    let level = if thinks { effort } else { "none" };
    match format {
        ThinkingFormat::Standard => fields["reasoning_effort"] = level.into(),
        ThinkingFormat::Openrouter => fields["reasoning"] = json!({ "effort": level }),
        ThinkingFormat::Deepseek if thinks => {
            fields["thinking"] = json!({ "type": "enabled" });
            fields["reasoning_effort"] = level.into();
        }
        ThinkingFormat::Deepseek => fields["thinking"] = json!({ "type": "disabled" }),
        ThinkingFormat::Qwen | ThinkingFormat::QwenChatTemplate if thinks && effort != "high" => {
            return Err(unsupported(format!(
                "this server has no effort `{effort}`; use off or high"
            )));
        }
        ThinkingFormat::Qwen => fields["enable_thinking"] = thinks.into(),
        ThinkingFormat::QwenChatTemplate => {
            fields["chat_template_kwargs"] = json!({ "enable_thinking": thinks })
        }
        _ => return Err(unsupported("chat completions have no such `thinkingFormat`")),
    }
    Ok(())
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
        fields["tool_call_id"] = call.as_str().into();
    }
    let mut reasoning = String::new();
    for part in &next.parts {
        let Part::Reasoning(text, seal) = part else { continue };
        reasoning += text;
        if let Some(details) = seal.and_then(|seal| seal.get("details")) {
            fields["reasoning_details"] = details.clone();
        }
    }
    if message.role == Role::Assistant && quirks.replays_reasoning {
        fields["reasoning_content"] = reasoning.into();
    }
    if message.calls().next().is_some() {
        fields["tool_calls"] = message.calls().map(call).collect();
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

fn call(call: &ToolCall) -> Value {
    json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": call.arguments } })
}
