//! Finds and reads instruction files. Nothing here can fail a step: the workspace is untrusted.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use futures::future::join_all;
use parking_lot::Mutex;
use seam_fs::FileSystem;
use seam_sandbox::{Confinement, Mode};
use tokio::io::AsyncReadExt;

use crate::Instructions;

/// One file of instructions.
pub(crate) struct Page {
    pub(crate) path: PathBuf,
    pub(crate) real_path: PathBuf,
    pub(crate) content: String,
    /// If set, it is given only once the agent has read or written one of these.
    pub(crate) only_for: Option<globset::GlobSet>,
}

impl Page {
    pub(crate) fn new(path: PathBuf, content: &str) -> Self {
        Self { real_path: path.clone(), path, content: content.into(), only_for: None }
    }
}

/// Where files may be read, and what hears of those that are passed over.
pub(crate) struct Reach<'a> {
    pub(crate) fs: &'a dyn FileSystem,
    pub(crate) root: &'a Path,
    pub(crate) within: Confinement,
    problems: &'a Mutex<Vec<String>>,
}

impl Reach<'_> {
    pub(crate) fn tell(&self, problem: String) {
        self.problems.lock().push(problem);
    }
}

impl Instructions {
    /// The folders from the project's root down to `cwd`.
    pub(crate) async fn project_folders(&self, cwd: &Path) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for folder in cwd.ancestors() {
            folders.insert(0, folder.to_owned());
            for marker in &self.config.project_root_markers {
                if self.fs.stat(&folder.join(marker)).await.is_ok() {
                    return folders;
                }
            }
        }
        vec![cwd.into()]
    }

    /// The text of the user's `own` files and of the files in `folders`, general before specific.
    pub(crate) async fn load(
        &self,
        own: &[PathBuf],
        folders: &[PathBuf],
        root: &Path,
        problems: &Mutex<Vec<String>>,
    ) -> Vec<Page> {
        if own.is_empty() && folders.is_empty() {
            return Vec::new();
        }
        let names = [
            &self.config.instruction_file_candidates[..],
            &self.config.local_instruction_file_candidates,
        ]
        .concat();
        let plain = |root: &Path| Confinement::new(Mode::ReadOnly, root.into());
        let users = Reach {
            fs: &*self.own.fs,
            root: Path::new("/"),
            within: plain(Path::new("/")),
            problems,
        };
        let project = Reach {
            fs: &*self.fs,
            root,
            within: self.policy.get().map_or_else(|| plain(root), |it| it.read_only(root)),
            problems,
        };
        let mut pages = Vec::from_iter(
            join_all(own.iter().map(|path| self.read(path.clone(), &users)))
                .await
                .into_iter()
                .flatten()
                .map(|it| (it, &users)),
        );
        for folder in folders {
            let named = join_all(names.iter().map(|name| self.read(folder.join(name), &project)));
            let (named, rules) = futures::join!(named, self.rules_in(folder, &project));
            pages.extend(named.into_iter().flatten().chain(rules).map(|it| (it, &project)));
        }
        let (mut loaded, mut files) =
            (pages.iter().map(|(it, _)| it.real_path.clone()).collect(), Vec::<Page>::new());
        let mut texts = HashSet::new();
        for (page, reach) in pages
            .into_iter()
            .filter(|(it, _)| !it.content.is_empty() && texts.insert(it.content.clone()))
        {
            files
                .push(Page { content: self.with_imports(&page, reach, &mut loaded).await, ..page });
        }
        let mut room = self.config.max_bytes;
        for Page { path, content, only_for, .. } in files.iter_mut().rev() {
            let kept =
                text::head(content, if only_for.is_some() { self.config.max_bytes } else { room })
                    .len();
            room -= if only_for.is_some() { 0 } else { kept };
            if kept < content.len() {
                project.tell(format!("{} is cut to fit `maxBytes`", path.display()));
                content.replace_range(kept.., "\n[cut here; read the file for the rest]");
            }
        }
        files
    }

    pub(crate) async fn read(&self, path: PathBuf, reach: &Reach<'_>) -> Option<Page> {
        let skip = |cause: String| reach.tell(format!("instructions are not loaded: {cause}"));
        // Most names are of no file, and this needs no rules of the sandbox.
        reach.fs.stat(&path).await.ok()?;
        let file = reach
            .fs
            .open(&path, &reach.within)
            .await
            .map_err(|error| skip(error.to_string()))
            .ok()?;
        // A cloned repository could otherwise send a private key to the model, with one symlink.
        if !file.stat.real_path.starts_with(reach.root) {
            skip(format!("{} is a link that leaves the project", path.display()));
            return None;
        }
        let (mut bytes, most) = (Vec::new(), (self.config.max_bytes as u64).saturating_mul(2));
        let read = file.reader.take(most).read_to_end(&mut bytes).await;
        read.map_err(|error| skip(format!("{}: {error}", path.display()))).ok()?;
        if bytes.contains(&0) {
            skip(format!("{} is not UTF-8 text; save it as UTF-8", path.display()));
            return None;
        }
        let content = text::without_bom(&String::from_utf8_lossy(&bytes)).replace("\r\n", "\n");
        Some(Page { real_path: file.stat.real_path, ..Page::new(path, content.trim()) })
    }
}
