//! Lists a folder, and moves and removes what is in it.

use std::collections::BinaryHeap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, RenameFlags};
use seam_fs::{FsError, Listing};
use seam_sandbox::Access;

use crate::access::Limits;
use crate::fs_error;
use crate::no_follow::Unswapped;
use crate::write::{MAX_SYMLINKS, resolve};

pub(crate) fn list(folder: &Path, limit: usize, limits: &Limits) -> Result<Listing, FsError> {
    let real = crate::stat(folder)?.real_path;
    limits.check_read(folder, &real)?;
    let (mut first, mut total) = (BinaryHeap::new(), 0);
    for entry in real.read_dir().map_err(|error| fs_error(folder, error))?.flatten() {
        let mark = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
        first.push(format!("{}{mark}", entry.file_name().display()));
        total += 1;
        if total > limit {
            first.pop();
        }
    }
    Ok(Listing { names: first.into_sorted_vec(), total })
}

pub(crate) fn relocate(path: &Path, to: Option<&Path>, limits: &Limits) -> Result<(), FsError> {
    path.symlink_metadata().map_err(|error| fs_error(path, error))?;
    let (folder, name) = place(path, limits)?;
    let found = rustix::fs::statat(&folder, &name, AtFlags::SYMLINK_NOFOLLOW)
        .map_err(|error| fs_error(path, error))?;
    if FileType::from_raw_mode(found.st_mode) == FileType::Directory {
        return Err(FsError::IsFolder(path.into()));
    }
    let Some(to) = to else {
        return rustix::fs::unlinkat(&folder, &name, AtFlags::empty())
            .map_err(|error| fs_error(path, error));
    };
    let (new_folder, new_name) = place(to, limits)?;
    rustix::fs::renameat_with(&folder, &name, &new_folder, &new_name, RenameFlags::NOREPLACE)
        .map_err(|error| fs_error(to, error))
}

/// The folder and the name of `path`, if that may be written. A link stands for itself.
fn place(path: &Path, limits: &Limits) -> Result<(OwnedFd, OsString), FsError> {
    let (parent, name) =
        path.parent().zip(path.file_name()).ok_or_else(|| FsError::IsFolder(path.into()))?;
    let parent = resolve(parent, MAX_SYMLINKS).map_err(|error| fs_error(path, error))?;
    let is_writable = |real: &Path| limits.access(real) == Access::Write;
    if !is_writable(&parent.join(name)) {
        return Err(FsError::Denied(path.into(), limits.within.denial()));
    }
    Ok((
        Unswapped::open_folder(&parent, is_writable).map_err(|error| fs_error(path, error))?,
        name.into(),
    ))
}
