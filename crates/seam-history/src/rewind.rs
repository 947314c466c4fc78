//! What a session has done to its workspace, and how to take that back.

use std::path::Path;

use async_trait::async_trait;
use kernel::{Fault, Service};
use seam_session::{Recording, Session, SessionId};
use serde::Serialize;

/// Knows the workspace as it was before and after each turn.
#[async_trait]
pub trait Rewind: Send + Sync + 'static {
    /// What the session has changed, less what the user has changed between its turns.
    async fn changes(&self, log: &Recording) -> Result<Changes, Fault>;

    /// What [`Rewind::rewind`] would do to the files now.
    async fn preview(&self, log: &Recording, to: RewindTo) -> Result<Changes, Fault>;

    /// Takes an idle session back. It loses nothing: the conversation goes on in a fork, and
    /// the files as they were are kept for [`RewindTo::undo`].
    async fn rewind(&self, session: &Session, to: RewindTo) -> Result<Rewound, Fault>;

    /// Readies `scratch` for a replay of `turn`. With no `previous` turn it is filled with the
    /// workspace as it was; otherwise it gets what has changed between the two turns.
    async fn stage(
        &self,
        log: &Recording,
        previous: Option<u32>,
        turn: u32,
        scratch: &Path,
    ) -> Result<(), Fault>;
}

impl Service for dyn Rewind {
    const KEY: &'static str = "sessionRewind";
}

/// How far to go back, and with what.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct RewindTo {
    /// The first turn to take back; `None` for the last rewind.
    pub turn: Option<u32>,
    /// Whether the conversation goes back.
    pub conversation: bool,
    /// Whether the files go back.
    pub files: bool,
    /// What becomes of a file that is in conflict.
    pub on_conflict: OnConflict,
}

impl RewindTo {
    /// The conversation and the files, as they were before `turn`.
    pub fn before(turn: u32) -> Self {
        Self { turn: Some(turn), conversation: true, ..Self::undo() }
    }

    /// The files, as they were before the last rewind.
    pub fn undo() -> Self {
        Self { turn: None, conversation: false, files: true, on_conflict: OnConflict::Refuse }
    }
}

/// What to do if taking a change back would also take one that may be the user's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum OnConflict {
    /// Change nothing at all.
    Refuse,
    /// Leave that file as it is.
    Keep,
    /// Take it back all the same.
    Overwrite,
}

/// A difference between two states of a workspace. Paths are relative to that.
#[derive(Debug, Clone, Default, Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    /// The files that differ. A folder's path ends in `/`.
    pub files: Vec<FileChange>,
    /// What has changed but is left as it is, since it is ignored, too large, or in conflict.
    pub left_alone: Vec<String>,
    /// The turns that ran tools and have no snapshot, so that their changes are not known.
    pub uncovered_turns: Vec<u32>,
    /// Whatever else the user should know, in whole sentences.
    pub notes: Vec<String>,
}

/// How one file differs.
#[derive(Debug, Clone, Serialize, serde::Deserialize)]
pub struct FileChange {
    /// Which.
    pub path: String,
    /// In what way.
    pub action: Action,
    /// A unified diff, or a line that says why there is none. Empty for a folder.
    pub diff: String,
    /// Why the change may cost the user's own work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict: Option<String>,
}

/// The way in which a file differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It is new.
    Add,
    /// Its content, kind or permissions differ.
    Modify,
    /// It is gone.
    Remove,
}

/// What a rewind has done.
#[derive(Debug, Clone, Serialize, serde::Deserialize)]
pub struct Rewound {
    /// To the files.
    #[serde(flatten)]
    pub changes: Changes,
    /// The session that has the rewound conversation.
    pub fork: Option<SessionId>,
}
