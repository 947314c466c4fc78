//! A log's entries as a host means them, with each call paired with its result.

use std::collections::HashMap;
use std::sync::Arc;

use seam_llm::RetryScheduled;
use seam_sandbox::PermissionChosen;
use seam_session::{
    AssistantMessage, CallId, CallResult, CallStarted, Entry, Message, Seq, SurfaceOp, ToolCall,
    TurnEnd, TurnEndReason, UserMessage,
};
use serde::{Deserialize, Serialize};

/// What an entry means to a user.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum Fact {
    /// The model has been given a message, from the user or from the harness.
    Heard(Message),
    /// The model has replied.
    Replied(AssistantMessage),
    /// A call has begun.
    CallStarted(Arc<CallStarted>),
    /// A call is answered.
    CallEnded(Arc<CallStarted>, CallResult),
    /// The checklist has changed.
    Todos(Vec<Todo>),
    /// The permission preset has changed.
    Permission(String),
    /// A request has failed, and will be tried again.
    Retrying(RetryScheduled),
    /// A turn is over.
    TurnEnded(TurnEndReason),
    /// Anything else, and whatever only rewrites what the model sees.
    Other,
}

/// Reads the entries of one log, in order.
#[derive(Default)]
pub struct Reader {
    open: HashMap<CallId, Arc<CallStarted>>,
}

impl Reader {
    /// What `entry` means.
    pub fn read(&mut self, entry: &Entry) -> Fact {
        if matches!(entry.surface_op(), Some(SurfaceOp::Replace(_))) {
            return Fact::Other;
        }
        if let Some(reply) = entry.read::<AssistantMessage>() {
            // A crash can leave a call with a result and no start.
            for ToolCall { id, name, arguments } in reply.message.calls().cloned() {
                let call = CallStarted {
                    at: reply.at,
                    call_id: id.clone(),
                    name,
                    arguments,
                    repaired: None,
                    declared: Default::default(),
                };
                self.open.insert(id, call.into());
            }
            Fact::Replied(reply)
        } else if let Some(call) = entry.read::<CallStarted>().map(Arc::new) {
            self.open.insert(call.call_id.clone(), call.clone());
            Fact::CallStarted(call)
        } else if let Some(result) = entry.read::<CallResult>() {
            let call = result.message.tool_call_id.as_ref().and_then(|id| self.open.remove(id));
            call.map_or(Fact::Other, |call| Fact::CallEnded(call, result))
        } else {
            (entry.read().map(|UserMessage(message)| Fact::Heard(message)))
                .or_else(|| entry.read().map(|TodosWritten { todos }| Fact::Todos(todos)))
                .or_else(|| {
                    entry.read().map(|PermissionChosen { preset }| Fact::Permission(preset))
                })
                .or_else(|| entry.read().map(Fact::Retrying))
                .or_else(|| entry.read().map(|end: TurnEnd| Fact::TurnEnded(end.reason)))
                .unwrap_or(Fact::Other)
        }
    }
}

/// The model's checklist.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TodosWritten {
    /// All of it.
    pub todos: Vec<Todo>,
}

/// One item of the checklist.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Todo {
    /// What is to be done.
    pub content: String,
    /// How far it is.
    pub status: TodoStatus,
}

/// How far a [`Todo`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    /// Not begun.
    Pending,
    /// Begun.
    InProgress,
    /// Done.
    Completed,
}

impl std::fmt::Display for TodoStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The user's opinion. It goes into the session's log, and nowhere else.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Feedback {
    /// The reply's entry, unless it is about the session.
    pub seq: Option<Seq>,
    /// Whether they liked it.
    pub liked: Option<bool>,
    /// Their words.
    pub note: String,
}

impl Feedback {
    const MAX_NOTE_BYTES: usize = 4000;

    /// See the fields.
    pub fn new(seq: Option<Seq>, liked: Option<bool>, note: &str) -> Self {
        Self { seq, liked, note: text::head(note.trim(), Self::MAX_NOTE_BYTES).into() }
    }
}

seam_session::log_events!(TodosWritten => "todo/write", Feedback => "message/feedback");
