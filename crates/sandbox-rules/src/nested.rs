//! Finds the user's repositories inside a project. One that is made while the agent works counts as
//! the agent's, which has to be able to set it up and to remove it again.

use std::cell::LazyCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use kernel::Ctx;
use launch::Launch;
use parking_lot::Mutex;
use source_files::Git;

use crate::closed;
use crate::denied::GENERATED;
use crate::git::{self, is_git_folder};

/// How much of a project is searched.
const MAX_FOLDERS: usize = 20_000;
/// Files get their times from a clock that lags by up to a tick of the kernel.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// What the search can find.
#[derive(Clone, PartialEq)]
pub(crate) enum Found {
    /// A folder with a `.git`.
    Tree(PathBuf),
    /// A git folder of another name.
    Bare(PathBuf),
    /// A folder that cannot be searched, and could hold either.
    Closed(PathBuf),
}

impl Found {
    pub(crate) fn made(&self) -> Option<SystemTime> {
        let found = match self {
            Self::Tree(tree) => tree.join(".git").symlink_metadata(),
            Self::Bare(folder) | Self::Closed(folder) => folder.symlink_metadata(),
        };
        found.and_then(|it| it.created()).ok()
    }

    pub(crate) fn tree(&self) -> Option<&Path> {
        if let Self::Tree(tree) = self { Some(tree) } else { None }
    }
}

/// One session's, for one project. It is `None` until the project has been searched.
#[derive(Default)]
pub(crate) struct Nested(Mutex<Option<State>>);

#[derive(Default)]
struct State {
    users: Vec<Found>,
    /// How many of them the first search did not find.
    added: usize,
    working_since: Option<SystemTime>,
    /// When the agent has worked in earlier turns.
    worked: Vec<Range<SystemTime>>,
    has_warned: bool,
}

impl Nested {
    pub(crate) fn users(&self, project: &Path, launch: &Launch, ctx: &Ctx) -> Vec<Found> {
        let first = || {
            let mut state = State::default();
            state.search(project, launch, ctx);
            state
        };
        self.0.lock().get_or_insert_with(first).users.clone()
    }

    /// Returns how many the user has added since the first search.
    pub(crate) fn begin_work(&self, project: &Path, launch: &Launch, ctx: &Ctx) -> usize {
        let Some(state) = &mut *self.0.lock() else { return 0 };
        state.added += state.search(project, launch, ctx);
        state.added
    }

    pub(crate) fn end_work(&self) {
        if let Some(State { working_since, worked, .. }) = &mut *self.0.lock() {
            worked.extend(working_since.take().map(|since| since..SystemTime::now()));
        }
    }
}

impl State {
    /// Returns how many new ones it has found.
    fn search(&mut self, project: &Path, launch: &Launch, ctx: &Ctx) -> usize {
        let (mut found, is_whole) = repositories_in(project);
        let fixtures = fixtures(&found, project, launch);
        found
            .retain(|it| !self.users.contains(it) && !self.is_agents(it) && !fixtures.contains(it));
        for closed in &found {
            if let Found::Closed(folder) = closed {
                ctx.warn(format!(
                    "{} cannot be searched for repositories, so commands cannot change it; open it \
                     with `chmod u+rx`",
                    folder.display()
                ));
            }
        }
        self.users.extend_from_slice(&found);
        self.working_since = SystemTime::now().checked_sub(CLOCK_LAG);
        if !is_whole && !std::mem::replace(&mut self.has_warned, true) {
            ctx.warn(format!(
                "{} has over {MAX_FOLDERS} folders, so a repository that lies deep inside it may \
                 not have its hooks and config protected; start dsh in a smaller folder, or list \
                 those under `sandbox-policy.protected`",
                project.display()
            ));
        }
        found.len()
    }

    /// Where the file system does not say when it was made, it counts as the user's.
    fn is_agents(&self, found: &Found) -> bool {
        found.made().is_some_and(|made| self.worked.iter().any(|it| it.contains(&made)))
    }
}

/// The bare ones that git tracks, which a change of branch has to be able to replace. A command can
/// have any tracked, so one that a repository uses never counts.
fn fixtures(found: &[Found], project: &Path, launch: &Launch) -> Vec<Found> {
    let trees = found.iter().filter_map(Found::tree).chain([project]);
    let used = LazyCell::new(|| Vec::from_iter(trees.flat_map(git::folders_used_by)));
    let git = Git::on(launch.var("PATH"));
    let is_fixture = |it: &PathBuf| !used.contains(it) && git.tracks(&it.join("config"));
    found.iter().filter(|it| matches!(it, Found::Bare(it) if is_fixture(it))).cloned().collect()
}

/// What is in `project`, and whether all of that was searched.
fn repositories_in(project: &Path) -> (Vec<Found>, bool) {
    let (mut folders, mut found, mut done) = (vec![project.to_owned()], Vec::new(), 0);
    while let Some(folder) = folders.get(done).filter(|_| done < MAX_FOLDERS).cloned() {
        let entries = closed::list(&folder).unwrap_or_else(|closed| {
            found.push(Found::Closed(closed));
            Vec::new()
        });
        let has = |name: &str| entries.iter().any(|it| it.is_among(&[name]));
        found.extend((done > 0 && has(".git")).then(|| Found::Tree(folder.clone())));
        found.extend((has("config") && is_git_folder(&folder)).then_some(Found::Bare(folder)));
        let inner = entries.into_iter().filter(|it| it.kind.is_dir() && !it.is_among(&GENERATED));
        folders.extend(inner.map(|it| it.path));
        done += 1;
    }
    // Git knows of these even in a folder that is passed over.
    let inner = git::worktrees(project).into_iter().filter(|it| it.starts_with(project));
    let unseen = Vec::from_iter(inner.map(Found::Tree).filter(|it| !found.contains(it)));
    ([found, unseen].concat(), done == folders.len())
}
