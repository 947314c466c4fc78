//! Folders and files that exist only so that a mount can protect them. Each dsh that relies on one
//! holds a shared lock on it, and the last to end removes it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use looks::Identity;
use parking_lot::Mutex;

const MARKER_NAME: &str = ".gitignore";
/// An ignored file keeps `git clean` and `git stash` from trying to remove the folder.
const MARKER: &str = "# dsh keeps this folder while it runs, to protect it.\n/.gitignore\n";

/// By where the locked file was made. The user may move one away with its folder, where a job
/// can still rely on it, so a path can have several.
#[derive(Default)]
pub(crate) struct Placeholders(Mutex<HashMap<PathBuf, Vec<Held>>>);

struct Held {
    file: File,
    content: &'static str,
}

impl Held {
    fn is_at(&self, path: &Path) -> bool {
        self.file.metadata().is_ok_and(|it| Identity::of(path) == Some(it.into()))
    }

    /// One in which the user has put something stays.
    fn remove(self, made_at: &Path) {
        // Only Linux says where an open file is now.
        let link = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let path = fs::read_link(link).unwrap_or_else(|_| made_at.into());
        if self.file.try_lock().is_ok()
            && self.is_at(&path)
            && is_untouched(&path, self.content)
            && fs::remove_file(&path).is_ok()
        {
            let _ = path.parent().filter(|_| self.content == MARKER).map(fs::remove_dir);
        }
    }
}

impl Placeholders {
    /// If we cannot make the folder, neither can a command.
    pub(crate) fn folder(&self, folder: &Path) {
        let marker = folder.join(MARKER_NAME);
        self.hold(&marker, MARKER, || {
            fs::create_dir(folder).and_then(|()| fs::write(&marker, MARKER))
        });
    }

    pub(crate) fn file(&self, file: &Path) {
        self.hold(file, "", || File::create_new(file).map(drop));
    }

    fn hold(&self, path: &Path, content: &'static str, make: impl Fn() -> std::io::Result<()>) {
        let mut all = self.0.lock();
        // Another dsh may remove it just as we lock it.
        for _ in 0..3 {
            if all.get(path).is_some_and(|held| held.iter().any(|it| it.is_at(path))) {
                return;
            }
            let _ = make();
            match is_untouched(path, content).then(|| File::open(path)) {
                Some(Ok(file)) if file.lock_shared().is_ok() => {
                    let held = all.entry(path.into()).or_default();
                    held.retain(|it| it.file.metadata().is_ok_and(|it| it.nlink() > 0));
                    held.push(Held { file, content });
                }
                _ => return,
            }
        }
    }

    pub(crate) fn remove(&self) {
        for (path, held) in self.0.lock().drain() {
            held.into_iter().for_each(|it| it.remove(&path));
        }
    }
}

/// Whether `folder` has nothing of the user's in it.
#[cfg(target_os = "linux")]
pub(crate) fn is_bare(folder: &Path) -> bool {
    let is_marker =
        |it: fs::DirEntry| it.file_name() == MARKER_NAME && is_untouched(&it.path(), MARKER);
    folder.read_dir().is_ok_and(|mut files| files.all(|it| it.is_ok_and(is_marker)))
}

fn is_untouched(path: &Path, content: &str) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == content.len() as u64)
        && fs::read(path).is_ok_and(|it| it == content.as_bytes())
}
