//! The events of a reply as chunks. Events and blocks of unknown kinds are passed over.

use std::collections::BTreeMap;

use seam_llm::{Chunk, Finish, code};
use seam_session::{Failure, Seal, ToolCall, Usage};
use seam_wire::{Decoder, filtered, malformed, provider_failure};
use serde_json::{Value, json};

#[derive(Default)]
pub(crate) struct MessagesDecoder {
    /// By index: a block as it was opened, and the signature or arguments that have come since.
    open: BTreeMap<u64, (Value, String)>,
    usage: Option<Usage>,
    finish: Option<Finish>,
}

impl Decoder for MessagesDecoder {
    fn event(&mut self, data: &str) -> Result<Vec<Chunk>, Failure> {
        let mut event: Value =
            serde_json::from_str(data).map_err(|error| malformed(data, &error))?;
        if !event["error"].is_null() {
            return Err(provider_failure(None, data));
        }
        let index = event["index"].as_u64().unwrap_or(0);
        let mut chunks = Vec::new();
        match word(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => {
                let block = event["content_block"].take();
                chunks.extend(shown(&block));
                self.open.insert(index, (block, String::new()));
            }
            "content_block_delta" => {
                let delta = &event["delta"];
                chunks.extend(shown(delta));
                if let Some((block, gathered)) = self.open.get_mut(&index) {
                    let arguments = word(&delta["partial_json"]);
                    gathered.extend([word(&delta["signature"]), arguments]);
                    chunks.extend(
                        (!arguments.is_empty())
                            .then(|| Chunk::Calling(word(&block["name"]).into(), gathered.len())),
                    );
                }
            }
            "content_block_stop" => chunks.extend(self.open.remove(&index).and_then(closed)),
            "message_delta" => {
                self.count(&event["usage"]);
                self.finish = finish(word(&event["delta"]["stop_reason"]))?.or(self.finish);
            }
            "message_stop" if self.finish.is_some() => chunks = self.end(),
            "message_stop" => {
                return Err(Failure::new(code::TRANSPORT, "the stream ended with no stop reason"));
            }
            _ => {}
        }
        Ok(chunks)
    }

    fn end(&mut self) -> Vec<Chunk> {
        let Some(finish) = self.finish.take() else { return Vec::new() };
        let unclosed = std::mem::take(&mut self.open).into_values().filter_map(closed);
        unclosed.chain(self.usage.map(Chunk::Usage)).chain([Chunk::Finish(finish)]).collect()
    }
}

impl MessagesDecoder {
    /// Each count is a total so far. Some servers send 0 for one that they have given before.
    fn count(&mut self, counts: &Value) {
        if !counts.is_object() {
            return;
        }
        let usage = self.usage.get_or_insert_default();
        usage.total_tokens = 0;
        for (name, count) in [
            ("input_tokens", &mut usage.input_tokens),
            ("output_tokens", &mut usage.output_tokens),
            ("cache_read_input_tokens", &mut usage.cache_read_tokens),
            ("cache_creation_input_tokens", &mut usage.cache_write_tokens),
        ] {
            *count = counts[name].as_u64().filter(|new| *new > 0).unwrap_or(*count);
            usage.total_tokens = usage.total_tokens.saturating_add(*count);
        }
    }
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What a block's opening or delta adds to the text or the thinking.
fn shown(piece: &Value) -> Option<Chunk> {
    match (word(&piece["text"]), word(&piece["thinking"])) {
        ("", "") => None,
        ("", thinking) => Some(Chunk::Reasoning(thinking.into())),
        (text, _) => Some(Chunk::Text(text.into())),
    }
}

fn closed((block, gathered): (Value, String)) -> Option<Chunk> {
    let seal = |data| Some(Chunk::Seal(Seal::new(data)));
    match word(&block["type"]) {
        "thinking" => match word(&block["signature"]).to_owned() + &gathered {
            signature if signature.is_empty() => None,
            signature => seal(json!({ "signature": signature })),
        },
        "redacted_thinking" => seal(json!({ "redacted": block["data"] })),
        "tool_use" => {
            let arguments = match block.get("input") {
                Some(whole) if gathered.is_empty() => whole.to_string(),
                _ => gathered,
            };
            Some(Chunk::ToolCall(ToolCall {
                id: word(&block["id"]).into(),
                name: word(&block["name"]).into(),
                arguments,
            }))
        }
        _ => None,
    }
}

fn finish(reason: &str) -> Result<Option<Finish>, Failure> {
    match reason {
        "" => Ok(None),
        "max_tokens" | "model_context_window_exceeded" => Ok(Some(Finish::MaxTokens)),
        "refusal" => Err(filtered()),
        _ => Ok(Some(Finish::Stop)),
    }
}
