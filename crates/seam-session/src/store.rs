//! What a provider of storage implements.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Event, Parallel};
use serde::{Deserialize, Serialize};

use crate::{Entry, Seq, SessionId, Violation};

/// What is fixed when a session is created.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionHeader {
    /// Its id.
    pub id: SessionId,
    /// In Unix milliseconds.
    pub created_at: u64,
    /// The workspace that it was started in.
    pub cwd: PathBuf,
    /// For a fork, the sessions that its entries were copied through, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<SessionId>,
    /// For a subagent, the session that has started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_session: Option<SessionId>,
}

impl SessionHeader {
    /// The header of a session that is created now.
    pub fn new(id: SessionId, cwd: PathBuf) -> Self {
        Self {
            id,
            created_at: crate::entry::now_ms(),
            cwd,
            ancestors: Vec::new(),
            parent_session: None,
        }
    }
}

/// Why a session cannot be opened or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// No session has this id.
    #[error("session \"{0}\" not found")]
    NotFound(SessionId),
    /// A session has this id already.
    #[error("session \"{0}\" already exists")]
    Exists(SessionId),
    /// Someone else is writing it.
    #[error(
        "session \"{0}\" is in use by another run; wait for that to end, or copy it with `dsh sessions fork {0}`"
    )]
    Locked(SessionId),
    /// It has been closed.
    #[error("session \"{0}\" is closed")]
    Closed(SessionId),
    /// The store failed; the text gives the cause and the fix.
    #[error("{0}")]
    Storage(String),
    /// An invariant refused the entry.
    #[error(transparent)]
    Violation(#[from] Violation),
    /// The event has no JSON form.
    #[error("an event cannot be logged: {0}")]
    Encoding(#[from] serde_json::Error),
}

/// Keeps logs. It grants one writer per session, across processes.
#[async_trait]
pub trait SessionStore: Send + Sync + 'static {
    /// Starts an empty log.
    async fn create(&self, header: &SessionHeader) -> Result<Box<dyn LogWriter>, SessionError>;

    /// Takes over an existing log. Damage costs only the damaged entries, and their bytes stay.
    async fn open(&self, id: &SessionId) -> Result<StoredLog, SessionError>;
}

impl kernel::Service for dyn SessionStore {
    const KEY: &'static str = "sessionStore";
}

/// A log as it was found.
pub struct StoredLog {
    /// Its header.
    pub header: SessionHeader,
    /// The readable entries, with rising numbers. Any but the last may be left to the archive.
    pub entries: Vec<Entry>,
    /// What could not be read, for the user.
    pub skipped: Vec<String>,
    /// The right to append.
    pub writer: Box<dyn LogWriter>,
}

/// The right to append to one log. Dropping it gives the right up.
#[async_trait]
pub trait LogWriter: Send + 'static {
    /// Appends `entries` so that they survive the death of this process. After a failure none
    /// of them counts as written, and they may be offered again.
    async fn write(&mut self, entries: &[Arc<Entry>]) -> Result<(), SessionError>;

    /// Waits until all that is written would also survive a power cut.
    async fn sync(&mut self) -> Result<(), SessionError>;

    /// A way to read the log back. Without one, a session keeps all its entries in memory.
    fn archive(&self) -> Option<Arc<dyn LogArchive>> {
        None
    }
}

/// Reads back what a [`LogWriter`] found or has written, even once that is dropped.
pub trait LogArchive: Send + Sync + 'static {
    /// The first few entries in `seqs`, and none only if it has none. Projections wait for this
    /// under the session's lock, so it should be quick.
    fn read(&self, seqs: Range<Seq>) -> Result<Vec<Entry>, SessionError>;
}

/// The rows have been reloaded, so another store may be active.
pub struct StoreMayHaveChanged;

impl Event for StoreMayHaveChanged {
    const NAME: &'static str = "sessions/store-may-have-changed";
    type Mode = Parallel;
    type Out = ();
}
