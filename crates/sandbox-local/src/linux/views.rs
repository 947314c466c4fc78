//! The views of the files that have been built, so that a command seldom waits for a new one.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use kernel::{Ctx, Fault};
use looks::{Identity, Looks};
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use seam_sandbox::{Notes, Rules};
use tokio::sync::mpsc::WeakUnboundedSender;

use super::emptied::Placeholder;
use super::guarded::Guarded;
use super::landlock::Ruleset;
use super::layout::Layout;
use super::members::Members;
use super::namespace::in_child;
use super::pointers::Pointer;

const MOST_KEPT: u64 = 4096;
/// A view holds two files open, and views may use a quarter of the process's limit.
const FILES_FOR_EACH: u64 = 8;

pub(super) struct View {
    pub(super) temp: Option<PathBuf>,
    pub(super) tmp: Option<PathBuf>,
    pub(super) user: Arc<File>,
    pub(super) namespace: Arc<File>,
    /// It grants what the mounts leave writable.
    pub(super) ruleset: Option<Arc<Ruleset>>,
    /// As in the layout.
    pub(super) supervised: Vec<PathBuf>,
    /// The folders that cannot be moved, though their mount is out of sight.
    pub(super) pins: Mutex<HashMap<PathBuf, Identity>>,
    /// The placeholders that it shows as empty.
    pub(super) emptied: Mutex<Vec<Placeholder>>,
    /// The files that it shows as writable copies.
    pub(super) pointers: Vec<Pointer>,
    /// It grows when the user makes a repository.
    pub(super) guarded: Mutex<Arc<Guarded>>,
    /// Whether we learn of changes to what it guards.
    pub(super) is_watched: bool,
    /// Whether it has more mounts than its layout, and so is of no use to another command.
    pub(super) is_altered: AtomicBool,
    pub(super) commands: Mutex<Vec<WeakUnboundedSender<String>>>,
}

impl View {
    pub(super) fn guarded(&self) -> Arc<Guarded> {
        self.guarded.lock().clone()
    }

    pub(super) fn report_to(&self, command: &Notes) {
        let mut commands = self.commands.lock();
        commands.retain(|it| it.strong_count() > 0);
        commands.push(command.downgrade());
    }

    /// Whether a command has yet to give its result, even if its processes have ended.
    fn has_listeners(&self) -> bool {
        self.commands.lock().iter().any(|it| it.strong_count() > 0)
    }

    fn tell(&self, note: &str) {
        self.commands
            .lock()
            .retain(|it| it.upgrade().is_some_and(|it| it.send(note.into()).is_ok()));
    }

    /// The result of `work`, which must only make system calls, in this view.
    pub(super) fn enter(&self, work: impl FnMut() -> std::io::Result<()>) -> std::io::Result<()> {
        in_child(&[&self.user, &self.namespace], work)
    }

    /// Tells them of `cause`, does what is `urgent`, and kills them.
    pub(super) fn stop_commands(&self, cause: &str, user: &mut Warner<'_>, urgent: impl FnOnce()) {
        let note = format!("{cause}, and the commands that still run here are stopped");
        self.tell(&format!("dsh: {note}"));
        user.warn(note);
        urgent();
        Members { user: &self.user, views: Some(std::slice::from_ref(&self.namespace)) }.kill();
    }
}

/// Warns the user once of a cause that stops the commands of several views.
pub(super) struct Warner<'a>(&'a Ctx, HashSet<String>);

impl<'a> Warner<'a> {
    pub(super) fn new(ctx: &'a Ctx) -> Self {
        Self(ctx, HashSet::new())
    }

    fn warn(&mut self, note: String) {
        if self.1.insert(note.clone()) {
            self.0.warn(note);
        }
    }
}

#[derive(Default)]
pub(super) struct Views(Mutex<State>);

#[derive(Default)]
struct State {
    /// The one used last comes first.
    kept: VecDeque<Kept>,
    /// Also those that only their commands still hold.
    all: Vec<Weak<View>>,
}

struct Kept {
    layout: Layout,
    origin: Origin,
    view: Arc<View>,
}

/// The rules and the looks at the files that have last led to a layout.
type Origin = (Weak<Rules>, Looks);

impl Views {
    /// The view that these very rules have had, unless its files have changed.
    pub(super) fn still_right(&self, rules: &Arc<Rules>) -> Option<Arc<View>> {
        let kept = &mut self.0.lock().kept;
        kept.retain(|it| !it.view.is_altered.load(Ordering::Relaxed));
        let at = kept.iter().position(|it| std::ptr::eq(it.origin.0.as_ptr(), &**rules))?;
        // Only the watch tells of a file that was away just while the view was built.
        let view =
            Some(&kept[at]).filter(|it| it.view.is_watched && it.origin.1.hold())?.view.clone();
        let used = kept.remove(at)?;
        kept.push_front(used);
        Some(view)
    }

    pub(super) fn get_or_build(
        &self,
        mut layout: Layout,
        origin: Origin,
        build: impl FnOnce(&Layout) -> Result<View, Fault>,
    ) -> Result<Arc<View>, Fault> {
        let State { kept: views, all } = &mut *self.0.lock();
        // The sessions of one workspace guard the same paths, and need only one copy of them.
        if let Some(last) = views.front().filter(|it| it.layout.guarded == layout.guarded) {
            layout.guarded = last.layout.guarded.clone();
        }
        let known = views.iter().position(|it| it.layout == layout);
        let view = match known.and_then(|at| views.remove(at)) {
            Some(known) => known.view,
            None => {
                views.truncate(room());
                let view = Arc::new(build(&layout)?);
                all.retain(|it| it.strong_count() > 0);
                all.push(Arc::downgrade(&view));
                view
            }
        };
        views.push_front(Kept { layout, origin, view: view.clone() });
        Ok(view)
    }

    /// Forgets the views of a session that ends. Returns the namespaces of those that have commands.
    pub(super) fn release(&self, tmp: &Path) -> Vec<Arc<File>> {
        let State { kept, all } = &mut *self.0.lock();
        let is_its = |view: &View| view.tmp.as_deref() == Some(tmp);
        kept.retain(|it| !is_its(&it.view));
        all.iter()
            .filter_map(Weak::upgrade)
            .filter(|view| is_its(view))
            .map(|view| view.namespace.clone())
            .collect()
    }

    /// The views that have commands, of the session with this temp folder.
    pub(super) fn busy(&self, temp: &Path) -> Vec<Arc<View>> {
        let State { kept, all } = &*self.0.lock();
        let is_kept = |view: &Arc<View>| kept.iter().any(|it| Arc::ptr_eq(&it.view, view));
        let own =
            all.iter().filter_map(Weak::upgrade).filter(|it| it.temp.as_deref() == Some(temp));
        own.filter(|view| Arc::strong_count(view) > 1 + usize::from(is_kept(view))).collect()
    }

    /// Forgets the views that guard something at or below `path`, and has `restore` deal with those
    /// of them that still have commands. No command starts meanwhile.
    pub(super) fn outdate(&self, path: &Path, restore: impl FnOnce(&[&View])) {
        let State { kept, all } = &mut *self.0.lock();
        let guards = |view: &View| view.guarded().paths().any(|it| it.starts_with(path));
        let (outdated, others): (Vec<_>, Vec<_>) = kept.drain(..).partition(|it| guards(&it.view));
        *kept = others.into();
        // Freeing a view waits for the kernel, so those that are idle go last.
        let (heard, unheard): (Vec<_>, Vec<_>) =
            outdated.into_iter().partition(|it| it.view.has_listeners());
        let idle = Vec::from_iter(unheard.into_iter().filter_map(|it| Arc::into_inner(it.view)));
        let busy = Vec::from_iter(all.iter().filter_map(Weak::upgrade).filter(|view| guards(view)));
        restore(&Vec::from_iter(busy.iter().map(Arc::as_ref)));
        drop((idle, heard));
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
        let (layout, mut is_built) = (Layout { tmp: Some(tmp), ..Layout::default() }, false);
        let build = |layout: &Layout| {
            is_built = true;
            let (supervised, pins, emptied, guarded, is_watched, is_altered, commands) =
                Default::default();
            let namespace = Arc::new(File::open("/dev/null")?);
            Ok(View {
                user: namespace.clone(),
                namespace,
                supervised,
                pins,
                emptied,
                pointers: Vec::new(),
                temp: None,
                tmp: layout.tmp.clone(),
                ruleset: None,
                guarded,
                is_watched,
                is_altered,
                commands,
            })
        };
        views.get_or_build(layout, Origin::default(), build).unwrap();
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
