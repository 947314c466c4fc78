//! Questions to `git`. It runs outside the sandbox, in a repository that a command may have made,
//! so it gets only plumbing that reads, and no way to start another program.

use std::collections::HashMap;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use looks::Version;
use parking_lot::Mutex;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 256 * 1024 * 1024;
const MAX_POINTER_BYTES: u64 = 4096;
const REPOSITORIES_KEPT: usize = 32;

/// The user's `git`, and what it has said of each index.
#[derive(Clone)]
pub struct Git {
    search_path: Arc<str>,
    known: Arc<Mutex<HashMap<PathBuf, Arc<Tracked>>>>,
}

pub(crate) struct Tracked {
    top: PathBuf,
    index: Version,
    /// In git's order, which is that of their bytes.
    paths: Vec<Box<[u8]>>,
}

/// The top of the repository that holds `folder`.
pub(crate) fn top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

impl Git {
    /// The one in the absolute folders of `search_path`.
    pub fn on(search_path: Option<&str>) -> Self {
        Self { search_path: search_path.unwrap_or_default().into(), known: Arc::default() }
    }

    /// What it prints in `folder`; `None` if it fails, or `folder` is in no repository.
    pub fn ask(&self, folder: &Path, args: &[&str]) -> Option<Vec<u8>> {
        top(folder)?;
        let folders = std::env::split_paths(&*self.search_path).filter(|it| it.is_absolute());
        let mut git = Command::new(folders.map(|it| it.join("git")).find(|it| it.is_file())?);
        git.args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*"]).args(args);
        git.current_dir(folder)
            .env_clear()
            .env("GIT_ALLOW_PROTOCOL", "none")
            .env("GIT_OPTIONAL_LOCKS", "0");
        let mut git =
            git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (output, (sender, answer)) = (git.stdout.take()?, mpsc::channel());
        let reader = std::thread::Builder::new().spawn(move || {
            let mut bytes = Vec::new();
            sender.send(output.take(MAX_ANSWER_BYTES).read_to_end(&mut bytes).map(|_| bytes))
        });
        let answer = reader.ok().and_then(|_| answer.recv_timeout(PATIENCE).ok()?.ok());
        if answer.is_none() {
            git.kill().ok()?;
        }
        answer.filter({
            let is_whole = git.wait().ok()?.success();
            move |_| is_whole
        })
    }

    /// Whether the repository that holds `file` tracks it.
    pub fn tracks(&self, file: &Path) -> bool {
        self.tracked(file).is_some_and(|it| it.has(file))
    }

    pub(crate) fn tracked(&self, folder: &Path) -> Option<Arc<Tracked>> {
        let top = top(folder)?;
        let (index, mut known) = (Version::of(&git_folder(top)?.join("index"))?, self.known.lock());
        if known.get(top).is_none_or(|tracked| tracked.index != index) {
            if known.len() >= REPOSITORIES_KEPT {
                known.clear();
            }
            let list = self.ask(top, &["ls-files", "-z"]).unwrap_or_default();
            let paths =
                list.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(Box::from).collect();
            known.insert(top.into(), Arc::new(Tracked { top: top.into(), index, paths }));
        }
        known.get(top).cloned()
    }
}

/// The git folder of the work tree at `top`. A linked worktree or a submodule has a file that points
/// to it.
pub fn git_folder(top: &Path) -> Option<PathBuf> {
    let (marker, mut pointer) = (top.join(".git"), String::new());
    if !marker.is_file() {
        return Some(marker);
    }
    std::fs::File::open(marker).ok()?.take(MAX_POINTER_BYTES).read_to_string(&mut pointer).ok()?;
    Some(top.join(pointer.strip_prefix("gitdir:")?.trim()))
}

impl Tracked {
    /// Whether it has `path`, or anything below it.
    pub(crate) fn has(&self, path: &Path) -> bool {
        let file = path.strip_prefix(&self.top).unwrap_or(path).as_os_str().as_bytes();
        let from = |start: &[u8]| self.paths.get(self.paths.partition_point(|it| **it < *start));
        let folder = [file, b"/"].concat();
        from(file).is_some_and(|it| **it == *file)
            || from(&folder).is_some_and(|it| it.starts_with(&folder))
    }
}
