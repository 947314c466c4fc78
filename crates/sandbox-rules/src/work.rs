//! Keeps up with the repositories that the user makes while a session lasts.

use std::path::Path;
use std::sync::atomic::Ordering;

use seam_sandbox::{Confinement, Mode};

use crate::LocalRules;
use crate::nested::{Search, When};
use crate::paths::{Purpose, simplified};
use crate::real::RealPaths;
use crate::search::Found;

impl LocalRules {
    /// The first time, this searches `project`.
    pub(crate) fn users_repositories(&self, project: &Path, to: &Confinement) -> Vec<Found> {
        self.first_looks.at(project, to).repositories.users(|| self.search_of(project, to))
    }

    /// Returns how many repositories the user has added since the session first looked.
    pub(crate) fn begin_turn(&self, to: &Confinement) -> usize {
        let looks = self.first_looks.of_session(to);
        for (project, look) in &looks {
            look.repositories.search_again(&self.search_of(project, to), When::BeforeWork);
        }
        // Otherwise the first command would search, on a thread that must not block. It is that
        // command which tells of an error.
        let _ = self.writable(to, &mut RealPaths::default(), Purpose::Writing);
        self.protect_running(to);
        self.first_looks.activity(to).begin_turn();
        looks.values().map(|look| look.repositories.added()).sum()
    }

    /// Searches again within a turn, as often as that costs little.
    pub(crate) fn keep_up(&self, to: &Confinement) {
        let looks = self.first_looks.of_session(to);
        let due = looks.iter().filter(|(_, look)| look.repositories.is_due());
        let new = due.map(|(it, look)| {
            look.repositories.search_again(&self.search_of(it, to), When::DuringWork)
        });
        if new.sum::<usize>() > 0 {
            self.protect_running(to);
        }
    }

    /// Brings the protection up to date for the session's commands that are still running.
    fn protect_running(&self, to: &Confinement) {
        // One of them may have been given more than the session has.
        let mut widest = to.clone();
        let looks = self.first_looks.of_session(to).into_iter();
        let opened =
            looks.filter(|(it, look)| look.was_open.load(Ordering::Relaxed) && it.is_dir());
        (widest.mode, widest.folders) = (Mode::WorkspaceWrite, opened.map(|it| it.0).collect());
        let temp = to.temp.as_ref().filter(|_| !widest.folders.is_empty());
        if let Some((confiner, temp)) = self.confiner.get().zip(temp) {
            let rules = || self.writable(&widest, &mut RealPaths::default(), Purpose::Command(&[]));
            confiner.protect_running(temp, &|| Ok(simplified(rules()?)));
        }
    }

    fn search_of<'a>(&'a self, project: &'a Path, to: &Confinement) -> Search<'a> {
        let real = &mut RealPaths::default();
        let listed = self.listed(&[], &to.places.unsearched, to, real).granted();
        // A command could make a link that leads to any folder.
        let unsearched = listed.iter().filter_map(|it| real.unfollowed(it)).collect();
        let activity = self.first_looks.activity(to);
        Search { project, unsearched, activity, launch: &self.launch, ctx: &self.ctx }
    }
}
