//! Reads the sessions that DeepSeek Harness has stored. It opens none of its files for writing.

mod frames;
mod invariant;
mod log;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_session::{
    ForeignSessions, Label, Recording, SessionError, SessionId, SessionSource, Summary,
};

/// A title comes within the first turn, after one or two request headers.
const HEAD_BYTES: usize = 128 * 1024;
const MAX_LOG_BYTES: usize = 2 * 1024 * 1024 * 1024;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The folder that DeepSeek Harness keeps its sessions in; by default `sessions` in `DSH_HOME`.
    root: Option<PathBuf>,
}

/// Provides the foreign sessions.
pub struct HarnessSessions {
    root: PathBuf,
}

impl Plugin for HarnessSessions {
    const NAME: &'static str = "session-import";
    const PROVIDES: &'static [&'static str] = &[<dyn ForeignSessions>::KEY];
    type Config = Config;
    type Needs = Use<Launch>;

    async fn start(ctx: Ctx, launch: Self::Needs, config: Config) -> Result<(), Fault> {
        let root =
            config.root.map_or_else(|| launch.home.join("sessions"), |root| launch.path(&root));
        ctx.provide::<dyn ForeignSessions>(Arc::new(Self { root }))?;
        Ok(())
    }
}

impl ForeignSessions for HarnessSessions {}

#[async_trait]
impl SessionSource for HarnessSessions {
    async fn list(&self) -> Result<Vec<Summary>, SessionError> {
        let root = self.root.clone();
        let list =
            move || folders(&root).filter_map(|(id, folder)| summarize(id, &folder)).collect();
        tokio::task::spawn_blocking(list).await.map_err(|e| SessionError::Storage(e.to_string()))
    }

    async fn read(&self, id: &SessionId) -> Result<Recording, SessionError> {
        let (root, id) = (self.root.clone(), id.clone());
        let read = move || {
            let mut found = folders(&root).filter(|(found, _)| *found == id);
            let file = found.find_map(|(_, folder)| newest_log(&folder));
            let (version, path) = file.ok_or_else(|| SessionError::NotFound(id.clone()))?;
            let log = log::read(&id, &path, version, MAX_LOG_BYTES)?;
            match log.is_whole {
                true => Ok(log.recording),
                false => Err(log::refusal(&path, "it holds over 2 GiB; start a new session")),
            }
        };
        tokio::task::spawn_blocking(read).await.map_err(|e| SessionError::Storage(e.to_string()))?
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path())
}

/// Each `<project>/<session>` folder, with the id that its name stands for.
fn folders(root: &Path) -> impl Iterator<Item = (SessionId, PathBuf)> {
    let with_id = |folder: PathBuf| Some((unescape(folder.file_name()?.to_str()?)?, folder));
    children(root).flat_map(|project| children(&project)).filter_map(with_id)
}

/// In a folder's name, `~` and four hex digits stand for a UTF-16 unit.
fn unescape(name: &str) -> Option<SessionId> {
    let mut parts = name.split('~');
    let mut units: Vec<_> = parts.next()?.encode_utf16().collect();
    for part in parts {
        let (digits, rest) = part.split_at_checked(4)?;
        units.push(u16::from_str_radix(digits, 16).ok()?);
        units.extend(rest.encode_utf16());
    }
    Some(String::from_utf16(&units).ok()?.as_str().into())
}

/// A migration leaves the older files in place, so the highest format is the one in use.
fn newest_log(folder: &Path) -> Option<(u32, PathBuf)> {
    let with_version = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.trim_end_matches(".zstd");
        let version = match name.strip_prefix("session")?.strip_suffix(".jsonl")? {
            "" => 0,
            marked => marked.strip_prefix(".v")?.parse().ok()?,
        };
        path.is_file().then_some((version, path))
    };
    children(folder).filter_map(with_version).max()
}

fn summarize(id: SessionId, folder: &Path) -> Option<Summary> {
    let (version, path) = newest_log(folder)?;
    let metadata = path.metadata().ok()?;
    let age = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let head = log::read(&id, &path, version, HEAD_BYTES);
    let log = head.as_ref().ok();
    Some(Summary {
        id,
        title: log.and_then(|log| log.recording.fold::<Label>().title).unwrap_or_default(),
        workspace: log.map(|log| log.recording.workspace()).unwrap_or_default(),
        updated_at: age.as_millis() as u64,
        bytes: metadata.len(),
        foreign: true,
        forked: false,
        delegated: log.is_some_and(|log| log.is_delegated),
        problem: head.err().map(|error| error.to_string()),
    })
}
