//! Keeps folders from being moved in a view that is in use. A pin at a folder's own path would come
//! between the files inside and outside it. So it goes on a copy of the project, which is then hidden.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering;

use looks::Identity;
use rustix::fs::{CWD, Mode};
use seam_sandbox::{Access, Rules};

use super::mounts::{empty, limit, place, source};
use super::views::View;

/// Every Linux has this folder, and a command finds nothing in it.
const SPARE: &CStr = c"/proc/fs/nfsd";
/// A folder of its own, since what is mounted on top of the copy goes if its original is removed.
const COPY: &CStr = c"/proc/fs/nfsd/copy";

/// Pins those of `folders` that have no pin, which includes one that the user has replaced.
pub(super) fn add<'a>(
    view: &View,
    rules: &Rules,
    folders: impl Iterator<Item = &'a Path>,
) -> io::Result<()> {
    let name = |path: &Path| CString::new(path.as_os_str().as_bytes());
    let (copy, mut by_project) = (Path::new(OsStr::from_bytes(COPY.to_bytes())), BTreeMap::new());
    for folder in folders {
        let project = folder.ancestors().find(|it| rules.paths.contains_key(*it));
        if let Some((project, now)) = project.zip(Identity::of(folder))
            && view.pins.lock().insert(folder.into(), now) != Some(now)
        {
            let in_copy = copy.join(folder.strip_prefix(project).map_err(io::Error::other)?);
            by_project.entry(name(project)?).or_insert_with(Vec::new).push(name(&in_copy)?);
        }
    }
    for (project, mut pins) in by_project {
        view.is_altered.store(true, Ordering::Relaxed);
        // Inner before outer, since a pin hides what is below it.
        pins.sort_by(|a, b| b.cmp(a));
        view.enter(|| pin_in_copy(&project, &pins))?;
    }
    Ok(())
}

fn pin_in_copy(project: &CStr, pins: &[CString]) -> io::Result<()> {
    // The view may hide it, or have its own `/tmp`.
    let unless_missing = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => Ok(()),
        _ => Err(error),
    };
    let copy = match source(project, Access::Read) {
        Ok(copy) => copy,
        Err(error) => return unless_missing(error),
    };
    empty(SPARE)?;
    rustix::fs::mkdir(COPY, Mode::RWXU)?;
    place(&copy, COPY)?;
    pins.iter().try_for_each(|pin| empty(pin).or_else(unless_missing))?;
    empty(SPARE)?;
    limit(CWD, SPARE, 0, libc::MOUNT_ATTR_RDONLY)
}
