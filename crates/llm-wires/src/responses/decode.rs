//! The events of a reply as chunks. Events and items of unknown kinds are passed over.

use seam_llm::{Chunk, Finish};
use seam_session::{Failure, Seal, ToolCall, Usage};
use seam_wire::{Decoder, filtered, malformed, provider_failure};
use serde_json::{Value, json};

#[derive(Default)]
pub(crate) struct ResponsesDecoder {
    /// Whether the text of the open message has come in deltas.
    has_streamed: bool,
    /// The tool of the open call, and the size of its arguments so far.
    call: (String, usize),
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, data: &str) -> Result<Vec<Chunk>, Failure> {
        let event: Value = serde_json::from_str(data).map_err(|error| malformed(data, &error))?;
        if event["type"] == "error" || !event["error"].is_null() {
            return Err(provider_failure(None, data));
        }
        let (delta, response) = (word(&event["delta"]).to_owned(), &event["response"]);
        let chunk = match word(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => {
                self.has_streamed = true;
                Some(Chunk::Text(delta))
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                Some(Chunk::Reasoning(delta))
            }
            "reasoning_summary_part.added" if event["summary_index"] != 0 => {
                Some(Chunk::Reasoning("\n\n".into()))
            }
            "output_item.added" => {
                self.call = (word(&event["item"]["name"]).into(), 0);
                None
            }
            "function_call_arguments.delta" if !delta.is_empty() => {
                self.call.1 += delta.len();
                Some(Chunk::Calling(self.call.0.clone(), self.call.1))
            }
            "output_item.done" => {
                let item = &event["item"];
                let phase = item["phase"]
                    .as_str()
                    .map(|phase| seam_wire::lasting_seal(json!({ "phase": phase })));
                return Ok(self.closed(item).into_iter().chain(phase.map(Chunk::Seal)).collect());
            }
            "completed" => return Ok(end(response, Finish::Stop)),
            "incomplete" if response["incomplete_details"]["reason"] == "content_filter" => {
                return Err(filtered());
            }
            "incomplete" => return Ok(end(response, Finish::MaxTokens)),
            // The rest of the response repeats the prompt, whose words must not decide the code.
            "failed" => {
                return Err(provider_failure(
                    None,
                    &json!({ "error": response["error"] }).to_string(),
                ));
            }
            _ => None,
        };
        Ok(chunk.into_iter().collect())
    }
}

impl ResponsesDecoder {
    fn closed(&mut self, item: &Value) -> Option<Chunk> {
        match word(&item["type"]) {
            "message" if !std::mem::take(&mut self.has_streamed) => Some(Chunk::Text(
                item["content"].as_array()?.iter().map(|part| word(&part["text"])).collect(),
            )),
            // The id is not kept: it names something stored, and nothing is.
            "reasoning" if !word(&item["encrypted_content"]).is_empty() => {
                let summary = item["summary"].as_array().cloned().unwrap_or_default();
                let item = json!({ "type": "reasoning", "summary": summary, "encrypted_content": item["encrypted_content"] });
                Some(Chunk::Seal(Seal::new(json!({ "item": item }))))
            }
            "function_call" => {
                let [id, name, arguments] =
                    ["call_id", "name", "arguments"].map(|key| word(&item[key]));
                Some(Chunk::ToolCall(ToolCall {
                    id: id.into(),
                    name: name.into(),
                    arguments: arguments.into(),
                }))
            }
            _ => None,
        }
    }
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn end(response: &Value, finish: Finish) -> Vec<Chunk> {
    let counts = Some(&response["usage"]).filter(|counts| counts.is_object());
    counts.map(usage).map(Chunk::Usage).into_iter().chain([Chunk::Finish(finish)]).collect()
}

fn usage(counts: &Value) -> Usage {
    let count = |path| counts.pointer(path).and_then(Value::as_u64).unwrap_or(0);
    let (input, output) = (count("/input_tokens"), count("/output_tokens"));
    let (hits, writes) = (
        count("/input_tokens_details/cached_tokens"),
        count("/input_tokens_details/cache_write_tokens"),
    );
    Usage {
        input_tokens: input.saturating_sub(hits).saturating_sub(writes),
        output_tokens: output,
        total_tokens: input.saturating_add(output),
        cache_read_tokens: hits,
        cache_write_tokens: writes,
        reasoning_tokens: count("/output_tokens_details/reasoning_tokens"),
    }
}
