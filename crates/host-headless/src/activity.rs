//! What the agent is doing, in a line or two per tool call.

use seam_client::Fact;
use seam_session::{AssistantMessage, CallResult, CallStatus, Entry};

const LINE_BYTES: usize = 110;

pub(crate) fn line(entry: &Entry, fact: &Fact) -> Option<String> {
    match fact {
        Fact::Replied(AssistantMessage { message, .. }) => {
            let remark = message.text();
            (message.calls().next().is_some() && !remark.trim().is_empty())
                .then(|| remark.trim().into())
        }
        Fact::CallStarted(call) => Some(format!("> {}", text::excerpt(&call.title(), LINE_BYTES))),
        Fact::CallEnded(_, result) => {
            Some(format!("  {}", text::excerpt(&gist(result)?, LINE_BYTES)))
        }
        _ => (entry.kind() == "compaction/start")
            .then(|| "> summarising the history to make room".into()),
    }
}

fn gist(result: &CallResult) -> Option<String> {
    let text = result.message.text();
    let mut lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("</"));
    let last = lines.next_back()?;
    Some(match (result.message.is_error, result.status()) {
        (Some(true), _) => lines.next().unwrap_or(last).into(),
        // A command's last line says how it has ended, and the one before it often why.
        (_, CallStatus::Failed) => format!("{last} {}", lines.next_back().unwrap_or_default()),
        _ => last.into(),
    })
}
