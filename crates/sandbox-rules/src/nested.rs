//! Finds the user's repositories inside a project. One that is made while the agent works counts as
//! the agent's, which has to be able to set it up and to remove it again.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use kernel::Ctx;
use parking_lot::Mutex;

use crate::denied::GENERATED;

/// How much of a project is searched.
const MAX_FOLDERS: usize = 20_000;
/// A file system's clock can lag by this much.
const CLOCK_LAG: Duration = Duration::from_secs(1);

/// One session's, for one project.
#[derive(Default)]
pub(crate) struct Nested(Mutex<State>);

#[derive(Default)]
struct State {
    users: Vec<PathBuf>,
    /// When this turn's first command began.
    working_since: Option<SystemTime>,
    /// When the commands of earlier turns could run.
    worked: Vec<Range<SystemTime>>,
    has_warned: bool,
}

impl Nested {
    /// Their work trees. The first call of each turn searches for new ones.
    pub(crate) fn users(&self, project: &Path, ctx: &Ctx) -> Vec<PathBuf> {
        let State { users, working_since, worked, has_warned } = &mut *self.0.lock();
        if working_since.is_none() {
            *working_since = SystemTime::now().checked_sub(CLOCK_LAG);
            let (mut found, is_whole) = search(project);
            found.retain(|tree| !users.contains(tree) && !is_made_during(worked, tree));
            users.extend(found);
            if !is_whole && !std::mem::replace(has_warned, true) {
                ctx.warn(format!(
                    "{} has over {MAX_FOLDERS} folders, so a repository that lies deep inside it may \
                     not have its hooks and config protected; start dsh in a smaller folder, or list \
                     that `.git` under `sandbox-policy.protected`",
                    project.display()
                ));
            }
        }
        users.clone()
    }

    pub(crate) fn end_turn(&self) {
        let State { working_since, worked, .. } = &mut *self.0.lock();
        worked.extend(working_since.take().map(|since| since..SystemTime::now()));
    }
}

/// Where the file system does not say when it was made, it counts as the user's.
fn is_made_during(times: &[Range<SystemTime>], tree: &Path) -> bool {
    let made = tree.join(".git").symlink_metadata().and_then(|it| it.created());
    made.is_ok_and(|made| times.iter().any(|it| it.contains(&made)))
}

/// The folders below `project` that have a `.git`, and whether all were searched.
fn search(project: &Path) -> (Vec<PathBuf>, bool) {
    let (mut folders, mut found, mut done) = (vec![project.to_owned()], Vec::new(), 0);
    while let Some(folder) = folders.get(done).filter(|_| done < MAX_FOLDERS).cloned() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name == ".git" {
                found.extend((done > 0).then(|| folder.clone()));
            } else if entry.file_type().is_ok_and(|it| it.is_dir())
                && GENERATED.iter().all(|it| name != *it)
            {
                folders.push(entry.path());
            }
        }
        done += 1;
    }
    (found, done == folders.len())
}
