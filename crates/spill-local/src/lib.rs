//! Keeps long output in files that outlive the run, since the log names them.

mod invariant;

use std::collections::HashMap;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_history::FilesNeeded;
use seam_session::SessionId;
use seam_spill::{Find, Spill, Spills};
use tokio::io::AsyncWriteExt;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The folder for spill files; by default `spills` in `DSH_HOME`.
    root: Option<PathBuf>,
    /// The size at which a file stops growing.
    max_file_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { root: None, max_file_bytes: 64 * 1024 * 1024 }
    }
}

/// Provides spill files.
pub struct LocalSpills {
    root: PathBuf,
    max_file_bytes: usize,
    /// The files of this run.
    made: Mutex<HashMap<SessionId, Vec<PathBuf>>>,
}

impl Plugin for LocalSpills {
    const NAME: &'static str = "spill-local";
    const PROVIDES: &'static [&'static str] = &[<dyn Spills>::KEY];
    type Config = Config;
    type Needs = Use<Launch>;

    async fn start(ctx: Ctx, launch: Self::Needs, config: Config) -> Result<(), Fault> {
        let root =
            config.root.map_or_else(|| launch.home.join("spills"), |root| launch.path(&root));
        ctx.provide::<dyn Spills>(Arc::new(Self {
            root: root.clone(),
            max_file_bytes: config.max_file_bytes,
            made: Mutex::default(),
        }))?;
        ctx.on_serial(move |asked: Arc<FilesNeeded>| {
            // A fork's log names the spills of the sessions that it was copied through.
            let header = &asked.log.header;
            let ids = header.ancestors.iter().chain([&header.id]);
            for id in ids.filter(|id| !id.as_str().is_empty()) {
                asked.add(root.join(id.file_stem()), id);
            }
            std::future::ready(Ok(None))
        })?;
        Ok(())
    }
}

#[async_trait]
impl Spills for LocalSpills {
    async fn create(&self, session: &SessionId, label: &str) -> io::Result<Box<dyn Spill>> {
        let folder = self.root.join(session.file_stem());
        tokio::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).await?;
        let file = tempfile::Builder::new()
            .prefix(&format!("{label}-"))
            .suffix(".txt")
            .tempfile_in(folder)?;
        let (file, path) = file.keep()?;
        self.made.lock().entry(session.clone()).or_default().push(path.clone());
        Ok(Box::new(SpillFile { file: file.into(), path, room: Some(self.max_file_bytes) }))
    }

    async fn erase(&self, session: &SessionId, find: Find) -> io::Result<()> {
        let Some(paths) = self.made.lock().get(session).cloned() else { return Ok(()) };
        let erase = move || paths.iter().try_for_each(|path| erase_in(path, &find));
        tokio::task::spawn_blocking(erase).await?
    }
}

/// The length stays, since a job may still be writing at the end.
fn erase_in(path: &Path, find: &Find) -> io::Result<()> {
    let mut file = match std::fs::File::options().read(true).write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        file => file?,
    };
    let mut content = Vec::new();
    file.read_to_end(&mut content)?;
    let mut places = find(&content).into_iter();
    places.try_for_each(|it| file.write_all_at(&vec![b'*'; it.len()], it.start as u64))
}

struct SpillFile {
    file: tokio::fs::File,
    path: PathBuf,
    /// `None` once anything has been left out: what follows a gap would mislead.
    room: Option<usize>,
}

#[async_trait]
impl Spill for SpillFile {
    fn path(&self) -> &Path {
        &self.path
    }

    async fn append(&mut self, bytes: &[u8]) -> bool {
        let Some(room) = self.room else { return false };
        let written =
            self.file.write_all(&bytes[..bytes.len().min(room)]).await.and(self.file.flush().await);
        self.room = written.ok().and(room.checked_sub(bytes.len()));
        self.room.is_some()
    }
}
