//! The user's repositories inside a project. One that the agent makes is its own, since it has to be
//! able to set that up and to remove it again.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use kernel::Ctx;
use launch::Launch;
use looks::Identity;
use parking_lot::Mutex;
use source_files::Git;

use crate::git;
use crate::remembered::Remembered;
use crate::search::{Found, LIMITS, search};

/// From here on, a search takes a second or more.
const SLOW_FOLDERS: usize = 100_000;
/// Files get their times from a clock that lags by up to a tick of the kernel.
const CLOCK_LAG: Duration = Duration::from_millis(20);
const NARROW: &str = "start dsh in a smaller folder, or list those that hold no repository of yours \
    under `sandbox-policy.unsearched`";

/// What a search needs.
pub(crate) struct Search<'a> {
    pub(crate) project: &'a Path,
    pub(crate) unsearched: Vec<PathBuf>,
    pub(crate) launch: &'a Launch,
    pub(crate) ctx: &'a Ctx,
}

/// One session's, for one project.
#[derive(Default)]
pub(crate) struct Nested {
    /// It is `None` until the project has been searched.
    state: Mutex<Option<State>>,
    /// The git folders that commands have set up, as a job can even between turns.
    set_up: Mutex<HashSet<Identity>>,
}

#[derive(Default)]
struct State {
    users: BTreeSet<Found>,
    /// How many of them the first search did not find.
    added: usize,
    working_since: Option<SystemTime>,
    /// When the agent has worked in earlier turns.
    worked: Vec<Range<SystemTime>>,
    has_warned: bool,
}

impl Nested {
    pub(crate) fn users(&self, how: &Search<'_>) -> Vec<Found> {
        let first = || {
            let mut state = State::default();
            self.search(&mut state, how);
            state
        };
        self.state.lock().get_or_insert_with(first).users.iter().cloned().collect()
    }

    /// Returns how many the user has added since the first search.
    pub(crate) fn begin_work(&self, how: &Search<'_>) -> usize {
        let Some(state) = &mut *self.state.lock() else { return 0 };
        state.added += self.search(state, how);
        state.added
    }

    pub(crate) fn end_work(&self) {
        if let Some(State { working_since, worked, .. }) = &mut *self.state.lock() {
            worked.extend(working_since.take().map(|since| since..SystemTime::now()));
        }
    }

    pub(crate) fn note_set_up(&self, git_folder: &Path) {
        self.set_up.lock().extend(Identity::of(git_folder));
    }

    /// Returns how many new ones it has found.
    fn search(&self, state: &mut State, how: &Search<'_>) -> usize {
        let given_up = state.users.iter().filter(|it| matches!(it, Found::TooLarge(_)));
        let mut unsearched = Vec::from_iter(given_up.map(|it| it.path().to_owned()));
        unsearched.extend_from_slice(&how.unsearched);
        let (all, folders) = search(how.project, &unsearched, LIMITS);
        if folders > SLOW_FOLDERS && !std::mem::replace(&mut state.has_warned, true) {
            how.ctx.warn(format!(
                "{} has over {SLOW_FOLDERS} folders, and each turn waits while they are searched for \
                 repositories; {NARROW}",
                how.project.display()
            ));
        }
        let is_new = |it: &&Found| !state.users.contains(it) && !self.is_agents(state, it);
        let new = users_among(all.iter().filter(is_new).cloned().collect(), &all, how);
        new.iter().filter_map(warning).for_each(|it| how.ctx.warn(it));
        let before = state.users.len();
        state.users.extend(new);
        state.working_since = SystemTime::now().checked_sub(CLOCK_LAG);
        state.users.len() - before
    }

    /// Where the file system does not say when it was made, that does not count for the agent.
    fn is_agents(&self, state: &State, found: &Found) -> bool {
        let git_folder = found.tree().map_or(Some(found.path().into()), source_files::git_folder);
        found.made().is_some_and(|made| state.worked.iter().any(|it| it.contains(&made)))
            || git_folder
                .and_then(|it| Identity::of(&it))
                .is_some_and(|it| self.set_up.lock().contains(&it))
    }
}

/// `new`, without the project's fixtures and with what a command has put out of sight.
fn users_among(mut new: Vec<Found>, all: &[Found], how: &Search<'_>) -> Vec<Found> {
    if new.is_empty() {
        return new;
    }
    let remembered = Remembered::of(&how.launch.home, how.project);
    let trees = all.iter().filter_map(Found::tree).chain([how.project]);
    let used = LazyCell::new(|| Vec::from_iter(trees.flat_map(git::folders_used_by)));
    let git = Git::on(how.launch.var("PATH"));
    // A change of branch has to be able to replace a tracked one. But a command can have any tracked.
    let is_fixture = |it: &PathBuf| !used.contains(it) && git.tracks(&it.join("config"));
    new.retain(|it| remembered.has(it) || !matches!(it, Found::Bare(it) if is_fixture(it)));
    if let Err(error) = remembered.add(&new) {
        how.ctx.warn(format!(
            "{} cannot be written ({error}), so a command could take the protection of a repository \
             away from later runs",
            remembered.folder().display()
        ));
    }
    let closed = new.iter().filter(|it| matches!(it, Found::Closed(_)));
    let unseen = Vec::from_iter(closed.flat_map(|it| remembered.below(it.path())));
    [new, unseen].concat()
}

fn warning(found: &Found) -> Option<String> {
    let why = match found {
        Found::Tree(_) | Found::Bare(_) => return None,
        Found::Closed(_) => "cannot be searched for repositories".into(),
        Found::TooLarge(_) => {
            format!("has over {} folders or {} repositories", LIMITS.folders, LIMITS.repositories)
        }
    };
    let fix = if matches!(found, Found::Closed(_)) { "open it with `chmod u+rx`" } else { NARROW };
    Some(format!("{} {why}, so commands cannot change it; {fix}", found.path().display()))
}
