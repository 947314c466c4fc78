//! Replaces a file's content and nothing else about it, inside a confinement.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;
use seam_fs::{FsError, Stat, Version};
use seam_sandbox::Access;

use crate::access::Limits;
use crate::no_follow::Unswapped;
use crate::{describe, fs_error, likeness, regular};

pub(crate) const MAX_SYMLINKS: usize = 40;
const LOCK_PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);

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
        let stat = old
            .as_ref()
            .map(|(_, old)| regular(path, describe(target.clone(), old)))
            .transpose()?;
        if stat.map(|stat| stat.version).as_ref() == base {
            Ok(old)
        } else {
            Err(FsError::Changed(path.into()))
        }
    };
    let Some((file, old)) = current()? else {
        let made = Draft::write(&folder, content, 0o666).and_then(|draft| draft.create(name));
        return match made {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Err(FsError::Changed(path.into()))
            }
            made => Ok(describe(target, &made.map_err(failed)?)),
        };
    };
    let draft = match Draft::write(&folder, content, 0o600) {
        // A file can be writable in a folder that is not.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => None,
        draft => Some(draft.map_err(failed)?),
    };
    let is_alike = draft
        .as_ref()
        .is_some_and(|it| old.nlink() == 1 && likeness::give(&it.file, &file).is_ok());
    // Every dsh takes this lock, so none can write between the check and the change.
    lock(&file).map_err(failed)?;
    current()?;
    let written = match draft {
        Some(draft) if is_alike => {
            stamp(&draft.file, &old).and_then(|new| draft.publish(name).map(|()| new))
        }
        // The draft stays meanwhile, so that a crash leaves the new content whole in that.
        _ => overwrite(&file, old.len(), content).and_then(|()| stamp(&file, &old)),
    };
    Ok(describe(target, &written.map_err(failed)?))
}

fn lock(file: &File) -> io::Result<()> {
    let deadline = std::time::Instant::now() + LOCK_PATIENCE;
    // Where files cannot be locked at all, the check of the version is all that can be done.
    while let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
        if std::time::Instant::now() > deadline {
            return Err(io::Error::other("another process keeps it locked"));
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    Ok(())
}

/// For a file that no new one could stand in for. It grows first, so a full disk changes nothing.
fn overwrite(file: &File, old_length: u64, content: &[u8]) -> io::Result<()> {
    let (head, tail) = content.split_at(content.len().min(old_length as usize));
    file.write_all_at(tail, old_length)
        .or_else(|error| file.set_len(old_length).and(Err(error)))?;
    file.write_all_at(head, 0)?;
    file.set_len(content.len() as u64)?;
    file.sync_data()
}

/// On a coarse clock two writes can get one time, and would then pass for one version.
fn stamp(file: &File, old: &Metadata) -> io::Result<Metadata> {
    let (before, now) = (old.modified()?, file.metadata()?.modified()?);
    if before.duration_since(now).is_ok_and(|lead| lead.as_secs() == 0) {
        // Only its owner may.
        let _ = file.set_modified(before + std::time::Duration::from_micros(1));
    }
    file.metadata()
}

/// `path` with no symlinks or `..`, though its end need not exist. A link to nowhere counts as
/// its target.
pub(crate) fn resolve(path: &Path, links_left: usize) -> io::Result<PathBuf> {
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
fn existing(folder: &OwnedFd, name: &OsStr) -> io::Result<Option<(File, Metadata)>> {
    let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match rustix::fs::openat(folder, name, flags, Mode::empty()).map_err(io::Error::from) {
        Ok(file) => {
            let file = File::from(file);
            file.metadata().map(|metadata| Some((file, metadata)))
        }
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
    fn write(folder: &'a OwnedFd, content: &[u8], mode: rustix::fs::RawMode) -> io::Result<Self> {
        let name = format!(".dsh-{:016x}.tmp", fastrand::u64(..));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(mode);
        let mut draft =
            Self { folder, file: rustix::fs::openat(folder, &name, flags, mode)?.into(), name };
        draft.file.write_all(content)?;
        draft.file.sync_data()?;
        Ok(draft)
    }

    fn publish(&self, name: &OsStr) -> io::Result<()> {
        Ok(rustix::fs::renameat(self.folder, &self.name, self.folder, name)?)
    }

    /// Publishes it, unless someone else has made the file meanwhile.
    fn create(self, name: &OsStr) -> io::Result<Metadata> {
        let only_new = rustix::fs::RenameFlags::NOREPLACE;
        match rustix::fs::renameat_with(self.folder, &self.name, self.folder, name, only_new) {
            // Not every file system has the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => self.publish(name)?,
            renamed => renamed?,
        }
        self.file.metadata()
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        // After a publish the name is gone, and this does nothing.
        let _ = rustix::fs::unlinkat(self.folder, &self.name, AtFlags::empty());
    }
}
