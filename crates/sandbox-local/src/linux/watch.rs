//! Tells when something new has come to be at one of some paths, at a folder above one, or in one
//! of some folders.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

/// Its thread ends when it is dropped.
pub(super) struct Watch(Arc<Shared>);

struct Shared {
    inotify: OwnedFd,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The paths, and all above them.
    wanted: BTreeSet<PathBuf>,
    /// Those of them in which any new name counts as news of the folder.
    whole: BTreeSet<PathBuf>,
    folders: HashMap<i32, PathBuf>,
}

impl Watch {
    /// `react` is given the path, or the root if the kernel has lost count.
    pub(super) fn start(react: impl Fn(&Path) + Send + 'static) -> io::Result<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC)?;
        let shared = Arc::new(Shared { inotify, state: Mutex::default() });
        let served = shared.clone();
        std::thread::Builder::new().name("watch".into()).spawn(move || served.serve(react))?;
        Ok(Self(shared))
    }

    /// Each of `whole` has to be among `paths` too.
    pub(super) fn add<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path>,
        whole: &[&'a Path],
    ) -> io::Result<()> {
        let paths = BTreeSet::from_iter(paths.flat_map(Path::ancestors));
        let mut state = self.0.state.lock();
        state.wanted.extend(paths.iter().map(PathBuf::from));
        state.whole.extend(whole.iter().map(PathBuf::from));
        let parents = paths.into_iter().filter_map(Path::parent);
        self.0.watch(&mut state.folders, parents.chain(whole.iter().copied()))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // That is an event, at which the thread finds that nothing is wanted.
        for watch in std::mem::take(&mut *self.0.state.lock()).folders.into_keys() {
            let _ = inotify::remove_watch(&self.0.inotify, watch);
        }
    }
}

impl Shared {
    fn serve(&self, react: impl Fn(&Path)) {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        loop {
            let event = match events.next() {
                Ok(event) => event,
                Err(Errno::INTR) => continue,
                Err(_) => return,
            };
            let mut state = self.state.lock();
            let State { wanted, whole, folders } = &mut *state;
            let path = match event.file_name() {
                _ if wanted.is_empty() => return,
                Some(name) => folders.get(&event.wd()).map(|it| match whole.contains(it) {
                    true => it.clone(),
                    false => it.join(OsStr::from_bytes(name.to_bytes())),
                }),
                None if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => Some("/".into()),
                None => {
                    folders.remove(&event.wd());
                    None
                }
            };
            let Some(path) = path.filter(|it| wanted.contains(it)) else { continue };
            let below = wanted.range(path.clone()..).take_while(|it| it.starts_with(&path));
            // Past the system's limit, the next view that is built gives the warning.
            let _ = self.watch(folders, below.filter_map(|it| it.parent()));
            drop(state);
            react(&path);
        }
    }

    fn watch<'a>(
        &self,
        folders: &mut HashMap<i32, PathBuf>,
        more: impl Iterator<Item = &'a Path>,
    ) -> io::Result<()> {
        let arrivals = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::ONLYDIR;
        for folder in BTreeSet::from_iter(more) {
            match inotify::add_watch(&self.inotify, folder, arrivals) {
                Ok(watch) => drop(folders.insert(watch, folder.into())),
                // The folder above tells when it is made. In one that is closed, we make nothing.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::ACCESS) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}
