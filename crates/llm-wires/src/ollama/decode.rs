//! The lines of a reply as chunks.

use seam_llm::{Chunk, Finish};
use seam_session::{Failure, ToolCall, Usage};
use seam_wire::{Decoder, malformed, provider_failure};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    message: Message,
    done: bool,
    done_reason: String,
    prompt_eval_count: Option<u64>,
    eval_count: u64,
    error: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    content: String,
    thinking: String,
    tool_calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    #[serde(default)]
    id: String,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    arguments: Option<Box<RawValue>>,
}

pub(super) struct OllamaDecoder;

impl Decoder for OllamaDecoder {
    fn event(&mut self, data: &str) -> Result<Vec<Chunk>, Failure> {
        let line: Line = serde_json::from_str(data).map_err(|error| malformed(data, &error))?;
        if line.error.is_some() {
            return Err(provider_failure(None, data));
        }
        let Message { content, thinking, tool_calls } = line.message;
        let mut chunks =
            Vec::from_iter((!thinking.is_empty()).then_some(Chunk::Reasoning(thinking)));
        chunks.extend((!content.is_empty()).then_some(Chunk::Text(content)));
        chunks.extend(tool_calls.into_iter().map(|Call { id, function }| {
            let arguments = crate::shared::arguments(function.arguments);
            Chunk::ToolCall(ToolCall { id: id.as_str().into(), name: function.name, arguments })
        }));
        if line.done {
            chunks.extend(line.prompt_eval_count.map(|input_tokens| {
                let total_tokens = input_tokens.saturating_add(line.eval_count);
                Chunk::Usage(Usage {
                    input_tokens,
                    output_tokens: line.eval_count,
                    total_tokens,
                    ..Usage::default()
                })
            }));
            chunks.push(Chunk::Finish(if line.done_reason == "length" {
                Finish::MaxTokens
            } else {
                Finish::Stop
            }));
        }
        Ok(chunks)
    }
}
