//! The folder of all stores, and its bound.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use kernel::{CancellationToken, Fault};
use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
use seam_history::FilesNeeded;

use crate::Config;
use crate::scan::scan;
use crate::spans::{Snapshot, spans};
use crate::store::Store;
use crate::version::hash;

/// How long to wait for another process that is using a store.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(30);

pub(crate) struct Vault {
    pub(crate) ctx: kernel::Ctx,
    pub(crate) git: source_files::Git,
    pub(crate) home: PathBuf,
    pub(crate) config: Config,
    /// For each workspace with more than fits, what has been left out.
    pub(crate) bulk: parking_lot::Mutex<std::collections::HashMap<PathBuf, crate::bulk::Bulk>>,
}

impl Vault {
    fn folder(&self) -> PathBuf {
        self.home.join("snapshots/v1")
    }

    fn file(&self, root: &Path) -> PathBuf {
        let name: String = hash(root.as_os_str().as_bytes())[..16]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        self.folder().join(name + ".sqlite")
    }

    /// `None` if the workspace has no store that can be read.
    pub(crate) fn open(&self, root: &Path) -> Result<Option<Store>, Fault> {
        let Some(file) = Some(self.file(root)).filter(|file| file.exists()) else {
            return Ok(None);
        };
        match self.patiently(root, &self.ctx.closing(), || Store::open(&file)) {
            Err(fault) if fault.is::<rusqlite::Error>() => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Repeats `attempt` while another process has the store, and says so.
    fn patiently<T>(
        &self,
        root: &Path,
        stop: &CancellationToken,
        attempt: impl Fn() -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let is_busy = |fault: &Fault| {
            fault.downcast_ref().and_then(rusqlite::Error::sqlite_error_code)
                == Some(rusqlite::ErrorCode::DatabaseBusy)
        };
        let (began, mut outcome) = (std::time::Instant::now(), attempt());
        if outcome.as_ref().is_err_and(is_busy) {
            let (seconds, root) = (PATIENCE.as_secs(), root.display());
            self.ctx.warn(format!(
                "waiting up to {seconds} s for another dsh, which is using the snapshots of {root}"
            ));
        }
        while outcome.as_ref().is_err_and(is_busy) {
            if began.elapsed() > PATIENCE || stop.is_cancelled() {
                return Err(
                    "another dsh keeps the snapshots locked; if it is suspended, resume or end it"
                        .into(),
                );
            }
            outcome = attempt();
        }
        outcome
    }

    pub(crate) fn take(
        &self,
        scope: &crate::scan::Scope,
        stop: &CancellationToken,
    ) -> Result<(Snapshot, crate::scan::Scan), Fault> {
        let (root, file) = (&scope.root, self.file(&scope.root));
        let once = || {
            DirBuilder::new().recursive(true).mode(0o700).create(self.folder())?;
            let (mut store, earlier) = (Store::open(&file)?, size(&file));
            let (id, seen) = store.take(root, || scan(self, scope, stop), stop)?;
            if scope.makes_room && size(&file) > earlier {
                self.make_room(&file, &mut store)?;
            }
            Ok((
                Snapshot { root: root.into(), id, head: crate::head::Head::of(&self.git, root) },
                seen,
            ))
        };
        let attempt = || self.patiently(root, stop, once);
        let taken = attempt().or_else(|fault: Fault| {
            match fault.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
                Some(DatabaseCorrupt | NotADatabase) => {
                    fs::rename(&file, file.with_extension("damaged"))
                        .map_err(Fault::from)
                        .and_then(|()| attempt())
                }
                _ => Err(fault),
            }
        });
        taken.map_err(|fault| {
            format!("cannot take a snapshot of {}: {fault}", root.display()).into()
        })
    }

    /// Drops this workspace's oldest snapshots until it fits, and then the stores that have gone
    /// unchanged for longest until all do.
    fn make_room(&self, file: &Path, store: &mut Store) -> Result<(), Fault> {
        while size(file) > self.config.max_bytes
            && let [older @ .., _] = &store.ids()?[..]
            && !older.is_empty()
        {
            store.delete(&older[..older.len().div_ceil(4)])?;
        }
        let others = fs::read_dir(self.folder())?.flatten().map(|other| other.path());
        let is_store = |other: &PathBuf| {
            other.extension().is_some_and(|end| end == "sqlite" || end == "damaged")
        };
        let mut others: Vec<_> = others.filter(|other| other != file && is_store(other)).collect();
        let mut total = size(file) + others.iter().map(|other| size(other)).sum::<u64>();
        if total > self.config.max_bytes {
            others.sort_by_cached_key(|other| {
                other.metadata().and_then(|other| other.modified()).ok()
            });
        }
        for other in others {
            if total > self.config.max_bytes {
                total = total.saturating_sub(size(&other));
                fs::remove_file(other)?;
            }
        }
        Ok(())
    }

    /// Names each snapshot of a session as `<store>/<id>`, and charges the store for the rest.
    pub(crate) fn name_needs(&self, asked: &FilesNeeded) -> Result<(), Fault> {
        let mut by_root = BTreeMap::from([(asked.log.workspace(), Vec::new())]);
        for snapshot in
            spans(&asked.log).into_iter().flat_map(|span| [span.before, span.after]).flatten()
        {
            by_root.entry(snapshot.root).or_default().push(snapshot.id);
        }
        for (root, ids) in by_root {
            let (file, Some(store)) = (self.file(&root), self.open(&root)?) else { continue };
            let stored = store.ids()?;
            for id in ids.into_iter().filter(|id| stored.binary_search(id).is_ok()) {
                asked.add_sized(file.join(id.to_string()), id, store.share(id)?);
            }
            let rest = size(&file).saturating_sub(store.shares()?);
            asked.add_sized(file, root.display(), rest);
        }
        Ok(())
    }

    /// Deletes the snapshots among `paths`.
    pub(crate) fn release(&self, paths: &[PathBuf]) -> Result<(), Fault> {
        for same in paths.chunk_by(|a, b| a.parent() == b.parent()) {
            let Some(file) =
                same[0].parent().filter(|file| file.starts_with(self.folder()) && file.is_file())
            else {
                continue;
            };
            let ids: Vec<_> =
                same.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect();
            Store::open(file)?.delete(&ids)?;
        }
        Ok(())
    }
}

fn size(file: &Path) -> u64 {
    file.metadata().map_or(0, |file| file.len())
}
