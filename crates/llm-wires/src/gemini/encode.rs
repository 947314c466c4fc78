//! A request as JSON.

use seam_llm::{CallConfig, Request, parse_arguments};
use seam_session::{Failure, Role};
use seam_wire::{
    Body, Endpoint, Image, Outgoing, Part, Quirks, ThinkingFormat, encode_body, json_into,
    unsupported,
};
use serde_json::{Value, json};

/// The largest budget that every Gemini 2.5 model takes.
const MAX_BUDGET: u64 = 24_576;
/// What Google documents for a call that another model has made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn body(request: &Request, endpoint: &Endpoint) -> Result<Body, Failure> {
    let quirks = &endpoint.quirks;
    let mut fields = json!({ "generationConfig": settings(&request.header.config, quirks)? });
    if !request.header.tools.is_empty() {
        let declared = request.header.tools.iter().map(|spec| {
            json!({ "name": spec.name, "description": spec.description, "parametersJsonSchema": spec.parameters })
        });
        fields["tools"] = json!([{ "functionDeclarations": Value::from_iter(declared) }]);
    }
    if let Some(system) = request.system_text() {
        fields["systemInstruction"] = json!({ "parts": [{ "text": system }] });
    }
    fields["contents"] = json!([]);
    // The results of a step have to be one content, with nothing else in it.
    let (mut results, mut images) = (Vec::new(), Vec::new());
    Ok(encode_body(request, endpoint, &fields, |out, next| {
        let mut put = |is_first: bool, role: &str, parts: Vec<Value>| {
            out.extend((!is_first).then_some(b','));
            json_into(out, &json!({ "role": role, "parts": parts }));
        };
        if next.message.role != Role::Tool {
            let role = if next.message.role == Role::Assistant { "model" } else { "user" };
            return put(next.previous.is_none(), role, parts(&next, quirks));
        }
        results.push(result(&next, quirks));
        images.extend(next.images().map(image));
        if !next.precedes_result {
            put(false, "user", std::mem::take(&mut results));
            if !images.is_empty() {
                let caption = json!({ "text": "The images of the results above:" });
                put(false, "user", [caption].into_iter().chain(images.drain(..)).collect());
            }
        }
    }))
}

fn settings(config: &CallConfig, quirks: &Quirks) -> Result<Value, Failure> {
    let mut fields = json!({});
    if let Some(limit) = config.max_tokens {
        fields["maxOutputTokens"] = limit.into();
    }
    if let Some(temperature) = config.temperature {
        fields["temperature"] = temperature.into();
    }
    let Some(effort) = config.reasoning_effort.as_deref() else { return Ok(fields) };
    fields["thinkingConfig"] = match (effort, quirks.thinking) {
        ("off", ThinkingFormat::Budget) => json!({ "thinkingBudget": 0 }),
        (_, ThinkingFormat::Budget) => {
            let budget = crate::shared::thinking_budget(effort, quirks)?.min(MAX_BUDGET);
            json!({ "thinkingBudget": budget, "includeThoughts": true })
        }
        ("minimal" | "low" | "medium" | "high", _) => {
            json!({ "thinkingLevel": effort.to_uppercase(), "includeThoughts": true })
        }
        _ => {
            return Err(unsupported(format!(
                "{} has no effort `{effort}`; use low or high",
                config.model
            )));
        }
    };
    Ok(fields)
}

/// A seal stands before the part that its signature came on.
fn parts(next: &Outgoing, quirks: &Quirks) -> Vec<Value> {
    let (mut parts, mut signature) = (Vec::<Value>::new(), None);
    for part in &next.parts {
        let mut sent = match part {
            Part::Reasoning(_, seal) => {
                signature = seal.and_then(|seal| seal["thoughtSignature"].as_str()).or(signature);
                continue;
            }
            Part::Text(text) if text.is_empty() => continue,
            Part::Text(text) => json!({ "text": text }),
            Part::Image(shown) => image(shown),
            Part::Call(call) => {
                if !parts.iter().any(|part| part.get("functionCall").is_some()) {
                    signature = signature.or(Some(NO_SIGNATURE));
                }
                let function = json!({ "name": call.name, "args": parse_arguments(&call.arguments).unwrap_or_default() });
                json!({ "functionCall": with_id(function, call.id.as_str(), quirks) })
            }
        };
        if let Some(signature) = signature.take() {
            sent["thoughtSignature"] = signature.into();
        }
        parts.push(sent);
    }
    if parts.is_empty() {
        parts.push(json!({ "text": "(no content)" }));
    }
    parts.extend(signature.map(|last| json!({ "text": "", "thoughtSignature": last })));
    parts
}

fn result(next: &Outgoing, quirks: &Quirks) -> Value {
    let key = if next.message.is_error == Some(true) { "error" } else { "output" };
    let function =
        json!({ "name": next.tool.unwrap_or("unknown"), "response": { key: next.text() } });
    let id = next.message.tool_call_id.as_ref().map_or("", |id| id.as_str());
    json!({ "functionResponse": with_id(function, id, quirks) })
}

/// Vertex AI pairs calls and results by their order, and refuses an id.
fn with_id(mut function: Value, id: &str, quirks: &Quirks) -> Value {
    if !quirks.is_on_vertex {
        function["id"] = id.into();
    }
    function
}

fn image(image: &Image) -> Value {
    json!({ "inlineData": { "mimeType": image.media_type, "data": image.base64 } })
}
