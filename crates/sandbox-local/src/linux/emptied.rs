//! A view shows a placeholder as an empty folder, so that git stashes no marker. That is a second
//! mount, on top of the one that protects it, and it comes off when the user puts something there.

use std::collections::HashSet;
use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use looks::{Identity, Looks};
use rustix::mount::{UnmountFlags, unmount};
use seam_sandbox::{Access, Rules};

use super::views::View;
use crate::layout::Mount;
use crate::placeholders::is_bare;

#[derive(Clone, PartialEq)]
pub(super) struct Placeholder {
    pub(super) path: PathBuf,
    identity: Identity,
}

impl Placeholder {
    fn at(path: &Path) -> Option<Self> {
        let identity = Identity::of(path).filter(|it| it.kind.is_dir() && is_bare(path))?;
        Some(Self { path: path.into(), identity })
    }
}

pub(super) fn among(mounts: &[Mount], rules: &Rules, looks: &mut Looks) -> Vec<Placeholder> {
    let names = HashSet::<&PathBuf>::from_iter(&rules.reserved);
    let reserved = mounts.iter().filter(|it| it.access == Access::Read && names.contains(&it.path));
    reserved.filter_map(|it| looks.at(&it.path, Placeholder::at)).collect()
}

/// Shows the commands of `view` those that the user has filled.
pub(super) fn show_filled(view: &View) -> io::Result<()> {
    let mut emptied = view.emptied.lock();
    // One that has been removed or replaced has lost both of its mounts.
    emptied.retain(|it| Identity::of(&it.path) == Some(it.identity));
    emptied.extract_if(.., |it| !is_bare(&it.path)).try_for_each(|filled| {
        let path = CString::new(filled.path.as_os_str().as_bytes())?;
        match view.enter(|| Ok(unmount(&*path, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW)?)) {
            Err(_) if Identity::of(&filled.path) != Some(filled.identity) => Ok(()),
            outcome => outcome,
        }
    })
}
