//! Tells which repositories a session's agent has made. No file says who has made it, so this goes by
//! when the agent's commands ran, and by what git was seen to set up in the sandbox.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use looks::Identity;
use parking_lot::Mutex;

use crate::search::{Found, birth};

/// Files get their times from a clock that lags by up to a tick of the kernel.
const CLOCK_LAG: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Activity(Mutex<State>);

#[derive(Default)]
struct State {
    /// Between turns it is the user who works, even if a server is running.
    is_between_turns: bool,
    /// How many commands and writes are under way.
    changes: usize,
    working_since: Option<SystemTime>,
    worked: Vec<Range<SystemTime>>,
    set_up: HashSet<Identity>,
}

/// One command or write, until it is dropped.
pub(crate) struct Running(Arc<Activity>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.change(|it| it.changes -= 1);
    }
}

impl Activity {
    pub(crate) fn begin_turn(&self) {
        self.change(|it| it.is_between_turns = false);
    }

    pub(crate) fn end_turn(&self) {
        self.change(|it| it.is_between_turns = true);
    }

    pub(crate) fn begin_change(self: Arc<Self>) -> Running {
        self.change(|it| it.changes += 1);
        Running(self)
    }

    pub(crate) fn note_set_up(&self, git_folder: &Path) {
        let identity = Identity::of(git_folder);
        self.0.lock().set_up.extend(identity);
    }

    /// Where the file system does not say when it was made, only what git has set up counts.
    pub(crate) fn has_made(&self, found: &Found) -> bool {
        let (git_folder, made) = match found {
            Found::Tree(tree) => (source_files::git_folder(tree), found.made()),
            // The folder may be older.
            Found::Bare(folder) => (Some(folder.clone()), birth(&folder.join("config"))),
            Found::Closed(_) => (None, found.made()),
            // The user could put one in it later, which no search would find.
            Found::TooLarge(_) => return false,
        };
        let identity = git_folder.and_then(|it| Identity::of(&it));
        let State { working_since, worked, set_up, .. } = &*self.0.lock();
        let is_in_work = |made: SystemTime| {
            working_since.is_some_and(|since| since <= made)
                || worked.iter().any(|it| it.contains(&made))
        };
        made.is_some_and(is_in_work) || identity.is_some_and(|it| set_up.contains(&it))
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let (state, now) = (&mut *self.0.lock(), SystemTime::now());
        change(state);
        if state.changes > 0 && !state.is_between_turns {
            state.working_since = state.working_since.or(now.checked_sub(CLOCK_LAG));
        } else {
            state.worked.extend(state.working_since.take().map(|since| since..now));
        }
    }
}
