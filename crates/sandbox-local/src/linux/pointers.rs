//! Whenever git recurses into a submodule, it writes the submodule's `.git` file anew, and fails
//! half-way if it cannot. So commands write to a copy, which is put right after each of them.

use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looks::Looks;
use rustix::fs::{AtFlags, Mode, OFlags, StatxAttributes, StatxFlags, statx};
use seam_sandbox::{Access, Rules};

use super::views::View;
use crate::layout::{Mount, Source};

const MAX_BYTES: usize = 4096;

#[derive(Clone, PartialEq)]
pub(super) struct Pointer {
    path: CString,
    content: Arc<[u8]>,
}

/// Turns the mounts that protect such files into writable copies.
pub(super) fn copy_among(mounts: &mut [Mount], rules: &Rules, looks: &mut Looks) -> Vec<Pointer> {
    let wanted = HashSet::<&PathBuf>::from_iter(&rules.git_pointers);
    let protecting = mounts.iter_mut().filter(|it| {
        wanted.contains(&it.path) && it.access == Access::Read && it.identity.kind.is_file()
    });
    let copy = |mount: &mut Mount| {
        let content = looks.at(&mount.path, content_of)?;
        let path = CString::new(mount.path.as_os_str().as_bytes()).ok()?;
        (mount.access, mount.source) = (Access::Write, Source::Content(content.clone()));
        Some(Pointer { path, content })
    };
    protecting.filter_map(copy).collect()
}

fn content_of(path: &Path) -> Option<Arc<[u8]>> {
    let mut content = Vec::new();
    File::open(path).ok()?.take(MAX_BYTES as u64).read_to_end(&mut content).ok()?;
    (content.len() < MAX_BYTES).then(|| content.into())
}

/// Undoes what commands have changed in the copies, and says so.
pub(super) fn put_right(view: &View) -> Vec<String> {
    let mut undone = vec![false; view.pointers.len()];
    let outcome = view.enter(|| {
        for (pointer, is_undone) in view.pointers.iter().zip(&mut undone) {
            // It fails for one that the user has removed or replaced, which has no copy any more.
            *is_undone = undo(&pointer.path, &pointer.content).unwrap_or(false);
        }
        Ok(())
    });
    let undone = view.pointers.iter().zip(undone).filter(|(_, is_undone)| *is_undone);
    let notes = undone.map(|(pointer, _)| {
        format!("{} is protected; the change to it is undone", pointer.path.to_string_lossy())
    });
    let failure = outcome.err().map(|error| format!("submodules cannot be checked: {error}"));
    notes.chain(failure).collect()
}

/// Whether there was anything to undo. It only makes system calls.
fn undo(path: &CStr, content: &[u8]) -> io::Result<bool> {
    let flags = OFlags::RDWR | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let attributes = statx(&file, c"", AtFlags::EMPTY_PATH, StatxFlags::TYPE)?.stx_attributes;
    let mut buffer = [0; MAX_BYTES];
    let length = file.read_at(&mut buffer, 0)?;
    // Only the copy is a mount that can be written.
    if !attributes.contains(StatxAttributes::MOUNT_ROOT) || buffer[..length] == *content {
        return Ok(false);
    }
    file.write_all_at(content, 0)?;
    file.set_len(content.len() as u64).map(|()| true)
}
