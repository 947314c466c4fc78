//! Keeps the history of a protected repository through `rm -r` and its like. They cannot remove the
//! hooks and config, and would otherwise fail only after they had deleted every commit.
//!
//! Those programs name a file from its open folder. Git names it by its path, and so is not stopped.

use std::path::Path;

use rustix::io::Errno;
use seam_sandbox::REMOVAL_REFUSED;

use super::Supervisor;
use super::makers::at;
use super::stopped::Stopped;

/// The folders that are kept, besides the files at the top of a git folder. Others, such as
/// `rebase-merge`, are ones that git itself tells people to remove.
const KEPT: [&str; 6] = ["info", "lfs/objects", "logs", "objects", "refs", "reftable"];

impl Supervisor {
    /// Refuses `call` if it would remove a part of one in that way.
    pub(super) fn keeps_history(&self, call: &Stopped) -> bool {
        if call.number() != libc::SYS_unlinkat || call.argument(0) as i32 == libc::AT_FDCWD {
            return false;
        }
        let is_folder = call.argument(2) as i32 & libc::AT_REMOVEDIR != 0;
        let (Ok(path), guarded) = (call.path(at(0)), self.view.guarded()) else { return false };
        let mut git_folders = path.ancestors().filter(|it| guarded.git_configs.contains_key(*it));
        let kept = git_folders
            .find(|folder| path.strip_prefix(folder).is_ok_and(|it| matters(it, is_folder)))
            // The kernel would refuse a submodule's `.git` file too, but give no note.
            .or_else(|| {
                let is_covered = || guarded.covered.iter().any(|(it, _)| *it == path);
                (path.ends_with(".git") && is_covered()).then_some(&path)
            });
        let Some(kept) = kept else { return false };
        self.kept_history.call_once(|| {
            let _ = self.notes.send(format!("dsh: {} {REMOVAL_REFUSED}", kept.display()));
        });
        call.answer(Err(Errno::BUSY.into()));
        true
    }
}

/// Whether a repository would miss `path`, which is relative to its git folder.
fn matters(path: &Path, is_folder: bool) -> bool {
    if is_folder {
        // Only an empty one can be removed, and git makes the deeper ones again.
        return KEPT.iter().any(|it| path == Path::new(it));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_leftover = name.ends_with(".lock")
        || name == ".DS_Store"
        || (name.starts_with("tmp_") && path.starts_with("objects"));
    !is_leftover && (path.iter().count() == 1 || KEPT.iter().any(|it| path.starts_with(it)))
}
