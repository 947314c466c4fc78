//! Keeps the history of a protected repository through `rm -r` and its like. They cannot remove the
//! hooks and config, and would otherwise fail only after they had deleted every commit.
//!
//! Those programs name a file from its open folder. Git names it by its path, and so is not stopped.

use std::path::Path;

use rustix::io::Errno;

use super::Supervisor;
use super::makers::at;
use super::stopped::Stopped;

/// What a git folder needs in order to give back all that has been committed or staged.
const HISTORY: [&str; 9] = [
    "HEAD",
    "index",
    "lfs/objects",
    "logs",
    "objects",
    "packed-refs",
    "refs",
    "reftable",
    "shallow",
];

impl Supervisor {
    /// Refuses `call` if it would remove a part of one in that way.
    pub(super) fn keeps_history(&self, call: &Stopped) -> bool {
        if call.number() != libc::SYS_unlinkat || call.argument(0) as i32 == libc::AT_FDCWD {
            return false;
        }
        let is_protected = |folder: &Path| {
            self.view.guarded().git_configs.iter().any(|it| it.parent() == Some(folder))
        };
        let is_kept = call.path(at(0)).is_ok_and(|path| {
            path.extension().is_none_or(|it| it != "lock") && git_folders(&path).any(is_protected)
        });
        if is_kept {
            call.answer(Err(Errno::BUSY.into()));
        }
        is_kept
    }
}

/// The folders of whose history `path` would be a part, if they were git's.
fn git_folders(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().filter_map(|above| {
        let part = HISTORY.iter().find(|it| above.ends_with(it))?;
        above.ancestors().nth(part.split('/').count())
    })
}
