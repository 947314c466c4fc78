//! The user's repositories inside a project. One that the agent makes is its own, since it has to be
//! able to set that up and to remove it again.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use kernel::Ctx;
use launch::Launch;
use parking_lot::Mutex;
use source_files::Git;

use crate::activity::Activity;
use crate::closed::may_exist;
use crate::git;
use crate::remembered::Remembered;
use crate::search::{Found, LIMITS, search};

/// From here on, a search takes a second or more.
const SLOW_FOLDERS: usize = 100_000;
/// So the searches within a turn take a fiftieth of its time at most.
const PAUSE_PER_SEARCH: u32 = 50;
const NARROW: &str = "start dsh in a smaller folder, or list those that hold no repository of yours \
    under `sandbox-policy.unsearched`";

/// What a search needs.
pub(crate) struct Search<'a> {
    pub(crate) project: &'a Path,
    pub(crate) unsearched: Vec<PathBuf>,
    pub(crate) activity: Arc<Activity>,
    pub(crate) launch: &'a Launch,
    pub(crate) ctx: &'a Ctx,
}

/// When a search is made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum When {
    /// All that is there is the user's.
    First,
    BeforeWork,
    /// The agent may be about to reopen a folder, or to remove a copy whose time of birth is unknown.
    DuringWork,
}

/// One session's, for one project. It is `None` until the project has been searched.
#[derive(Default)]
pub(crate) struct Nested(Mutex<Option<State>>);

#[derive(Default)]
struct State {
    users: BTreeSet<Found>,
    /// How many of them the first search did not find.
    added: usize,
    next_search: Option<Instant>,
    has_told_of_size: bool,
    has_told_of_failure: bool,
}

impl Nested {
    pub(crate) fn users<'a>(&self, how: impl FnOnce() -> Search<'a>) -> Vec<Found> {
        let first = || {
            let mut state = State::default();
            state.search(&how(), When::First);
            state
        };
        self.0.lock().get_or_insert_with(first).users.iter().cloned().collect()
    }

    /// Returns how many new ones it has found.
    pub(crate) fn search_again(&self, how: &Search<'_>, when: When) -> usize {
        let Some(state) = &mut *self.0.lock() else { return 0 };
        let new = state.search(how, when);
        state.added += new;
        new
    }

    pub(crate) fn is_due(&self) -> bool {
        self.0.lock().as_ref().and_then(|it| it.next_search).is_some_and(|it| it <= Instant::now())
    }

    /// How many the user has added since the first search.
    pub(crate) fn added(&self) -> usize {
        self.0.lock().as_ref().map_or(0, |it| it.added)
    }
}

impl State {
    /// Returns how many new ones it has found.
    fn search(&mut self, how: &Search<'_>, when: When) -> usize {
        let began = Instant::now();
        // Only the user can have removed one, and the agent may then make its own there.
        self.users.retain(|it| may_exist(&it.origin()));
        let before = self.users.len();
        let given_up = self.users.iter().filter(|it| matches!(it, Found::TooLarge(_)));
        let mut unsearched = Vec::from_iter(given_up.map(|it| it.path().to_owned()));
        unsearched.extend_from_slice(&how.unsearched);
        let (all, folders) = search(how.project, &unsearched, LIMITS);
        if folders > SLOW_FOLDERS && !std::mem::replace(&mut self.has_told_of_size, true) {
            how.ctx.warn(format!(
                "{} has over {SLOW_FOLDERS} folders, and each turn waits while they are searched for \
                 repositories; {NARROW}",
                how.project.display()
            ));
        }
        let counts = |it: &&Found| match (when, it) {
            (When::First, _) => true,
            (When::DuringWork, Found::Closed(_) | Found::TooLarge(_)) => false,
            (When::DuringWork, _) if it.made().is_none() => false,
            _ => !how.activity.has_made(it),
        };
        let new = all.iter().filter(|it| !self.users.contains(it)).filter(counts);
        let new = Vec::from_iter(new.cloned());
        if !all.is_empty() {
            self.add(new, &all, how);
        }
        self.next_search = Some(Instant::now() + began.elapsed() * PAUSE_PER_SEARCH);
        self.users.len() - before
    }

    /// Adds `new` without the project's fixtures, and what a command has put out of sight.
    fn add(&mut self, new: Vec<Found>, all: &[Found], how: &Search<'_>) {
        let remembered = Remembered::of(&how.launch.home, how.project);
        let trees = all.iter().filter_map(Found::tree).chain([how.project]);
        let used = LazyCell::new(|| Vec::from_iter(trees.flat_map(git::folders_used_by)));
        let git = Git::on(how.launch.var("PATH"));
        for found in new {
            // A change of branch has to be able to replace one. But a command can have any tracked.
            let is_tracked = match &found {
                Found::Bare(it) => !used.contains(it) && git.tracks(&it.join("config")),
                _ => false,
            };
            if is_tracked && !remembered.has(&found) {
                continue;
            }
            if let Some(warning) = warning(&found, is_tracked) {
                how.ctx.warn(format!("{} {warning}", found.path().display()));
            }
            if let Found::Closed(folder) = &found {
                self.users.extend(remembered.below(folder));
            }
            self.users.insert(found);
        }
        // The older ones too, since the user may have replaced one.
        if let Err(error) = remembered.add(&self.users)
            && !std::mem::replace(&mut self.has_told_of_failure, true)
        {
            how.ctx.warn(format!(
                "{} cannot be written ({error}), so a command could take the protection of a \
                 repository away from later runs",
                remembered.folder().display()
            ));
        }
    }
}

fn warning(found: &Found, is_tracked: bool) -> Option<String> {
    match found {
        Found::Tree(_) | Found::Bare(_) => is_tracked.then(|| {
            "stays protected, though git has come to track it; if it is a test fixture, remove it \
             and check it out again"
                .into()
        }),
        Found::Closed(_) => Some(
            "cannot be searched for repositories, so commands cannot change it; open it with \
             `chmod u+rx`"
                .into(),
        ),
        Found::TooLarge(_) => Some(format!(
            "has over {} folders or {} repositories, so commands cannot change it; {NARROW}",
            LIMITS.folders, LIMITS.repositories
        )),
    }
}
