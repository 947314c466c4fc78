//! The events of a reply as chunks. Imitators leave out or repeat almost any field.

use seam_llm::{Chunk, Finish, code};
use seam_session::{Failure, Seal, ToolCall, Usage};
use seam_wire::{Decoder, filtered, malformed, provider_failure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::chat::think::ThinkTags;

#[derive(Deserialize)]
struct Event {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
    x_groq: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    usage: Option<Value>,
    delta: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Delta {
    /// Text, or a list of parts.
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<i64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    /// Gemini's signature.
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    /// A fragment of JSON text, or from some servers the whole object.
    arguments: Option<Value>,
}

#[derive(Default)]
pub(crate) struct ChatDecoder {
    calls: Vec<(Option<i64>, ToolCall)>,
    details: Vec<Map<String, Value>>,
    /// The `extra_content` of calls, by their place in the reply.
    extras: Map<String, Value>,
    tags: ThinkTags,
    usage: Option<Usage>,
    finish: Option<Finish>,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, data: &str) -> Result<Vec<Chunk>, Failure> {
        if data.trim() == "[DONE]" {
            // Some servers give no reason. A count of the tokens shows that the model had finished.
            let is_counted = self.usage.is_some_and(|usage| usage.output_tokens > 0);
            self.finish = self.finish.or(is_counted.then_some(Finish::Stop));
            let cut = || Failure::new(code::TRANSPORT, "the stream ended with no finish reason");
            return self.finish.ok_or_else(cut).map(|_| self.end());
        }
        let event: Event = serde_json::from_str(data).map_err(|error| malformed(data, &error))?;
        if event.error.is_some() {
            return Err(provider_failure(None, data));
        }
        let choice = event.choices.into_iter().flatten().next();
        let places = [
            event.usage.as_ref(),
            event.x_groq.as_ref().and_then(|it| it.get("usage")),
            choice.as_ref().and_then(|it| it.usage.as_ref()),
        ];
        let counts = places.into_iter().flatten().find(|counts| counts["prompt_tokens"].is_u64());
        self.usage = counts.map(usage).or(self.usage);
        let Some(choice) = choice else { return Ok(Vec::new()) };
        if let Some(reason) = filled(choice.finish_reason) {
            self.finish = Some(finish(&reason)?);
        }
        let delta = choice.delta.unwrap_or_default();
        let calling = Vec::from_iter(
            delta.tool_calls.into_iter().flatten().filter_map(|call| self.extend_call(call)),
        );
        let reasoning = filled(delta.reasoning_content)
            .or(filled(delta.reasoning))
            .or(filled(Some(thinking_in(&delta.content))))
            .map(Chunk::Reasoning);
        delta.reasoning_details.into_iter().flatten().for_each(|more| self.extend_details(more));
        let text =
            filled(Some(text_in(&delta.content))).or(filled(delta.refusal)).unwrap_or_default();
        Ok(reasoning.into_iter().chain(self.tags.split(&text)).chain(calling).collect())
    }

    /// Usage can trail the finish reason, so the reply is closed only here.
    fn end(&mut self) -> Vec<Chunk> {
        let Some(finish) = self.finish.take() else { return Vec::new() };
        let calls = self.calls.drain(..).map(|(_, call)| Chunk::ToolCall(call));
        let seal = (!self.details.is_empty())
            .then(|| Chunk::Seal(Seal::new(json!({ "details": self.details }))));
        let extras = (!self.extras.is_empty())
            .then(|| Chunk::Seal(seam_wire::lasting_seal(json!({ "extras": self.extras }))));
        let content = self.tags.rest().into_iter().chain(seal).chain(extras).chain(calls);
        content.chain(self.usage.map(Chunk::Usage)).chain([Chunk::Finish(finish)]).collect()
    }
}

impl ChatDecoder {
    /// A gateway streams each signed piece of reasoning in fragments, and wants it back whole.
    fn extend_details(&mut self, more: Map<String, Value>) {
        let is_continued = |open: &&mut Map<String, Value>| {
            !more.contains_key("data")
                && ["type", "index"].iter().all(|key| open.get(*key) == more.get(*key))
        };
        let Some(open) = self.details.last_mut().filter(is_continued) else {
            return self.details.push(more);
        };
        for (key, value) in more.into_iter().filter(|(_, value)| !value.is_null() && value != "") {
            match (&*key, open.get_mut(&key), value) {
                ("text" | "summary", Some(Value::String(text)), Value::String(rest)) => {
                    *text += &rest
                }
                (_, _, value) => drop(open.insert(key, value)),
            }
        }
    }

    fn extend_call(&mut self, delta: CallDelta) -> Option<Chunk> {
        let function = delta.function.unwrap_or_default();
        let (id, name) = (filled(delta.id), filled(function.name));
        let fragment = match function.arguments {
            Some(Value::String(fragment)) => fragment,
            whole => whole.map(|object| object.to_string()).unwrap_or_default(),
        };
        let same_index = self
            .calls
            .iter()
            .rposition(|(index, _)| delta.index.is_none() || *index == delta.index);
        let continued = same_index.filter(|at| {
            let open = &self.calls[*at].1;
            let has_new_id = id.as_ref().is_some_and(|id| !["", id].contains(&open.id.as_str()));
            // With no id to go by, a name after a finished call can only start another.
            let starts_over = || match &name {
                Some(name) if !open.name.is_empty() && *name != open.name => true,
                Some(_) => (id.is_none() || fragment.starts_with('{')) && is_whole(&open.arguments),
                None => false,
            };
            !has_new_id && !starts_over()
        });
        let at = continued.unwrap_or_else(|| {
            let blank = ToolCall { id: "".into(), name: String::new(), arguments: String::new() };
            self.calls.push((delta.index, blank));
            self.calls.len() - 1
        });
        self.extras.extend(delta.extra_content.map(|extra| (at.to_string(), extra)));
        let call = &mut self.calls[at].1;
        call.id = id.map_or_else(|| call.id.clone(), |id| id.as_str().into());
        call.name = name.unwrap_or_else(|| call.name.clone());
        call.arguments += &fragment;
        (!fragment.is_empty()).then(|| Chunk::Calling(call.name.clone(), call.arguments.len()))
    }
}

fn text_in(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts
            .iter()
            .filter(|part| part["type"] == "text")
            .filter_map(|part| part["text"].as_str())
            .collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

fn thinking_in(content: &Value) -> String {
    content.as_array().into_iter().flatten().map(|part| text_in(&part["thinking"])).collect()
}

fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}')
        && serde_json::from_str::<serde::de::IgnoredAny>(arguments).is_ok()
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn finish(reason: &str) -> Result<Finish, Failure> {
    match reason {
        "length" | "model_length" => Ok(Finish::MaxTokens),
        "content_filter" => Err(filtered()),
        "insufficient_system_resource" | "aborted" | "error" => {
            Err(Failure::new(code::SERVER, format!("the provider cut the reply short ({reason})")))
        }
        _ => Ok(Finish::Stop),
    }
}

fn usage(usage: &Value) -> Usage {
    let count = |path| usage.pointer(path).and_then(Value::as_u64);
    let (prompt, output) =
        (count("/prompt_tokens").unwrap_or(0), count("/completion_tokens").unwrap_or(0));
    let reasoning = count("/completion_tokens_details/reasoning_tokens").unwrap_or(0);
    // xAI and Google bill reasoning as output, but count it only in the total.
    let output = output.max(count("/total_tokens").unwrap_or(0).saturating_sub(prompt));
    let hits = count("/prompt_cache_hit_tokens")
        .or(count("/prompt_tokens_details/cached_tokens"))
        .or(count("/cached_tokens"))
        .or(count("/num_cached_tokens"))
        .unwrap_or(0);
    let writes = count("/prompt_tokens_details/cache_write_tokens").unwrap_or(0);
    Usage {
        input_tokens: prompt.saturating_sub(hits).saturating_sub(writes),
        output_tokens: output,
        total_tokens: prompt.saturating_add(output),
        cache_read_tokens: hits,
        cache_write_tokens: writes,
        reasoning_tokens: reasoning,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(deltas: Value) -> Vec<String> {
        let mut decoder = ChatDecoder::default();
        for delta in deltas.as_array().unwrap() {
            let event = json!({ "choices": [{ "delta": { "tool_calls": [delta] } }] });
            decoder.event(&event.to_string()).unwrap();
        }
        decoder
            .calls
            .iter()
            .map(|(_, call)| format!("{} {} {}", call.id, call.name, call.arguments))
            .collect()
    }

    fn delta(index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: &str) -> Value {
        json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } })
    }

    #[test]
    fn calls_stay_apart_whatever_the_server_leaves_out_or_repeats() {
        let (zero, one, a, b, read) = (Some(0), Some(1), Some("a"), Some("b"), Some("read"));
        let interleaved = json!([
            delta(zero, a, read, "{"),
            delta(one, b, read, "{"),
            delta(zero, None, None, "}"),
            delta(one, Some(""), Some(""), "}")
        ]);
        let one_index = json!([
            delta(zero, a, read, "{}"),
            delta(zero, b, read, "{"),
            delta(zero, None, None, "}")
        ]);
        let repeated = json!([
            delta(None, a, read, "{"),
            delta(None, a, read, "}"),
            delta(None, a, read, ""),
            delta(None, b, read, "{}")
        ]);
        for deltas in [interleaved, one_index, repeated] {
            assert_eq!(calls(deltas), ["a read {}", "b read {}"]);
        }
        assert_eq!(
            calls(json!([delta(zero, None, read, "{}"), delta(zero, None, read, "{}")])),
            [" read {}"; 2]
        );
        assert_eq!(
            calls(json!([delta(zero, a, read, "{}"), delta(zero, a, read, "{}")])),
            ["a read {}"; 2]
        );
    }
}
