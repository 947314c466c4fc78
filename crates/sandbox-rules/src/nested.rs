//! Finds the user's repositories inside a project. One that is made while the agent works counts as
//! the agent's, which has to be able to set it up and to remove it again.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use kernel::Ctx;
use parking_lot::Mutex;

use crate::denied::GENERATED;
use crate::git::is_git_folder;

/// How much of a project is searched.
const MAX_FOLDERS: usize = 20_000;
/// Files get their times from a clock that lags by up to a tick of the kernel.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// One session's, for one project. It is `None` until the project has been searched.
#[derive(Default)]
pub(crate) struct Nested(Mutex<Option<State>>);

#[derive(Default)]
struct State {
    users: Vec<PathBuf>,
    /// How many of them the first search did not find.
    added: usize,
    working_since: Option<SystemTime>,
    /// When the agent has worked in earlier turns.
    worked: Vec<Range<SystemTime>>,
    has_warned: bool,
}

impl Nested {
    /// Their work trees or, if they have none, their git folders.
    pub(crate) fn users(&self, project: &Path, ctx: &Ctx) -> Vec<PathBuf> {
        let first = || {
            let mut state = State::default();
            state.search(project, ctx);
            state
        };
        self.0.lock().get_or_insert_with(first).users.clone()
    }

    /// Returns how many the user has added since the first search.
    pub(crate) fn begin_work(&self, project: &Path, ctx: &Ctx) -> usize {
        let Some(state) = &mut *self.0.lock() else { return 0 };
        state.added += state.search(project, ctx);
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
    fn search(&mut self, project: &Path, ctx: &Ctx) -> usize {
        let (mut found, is_whole) = repositories_in(project);
        found.retain(|it| !self.users.contains(it) && !self.is_agents(it));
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
    fn is_agents(&self, repository: &Path) -> bool {
        let marker = repository.join(".git").symlink_metadata();
        let made =
            marker.or_else(|_| repository.join("objects").metadata()).and_then(|it| it.created());
        made.is_ok_and(|made| self.worked.iter().any(|it| it.contains(&made)))
    }
}

/// The folders below `project` that have a `.git`, the git folders with other names, and whether
/// all were searched.
fn repositories_in(project: &Path) -> (Vec<PathBuf>, bool) {
    let (mut folders, mut found, mut done) = (vec![project.to_owned()], Vec::new(), 0);
    while let Some(folder) = folders.get(done).filter(|_| done < MAX_FOLDERS).cloned() {
        let entries = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten());
        let has = |name: &str| entries.iter().any(|it| it.file_name() == name);
        let is_bare = has("HEAD") && is_git_folder(&folder);
        found.extend((is_bare || (done > 0 && has(".git"))).then_some(folder));
        let is_passed_over = |name: OsString| {
            GENERATED.iter().any(|it| name == *it) || (is_bare && name == "objects")
        };
        let inner = entries.iter().filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.filter(|it| !is_passed_over(it.file_name())).map(|it| it.path()));
        done += 1;
    }
    (found, done == folders.len())
}
