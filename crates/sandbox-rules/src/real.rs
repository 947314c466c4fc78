//! `canonicalize` for many paths in few folders. By itself it asks about every ancestor of each
//! path, which would be most of a command's system calls.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::create_dir_all;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use looks::{Identity, Looks};

use crate::closed::is_refusal;

/// It remembers, so it must last for no more than one resolution.
#[derive(Default)]
pub(crate) struct RealPaths {
    known: HashMap<OsString, Option<PathBuf>>,
    /// Every look that the resolution takes, these or others.
    pub(crate) looks: Looks,
    /// The links that were followed and the folders that could not be entered. A command that could
    /// change one would change where a path leads.
    pub(crate) on_the_way: Vec<PathBuf>,
}

impl RealPaths {
    /// `None` if `path` leads nowhere.
    pub(crate) fn of(&mut self, path: &Path) -> Option<PathBuf> {
        if let Some(known) = self.known.get(path.as_os_str()) {
            return known.clone();
        }
        let real = match path.file_name() {
            Some(_) => self.unfollowed(path).and_then(|it| self.follow(it)),
            None => self.looks.at(path, canonical),
        };
        self.known.insert(path.into(), real.clone());
        real
    }

    /// Only a folder that is there can be opened, and no command could make it. One that cannot be
    /// made stays closed.
    pub(crate) fn make_folders(&mut self, folders: &[PathBuf]) {
        for folder in folders {
            if self.of(folder).is_none() && self.looks.at(folder, |it| create_dir_all(it).is_ok()) {
                self.known.retain(|_, real| real.is_some());
            }
        }
    }

    /// Where `path` is, or would be if it were made.
    pub(crate) fn once_made(&mut self, path: &Path) -> Option<PathBuf> {
        self.of(path).or_else(|| {
            let place = self.once_made(path.parent()?)?.join(path.file_name()?);
            // A loop of links gives another error.
            let dangles = self.on_the_way.contains(&place)
                && place.metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound);
            match dangles.then(|| place.read_link().ok()).flatten() {
                Some(target) => self.once_made(&place.with_file_name("").join(target)),
                None => Some(place),
            }
        })
    }

    /// `path` in its real folder, whether it is there, is missing or is a link.
    pub(crate) fn unfollowed(&mut self, path: &Path) -> Option<PathBuf> {
        Some(self.of(path.parent()?)?.join(path.file_name()?))
    }

    fn follow(&mut self, path: PathBuf) -> Option<PathBuf> {
        let found = self.looks.at(&path, |it| Identity::try_of(it).map_err(|it| is_refusal(&it)));
        match found {
            Ok(found) if found.kind.is_symlink() => self.follow_link(path),
            Ok(_) => Some(path),
            Err(is_refused) => {
                self.on_the_way.extend(path.parent().filter(|_| is_refused).map(PathBuf::from));
                None
            }
        }
    }

    fn follow_link(&mut self, link: PathBuf) -> Option<PathBuf> {
        // The kernel bounds the length of the chain, so we need not.
        let has_end = |it: &Path| it.metadata().err().is_none_or(|error| is_refusal(&error));
        let target = self.looks.at(&link, move |it| it.read_link().ok().filter(|_| has_end(it)));
        let target = target.map(|it| link.with_file_name("").join(it));
        self.on_the_way.push(link);
        self.of(&target?)
    }
}

fn canonical(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn it_agrees_with_canonicalize() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| scratch.path().join(path);
        std::fs::create_dir_all(at("a/b")).unwrap();
        std::fs::write(at("a/file"), "").unwrap();
        for (link, target) in [("in", "a/b"), ("a/up", ".."), ("lost", "none"), ("loop", "loop")] {
            symlink(target, at(link)).unwrap();
        }
        let parts = ["a", "b", "file", "in", "up", "lost", "loop", "none", ".."];
        let mut real = RealPaths::default();
        for first in parts {
            for (second, third) in parts.iter().flat_map(|it| parts.map(|third| (it, third))) {
                for path in at(&format!("{first}/{second}/{third}")).ancestors() {
                    assert_eq!(real.of(path), path.canonicalize().ok(), "{path:?}");
                }
            }
        }
    }
}
