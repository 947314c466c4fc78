//! Finds a session's title and workspace without reading its log through.
//!
//! For most sessions both are in the first few lines. One that is given a title or is moved
//! later also gets a small file beside its log, which is rebuilt whenever the session is opened.

use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use seam_session::{
    Entry, Label, Projection, SessionError, SessionId, Summary, Titled, WorkspaceChange,
};

use crate::{format, storage_error};

const HEAD_LINES: usize = 32;

pub(crate) fn path_beside(log: &Path) -> PathBuf {
    log.with_extension("label-v1.json")
}

/// Follows a log, and saves its label once the first lines no longer tell that.
#[derive(Default)]
pub(crate) struct Labeller {
    label: Label,
    has_news: bool,
}

impl Projection for Labeller {
    fn apply(&mut self, entry: &Entry) {
        self.label.apply(entry);
        self.has_news |= entry.is::<Titled>() || entry.is::<WorkspaceChange>();
    }
}

impl Labeller {
    pub(crate) fn save(&mut self, log: &Path) {
        if std::mem::take(&mut self.has_news)
            && let Ok(json) = serde_json::to_vec(&self.label)
        {
            let mut options = File::options();
            let file =
                options.write(true).create(true).truncate(true).mode(0o600).open(path_beside(log));
            // It is only a cache: without it, the list shows the first title and workspace.
            let _ = file.and_then(|mut file| file.write_all(&json));
        }
    }
}

/// `None` if the log has gone.
pub(crate) fn summarize(id: SessionId, log: &Path) -> Option<Summary> {
    let metadata = fs::metadata(log).ok().filter(fs::Metadata::is_file)?;
    let age = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let ((label, delegated, forked), problem) = match read(log) {
        Ok(found) => (found, None),
        Err(error) => (Default::default(), Some(error.to_string())),
    };
    Some(Summary {
        id,
        title: label.title.unwrap_or_default(),
        workspace: label.workspace.unwrap_or_default(),
        updated_at: age.unwrap_or_default().as_millis() as u64,
        bytes: metadata.len(),
        foreign: false,
        delegated,
        forked,
        problem,
    })
}

/// Its label, whether it is a subagent's, and whether it is a fork.
fn read(log: &Path) -> Result<(Label, bool, bool), SessionError> {
    let file = File::open(log).map_err(|error| storage_error(log, &error))?;
    let mut lines = format::lines(BufReader::new(file)).map_while(Result::ok).take(HEAD_LINES);
    let header = lines.next().map(|line| format::read_header(&line, log)).transpose()?.flatten();
    let saved = fs::read(path_beside(log)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let mut label: Label = saved.unwrap_or_default();
    let mut entries = lines.filter_map(|line| Entry::parse(line.text?).ok());
    while label.title.is_none()
        && let Some(entry) = entries.next()
    {
        label.apply(&entry);
    }
    let is_delegated = header.as_ref().is_some_and(|header| header.parent_session.is_some());
    let is_fork = header.as_ref().is_some_and(|header| !header.ancestors.is_empty());
    let damaged = || SessionError::Storage("its header is damaged".into());
    label.workspace =
        Some(label.workspace.or(header.map(|header| header.cwd)).ok_or_else(damaged)?);
    Ok((label, is_delegated, is_fork))
}
