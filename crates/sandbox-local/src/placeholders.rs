//! Folders and files that exist only so that a mount can protect them. Each dsh that relies on one
//! holds a shared lock on it, and the last to end removes it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

const MARKER_NAME: &str = ".gitignore";
/// An ignored file keeps `git clean` and `git stash` from trying to remove the folder.
const MARKER: &str = "# dsh keeps this folder while it runs, to protect it.\n/.gitignore\n";

/// By the file that is locked.
#[derive(Default)]
pub(crate) struct Placeholders(Mutex<HashMap<PathBuf, (File, &'static str)>>);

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
        let mut held = self.0.lock();
        // Another dsh may remove it just as we lock it.
        for _ in 0..3 {
            if held
                .get(path)
                .is_some_and(|(file, _)| file.metadata().is_ok_and(|it| it.nlink() > 0))
            {
                return;
            }
            let _ = make();
            match is_untouched(path, content).then(|| File::open(path)) {
                Some(Ok(file)) if file.lock_shared().is_ok() => {
                    drop(held.insert(path.into(), (file, content)))
                }
                _ => return,
            }
        }
    }

    /// One in which the user has put something stays.
    pub(crate) fn remove(&self) {
        for (path, (file, content)) in self.0.lock().drain() {
            if file.try_lock().is_ok()
                && is_untouched(&path, content)
                && fs::remove_file(&path).is_ok()
            {
                let _ = path.parent().filter(|_| content == MARKER).map(fs::remove_dir);
            }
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
