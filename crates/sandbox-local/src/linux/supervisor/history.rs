//! Keeps the history of a protected repository through `rm -r` and its like. They cannot remove the
//! hooks and config, and would otherwise fail only after they had deleted every commit.
//!
//! Those programs name a file from its open folder. Git names it by its path, and so is not stopped.

use std::path::Path;

use rustix::io::Errno;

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
        let is_kept = call.path(at(0)).is_ok_and(|path| {
            let guarded = self.view.guarded();
            let git_folders = path.ancestors().filter(|it| guarded.git_configs.contains_key(*it));
            git_folders.filter_map(|it| path.strip_prefix(it).ok()).any(|it| matters(it, is_folder))
        });
        if is_kept {
            call.answer(Err(Errno::BUSY.into()));
        }
        is_kept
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
