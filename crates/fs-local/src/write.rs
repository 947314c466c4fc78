//! Replaces a file atomically, inside a confinement.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;
use seam_fs::{FsError, Stat, Version};
use seam_sandbox::Access;

use crate::access::Limits;
use crate::no_follow::Unswapped;
use crate::{describe, fs_error, regular};

const MAX_SYMLINKS: usize = 40;

pub(crate) fn replace(
    path: &Path,
    content: &[u8],
    base: Option<&Version>,
    limits: &Limits,
) -> Result<Stat, FsError> {
    let failed = |error: io::Error| FsError::Io(path.into(), error.to_string());
    let target = resolve(path, MAX_SYMLINKS).map_err(failed)?;
    let (Some(parent), Some(name)) = (target.parent(), target.file_name()) else {
        return Err(FsError::IsFolder(path.into()));
    };
    let is_writable = |real: &Path| limits.access(real) == Access::Write;
    if !is_writable(&target) {
        return Err(FsError::Denied(path.into(), limits.within.denial()));
    }
    let folder = Unswapped::open_folder(parent, is_writable).map_err(failed)?;
    let current = || {
        let old = existing(&folder, name).map_err(|error| fs_error(path, error))?;
        let stat =
            old.as_ref().map(|old| regular(path, describe(target.clone(), old))).transpose()?;
        if stat.map(|stat| stat.version).as_ref() == base {
            Ok(old)
        } else {
            Err(FsError::Changed(path.into()))
        }
    };
    let draft = Draft::write(&folder, content, current()?.as_ref()).map_err(failed)?;
    // Writing and syncing took a while, in which the user may have saved.
    current()?;
    let metadata = draft.publish(name).map_err(failed)?;
    Ok(describe(target, &metadata))
}

/// `path` with no symlinks or `..`, though its end need not exist. A link to nowhere counts as
/// its target.
fn resolve(path: &Path, links_left: usize) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(real.pop()),
            other => real.push(other),
        }
        if let Ok(link) = real.read_link() {
            real.pop();
            real = resolve(&real.join(link), links_left.checked_sub(1).ok_or(Errno::LOOP)?)?;
        }
    }
    Ok(real)
}

/// It is opened for writing, so that a file that the user has made read-only is refused.
fn existing(folder: &OwnedFd, name: &OsStr) -> io::Result<Option<Metadata>> {
    let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match rustix::fs::openat(folder, name, flags, Mode::empty()).map_err(io::Error::from) {
        Ok(file) => File::from(file).metadata().map(Some),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// The new content beside the old. It is removed unless it is published.
struct Draft<'a> {
    folder: &'a OwnedFd,
    name: String,
    file: File,
}

impl<'a> Draft<'a> {
    fn write(folder: &'a OwnedFd, content: &[u8], like: Option<&Metadata>) -> io::Result<Self> {
        let name = format!(".dsh-{:016x}.tmp", fastrand::u64(..));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(if like.is_some() { 0o600 } else { 0o666 });
        let mut draft =
            Self { folder, file: rustix::fs::openat(folder, &name, flags, mode)?.into(), name };
        draft.file.write_all(content)?;
        if let Some(old) = like {
            // Only root can give a file away; for anyone else it becomes their own.
            let _ = std::os::unix::fs::fchown(&draft.file, Some(old.uid()), Some(old.gid()));
            draft.file.set_permissions(old.permissions())?;
        }
        draft.file.sync_data()?;
        Ok(draft)
    }

    fn publish(self, name: &OsStr) -> io::Result<Metadata> {
        let metadata = self.file.metadata()?;
        rustix::fs::renameat(self.folder, &self.name, self.folder, name)?;
        Ok(metadata)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        // After a publish the name is gone, and this does nothing.
        let _ = rustix::fs::unlinkat(self.folder, &self.name, AtFlags::empty());
    }
}
