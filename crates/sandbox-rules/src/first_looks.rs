//! What each session has learnt of its projects.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use seam_sandbox::Confinement;

use crate::activity::Activity;
use crate::nested::Nested;
use crate::tmp::Shown;

const MOST_SESSIONS: usize = 4096;

/// What is the user's own doing in a project, and what a session has been shown.
#[derive(Default)]
pub(crate) struct FirstLook {
    /// As they were before the session's first command.
    pub(crate) remotes: OnceLock<Vec<String>>,
    pub(crate) repositories: Nested,
    pub(crate) shown: Shown,
    /// Whether the session's commands have been able to write in the project.
    pub(crate) was_open: AtomicBool,
}

#[derive(Default)]
struct Session {
    projects: HashMap<PathBuf, Arc<FirstLook>>,
    activity: Arc<Activity>,
}

#[derive(Default)]
pub(crate) struct FirstLooks(Mutex<HashMap<Option<String>, Session>>);

impl FirstLooks {
    pub(crate) fn at(&self, project: &Path, to: &Confinement) -> Arc<FirstLook> {
        self.with(to, |session| session.projects.entry(project.into()).or_default().clone())
    }

    /// Each project that the session has looked at.
    pub(crate) fn of_session(&self, to: &Confinement) -> HashMap<PathBuf, Arc<FirstLook>> {
        self.with(to, |session| session.projects.clone())
    }

    pub(crate) fn activity(&self, to: &Confinement) -> Arc<Activity> {
        self.with(to, |session| session.activity.clone())
    }

    /// Tells each session that has looked at a project around `git_folder`.
    pub(crate) fn note_set_up(&self, git_folder: &Path) {
        for session in self.0.lock().values() {
            if session.projects.keys().any(|project| git_folder.starts_with(project)) {
                session.activity.note_set_up(git_folder);
            }
        }
    }

    fn with<T>(&self, to: &Confinement, use_it: impl FnOnce(&mut Session) -> T) -> T {
        // Subagents have their root's temp folder, and so its view of what the user has made.
        let temp = to.temp.as_ref().map(|temp| temp.to_string_lossy().into());
        let mut sessions = self.0.lock();
        if sessions.len() >= MOST_SESSIONS {
            sessions.clear();
        }
        use_it(sessions.entry(temp.or(to.hosts.session.clone())).or_default())
    }
}
