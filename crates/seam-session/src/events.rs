//! The events that give a log its structure. Their names and fields are a stored format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Block, CallId, CallStatus, Declaration, Failure, LogEvent, Message};

/// Declares each type as a [`LogEvent`] with the given name.
#[macro_export]
macro_rules! log_events {
    ($($event:ty => $name:literal $(on $surface:ident)?),* $(,)?) => {$(
        impl $crate::LogEvent for $event {
            const TYPE: &'static str = $name;
            $(const ON_SURFACE: bool = !stringify!($surface).is_empty();)?
        }
    )*};
}

crate::log_events! {
    TurnStart => "turn/start",
    TurnEnd => "turn/end",
    StepStart => "step/start",
    StepEnd => "step/end",
    SystemMessage => "system/message" on surface,
    UserMessage => "user/message" on surface,
    AssistantMessage => "assistant/message" on surface,
    CallStarted => "tool/call",
    CallResult => "tool/result" on surface,
    Resumed => "session/end-seed",
    Forked => "session/end-seed",
    DamageNoted => "session/damage",
    Titled => "session/title",
    DirectoryChange => "working-directory/change",
    WorkspaceChange => "workspace/change",
}

/// A step of a turn, both counted from 1. A step is one reply and the tools that it calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// The turn.
    pub turn: u32,
    /// The step within it.
    pub step: u32,
}

/// A turn begins.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TurnStart {
    /// Its number.
    pub turn: u32,
}

/// A turn is over.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TurnEnd {
    /// Its number.
    pub turn: u32,
    /// Why.
    pub reason: TurnEndReason,
}

/// Why a turn ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TurnEndReason {
    /// The model has answered.
    Completed,
    /// A reply of the turn was cut by the output limit, even if later ones were whole.
    MaxTokens,
    /// The step budget ran out.
    MaxSteps,
    /// A plugin refused to let the next step start.
    Blocked {
        /// Why.
        #[serde(default)]
        message: String,
    },
    /// It was cancelled.
    Aborted {
        /// By what.
        #[serde(default)]
        cause: String,
    },
    /// The process died; the turn was closed when the session was next opened.
    Interrupted,
    /// It failed.
    Error {
        /// How.
        error: Failure,
    },
}

/// A step begins.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepStart(pub Step);

/// A step is over, and each of its calls has a result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepEnd(pub Step);

/// The system prompt from here on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SystemMessage {
    /// When.
    #[serde(flatten)]
    pub at: Step,
    /// The prompt.
    pub message: Message,
}

/// Input reaches the model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UserMessage(pub Message);

/// The model has replied.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AssistantMessage {
    /// When.
    #[serde(flatten)]
    pub at: Step,
    /// The reply, with its calls made valid.
    pub message: Message,
    /// What it took, if the provider said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Why the reply is not whole, if it is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
}

/// What cut a reply short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cut {
    /// The output limit.
    MaxTokens,
    /// A cancellation.
    Interrupted,
}

/// The tokens of one request. The three kinds of input do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// Input that the provider's cache had no part in.
    pub input_tokens: u64,
    /// Output, reasoning included.
    pub output_tokens: u64,
    /// All input and output.
    pub total_tokens: u64,
    /// Input read from the cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_read_tokens: u64,
    /// Input written to the cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    /// The part of the output that was reasoning.
    #[serde(skip_serializing_if = "is_zero")]
    pub reasoning_tokens: u64,
}

impl Usage {
    /// The three kinds of input together.
    pub fn all_input(&self) -> u64 {
        self.input_tokens
            .saturating_add(self.cache_read_tokens)
            .saturating_add(self.cache_write_tokens)
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A call has entered the tool pipeline.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallStarted {
    /// When.
    #[serde(flatten)]
    pub at: Step,
    /// The call.
    pub call_id: CallId,
    /// The tool, as the model named it.
    pub name: String,
    /// The arguments as the model wrote them, valid or not.
    pub arguments: String,
    /// The arguments as the tool gets them, if they had to be repaired.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repaired: Option<Value>,
    /// What it does, as its tool says.
    #[serde(default)]
    pub declared: Declaration,
}

impl CallStarted {
    /// Its arguments as data, or as text if they are not JSON.
    pub fn input(&self) -> Value {
        let written = || {
            serde_json::from_str(&self.arguments).unwrap_or_else(|_| self.arguments.as_str().into())
        };
        self.repaired.clone().unwrap_or_else(written)
    }

    /// Its tool and its subject.
    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.declared.subject(&self.input()))
    }
}

/// A call is answered.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CallResult {
    /// When.
    #[serde(flatten)]
    pub at: Step,
    /// What the model sees.
    pub message: Message,
    /// The kind of failure, if it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<CallError>,
    /// How it has ended, if that was logged; see [`CallResult::status`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<CallStatus>,
    /// What it has done to a file, for its card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<crate::LineChange>,
    /// Whether the middle of a long result was left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

impl CallResult {
    /// One that has nothing but its message.
    pub fn plain(at: Step, message: Message) -> Self {
        Self { at, message, error: None, status: None, change: None, cut: false }
    }
}

/// The kind of a failed call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallError {
    /// The class of error.
    pub name: String,
    /// The [`Failure`]'s code.
    pub code: String,
}

impl From<&Failure> for CallError {
    fn from(failure: &Failure) -> Self {
        Self { name: "ToolError".into(), code: failure.code.clone() }
    }
}

impl CallResult {
    /// The answer to a call that failed.
    pub fn failed(at: Step, call: &CallId, failure: &Failure) -> Self {
        let message =
            Message::tool_result(call, vec![Block::text(format!("Error: {failure}"))], true);
        Self {
            cut: false,
            at,
            message,
            error: Some(failure.into()),
            status: Some(CallStatus::Failed),
            change: None,
        }
    }

    /// How the call has ended.
    pub fn status(&self) -> CallStatus {
        self.status.unwrap_or(match self.message.is_error {
            Some(true) => CallStatus::Failed,
            _ => CallStatus::Completed,
        })
    }
}

/// The session was opened again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resumed {
    /// Whether that was no person's wish, so that the budget is not renewed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unasked: bool,
    /// Whether the session had only left this process's memory, so that its grants hold too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub same_run: bool,
}

impl Resumed {
    /// Whether what came before `entry` is from an earlier run.
    pub fn starts_run(entry: &crate::Entry) -> bool {
        entry.is::<Self>() && !entry.read().is_some_and(|it: Self| it.same_run)
    }

    /// Whether spending counts from `entry` again.
    pub fn renews_budget(entry: &crate::Entry) -> bool {
        entry.read().is_some_and(|it: Self| !it.unasked)
    }
}

/// Why a stored session is opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reopening {
    /// A person has asked for it, and a new run begins.
    Asked,
    /// For a schedule, or to add to its log. Earlier grants have ended, and spending goes on.
    Unasked,
    /// This process had let go of it when its log was this long. The run goes on, unless another
    /// process has written to the log since.
    Released(crate::Seq),
}

impl Reopening {
    /// What is logged, in a log that has `length` entries.
    pub fn marker(self, length: crate::Seq) -> Resumed {
        Resumed { unasked: self != Self::Asked, same_run: self == Self::Released(length) }
    }
}

/// What came before is copied from the session's parent. It also counts as a [`Resumed`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Forked {
    pub(crate) inherited: bool,
}

impl Forked {
    /// Whether `entry` ends what a fork has copied.
    pub fn marks(entry: &crate::Entry) -> bool {
        entry.read().is_some_and(|Self { inherited }| inherited)
    }
}

/// The user has been told of damage to the log, and need not be told again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DamageNoted {
    /// What could not be read.
    pub losses: Vec<String>,
}

/// The session's title from here on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Titled {
    /// The title.
    pub title: String,
}

/// Relative paths and commands start from another folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DirectoryChange {
    /// The absolute folder.
    pub cwd: PathBuf,
}

/// The user has moved the session to another workspace.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkspaceChange {
    /// The absolute folder.
    pub root: PathBuf,
}

impl crate::Entry {
    /// The message that the entry carries, if it is one of the four kinds that do.
    pub fn message(&self) -> Option<Message> {
        #[derive(Deserialize)]
        struct Wrapped {
            message: Message,
        }
        match self.kind() {
            UserMessage::TYPE => serde_json::from_str(self.data()).ok(),
            SystemMessage::TYPE | AssistantMessage::TYPE | CallResult::TYPE => {
                serde_json::from_str(self.data()).ok().map(|wrapped: Wrapped| wrapped.message)
            }
            _ => None,
        }
    }
}
