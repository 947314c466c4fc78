//! Tells the agent's changes from other people's, by when they were made. The files are looked at
//! before and after each step that can change some, and what changes in between is not its work.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::scan::{Scan, Seen};
use crate::version::{Kind, LEFT_OUT};

/// The clock of files lags by up to a tick.
const TICK: Duration = Duration::from_millis(10);

/// Who has changed what in a span. Any other path is a command's work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Authors {
    /// Changed by a file tool.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) written: BTreeSet<String>,
    /// Changed only by someone else.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) others: BTreeSet<String>,
    /// Changed by both, or by either.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) mixed: BTreeSet<String>,
    /// Older than the span, and brought from where no snapshot reaches.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) moved_in: BTreeSet<String>,
}

/// What running calls may change.
#[derive(Clone, Default)]
pub(crate) struct Claim {
    /// A command may change anything.
    pub(crate) is_total: bool,
    pub(crate) files: BTreeSet<PathBuf>,
    /// A job may too, but it runs for so long that a change is as likely to be the user's.
    pub(crate) has_jobs: bool,
}

impl Claim {
    pub(crate) fn add(&mut self, other: &Self) {
        self.is_total |= other.is_total;
        self.has_jobs |= other.has_jobs;
        self.files.extend(other.files.iter().cloned());
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.is_total && self.files.is_empty()
    }
}

pub(crate) struct Tally {
    pub(crate) seen: Scan,
    /// All that has been claimed since `seen`.
    pub(crate) claim: Claim,
    pub(crate) neighbours: crate::neighbours::Neighbours,
    /// The files that the last look has put down to a command.
    pub(crate) by_command: Vec<(seam_fs::Alteration, String)>,
    began: SystemTime,
    own: BTreeSet<String>,
    brought: HashSet<u64>,
    authors: Authors,
}

impl Tally {
    pub(crate) fn new(seen: Scan, claim: Claim, neighbours: crate::neighbours::Neighbours) -> Self {
        Self {
            seen,
            claim,
            neighbours,
            by_command: Vec::new(),
            began: SystemTime::now() - TICK,
            own: BTreeSet::new(),
            brought: HashSet::new(),
            authors: Authors::default(),
        }
    }

    /// Assigns what has changed since the last look. Returns whether any is not the agent's.
    pub(crate) fn look(&mut self, now: Scan, next: Claim) -> bool {
        let (before, claim) =
            (std::mem::replace(&mut self.seen, now), std::mem::replace(&mut self.claim, next));
        let differs = |path: &&std::ffi::OsString| {
            before.get(*path).is_none_or(|old| old.stamp != self.seen[*path].stamp)
        };
        // What lies in a folder that has come to be left out is unseen, and need not be gone.
        let is_unseen =
            |path: &Path| self.seen.get(path.as_os_str()).is_some_and(|it| it.mode == LEFT_OUT);
        let gone = before.keys().filter(|path| !self.seen.contains_key(*path));
        let is_file = |seen: &&Seen| Kind::of(seen.mode) == Kind::File;
        let (mut known, mut is_shared) = (None, false);
        self.by_command.clear();
        let theirs = self.neighbours.news().unwrap_or_default();
        // A write reaches a file's other names too.
        let linked = HashSet::<u64>::from_iter(
            claim
                .files
                .iter()
                .filter_map(|it| before.get(it.as_os_str()))
                .filter(is_file)
                .map(|it| it.inode),
        );
        for path in self.seen.keys().filter(differs).chain(gone) {
            let name = path.to_string_lossy().into_owned();
            let is_written = claim.files.iter().any(|file| file.starts_with(Path::new(path)))
                || before.get(path).is_some_and(|old| linked.contains(&old.inode));
            if !is_written && theirs.may_have_changed(Path::new(path)) {
                self.authors.others.insert(name.clone());
            }

            if !is_written && !claim.is_total {
                is_shared = true;
                if claim.has_jobs {
                    self.own.insert(name.clone());
                }
                self.authors.others.insert(name);
                continue;
            }
            let (old, new) = (before.get(path), self.seen.get(path));
            if !is_written
                && !theirs.may_have_changed(Path::new(path))
                && !Path::new(path).ancestors().any(is_unseen)
                && new
                    .or(old)
                    .is_some_and(|it| matches!(Kind::of(it.mode), Kind::File | Kind::Link))
            {
                use seam_fs::Alteration;
                self.by_command.push((
                    if old.is_none() {
                        Alteration::New
                    } else {
                        new.map_or(Alteration::Removed, |_| Alteration::Written)
                    },
                    name.clone(),
                ));
            }
            if is_written {
                self.authors.written.insert(name.clone());
            } else if let Some(old) =
                self.seen.get(path).filter(is_file).filter(|it| it.born < self.began)
            {
                let inodes = || {
                    HashSet::<u64>::from_iter(before.values().filter(is_file).map(|it| it.inode))
                };
                // It stays the only copy under any later name.
                if self.brought.contains(&old.inode)
                    || !known.get_or_insert_with(inodes).contains(&old.inode)
                {
                    self.brought.insert(old.inode);
                    self.authors.moved_in.insert(name.clone());
                }
            }
            self.own.insert(name);
        }
        is_shared
    }

    pub(crate) fn finish(mut self) -> Authors {
        self.authors.mixed = self.authors.others.intersection(&self.own).cloned().collect();
        self.authors.others.retain(|name| !self.own.contains(name));
        self.authors
    }
}
