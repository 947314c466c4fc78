//! The events of a reply as chunks. Parts of unknown kinds are passed over.

use seam_llm::{Chunk, Finish, code};
use seam_session::{Failure, ToolCall, Usage};
use seam_wire::{Decoder, filtered, lasting_seal, malformed, provider_failure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    candidates: Vec<Candidate>,
    usage_metadata: Value,
    prompt_feedback: Value,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Candidate {
    content: Content,
    finish_reason: Option<String>,
    finish_message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content {
    parts: Vec<Part>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part {
    text: String,
    thought: bool,
    thought_signature: Option<String>,
    function_call: Option<Call>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Call {
    id: String,
    name: String,
    args: Option<Box<RawValue>>,
}

#[derive(Default)]
pub(super) struct GeminiDecoder {
    usage: Option<Usage>,
    finish: Option<Finish>,
}

impl Decoder for GeminiDecoder {
    fn event(&mut self, data: &str) -> Result<Vec<Chunk>, Failure> {
        let event: Event = serde_json::from_str(data).map_err(|error| malformed(data, &error))?;
        if event.error.is_some() {
            return Err(provider_failure(None, data));
        } else if let Some(reason) = event.prompt_feedback["blockReason"].as_str() {
            let mut failure = Failure::new(
                code::INVALID_REQUEST,
                format!("the provider has blocked the prompt ({reason})"),
            );
            failure.status = Some(400);
            return Err(failure);
        }
        let counted = usage(&event.usage_metadata);
        self.usage = counted.or(self.usage);
        let candidate = event.candidates.into_iter().next().unwrap_or_default();
        if let Some(reason) = &candidate.finish_reason {
            self.finish = Some(finish(reason, candidate.finish_message)?);
        }
        let mut chunks = Vec::from_iter(candidate.content.parts.into_iter().flat_map(chunks));
        // The last count can trail the finish reason.
        if counted.is_some() {
            chunks.extend(self.end());
        }
        Ok(chunks)
    }

    fn end(&mut self) -> Vec<Chunk> {
        let Some(finish) = self.finish.take() else { return Vec::new() };
        self.usage.map(Chunk::Usage).into_iter().chain([Chunk::Finish(finish)]).collect()
    }
}

fn chunks(part: Part) -> impl Iterator<Item = Chunk> {
    let seal = part
        .thought_signature
        .map(|it| Chunk::Seal(lasting_seal(json!({ "thoughtSignature": it }))));
    let text = Some(part.text).filter(|text| !text.is_empty());
    let call = part.function_call.map(|Call { id, name, args }| {
        Chunk::ToolCall(ToolCall {
            id: id.as_str().into(),
            name,
            arguments: crate::shared::arguments(args),
        })
    });
    let [first, second] = if part.thought {
        [text.map(Chunk::Reasoning), seal]
    } else {
        [seal, text.map(Chunk::Text)]
    };
    [first, second, call].into_iter().flatten()
}

fn finish(reason: &str, message: Option<String>) -> Result<Finish, Failure> {
    let failure =
        |code| Err(Failure::new(code, text::excerpt(message.as_deref().unwrap_or(reason), 1000)));
    match reason {
        "STOP" => Ok(Finish::Stop),
        "MAX_TOKENS" => Ok(Finish::MaxTokens),
        "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS" => {
            failure(code::REJECTED_CALL)
        }
        "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
        | "IMAGE_SAFETY" | "MODEL_ARMOR" => Err(filtered()),
        _ => failure(code::SERVER),
    }
}

fn usage(counts: &Value) -> Option<Usage> {
    let count = |name: &str| counts[name].as_u64().unwrap_or(0);
    let (prompt, cached, thoughts) = (
        counts["promptTokenCount"].as_u64()?,
        count("cachedContentTokenCount"),
        count("thoughtsTokenCount"),
    );
    let output = count("candidatesTokenCount").saturating_add(thoughts);
    Some(Usage {
        input_tokens: prompt.saturating_sub(cached),
        output_tokens: output,
        total_tokens: prompt.saturating_add(output),
        cache_read_tokens: cached,
        cache_write_tokens: 0,
        reasoning_tokens: thoughts,
    })
}
