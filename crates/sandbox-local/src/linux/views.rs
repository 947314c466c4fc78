//! The views of the files that have been built, so that a command seldom waits for a new one.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use kernel::Fault;
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use seam_sandbox::Notes;
use tokio::sync::mpsc::WeakUnboundedSender;

use super::guarded::Guarded;
use super::landlock::Ruleset;
use crate::layout::Mount;

const MOST_KEPT: u64 = 4096;
/// A view holds two files open, and views may use a quarter of the process's limit.
const FILES_FOR_EACH: u64 = 8;

/// All that a view depends on.
#[derive(PartialEq)]
pub(super) struct Layout {
    /// The session's own `/tmp`. It comes first, as it tells most layouts apart at once.
    pub(super) tmp: Option<PathBuf>,
    pub(super) is_all_writable: bool,
    pub(super) mounts: Vec<Mount>,
    pub(super) guarded: Arc<Guarded>,
}

pub(super) struct View {
    pub(super) tmp: Option<PathBuf>,
    pub(super) namespace: Arc<File>,
    /// It grants what the mounts leave writable.
    pub(super) ruleset: Option<Arc<Ruleset>>,
    pub(super) guarded: Arc<Guarded>,
    /// Whether we learn of changes to what it guards.
    pub(super) is_watched: bool,
    pub(super) commands: Mutex<Vec<WeakUnboundedSender<String>>>,
}

impl View {
    pub(super) fn report_to(&self, command: &Notes) {
        let mut commands = self.commands.lock();
        commands.retain(|it| it.strong_count() > 0);
        commands.push(command.downgrade());
    }

    pub(super) fn tell(&self, note: &str) {
        self.commands
            .lock()
            .retain(|it| it.upgrade().is_some_and(|it| it.send(note.into()).is_ok()));
    }
}

#[derive(Default)]
pub(super) struct Views(Mutex<State>);

#[derive(Default)]
struct State {
    /// The one used last comes first.
    kept: VecDeque<(Layout, Arc<View>)>,
    /// Also those that only their commands still hold.
    all: Vec<Weak<View>>,
}

impl Views {
    pub(super) fn get_or_build(
        &self,
        mut layout: Layout,
        build: impl FnOnce(&Layout) -> Result<View, Fault>,
    ) -> Result<Arc<View>, Fault> {
        let State { kept: views, all } = &mut *self.0.lock();
        // The sessions of one workspace guard the same paths, and need only one copy of them.
        if let Some((last, _)) = views.front().filter(|(last, _)| last.guarded == layout.guarded) {
            layout.guarded = last.guarded.clone();
        }
        let known = views.iter().position(|(other, _)| *other == layout);
        let view = match known.and_then(|at| views.remove(at)) {
            Some((_, view)) => view,
            None => {
                views.truncate(room());
                let view = Arc::new(build(&layout)?);
                all.retain(|it| it.strong_count() > 0);
                all.push(Arc::downgrade(&view));
                view
            }
        };
        views.push_front((layout, view.clone()));
        Ok(view)
    }

    /// Forgets the views of a session that ends. Returns the namespaces of those that have commands.
    pub(super) fn release(&self, tmp: &Path) -> Vec<Arc<File>> {
        let State { kept, all } = &mut *self.0.lock();
        let is_its = |view: &View| view.tmp.as_deref() == Some(tmp);
        kept.retain(|(_, view)| !is_its(view));
        all.iter()
            .filter_map(Weak::upgrade)
            .filter(|view| is_its(view))
            .map(|view| view.namespace.clone())
            .collect()
    }

    /// Forgets the views that guard something at or below `path`, and has `restore` deal with those
    /// of them that still have commands. No command starts meanwhile.
    pub(super) fn outdate(&self, path: &Path, restore: impl FnOnce(&[&View])) {
        let State { kept, all } = &mut *self.0.lock();
        let guards = |view: &View| view.guarded.paths().any(|it| it.starts_with(path));
        let (outdated, others): (Vec<_>, Vec<_>) =
            kept.drain(..).partition(|(_, view)| guards(view));
        *kept = others.into();
        // Freeing a view waits for the kernel, so those that are idle go last.
        let idle =
            Vec::from_iter(outdated.into_iter().filter_map(|(_, view)| Arc::into_inner(view)));
        let busy = Vec::from_iter(all.iter().filter_map(Weak::upgrade).filter(|view| guards(view)));
        restore(&Vec::from_iter(busy.iter().map(Arc::as_ref)));
        drop(idle);
    }
}

/// With less room than there are busy sessions, each command would need a new view.
fn room() -> usize {
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (files / FILES_FOR_EACH).min(MOST_KEPT) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a view had to be built.
    fn builds(views: &Views, tmp: PathBuf) -> bool {
        let (layout, mut is_built) = (
            Layout {
                tmp: Some(tmp),
                is_all_writable: false,
                mounts: Vec::new(),
                guarded: Arc::default(),
            },
            false,
        );
        let build = |layout: &Layout| {
            is_built = true;
            let (guarded, is_watched, commands) = Default::default();
            Ok(View {
                namespace: File::open("/dev/null")?.into(),
                tmp: layout.tmp.clone(),
                ruleset: None,
                guarded,
                is_watched,
                commands,
            })
        };
        views.get_or_build(layout, build).unwrap();
        is_built
    }

    #[test]
    fn sessions_that_take_turns_keep_their_views_until_they_end() {
        let (scratch, views) = (tempfile::tempdir().unwrap(), Views::default());
        let sessions =
            Vec::from_iter((0..room().min(300)).map(|it| scratch.path().join(it.to_string())));
        assert!(sessions.iter().all(|tmp| builds(&views, tmp.clone())));
        assert!(!sessions.iter().any(|tmp| builds(&views, tmp.clone())));

        assert!(sessions.iter().all(|tmp| views.release(tmp).is_empty()));
        assert!(builds(&views, scratch.path().into()));
        assert_eq!(views.0.lock().kept.len(), 1);
    }
}
