//! What a UI shows, and what it answers. All of it can be sent as JSON.

use std::path::PathBuf;

use kernel::{CancellationToken, Event, Serial};
use seam_agent::Agent;
use seam_session::CallId;
use seam_tools::Declaration;
use serde::{Deserialize, Serialize};

/// The one thing that a call does, as a person is asked about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Action {
    /// It runs a bash command.
    Run {
        /// The exact text.
        command: String,
        /// The absolute folder that it starts in; `None` in a shell that keeps its own.
        cwd: Option<PathBuf>,
    },
    /// It reads a file or searches a folder.
    Read {
        /// Its absolute path.
        path: PathBuf,
    },
    /// It creates or changes a file.
    Write {
        /// Its absolute path.
        path: PathBuf,
    },
    /// It is running, and wants to reach a host.
    Connect {
        /// The host and the port.
        host: String,
    },
    /// Only its arguments tell.
    Other,
}

impl From<&Declaration> for Action {
    fn from(call: &Declaration) -> Self {
        match (&call.command, &call.reads[..], &call.writes[..]) {
            (Some(command), [], []) => {
                Self::Run { command: command.clone(), cwd: call.cwd.clone() }
            }
            (None, [path], []) => Self::Read { path: path.clone() },
            (None, [], [path]) => Self::Write { path: path.clone() },
            _ => Self::Other,
        }
    }
}

/// All that a person needs to decide. A model wrote much of it, so show it as text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalPrompt {
    /// The call.
    pub call_id: CallId,
    /// Its tool.
    pub tool: String,
    /// Its arguments, exactly as they will be used.
    pub arguments: serde_json::Value,
    /// What it does. A file's path has its links resolved.
    pub action: Action,
    /// All that its tool declares.
    pub declared: Declaration,
    /// For a write, a unified diff, unless the file is binary or large or the write would fail.
    pub diff: Option<String>,
    /// Every cause for asking, the model's justification included.
    pub reason: String,
    /// The wider sandbox mode that it would run under.
    pub sandbox: Option<String>,
    /// The consents on offer. Rejecting always is.
    pub choices: Vec<Span>,
    /// What a consent that outlasts this call would allow, as rules.
    pub rules: Vec<String>,
    /// What [`Span::Similar`] would allow, as rules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub similar: Vec<String>,
}

/// How long a consent holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Span {
    /// For this call.
    Once,
    /// Until the session's mode is set again, or it is resumed.
    Session,
    /// In every session of this workspace.
    Always,
    /// As `Session`, and for calls of its kind too: all edits, or the command with any arguments.
    Similar,
}

/// A person's answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    /// Yes. A span that is not on offer counts as [`Span::Once`].
    Allow(Span),
    /// No, perhaps with words for the model.
    Reject(Option<String>),
}

/// A call waits for a person. The first listener to answer decides; with none, it is refused.
pub struct ApprovalRequest {
    /// Whose call.
    pub agent: Agent,
    /// What to show.
    pub question: ApprovalPrompt,
    /// Fires when the answer no longer matters. The listener's future is then dropped.
    pub cancel: CancellationToken,
}

impl Event for ApprovalRequest {
    const NAME: &'static str = "approval/request";
    type Mode = Serial;
    type Out = Answer;
}
