//! A command can close a folder with `chmod`, and the next can open it again. So what lies in a
//! closed folder must not pass for missing.

use std::ffi::OsString;
use std::fs::{DirEntry, FileType};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(crate) struct Entry {
    pub(crate) name: OsString,
    pub(crate) kind: FileType,
}

impl Entry {
    fn of(entry: DirEntry) -> Option<Self> {
        Some(Self { name: entry.file_name(), kind: entry.file_type().ok()? })
    }
}

pub(crate) fn may_exist(path: &Path) -> bool {
    path.symlink_metadata().map_or_else(|error| is_refusal(&error), |_| true)
}

pub(crate) fn is_refusal(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied
}

/// What is closed, if `error` at `path` comes of that. No command can have closed another user's.
pub(crate) fn cause(path: &Path, error: &io::Error) -> Option<PathBuf> {
    let mut above = path.ancestors().filter(|_| is_refusal(error));
    let (closed, found) = above.find_map(|it| Some((it, it.metadata().ok()?)))?;
    (found.uid() == rustix::process::geteuid().as_raw()).then(|| closed.into())
}

/// The entries of `folder`, or the closed folder that keeps us from them.
pub(crate) fn list(folder: &Path) -> Result<impl Iterator<Item = Entry> + use<>, PathBuf> {
    // With the dot, one that can be read but not entered fails too.
    let entries = folder.join(".").read_dir();
    match entries.as_ref().err().and_then(|error| cause(folder, error)) {
        Some(closed) => Err(closed),
        None => Ok(entries.into_iter().flatten().flatten().filter_map(Entry::of)),
    }
}
