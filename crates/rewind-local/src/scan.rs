//! Looks at every file of a workspace, and opens none but the ignore rules.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use kernel::{CancellationToken, Fault};
use parking_lot::Mutex;
use rayon::prelude::*;
use seam_sandbox::{Access, Rules};
use source_files::{RuleFiles, Sources};

use crate::bulk::{Bulk, has_more_than};
use crate::vault::Vault;
use crate::version::{Kind, LEFT_OUT};

/// A file that changed more recently could change again and keep its times, on a coarse clock.
const SETTLING_SECONDS: i64 = 2;

/// Of a crowded workspace, an untracked folder may fill one part in so many.
const FOLDER_SHARE: usize = 25;

static THREADS: LazyLock<Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(4).build());

/// What a snapshot takes in.
#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) root: PathBuf,
    /// Files to keep although they are ignored or large, or with an absolute path, lie elsewhere.
    pub(crate) covered: BTreeSet<PathBuf>,
    /// What these hide is left out, so that no copy of a secret is made.
    pub(crate) rules: Rules,
    /// Whether older snapshots may be deleted for it. Those that a rewind is about to use may not.
    pub(crate) makes_room: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Seen {
    pub(crate) mode: u32,
    pub(crate) bytes: u64,
    /// It differs if the file may.
    pub(crate) stamp: i64,
    /// Whether `stamp` will vouch for the content next time.
    pub(crate) is_settled: bool,
    pub(crate) inode: u64,
    pub(crate) born: SystemTime,
}

const UNSEEN: Seen =
    Seen { mode: LEFT_OUT, bytes: 0, stamp: 0, is_settled: true, inode: 0, born: UNIX_EPOCH };

/// By path from the root.
pub(crate) type Scan = HashMap<OsString, Seen>;

struct Scanner<'a> {
    vault: &'a Vault,
    scope: &'a Scope,
    /// dsh's own home, should it lie in the workspace.
    home: Option<PathBuf>,
    has_secrets: bool,
    bulk: Bulk,
    stop: &'a CancellationToken,
    settled_before: i64,
    found: Mutex<Scan>,
}

impl Scope {
    pub(crate) fn hides(&self, path: &Path) -> bool {
        self.rules.access(&self.root.join(path)) == Access::Hidden
    }

    /// Whether `path` is a covered file, or a folder above one.
    fn leads_to_covered(&self, path: &Path) -> bool {
        let from = (std::ops::Bound::Included(path), std::ops::Bound::Unbounded);
        self.covered.range::<Path, _>(from).next().is_some_and(|it| it.starts_with(path))
    }
}

/// Whether no snapshot ever has `path`. The sandbox keeps the agent out of the workspace's `.dsh`,
/// and makes it for that if it is missing.
pub(crate) fn is_never_kept(path: &Path) -> bool {
    path.starts_with(".dsh") || path.iter().any(|name| name == ".git")
}

pub(crate) fn scan(vault: &Vault, scope: &Scope, stop: &CancellationToken) -> Result<Scan, Fault> {
    let root = &scope.root;
    let home =
        vault.home.canonicalize().ok().and_then(|home| Some(home.strip_prefix(root).ok()?.into()));
    let settled_before =
        SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs().cast_signed() - SETTLING_SECONDS;
    let has_secrets = scope.rules.hides_below(root);
    let (bulk, found) = (vault.bulk_of(root), Mutex::default());
    let mut scanner =
        Scanner { vault, scope, home, has_secrets, bulk, stop, settled_before, found };
    let mut sources = Sources::of(root, RuleFiles::Git, &vault.git);
    let mut walked = scanner.folder(Path::new(""), sources.clone());
    if scanner.found.get_mut().len() > vault.config.max_files && bulk.max_entries.is_none() {
        scanner.found.get_mut().clear();
        scanner.bulk.max_entries = Some(vault.config.max_files / FOLDER_SHARE);
        walked = scanner.folder(Path::new(""), sources.clone());
    }
    walked?;
    let elsewhere = scope.covered.iter().filter(|path| path.is_absolute()).filter_map(|path| {
        let file = path.symlink_metadata().ok()?;
        Some((path.into(), scanner.seen(path, &file, !file.is_dir() && !scope.hides(path))))
    });
    let elsewhere = Vec::from_iter(elsewhere);
    let mut found = scanner.found.into_inner();
    found.extend(elsewhere);
    if !scanner.bulk.trim(&mut found, vault.config.max_bytes / 2, scope, &mut sources) {
        return Err("the files that git tracks are over half of `maxBytes`; raise that".into());
    }
    vault.leave_out(root, scanner.bulk);
    Ok(found)
}

impl Scanner<'_> {
    fn folder(&self, path: &Path, mut sources: Sources) -> Result<(), Fault> {
        if self.stop.is_cancelled() {
            return Err("it was cancelled".into());
        }
        let children = fs::read_dir(self.scope.root.join(path)).and_then(|children| {
            let look = |child: io::Result<DirEntry>| {
                let child = child?;
                let path = path.join(child.file_name());
                let seen = self.look_at(&child, &path, &mut sources).unwrap_or(UNSEEN);
                Ok((path.into_os_string(), seen))
            };
            let is_settings = |child: &DirEntry| path == "" && child.file_name() == ".dsh";
            let children = children.filter(|child| !child.as_ref().is_ok_and(is_settings));
            children.map(look).collect::<io::Result<Vec<_>>>()
        });
        let children = match children {
            Ok(children) => children,
            Err(error) if path.as_os_str().is_empty() => return Err(error.into()),
            Err(_) => vec![(path.into(), UNSEEN)],
        };
        let folders = children.iter().filter(|(_, seen)| Kind::of(seen.mode) == Kind::Folder);
        let folders: Vec<PathBuf> = folders.map(|(path, _)| path.into()).collect();
        {
            let mut found = self.found.lock();
            found.extend(children);
            if found.len() > self.vault.config.max_files {
                return Err(
                    "it has more than `maxFiles` files; raise that, or ignore some in .gitignore"
                        .into(),
                );
            }
        }
        let scan = |folder: &PathBuf| self.folder(folder, sources.clone());
        // Waking the threads takes longer than a few folders do.
        match folders.len() < 4 {
            true => folders.iter().try_for_each(scan),
            false => THREADS
                .as_ref()
                .map_err(ToString::to_string)?
                .install(|| folders.par_iter().try_for_each(scan)),
        }
    }

    /// `None` for what is left out unseen.
    fn look_at(&self, child: &DirEntry, path: &Path, sources: &mut Sources) -> Option<Seen> {
        let is_ours = self.home.as_deref() == Some(path);
        if is_ours || path.ends_with(".git") || (self.has_secrets && self.scope.hides(path)) {
            return None;
        }
        let file = child.metadata().ok()?;
        let is_source =
            !sources.is_ignored(path, file.is_dir()) && !self.is_bulk(path, &file, sources);
        Some(self.seen(path, &file, is_source || self.scope.leads_to_covered(path)))
    }

    fn is_bulk(&self, path: &Path, file: &Metadata, sources: &mut Sources) -> bool {
        self.bulk.max_entries.is_some_and(|most| {
            file.is_dir()
                && !sources.tracks(path)
                && has_more_than(&self.scope.root.join(path), most)
        })
    }

    /// What is left out still has a stamp, so that a change to it can be named.
    fn seen(&self, path: &Path, file: &Metadata, is_kept: bool) -> Seen {
        let (mode, inode, bytes) = (file.mode(), file.ino(), file.len());
        let facts =
            (mode, inode, bytes, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec());
        let stamp = BuildHasherDefault::<DefaultHasher>::new().hash_one(facts).cast_signed();
        let born = file.created().or_else(|_| file.modified()).unwrap_or(UNIX_EPOCH);
        let seen = Seen {
            mode,
            bytes,
            stamp,
            is_settled: file.ctime() < self.settled_before,
            inode,
            born,
        };
        let fits = bytes <= self.vault.config.max_file_bytes
            || (bytes <= seam_fs::MAX_REWRITE_BYTES && self.scope.covered.contains(path));
        match Kind::of(mode) {
            Kind::Folder if is_kept => {
                Seen { bytes: 0, stamp: mode.into(), is_settled: true, ..seen }
            }
            Kind::File | Kind::Link if is_kept && fits => seen,
            _ => Seen { mode: LEFT_OUT, bytes: 0, ..seen },
        }
    }
}
