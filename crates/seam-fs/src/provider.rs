//! What a provider of files implements.

use std::path::{Path, PathBuf};
use std::pin::Pin;

use async_trait::async_trait;
use kernel::{Ctx, Fault};
use seam_sandbox::Confinement;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;

/// Changes whenever a file's content does. Only its provider knows what is in it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version(pub String);

/// What a path leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A pipe, socket or device.
    Special,
}

/// A file's metadata, with symlinks followed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    /// Its path with no symlinks or `..`.
    pub real_path: PathBuf,
    /// Its kind.
    pub kind: FileKind,
    /// Its size in bytes.
    pub size: u64,
    /// Its version.
    pub version: Version,
}

/// A regular file, open for reading.
pub struct OpenFile {
    /// Its metadata when it was opened.
    pub stat: Stat,
    /// Its bytes.
    pub reader: Pin<Box<dyn AsyncRead + Send>>,
}

/// What is in a folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// The first names in order. A folder's ends in `/`.
    pub names: Vec<String>,
    /// How many there are in all.
    pub total: usize,
}

/// Why a file operation failed, in words for the model.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FsError {
    /// Nothing is at the path.
    #[error("{} does not exist", .0.display())]
    NotFound(PathBuf),
    /// A file was expected.
    #[error("{} is a directory; read lists it", .0.display())]
    IsFolder(PathBuf),
    /// A regular file was expected.
    #[error("{} is a pipe, socket or device, not a regular file", .0.display())]
    Special(PathBuf),
    /// The file is not at the version that the write was based on.
    #[error("{} has changed since it was read; read it again first", .0.display())]
    Changed(PathBuf),
    /// The confinement forbids it; the text is its denial.
    #[error("cannot write {}: {}", .0.display(), .1)]
    Denied(PathBuf, String),
    /// The confinement hides it; the text is its denial.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Secret(PathBuf, String),
    /// A search pattern cannot be parsed.
    #[error("invalid pattern: {0}")]
    Pattern(String),
    /// Anything else.
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, String),
}

/// Reads and writes files. Every path is absolute.
#[async_trait]
pub trait FileSystem: Send + Sync + 'static {
    /// The metadata of `path`.
    async fn stat(&self, path: &Path) -> Result<Stat, FsError>;

    /// Opens a regular file. Never blocks on a pipe or device.
    async fn open(&self, path: &Path, within: &Confinement) -> Result<OpenFile, FsError>;

    /// Replaces the file at version `base`, or with `None` creates one and its folders.
    ///
    /// A crash leaves the old or the new content whole. Of two writes on one `base`, only one
    /// succeeds. A symlink is followed and stays, and so do the file's owner, mode, extended
    /// attributes and other links.
    async fn write(
        &self,
        path: &Path,
        content: Vec<u8>,
        base: Option<Version>,
        within: &Confinement,
    ) -> Result<Stat, FsError>;

    /// Up to `limit` names in `folder`.
    async fn list(
        &self,
        folder: &Path,
        _limit: usize,
        _within: &Confinement,
    ) -> Result<Listing, FsError> {
        Err(FsError::Io(folder.into(), "this world cannot list folders".into()))
    }

    /// Moves a file or a link to a path where nothing is, or with `None` removes it.
    async fn relocate(
        &self,
        path: &Path,
        _to: Option<&Path>,
        _within: &Confinement,
    ) -> Result<(), FsError> {
        Err(FsError::Io(
            path.into(),
            "this world cannot move or remove files; use a command".into(),
        ))
    }

    /// The private temp folder of `owner`, made at the first call and removed when it unloads.
    async fn temp_folder(&self, owner: &Ctx) -> Result<PathBuf, Fault>;
}

impl kernel::Service for dyn FileSystem {
    const KEY: &'static str = "fs";
}

/// The files of the user's own machine, wherever the agent's world is: for what the user keeps
/// beside dsh, such as instructions and skills.
pub struct OwnFiles {
    /// Reads and writes them.
    pub fs: std::sync::Arc<dyn FileSystem>,
    /// Searches them.
    pub search: std::sync::Arc<dyn crate::Search>,
}

impl kernel::Service for OwnFiles {
    const KEY: &'static str = "ownFiles";
}
