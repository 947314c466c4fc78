//! Deleting sessions, and the files that only they need.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Event, Fault, Serial, Service};
use parking_lot::Mutex;
use seam_session::{Recording, SessionId};
use serde::Serialize;

/// Deletes sessions. With `dry_run`, each method only says what it would delete.
#[async_trait]
pub trait Retention: Send + Sync + 'static {
    /// Deletes one session. It is an error if that is live, or another program's.
    async fn delete(&self, id: &SessionId, dry_run: bool) -> Result<Pruned, Fault>;

    /// Deletes the oldest sessions that are not live until `limits` hold, or with none given,
    /// the configured ones.
    async fn prune(&self, limits: Limits, dry_run: bool) -> Result<Pruned, Fault>;
}

impl Service for dyn Retention {
    const KEY: &'static str = "sessionRetention";
}

/// How much to keep.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Limits {
    /// How long a session may go unused.
    pub max_age_days: Option<u32>,
    /// The size of all sessions and their files.
    pub max_bytes: Option<u64>,
}

/// What has been deleted.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Pruned {
    /// The sessions.
    pub sessions: Vec<SessionId>,
    /// What only they needed.
    pub files: Vec<PathBuf>,
    /// The size of both.
    pub bytes: u64,
}

/// By absolute path.
pub type Needs = BTreeMap<PathBuf, Need>;

/// What is known of a file or folder that a session needs. It need not exist.
#[derive(Debug, Clone, Default)]
pub struct Need {
    /// Its size, if that is not simply its size on disk. A path below a file stands for a part
    /// of that file, which the listener deletes itself at [`FilesReleased`].
    pub bytes: Option<u64>,
    /// Text that is in the log of every session that needs it, so that the others are not read.
    pub mark: String,
}

/// Asks what a stored session needs besides its log. Each path is deleted with the last session
/// that needs it. A listener's error stops the deletion.
pub struct FilesNeeded {
    /// The session.
    pub log: Recording,
    /// The answer so far.
    pub needs: Arc<Mutex<Needs>>,
}

impl FilesNeeded {
    /// Adds a file or folder, with [its mark](Need::mark).
    pub fn add(&self, path: PathBuf, mark: impl ToString) {
        self.needs.lock().insert(path, Need { bytes: None, mark: mark.to_string() });
    }

    /// Adds something that accounts for [`bytes`](Need::bytes).
    pub fn add_sized(&self, path: PathBuf, mark: impl ToString, bytes: u64) {
        self.needs.lock().insert(path, Need { bytes: Some(bytes), mark: mark.to_string() });
    }
}

impl Event for FilesNeeded {
    const NAME: &'static str = "session/files-needed";
    type Mode = Serial;
    type Out = Infallible;
}

/// Sessions have been deleted, with those of their files that are on disk.
pub struct FilesReleased(pub Pruned);

impl Event for FilesReleased {
    const NAME: &'static str = "session/files-released";
    type Mode = Serial;
    type Out = Infallible;
}
