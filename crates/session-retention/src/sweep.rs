//! One deletion: some sessions, and the files that no other needs.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use kernel::Fault;
use seam_history::{FilesNeeded, FilesReleased, Needs, Pruned};
use seam_session::{Recording, SessionError, SessionHeader, SessionId, Summary};

use crate::Keeper;
use crate::invariant::SparesTheNeeded;

#[derive(Default)]
pub(crate) struct Sweep {
    /// Each with the size of its log.
    doomed: Vec<(SessionId, u64)>,
    /// What they need, unless it is known to be `needed`.
    freed: Needs,
    needed: Needs,
}

impl Keeper {
    /// Each session is charged for the files that none before it needs, so deleting the last few
    /// frees exactly what they are charged. `is_doomed` is given each, and its size together with
    /// all before it.
    pub(crate) async fn plan(
        &self,
        dearest_first: Vec<Summary>,
        is_doomed: impl Fn(&Summary, u64) -> bool,
    ) -> Result<Sweep, Fault> {
        let (mut sweep, mut total) = (Sweep::default(), 0);
        let mut progress = console::Progress::new("measuring sessions", dearest_first.len());
        for session in dearest_first {
            progress.step();
            let log = self.library.read(&session.id).await;
            let mut needs =
                self.needs(log.unwrap_or_else(|_| bare(&session.id, &session.workspace))).await?;
            needs.retain(|path, _| !sweep.needed.contains_key(path));
            total += session.bytes + needs.values().filter_map(|need| need.bytes).sum::<u64>();
            if is_doomed(&session, total) {
                sweep.freed.extend(needs);
                sweep.doomed.push((session.id, session.bytes));
            } else {
                sweep.needed.extend(needs);
            }
        }
        Ok(sweep)
    }

    /// `log` is `None` if it cannot be read.
    pub(crate) async fn plan_one(
        &self,
        id: &SessionId,
        log: Option<Recording>,
    ) -> Result<Sweep, Fault> {
        let log = log.unwrap_or_else(|| bare(id, Path::new("")));
        let bytes = log.entries.iter().map(|entry| entry.line().len() as u64 + 1).sum();
        let (doomed, freed) = ([(id.clone(), bytes)].into(), self.needs(log).await?);
        Ok(Sweep { doomed, freed, needed: Needs::new() })
    }

    pub(crate) async fn foresee(&self, mut sweep: Sweep) -> Result<Pruned, Fault> {
        self.spare_the_shared(&mut sweep).await?;
        Ok(sweep.outcome())
    }

    pub(crate) async fn carry_out(&self, mut sweep: Sweep) -> Result<Pruned, Fault> {
        for (id, bytes) in std::mem::take(&mut sweep.doomed) {
            match self.library.remove(&id).await {
                Ok(()) => sweep.doomed.push((id, bytes)),
                Err(SessionError::Locked(_) | SessionError::NotFound(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        if sweep.doomed.is_empty() {
            return Ok(Pruned::default());
        }
        // Only now, since one may have been resumed or forked after the plan was made.
        self.spare_the_shared(&mut sweep).await?;
        for path in sweep.freed.keys() {
            SparesTheNeeded::check(path, &sweep.needed)?;
            remove(path).map_err(|error| format!("cannot delete {}: {error}", path.display()))?;
        }
        self.ctx.serial(FilesReleased(sweep.outcome())).await?;
        Ok(sweep.outcome())
    }

    /// Takes from `freed` what a remaining session needs. It reads only those that mention some.
    async fn spare_the_shared(&self, sweep: &mut Sweep) -> Result<(), Fault> {
        let doomed: HashSet<_> = sweep.doomed.iter().map(|(id, _)| id.clone()).collect();
        let mut suspects = None;
        while !sweep.freed.is_empty() {
            let marks = sweep.freed.values().map(|need| unescaped_part(&need.mark).into());
            let mut left = self.library.mentioning(marks.collect(), suspects).await?;
            left.retain(|id| !doomed.contains(id));
            let count = sweep.freed.len();
            while sweep.freed.len() == count {
                let Some(id) = left.pop() else { return Ok(()) };
                let needs = match self.library.read(&id).await {
                    Ok(log) => self.needs(log).await?,
                    Err(SessionError::NotFound(_)) => continue,
                    // What a log needs is unknown if a later version wrote it, for one.
                    Err(_) => sweep.freed.clone(),
                };
                sweep.freed.retain(|path, _| !needs.contains_key(path));
                sweep.needed.extend(needs);
            }
            suspects = Some(left);
        }
        Ok(())
    }

    /// What exists of it, each with its size.
    async fn needs(&self, log: Recording) -> Result<Needs, Fault> {
        let needs = Arc::default();
        self.ctx.serial(FilesNeeded { log, needs: Arc::clone(&needs) }).await?;
        let mut needs = std::mem::take(&mut *needs.lock());
        needs.retain(|path, need| {
            need.bytes = need.bytes.or_else(|| size_of(path));
            need.bytes.is_some()
        });
        Ok(needs)
    }
}

impl Sweep {
    fn outcome(&self) -> Pruned {
        let files = self.freed.values().filter_map(|need| need.bytes);
        Pruned {
            sessions: self.doomed.iter().map(|(id, _)| id.clone()).collect(),
            files: self.freed.keys().cloned().collect(),
            bytes: self.doomed.iter().map(|(_, bytes)| *bytes).chain(files).sum(),
        }
    }
}

fn bare(id: &SessionId, workspace: &Path) -> Recording {
    Recording::new(SessionHeader::new(id.clone(), workspace.into()))
}

/// The longest part of `mark` that any writer of JSON leaves as it is.
fn unescaped_part(mark: &str) -> &str {
    let may_be_escaped = |c: char| !(c.is_ascii_alphanumeric() || "/._- ".contains(c));
    mark.split(may_be_escaped).max_by_key(|part| part.len()).unwrap_or_default()
}

/// `None` if there is nothing at `path`.
fn size_of(path: &Path) -> Option<u64> {
    let metadata = path.symlink_metadata().ok()?;
    match metadata.is_dir() {
        true => {
            Some(fs::read_dir(path).ok()?.filter_map(|child| size_of(&child.ok()?.path())).sum())
        }
        false => Some(metadata.len()),
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
