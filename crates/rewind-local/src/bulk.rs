//! Where a workspace has more than fits, leaves out untracked data so that the source is kept.

use std::fs;
use std::path::Path;

use source_files::Sources;

use crate::scan::{Scan, Scope, Seen};
use crate::vault::Vault;
use crate::version::LEFT_OUT;

/// What has been found to be too much. It only gets stricter, so that no file comes and goes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Bulk {
    /// An untracked folder with more entries is left out.
    pub(crate) max_entries: Option<usize>,
    /// A larger untracked file is left out.
    max_bytes: Option<u64>,
}

impl Bulk {
    /// Leaves out the largest untracked files until the rest fit in `room`, if that can be done.
    pub(crate) fn trim(
        &mut self,
        found: &mut Scan,
        room: u64,
        scope: &Scope,
        sources: &mut Sources,
    ) -> bool {
        let mut total: u64 = found.values().map(|seen| seen.bytes).sum();
        if total <= room && self.max_bytes.is_none() {
            return true;
        }
        let mut files =
            Vec::from_iter(found.iter_mut().map(|(path, seen)| (Path::new(path), seen)));
        files.retain(|(_, seen)| seen.bytes > 0);
        // By folder, which is how `sources` answers quickly.
        files.sort_unstable_by_key(|(path, _)| *path);
        files.retain(|(path, _)| !scope.covered.contains(*path) && !sources.tracks(path));
        files.sort_by_key(|(_, seen)| std::cmp::Reverse(seen.bytes));
        for (_, seen) in files {
            if total > room {
                self.max_bytes = Some(self.max_bytes.unwrap_or(u64::MAX).min(seen.bytes - 1));
            }
            if self.max_bytes.is_some_and(|most| seen.bytes > most) {
                total -= seen.bytes;
                *seen = Seen { mode: LEFT_OUT, bytes: 0, ..*seen };
            }
        }
        total <= room
    }
}

impl Vault {
    pub(crate) fn bulk_of(&self, root: &Path) -> Bulk {
        self.bulk.lock().get(root).copied().unwrap_or_default()
    }

    /// Remembers `bulk`, and tells the user what is new in it.
    pub(crate) fn leave_out(&self, root: &Path, bulk: Bulk) {
        let before = self.bulk_of(root);
        let entries = bulk.max_entries.filter(|_| before.max_entries.is_none());
        let bytes = bulk.max_bytes.filter(|_| before.max_bytes.is_none());
        let news = [
            entries.map(|most| format!("folders of over {most} entries; raise `maxFiles`")),
            bytes.map(|most| format!("files of over {most} bytes; raise `maxBytes`")),
        ];
        for what in news.into_iter().flatten() {
            let root = root.display();
            self.ctx.warn(format!(
                "{root} is so large that rewind leaves out its untracked {what} to keep them"
            ));
        }
        if bulk != before {
            self.bulk.lock().insert(root.into(), bulk);
        }
    }
}

/// Whether more than `most` entries lie below `folder`. It stops counting there.
pub(crate) fn has_more_than(folder: &Path, most: usize) -> bool {
    let (mut folders, mut count) = (vec![folder.to_owned()], 0);
    while let Some(folder) = folders.pop() {
        for child in fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            if count > most {
                return true;
            }
            folders.extend(child.file_type().is_ok_and(|it| it.is_dir()).then(|| child.path()));
        }
    }
    false
}
