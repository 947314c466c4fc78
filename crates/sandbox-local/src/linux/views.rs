//! The views of the files that have been built, so that a command seldom waits for a new one.

use std::collections::VecDeque;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use kernel::Fault;
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};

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
}

pub(super) struct View {
    pub(super) namespace: Arc<File>,
    /// It grants what the mounts leave writable.
    pub(super) ruleset: Option<Arc<Ruleset>>,
}

/// The one used last comes first.
#[derive(Default)]
pub(super) struct Views(Mutex<VecDeque<(Layout, Arc<View>)>>);

impl Views {
    pub(super) fn get_or_build(
        &self,
        layout: Layout,
        build: impl FnOnce(&Layout) -> Result<View, Fault>,
    ) -> Result<Arc<View>, Fault> {
        let mut views = self.0.lock();
        let known = views.iter().position(|(other, _)| *other == layout);
        let view = match known.and_then(|at| views.remove(at)) {
            Some((_, view)) => view,
            None => {
                views.retain(|(other, _)| other.tmp.as_ref().is_none_or(|tmp| tmp.exists()));
                views.truncate(room());
                Arc::new(build(&layout)?)
            }
        };
        views.push_front((layout, view.clone()));
        Ok(view)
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
        let (layout, mut is_built) =
            (Layout { tmp: Some(tmp), is_all_writable: false, mounts: Vec::new() }, false);
        let build = |_: &Layout| {
            is_built = true;
            Ok(View { namespace: File::open("/dev/null")?.into(), ruleset: None })
        };
        views.get_or_build(layout, build).unwrap();
        is_built
    }

    #[test]
    fn sessions_that_take_turns_keep_their_views_until_they_end() {
        let (scratch, views) = (tempfile::tempdir().unwrap(), Views::default());
        let sessions =
            Vec::from_iter((0..room().min(300)).map(|it| scratch.path().join(it.to_string())));
        sessions.iter().for_each(|tmp| std::fs::create_dir(tmp).unwrap());
        assert!(sessions.iter().all(|tmp| builds(&views, tmp.clone())));
        assert!(!sessions.iter().any(|tmp| builds(&views, tmp.clone())));

        sessions.iter().for_each(|tmp| std::fs::remove_dir(tmp).unwrap());
        assert!(builds(&views, scratch.path().into()));
        assert_eq!(views.0.lock().len(), 1);
    }
}
