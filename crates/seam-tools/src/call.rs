//! A call on its way in, and its result on the way out.

use std::any::Any;
use std::ops::Deref;
use std::sync::Arc;

use kernel::CancellationToken;
use seam_agent::Agent;
use seam_session::{Block, CallId, CallStatus, Declaration, Failure, Impact, Message};
use serde_json::Value;

/// A call whose arguments fit its tool's schema. Nothing can change it from here on.
pub struct Call {
    /// Whose call.
    pub agent: Agent,
    /// Its id.
    pub id: CallId,
    /// The tool.
    pub name: String,
    /// The arguments: a JSON object.
    pub arguments: Value,
    /// The same as they were written. Only here does a very long number have all its digits.
    pub written: String,
    /// How many calls it is made within; 0 for the model's own.
    pub depth: usize,
    /// What it does, as its tool says.
    pub declared: Declaration,
    /// The simpler calls that it amounts to; see [`Part`](crate::Part).
    pub parts: Vec<Arc<Call>>,
    /// The arguments that a [`PreExecute`](crate::PreExecute) listener wants in place of these. They
    /// make another call, which is judged from the start and is not amended again.
    pub amendment: std::sync::OnceLock<Value>,
}

impl Call {
    /// Whether its tool says that it changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.declared.impact == Impact::ReadOnly
    }
}

/// A call that has been admitted.
#[derive(Clone)]
pub struct Invocation {
    call: Arc<Call>,
    cancel: CancellationToken,
    approved: bool,
    local: Arc<dyn Any + Send + Sync>,
}

impl Invocation {
    /// For the pipeline, which can keep a value of its own with the call.
    pub fn new(
        call: Arc<Call>,
        cancel: CancellationToken,
        approved: bool,
        local: impl Any + Send + Sync,
    ) -> Self {
        Self { call, cancel, approved, local: Arc::new(local) }
    }

    /// That value, if it is a `T`.
    pub fn local<T: Any>(&self) -> Option<&T> {
        self.local.downcast_ref()
    }

    /// Fires at a cancel, the timeout, or the unload of the tool's plugin. The tool should
    /// then stop its work and return what it has.
    pub fn cancel(&self) -> &CancellationToken {
        &self.cancel
    }

    /// The same call, with a cancel that can also be fired by itself.
    pub fn with_own_cancel(&self) -> Self {
        Self { cancel: self.cancel.child_token(), ..self.clone() }
    }

    /// Whether a person, or a rule of theirs, has approved this very call.
    pub fn is_approved(&self) -> bool {
        self.approved
    }
}

impl Deref for Invocation {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

/// What a call yields.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Output {
    /// What the model reads.
    pub content: Vec<Block>,
    /// The same result as data, for programs. It is not logged.
    pub value: Value,
    /// Set if the call failed.
    pub failure: Option<Failure>,
    /// Messages for the model, delivered after the last result of the batch.
    pub context: Vec<Message>,
    /// Whether the turn may end without the model's reply to this result.
    pub concludes_turn: bool,
    /// Whether the tool has bounded the content, and told the model how to get the rest.
    pub is_paged: bool,
    /// Whether the middle of the content was left out for its length. That is logged.
    pub is_cut: bool,
    /// What it has done to a file. That is logged, and the model does not see it.
    pub change: Option<seam_session::LineChange>,
    /// Whether the content is instructions, which pruning must leave whole.
    pub is_standing: bool,
    status: Option<CallStatus>,
}

impl Output {
    /// A success.
    pub fn new(text: impl Into<String>, value: Value) -> Self {
        Self { content: vec![Block::text(text)], value, ..Self::default() }
    }

    /// For a result that is no error and still no plain success, such as a command's that has failed.
    pub fn with_status(self, status: CallStatus) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Marks the content as one page of more, so that nothing cuts it again.
    pub fn paged(self) -> Self {
        Self { is_paged: true, ..self }
    }

    /// How the call has ended.
    pub fn status(&self) -> CallStatus {
        match self.failure.as_ref().map(|failure| &*failure.code) {
            None => self.status.unwrap_or(CallStatus::Completed),
            Some("DENIED") => CallStatus::Refused,
            Some("ABORTED") => CallStatus::Cancelled,
            Some(_) => CallStatus::Failed,
        }
    }

    /// Adds a line to what the model reads.
    pub fn note(&mut self, line: &str) {
        match self.content.last_mut() {
            Some(Block::Text { text }) => {
                text.push_str(if text.ends_with('\n') { "" } else { "\n" });
                text.push_str(line);
            }
            _ => self.content.push(Block::text(line)),
        }
    }

    /// Marks a success as the end of the turn.
    pub fn concluding(self) -> Self {
        Self { concludes_turn: true, ..self }
    }
}

impl From<Failure> for Output {
    fn from(failure: Failure) -> Self {
        let content = vec![Block::text(format!("Error: {failure}"))];
        Self { content, failure: Some(failure), ..Self::default() }
    }
}
