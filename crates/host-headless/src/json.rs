//! Log entries as the events of `--json`.

use seam_client::Fact;
use seam_llm::Spend;
use seam_session::{
    AssistantMessage, Block, CallResult, CallStarted, Entry, StepEnd, StepStart, TurnEnd,
    TurnStart, Usage,
};
use serde_json::{Value, json};

const MAX_RESULT_BYTES: usize = 8 * 1024;

#[derive(Default)]
pub(crate) struct Events {
    /// The open step's, to be given at its end.
    usage: Option<Usage>,
}

impl Events {
    pub(crate) fn of(&mut self, entry: &Entry, fact: &Fact, spend: &Spend) -> Vec<Value> {
        match fact {
            Fact::Replied(AssistantMessage { message, usage, .. }) => {
                self.usage = *usage;
                message.content.iter().filter_map(block).collect()
            }
            Fact::CallStarted(started) => vec![call(started)],
            Fact::CallEnded(_, ended) => vec![result(ended)],
            _ => Vec::from_iter(self.status(entry, spend)),
        }
    }

    fn status(&mut self, entry: &Entry, spend: &Spend) -> Option<Value> {
        if let Some(TurnStart { turn }) = entry.read() {
            Some(json!({ "type": "status", "phase": "turn_start", "turn": turn }))
        } else if let Some(StepStart(at)) = entry.read() {
            Some(
                json!({ "type": "status", "phase": "step_start", "turn": at.turn, "step": at.step }),
            )
        } else if let Some(StepEnd(at)) = entry.read() {
            let mut event =
                json!({ "type": "status", "phase": "step_end", "turn": at.turn, "step": at.step });
            if let Some(usage) = self.usage.take() {
                (event["usage"], event["cost"]) = (json!(usage), json!(spend.step));
            }
            Some(event)
        } else {
            let TurnEnd { turn, reason } = entry.read()?;
            let mut event =
                json!({ "type": "status", "phase": "turn_end", "turn": turn, "reason": reason });
            (event["cost"], event["sessionCost"]) = (json!(spend.turn), json!(spend.session));
            Some(event)
        }
    }
}

fn block(block: &Block) -> Option<Value> {
    match block {
        Block::Text { text } => Some(json!({ "type": "text", "text": text })),
        Block::Reasoning { text, .. } if !text.is_empty() => {
            Some(json!({ "type": "thinking", "text": text }))
        }
        _ => None,
    }
}

fn call(call: &CallStarted) -> Value {
    let unparsed = |_| text::head(&call.arguments, MAX_RESULT_BYTES).into();
    let input = seam_llm::parse_arguments(&call.arguments).map_or_else(unparsed, Value::Object);
    json!({ "type": "tool_call", "callId": call.call_id, "tool": call.name, "kind": call.declared.kind, "input": input })
}

fn result(ended: &CallResult) -> Value {
    let message = &ended.message;
    let (whole, status) =
        (message.text(), if message.is_error == Some(true) { "error" } else { "completed" });
    let shown = text::head(&whole, MAX_RESULT_BYTES);
    let mut event = json!({ "type": "tool_result", "callId": message.tool_call_id, "status": status, "result": shown });
    event["outcome"] = json!(ended.status());
    if shown.len() < whole.len() {
        event["truncated"] = true.into();
    }
    event
}
