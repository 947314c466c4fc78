//! Stores each session as one append-only JSONL file that only its owner can read.

mod archive;
mod format;
mod invariant;
mod label;
mod library;
mod mentions;
mod parse;
mod tail;
mod writer;

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_session::{
    Entry, LogArchive, LogWriter, Projection, SessionError, SessionHeader, SessionId,
    SessionLibrary, SessionStore, StoredLog,
};
use tokio::time::sleep;

use label::Labeller;
use parse::{Parsed, parse};
use writer::{Syncer, Writer};

const DEFAULT_FOLDER: &str = "session-logs";
/// DeepSeek Harness keeps its own logs here, and fails on files that it does not know.
const FOREIGN_FOLDER: &str = "sessions";
const MAX_FILE_STEM_BYTES: usize = 200;
/// A longer log is not held while it is resumed; each projection reads it back in parts.
const MAX_HELD_BYTES: u64 = 32 * 1024 * 1024;
const LOCK_PATIENCE: Duration = Duration::from_millis(500);
const LOCK_PAUSE: Duration = Duration::from_millis(10);

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The folder for logs; by default `session-logs` in `DSH_HOME`.
    root: Option<PathBuf>,
}

/// Provides the session store.
pub struct JsonlStore {
    root: PathBuf,
    syncer: Arc<Syncer>,
}

impl Plugin for JsonlStore {
    const NAME: &'static str = "session-persistence-jsonl";
    const PROVIDES: &'static [&'static str] = &[<dyn SessionStore>::KEY, <dyn SessionLibrary>::KEY];
    type Config = Config;
    type Needs = Use<Launch>;

    async fn start(ctx: Ctx, launch: Self::Needs, config: Config) -> Result<(), Fault> {
        let chosen = config.root.map(|root| launch.path(&root));
        let root = chosen.filter(|root| *root != launch.home.join(FOREIGN_FOLDER));
        let root = root.unwrap_or_else(|| launch.home.join(DEFAULT_FOLDER));
        let syncer = Arc::new(Syncer::default());
        ctx.spawn("sync", |stop| syncer.clone().run(ctx.clone(), stop))?;
        let store = Arc::new(Self { root, syncer });
        ctx.provide::<dyn SessionLibrary>(store.clone())?;
        ctx.provide::<dyn SessionStore>(store)?;
        Ok(())
    }
}

#[async_trait]
impl SessionStore for JsonlStore {
    async fn create(&self, header: &SessionHeader) -> Result<Box<dyn LogWriter>, SessionError> {
        let path = self.path_of(&header.id)?;
        self.made_root()?;
        let file = open_locked(&path, &header.id, File::options().create_new(true).mode(0o600))?;
        let mut writer = Writer::new(file, &path, self.syncer.clone(), Vec::new())?;
        if let Err(error) = writer.write_lines(&[&format::header_line(header)?]) {
            // A file with no header would only be in the way; the first error is the one to tell.
            let _ = std::fs::remove_file(&path);
            return Err(error);
        }
        Ok(Box::new(writer))
    }

    async fn open(&self, id: &SessionId) -> Result<StoredLog, SessionError> {
        let (path, syncer) = (self.path_of(id)?, self.syncer.clone());
        let file = open_once_free(&path, id).await?;
        let id = id.clone();
        blocking(move || {
            let is_held = file.metadata().is_ok_and(|file| file.len() <= MAX_HELD_BYTES);
            let mut labeller = Labeller::default();
            let keep = |entry: Entry| {
                labeller.apply(&entry);
                is_held.then(|| Box::new(entry))
            };
            let Parsed { header, kept, places, skipped } = parse(&file, &id, &path, keep)?;
            let last = places.last().map_or(0, |(seq, _)| *seq);
            let mut writer = Writer::new(file, &path, syncer, places)?;
            labeller.save(&path);
            writer.labeller = labeller;
            let entries = match is_held {
                true => kept.into_iter().flatten().map(|entry| *entry).collect(),
                false => writer.archive.read(last..last + 1)?,
            };
            Ok(StoredLog { header, entries, skipped, writer: Box::new(writer) })
        })
        .await
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, SessionError> + Send + 'static,
) -> Result<T, SessionError> {
    tokio::task::spawn_blocking(work).await.map_err(|e| SessionError::Storage(e.to_string()))?
}

impl JsonlStore {
    fn made_root(&self) -> Result<&Path, SessionError> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.root);
        made.map(|()| &*self.root).map_err(|error| storage_error(&self.root, &error))
    }
    fn path_of(&self, id: &SessionId) -> Result<PathBuf, SessionError> {
        let stem = id.file_stem();
        if !(1..=MAX_FILE_STEM_BYTES).contains(&stem.len()) {
            let limit =
                format!("a session id must have 1 to {MAX_FILE_STEM_BYTES} plain characters");
            return Err(SessionError::Storage(limit));
        }
        Ok(self.root.join(stem + ".jsonl"))
    }
}

/// The lock can outlast a killed dsh by a moment, as in a child that it was just starting.
async fn open_once_free(path: &Path, id: &SessionId) -> Result<File, SessionError> {
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match open_locked(path, id, &mut File::options()) {
            Err(SessionError::Locked(_)) if Instant::now() < deadline => sleep(LOCK_PAUSE).await,
            outcome => return outcome,
        }
    }
}

/// The lock belongs to the open file, so it ends with the process, however that ends.
fn open_locked(
    path: &Path,
    id: &SessionId,
    options: &mut std::fs::OpenOptions,
) -> Result<File, SessionError> {
    let file =
        options.read(true).append(true).open(path).map_err(|error| open_error(path, id, &error))?;
    match file.try_lock() {
        // It was deleted between the opening and the lock.
        Ok(()) if file.metadata().is_ok_and(|file| file.nlink() == 0) => {
            Err(SessionError::NotFound(id.clone()))
        }
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(SessionError::Locked(id.clone())),
        Err(TryLockError::Error(error)) => Err(storage_error(path, &error)),
    }
}

fn open_error(path: &Path, id: &SessionId, error: &io::Error) -> SessionError {
    match error.kind() {
        ErrorKind::NotFound => SessionError::NotFound(id.clone()),
        ErrorKind::AlreadyExists => SessionError::Exists(id.clone()),
        _ => storage_error(path, error),
    }
}

fn storage_error(path: &Path, error: &io::Error) -> SessionError {
    let fix = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            "free some space, then resume the session"
        }
        _ => "check that folder, or set DSH_HOME to one that you can write",
    };
    SessionError::Storage(format!(
        "cannot keep the session log in {}: {error}; {fix}",
        path.display()
    ))
}
