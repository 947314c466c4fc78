//! Makes a damaged history one that providers accept.
//!
//! Each repair is an entry that replaces one message, so every reader of the log sees the same
//! history with no rule of its own, and the damaged entries stay.

use std::collections::HashSet;
use std::sync::Arc;

use seam_session::{
    AssistantMessage, Block, CallId, LogInvariant, Message, Placement, Recording, Role, Seq,
    Session, SessionError, Source, Surface, UserMessage, Violation,
};
use serde_json::{Map, Value};

const SOURCE: &str = "repair";
const LOST_RESULT: &str = "is missing from the damaged log, so its outcome is unknown";
const LOST_CALL: &str = "[The result of a tool call that is missing from the damaged log]";

/// `reply` with valid arguments, and a note in place of each call that has no result.
/// `None` if it needs neither.
fn mended(reply: &Arc<Message>, mut answered: HashSet<&CallId>) -> Option<Message> {
    let is_object = |json: &str| serde_json::from_str::<Map<String, Value>>(json).is_ok();
    let is_sound = reply.calls().count() == answered.len()
        && reply.calls().all(|call| is_object(&call.arguments));
    if is_sound {
        return None;
    }
    let mut reply = Message::clone(reply);
    for block in &mut reply.content {
        let Block::ToolCall(call) = block else { continue };
        if !answered.remove(&call.id) {
            let (name, arguments) = (&call.name, text::excerpt(&call.arguments, 500));
            *block =
                Block::text(format!("\n[The result of my call {name} {arguments} {LOST_RESULT}.]"));
        } else if !is_object(&call.arguments) {
            call.arguments = "{}".into();
        }
    }
    reply.content.sort_by_key(|block| matches!(block, Block::ToolCall(_)));
    Some(reply)
}

/// The messages to replace, and what with, before every call pairs with one result.
fn repairs(surface: &Surface) -> Vec<(Seq, Message)> {
    let sent: Vec<_> = surface.items().iter().filter(|(_, message)| message.is_sent()).collect();
    let (mut repairs, mut used) = (Vec::new(), HashSet::new());
    for group in sent.chunk_by(|_, (_, next)| next.role == Role::Tool) {
        let ((seq, first), rest) = (group[0], &group[1..]);
        let results = if first.role == Role::Tool { group } else { rest };
        let called: HashSet<_> = first.calls().map(|call| &call.id).collect();
        let mut answered = HashSet::new();
        let is_paired: Vec<_> = results
            .iter()
            .map(|(_, result)| {
                let id = result.tool_call_id.as_ref();
                id.is_some_and(|id| called.contains(id) && used.insert(id) && answered.insert(id))
            })
            .collect();
        repairs.extend(mended(first, answered).map(|reply| (*seq, reply)));
        let paired_until = is_paired.iter().rposition(|paired| *paired).unwrap_or(0);
        for (index, (seq, result)) in results.iter().enumerate().filter(|(i, _)| !is_paired[*i]) {
            // Nothing may stand between a call and its result, and an empty reply is not sent.
            let stand_in = match index < paired_until {
                true => Message::new(Role::Assistant, Source::new(SOURCE), Vec::new()),
                false => {
                    Message::notice(Source::new(SOURCE), format!("{LOST_CALL}\n{}", result.text()))
                }
            };
            repairs.push((*seq, stand_in));
        }
    }
    repairs
}

/// Logs the repairs that the history needs, and returns their number.
pub(crate) fn mend(session: &Session) -> Result<usize, SessionError> {
    let (repairs, at) = (session.read(repairs), session.step());
    for (seq, message) in repairs.iter().cloned() {
        let place = Placement::replacing(seq, seq);
        match message.role {
            Role::User => session.append_at(&UserMessage(message), place),
            _ => {
                session.append_at(&AssistantMessage { at, message, usage: None, cut: None }, place)
            }
        }?;
    }
    Ok(repairs.len())
}

/// Each message of `log`'s final history that a provider would refuse.
pub(crate) fn faults(log: &Recording) -> Vec<(Seq, Violation)> {
    // The calls of a step that is still open are not due yet.
    let (surface, is_due) =
        (log.fold::<Surface>(), !log.fold::<seam_session::Progress>().awaits_results());
    let broken = |seq, detail: &str| {
        (seq, Violation { id: <seam_session::Progress as LogInvariant>::ID, detail: detail.into() })
    };
    let unpaired = "a call and its result do not pair; the next resume mends this";
    let unpaired =
        repairs(&surface).into_iter().filter(|_| is_due).map(|(seq, _)| broken(seq, unpaired));
    let unreadable = surface
        .unreadable()
        .iter()
        .map(|seq| broken(*seq, &format!("it {}", crate::opening::UNREADABLE)));
    unpaired.chain(unreadable).collect()
}
