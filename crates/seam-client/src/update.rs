//! What a host hears of a session that it follows.

use std::sync::Arc;

use seam_agent::Status;
use seam_session::{Entry, MessageId, Seq, SessionId};

use crate::{Ask, Fact};

/// What a host wants to hear.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Follow {
    /// The first entry, if the session is in memory.
    pub from: Seq,
    /// Whether the agent waits for a host that has fallen far behind.
    pub is_paced: bool,
    /// Whether it hears of subagents too.
    pub children: bool,
    /// Whether it hears what running commands print.
    pub output: bool,
    /// Whether a person is looking, so that the session stays in memory.
    pub keeps_open: bool,
}

/// One thing that has happened.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Update {
    /// In the session that is followed, or in one of its subagents.
    pub session: SessionId,
    /// What.
    pub event: Event,
}

/// The kinds of [`Update`].
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum Event {
    /// An entry of the log, and what it means.
    Logged(Arc<Entry>, Box<Fact>),
    /// More of the answer that is being written.
    Text(String),
    /// More of the thinking.
    Reasoning(String),
    /// The model is writing a call of this tool, and has this many bytes of its arguments.
    Calling(String, usize),
    /// Work begins, or all work that has been reported is over.
    Status(Status),
    /// A running command has printed something. A slow host misses some.
    Output {
        /// The command.
        script: Arc<str>,
        /// What it wrote, which may end inside a character.
        #[serde(with = "crate::bytes")]
        bytes: Vec<u8>,
    },
    /// The agent or a subagent waits for the user.
    Asked(Box<Ask>),
    /// That has been answered or withdrawn.
    AskEnded(MessageId),
}
