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

const MIXED: &str = "someone else, or a job, changed it during the turn";
const ONLY_COPY: &str = "something that no snapshot has was removed, and this may be its only copy";
const COMMITTED: &str = "it came with the commit that HEAD is at now";

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) by_commands: BTreeSet<PathBuf>,
    pub(crate) by_others: BTreeSet<PathBuf>,
    pub(crate) moved_in: BTreeSet<PathBuf>,
    pub(crate) head_note: Option<String>,
    /// What the spans so far have removed, and no snapshot has.
    pub(crate) lost: BTreeSet<PathBuf>,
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
        git: Option<&source_files::Git>,
    ) -> Result<Self, Fault> {
        let (mut plan, mut next) = (Self { now: objects.listing(now)?, ..Self::default() }, now);
        for span in spans.iter().rev() {
            let after = span.after.as_ref().unwrap_or(next);
            let before = span.before.as_ref().filter(|before| objects.has(before));
            next = before.unwrap_or(next);
            match before.filter(|_| objects.has(after)) {
                _ if !span.may_have_changed => {}
                Some(before) => plan.take_back(objects, before, after, span)?,
                None => plan.uncovered_turns.splice(..0, span.turn).for_each(drop),
            }
        }
        plan.wanted.retain(|path, wanted| wanted.as_ref() != plan.now.get(path));
        plan.uncovered_turns.dedup();
        if let Some(git) = git {
            plan.compare_heads(git, spans, now);
        }
        if on_conflict == OnConflict::Keep {
            let kept: Vec<_> = plan.conflicts.keys().cloned().collect();
            kept.into_iter().for_each(|path| plan.leave(path));
        }
        plan.keep_the_tree_whole();
        plan.conflicts.retain(|path, _| plan.wanted.contains_key(path));
        Ok(plan)
    }

    /// A rewind moves no branch, so files that differ between the two commits would be out of place.
    fn compare_heads(&mut self, git: &source_files::Git, spans: &[Span], now: &Snapshot) {
        let first =
            spans.iter().filter(|span| span.may_have_changed).find_map(|span| span.before.as_ref());
        let heads = first.and_then(|first| first.head.as_ref()).zip(now.head.as_ref());
        let Some((then, head)) = heads.filter(|(then, head)| then != head) else { return };
        self.head_note =
            Some(format!("HEAD has moved from {then} to {head}, and a rewind leaves it there."));
        let committed = then.differences(head, git, &now.root);
        let paths = self
            .wanted
            .keys()
            .filter(|path| committed.as_ref().is_none_or(|all| all.contains(*path)));
        self.conflicts.extend(paths.map(|path| (path.clone(), COMMITTED)));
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
        span: &Span,
    ) -> Result<(), Fault> {
        let (delta, authors, is_sure) =
            (objects.delta(from, to)?, &span.authors, span.after.is_some());
        let is_lost = |&(path, [before, after]): &(&PathBuf, &[Option<Version>; 2])| {
            Kind::LeftOut.is(before.as_ref())
                && after.is_none()
                && !self.now.contains_key(path)
                && !authors.others.contains(&*path.to_string_lossy())
        };
        let lost = Vec::from_iter(delta.iter().filter(is_lost).map(|(path, _)| path.clone()));
        self.lost.extend(lost);
        self.left_alone.extend(
            authors.written.iter().map(PathBuf::from).filter(|it| crate::scan::is_never_kept(it)),
        );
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
            // A temp folder has gone since, or a killed run has not said whose file this is.
            let is_astray = path.is_absolute()
                && (!path.parent().is_some_and(Path::is_dir) || !is_sure && before.is_none());
            if current == before || is_astray {
                continue;
            }
            let name = &*path.to_string_lossy();
            let (is_others, is_written) =
                (authors.others.contains(name), authors.written.contains(name));
            if is_others || (authors.moved_in.contains(name) && current.is_some()) {
                if is_others { &mut self.by_others } else { &mut self.moved_in }
                    .insert(path.clone());
                self.left_alone.insert(path.clone());
                continue;
            }
            let is_commands =
                !is_written && span.turn.is_some() && !Kind::Folder.is(before.or(after));
            let may_be_only_copy = !self.lost.is_empty() && is_commands && before.is_none();
            let doubt =
                (!is_sure).then_some(UNSURE).or(authors.mixed.contains(name).then_some(MIXED));
            let doubt = doubt.or(may_be_only_copy.then_some(ONLY_COPY));
            let clean = match current == after {
                true => Some(before.cloned()),
                false => merge(objects, path, [after, current, before])?.map(Some),
            };
            let conflict = clean.is_none().then_some(CHANGED_SINCE).or(doubt);
            self.by_commands.extend((is_commands && conflict.is_none()).then(|| path.clone()));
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
    Ok(text::diff::merge(&base, &ours, &theirs).map(|merged| objects.add(mode, merged)))
}
