//! Works out what the workspace would be without some spans. It changes no file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use kernel::Fault;
use seam_history::OnConflict;

use crate::objects::Objects;
use crate::spans::{Snapshot, Span};
use crate::version::{Kind, Listing, Version, Wanted};

const CHANGED_SINCE: &str = "it has been changed since, in a way that does not merge";
const UNSURE: &str = "the run was killed, so this may be your own change";

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) now: Listing,
    pub(crate) wanted: Wanted,
    pub(crate) conflicts: BTreeMap<PathBuf, &'static str>,
    pub(crate) left_alone: BTreeSet<PathBuf>,
    pub(crate) uncovered_turns: Vec<u32>,
}

impl Plan {
    pub(crate) fn new(
        objects: &mut Objects,
        spans: &[Span],
        now: &Snapshot,
        on_conflict: OnConflict,
    ) -> Result<Self, Fault> {
        let (mut plan, mut next) = (Self { now: objects.listing(now)?, ..Self::default() }, now);
        for span in spans.iter().rev() {
            let after = span.after.as_ref().unwrap_or(next);
            let before = span.before.as_ref().filter(|before| objects.has(before));
            next = before.unwrap_or(next);
            match before.filter(|_| objects.has(after)) {
                _ if !span.may_have_changed => {}
                Some(before) => plan.take_back(objects, before, after, span.after.is_some())?,
                None => plan.uncovered_turns.splice(..0, span.turn).for_each(drop),
            }
        }
        plan.wanted.retain(|path, wanted| wanted.as_ref() != plan.now.get(path));
        if on_conflict == OnConflict::Keep {
            let kept: Vec<_> = plan.conflicts.keys().cloned().collect();
            kept.into_iter().for_each(|path| plan.leave(path));
        }
        plan.keep_the_tree_whole();
        plan.conflicts.retain(|path, _| plan.wanted.contains_key(path));
        Ok(plan)
    }

    /// What `path` will be, as the plan stands.
    fn outcome(&self, path: &Path) -> Option<&Version> {
        self.wanted.get(path).map_or(self.now.get(path), Option::as_ref)
    }

    fn leave(&mut self, path: PathBuf) {
        self.left_alone.extend(self.wanted.remove(&path).map(|_| path));
    }

    fn take_back(
        &mut self,
        objects: &mut Objects,
        from: &Snapshot,
        to: &Snapshot,
        is_sure: bool,
    ) -> Result<(), Fault> {
        let delta = objects.delta(from, to)?;
        for (path, [before, after]) in &delta {
            // What any of the three snapshots has left out is not known, so it is not touched.
            let is_left_out = |path: &&Path| {
                let mut versions =
                    delta.get(*path).into_iter().flatten().flatten().chain(self.now.get(*path));
                versions.any(|version| Kind::LeftOut.is(Some(version)))
            };
            if let Some(top) = path.ancestors().filter(is_left_out).last() {
                self.left_alone.insert(top.into());
                continue;
            }
            let (before, after, current) = (before.as_ref(), after.as_ref(), self.outcome(path));
            if current == before {
                continue;
            }
            let clean = match current == after {
                true => Some(before.cloned()),
                false => merge(objects, path, [after, current, before])?.map(Some),
            };
            let conflict =
                clean.is_none().then_some(CHANGED_SINCE).or((!is_sure).then_some(UNSURE));
            self.conflicts.extend(conflict.map(|conflict| (path.clone(), conflict)));
            self.wanted.insert(path.clone(), clean.unwrap_or(before.cloned()));
        }
        Ok(())
    }

    /// A folder stays while anything in it does, and nothing is put below a file or a link.
    fn keep_the_tree_whole(&mut self) {
        let paths: Vec<_> = self.wanted.keys().cloned().collect();
        for path in paths.iter().rev() {
            let mut inside = self
                .now
                .range(path.clone()..)
                .skip(1)
                .take_while(|(other, _)| other.starts_with(path));
            if !Kind::Folder.is(self.outcome(path))
                && inside.any(|(other, _)| self.outcome(other).is_some())
            {
                self.leave(path.clone());
            }
        }
        for path in paths {
            let is_in_the_way =
                |above| self.outcome(above).is_some_and(|there| !Kind::Folder.is(Some(there)));
            if self.outcome(&path).is_some() && path.ancestors().skip(1).any(is_in_the_way) {
                self.leave(path);
            }
        }
    }
}

/// `ours`, changed as `base` was to give `theirs`; `None` unless that is plain.
fn merge(
    objects: &mut Objects,
    path: &Path,
    versions: [Option<&Version>; 3],
) -> Result<Option<Version>, Fault> {
    let [Some(base), Some(ours), Some(theirs)] =
        versions.map(|one| one.filter(|_| Kind::File.is(one)))
    else {
        return Ok(None);
    };
    let mode = if ours.mode == base.mode { theirs.mode } else { ours.mode };
    let text = |version| objects.text(path, Some(version));
    let (Some(base), Some(ours), Some(theirs)) = (text(base)?, text(ours)?, text(theirs)?) else {
        return Ok(None);
    };
    Ok(diffy::merge_bytes(&base, &ours, &theirs).ok().map(|merged| objects.add(mode, merged)))
}
