//! Searches a project for repositories.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use crate::closed;
use crate::git::{self, is_git_folder};

/// How many may lie in each folder at the top of a project.
pub(crate) const LIMITS: Size = Size { folders: 500_000, repositories: 2000 };
/// Fewer folders than this are not worth a thread.
const MANY_FOLDERS: usize = 128;
/// The kernel's, which have no repositories and no end.
const ENDLESS: [&str; 2] = ["/proc", "/sys"];

#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub(crate) folders: usize,
    pub(crate) repositories: usize,
}

/// What the search can find.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Found {
    /// A folder with a `.git`.
    Tree(PathBuf),
    /// A git folder of another name.
    Bare(PathBuf),
    /// A folder that cannot be listed, and could hold either.
    Closed(PathBuf),
    /// A folder at the top that is past the limits.
    TooLarge(PathBuf),
}

impl Found {
    pub(crate) fn path(&self) -> &Path {
        let (Self::Tree(path) | Self::Bare(path) | Self::Closed(path) | Self::TooLarge(path)) =
            self;
        path
    }

    /// The file or folder that came to be when it did.
    pub(crate) fn origin(&self) -> PathBuf {
        self.tree().map_or_else(|| self.path().into(), |tree| tree.join(".git"))
    }

    pub(crate) fn made(&self) -> Option<SystemTime> {
        birth(&self.origin())
    }

    pub(crate) fn tree(&self) -> Option<&Path> {
        if let Self::Tree(tree) = self { Some(tree) } else { None }
    }
}

/// Not every file system tells it.
pub(crate) fn birth(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|it| it.created()).ok()
}

/// What is in `project`, outside the `unsearched` folders, and how many folders that has.
pub(crate) fn search(project: &Path, unsearched: &[PathBuf], most: Size) -> (Vec<Found>, usize) {
    let look = |folder: &Path| {
        let (found, mut inner) = look_into(folder);
        inner.retain(|it| !unsearched.contains(it) && !ENDLESS.iter().any(|name| it == *name));
        (found, inner)
    };
    let (mut found, tops) = look(project);
    found.retain(|it| it.tree().is_none());
    let mut parts = vec![(Vec::new(), 0); tops.len()];
    let is_too_large = |(found, folders): &(Vec<Found>, usize)| {
        *folders > most.folders || found.len() > most.repositories
    };
    let mut level = Vec::from_iter(tops.iter().cloned().enumerate());
    while !level.is_empty() {
        let look = |(top, folder): &(usize, PathBuf)| (*top, look(folder));
        let seen: Vec<_> = match level.len() {
            ..MANY_FOLDERS => level.iter().map(look).collect(),
            _ => level.par_iter().map(look).collect(),
        };
        level.clear();
        for (top, (here, inner)) in seen {
            parts[top].0.extend(here);
            parts[top].1 += inner.len();
            level.extend(inner.into_iter().map(|it| (top, it)));
        }
        level.retain(|(top, _)| !is_too_large(&parts[*top]));
    }
    let folders = tops.len() + parts.iter().map(|(_, folders)| folders).sum::<usize>();
    for (top, part) in tops.into_iter().zip(parts) {
        found.extend(if is_too_large(&part) { vec![Found::TooLarge(top)] } else { part.0 });
    }
    // Git knows of these even in a folder that is passed over.
    let worktrees = git::worktrees(project).into_iter().filter(|it| it.starts_with(project));
    found.extend(worktrees.map(Found::Tree));
    found.sort();
    found.dedup();
    (found, folders)
}

/// What `folder` itself is, and the folders in it.
fn look_into(folder: &Path) -> (Vec<Found>, Vec<PathBuf>) {
    let (mut found, mut inner) = (Vec::new(), Vec::new());
    let entries = closed::list(folder).map_err(|closed| found.push(Found::Closed(closed)));
    for entry in entries.into_iter().flatten() {
        if entry.name == ".git" {
            found.push(Found::Tree(folder.into()));
        } else if entry.kind.is_dir() {
            inner.push(folder.join(entry.name));
        } else if entry.name == "config" && is_git_folder(folder) {
            found.push(Found::Bare(folder.into()));
        }
    }
    (found, inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folder_that_is_past_a_limit_is_given_up() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| scratch.path().join(path);
        for folder in ["deep/a/b/c/d", "full/a/b/c/.git", "many/.git", "many/a/.git", "own/.git"] {
            std::fs::create_dir_all(at(folder)).unwrap();
        }
        let (found, _) = search(scratch.path(), &[at("own")], Size { folders: 3, repositories: 1 });
        let too_large = |path| Found::TooLarge(at(path));
        assert_eq!(found, [Found::Tree(at("full/a/b/c")), too_large("deep"), too_large("many")]);
    }
}
