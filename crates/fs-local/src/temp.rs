//! Private temp folders: one for each owner, all in one parent that lasts as long as any does.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use kernel::{Ctx, Fault, Late};
use parking_lot::Mutex;
use seam_sandbox::Confiner;

pub(crate) struct TempFolders {
    root: PathBuf,
    confiner: Late<dyn Confiner>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    parent: Weak<Parent>,
    by_owner: HashMap<String, PathBuf>,
}

struct Parent {
    folder: Private,
    _after_a_kill: watchdog::Watched,
}

/// It is removed when this is dropped, whatever the modes of the folders in it.
struct Private(PathBuf);

impl Private {
    fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        if std::fs::remove_dir_all(&self.0).is_ok() {
            return;
        }
        let mut folders = vec![self.0.clone()];
        while let Some(folder) = folders.pop() {
            let _ = std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o700));
            let inside = folder.read_dir().into_iter().flatten().flatten();
            folders.extend(
                inside
                    .filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()))
                    .map(|it| it.path()),
            );
        }
        // What is left now belongs to another user.
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

impl TempFolders {
    pub(crate) fn new(root: PathBuf, confiner: Late<dyn Confiner>) -> Self {
        Self { root, confiner, state: Arc::default() }
    }

    pub(crate) fn of(&self, owner: &Ctx) -> Result<PathBuf, Fault> {
        let mut state = self.state.lock();
        if let Some(folder) = state.by_owner.get(owner.row()).filter(|folder| folder.is_dir()) {
            return Ok(folder.clone());
        }
        let parent = match state.parent.upgrade().filter(|parent| parent.folder.path().is_dir()) {
            Some(parent) => parent,
            None => {
                let folder = private_folder(&self.root, "dsh-")?;
                let _after_a_kill = watchdog::Leftover::Folder(folder.path().into()).watch()?;
                Arc::new(Parent { folder, _after_a_kill })
            }
        };
        let folder = private_folder(parent.folder.path(), "")?;
        let (path, key) = (folder.path().to_owned(), owner.row().to_owned());
        state.parent = Arc::downgrade(&parent);
        let (table, forgotten, confiner) = (self.state.clone(), key.clone(), self.confiner.clone());
        owner.defer("temp folder", async move {
            table.lock().by_owner.remove(&forgotten);
            Ok(tokio::task::spawn_blocking(move || {
                // The sandbox keeps the owner's `/tmp` beside it.
                let tmp = Private(folder.path().with_extension("tmp"));
                confiner.get().inspect(|it| it.vacate_tmp(tmp.path()));
                drop((tmp, folder, parent));
            })
            .await?)
        })?;
        state.by_owner.insert(key, path.clone());
        Ok(path)
    }
}

fn private_folder(inside: &Path, prefix: &str) -> Result<Private, String> {
    let private = std::fs::Permissions::from_mode(0o700);
    let make = |real| tempfile::Builder::new().prefix(prefix).permissions(private).tempdir_in(real);
    let made = inside.canonicalize().and_then(make).map(|folder| Private(folder.keep()));
    made.map_err(|error| format!("cannot make a temp folder: {error}; check TMPDIR"))
}
