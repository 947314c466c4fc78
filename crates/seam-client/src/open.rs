//! What a host says when it opens or closes a session.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use seam_mcp::ServerConfig;
use seam_session::{Seq, SessionId};
use serde_json::Value;

use crate::SessionFlags;

/// Which session to open.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub enum Which {
    /// The one that the flags name, or else a new one.
    #[default]
    ByFlags,
    /// A new one with this id.
    New(SessionId),
    /// The stored one with exactly this id.
    Stored(SessionId),
    /// The same, for a schedule: since nobody has asked for it, it gets no new budget.
    Woken(SessionId),
}

/// A request to open a session.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Open {
    /// Which.
    pub which: Which,
    /// What the user has said about it.
    pub flags: SessionFlags,
    /// Where the user is. With `None`, a stored session opens wherever it is.
    pub folder: Option<PathBuf>,
    /// The open session that the user is leaving. A new one takes over its terms, and a stored one
    /// those that are narrower than its own.
    pub after: Option<SessionId>,
    /// What the host can do and wants.
    pub options: HostOptions,
}

/// What holds for a session whenever it is in memory.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct HostOptions {
    /// Whether the host answers approvals. If not, a call that needs one is refused.
    pub answers_approvals: bool,
    /// Whether the host answers the agent's questions.
    pub answers_questions: bool,
    /// Whether the host closes the session after [`Client::wait`](crate::Client::wait), which then
    /// also waits for commands that a default time limit has made jobs.
    pub ends_when_quiet: bool,
    /// How long the session may go unused before it leaves memory; by default for ever.
    pub idle_seconds: Option<NonZeroU32>,
    /// The most output tokens of a request.
    pub max_tokens: Option<NonZeroU64>,
    /// A JSON Schema that each answer must fit.
    pub output_schema: Option<Value>,
    /// MCP servers for this session alone. They do not reach a provider in another process.
    #[serde(skip)]
    pub mcp_servers: Vec<ServerConfig>,
}

/// A session that is open.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Opened {
    /// Its id.
    pub id: SessionId,
    /// The first entry that is news to the host; 0 for a new session.
    pub from: Seq,
}

/// What becomes of a session that is closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Closing {
    /// Its log stays.
    Keep,
    /// If it is new and has had no turn it is deleted, so that it is not taken for the latest.
    DiscardIfUnused,
    /// It goes on without the host, until it has had no work and no watcher for this many seconds.
    Detach(NonZeroU32),
}
