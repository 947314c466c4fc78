//! What each session has learnt of its projects.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use seam_sandbox::Confinement;

use crate::nested::Nested;
use crate::tmp::Shown;

const MOST_KEPT: usize = 4096;

/// What is the user's own doing in a project, and what a session has been shown.
#[derive(Default)]
pub(crate) struct FirstLook {
    /// As they were before the session's first command.
    pub(crate) remotes: OnceLock<Vec<String>>,
    pub(crate) repositories: Nested,
    pub(crate) shown: Shown,
    /// Whether a command has been let write in the project.
    pub(crate) was_open: AtomicBool,
}

type ProjectAndSession = (PathBuf, Option<String>);

#[derive(Default)]
pub(crate) struct FirstLooks(Mutex<HashMap<ProjectAndSession, Arc<FirstLook>>>);

impl FirstLooks {
    pub(crate) fn at(&self, project: &Path, to: &Confinement) -> Arc<FirstLook> {
        let mut looks = self.0.lock();
        if looks.len() >= MOST_KEPT {
            looks.clear();
        }
        looks.entry((project.into(), session(to))).or_default().clone()
    }

    /// Tells each session that has looked at a project around `git_folder`.
    pub(crate) fn note_set_up(&self, git_folder: &Path) {
        let looks = self.0.lock();
        let around = looks.iter().filter(|((project, _), _)| git_folder.starts_with(project));
        around.for_each(|(_, look)| look.repositories.note_set_up(git_folder));
    }

    /// Each project that the session has looked at.
    pub(crate) fn of_session(&self, to: &Confinement) -> Vec<(PathBuf, Arc<FirstLook>)> {
        let (own, looks) = (session(to), self.0.lock());
        let own = looks.iter().filter(|((_, session), _)| *session == own);
        own.map(|((project, _), look)| (project.clone(), look.clone())).collect()
    }
}

/// Subagents have their root's temp folder, and so its view of what the user has made.
fn session(to: &Confinement) -> Option<String> {
    to.temp.as_ref().map(|temp| temp.to_string_lossy().into()).or(to.hosts.session.clone())
}
