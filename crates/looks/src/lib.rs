//! Tells whether the files that a result was worked out from are still the same.

mod invariant;

use std::fs::FileType;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

/// Looks at the files, each with what it has found.
#[derive(Default)]
pub struct Looks(Vec<Box<dyn Fn() -> bool + Send + Sync>>);

impl Looks {
    /// What `look` finds now.
    pub fn take<T>(&mut self, look: impl Fn() -> T + Send + Sync + 'static) -> T
    where
        T: Clone + PartialEq + Send + Sync + 'static,
    {
        let found = look();
        let first = found.clone();
        self.0.push(Box::new(move || look() == first));
        found
    }

    /// What `look` finds at `path` now.
    pub fn at<T>(&mut self, path: &Path, look: impl Fn(&Path) -> T + Send + Sync + 'static) -> T
    where
        T: Clone + PartialEq + Send + Sync + 'static,
    {
        let path = path.to_owned();
        self.take(move || look(&path))
    }

    /// Whether each still finds the same.
    pub fn hold(&self) -> bool {
        self.0.iter().all(|is_same| is_same())
    }
}

/// What tells a file, a folder or a link from one that has replaced it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    /// Which of these it is.
    pub kind: FileType,
    device: u64,
    inode: u64,
    /// An inode's number is soon given out again.
    born: Option<SystemTime>,
}

impl Identity {
    /// Of what is at `path`, where a link is not followed.
    pub fn of(path: &Path) -> Option<Self> {
        Self::try_of(path).ok()
    }

    /// The same, with the cause if there is none.
    pub fn try_of(path: &Path) -> std::io::Result<Self> {
        path.symlink_metadata().map(Self::from)
    }
}

impl From<std::fs::Metadata> for Identity {
    fn from(found: std::fs::Metadata) -> Self {
        let (device, inode, born) = (found.dev(), found.ino(), found.created().ok());
        Self { kind: found.file_type(), device, inode, born }
    }
}

/// What differs if a file's content may.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Version(u64, u64, i64, i64);

impl Version {
    /// Of the file that `path` leads to.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|it| Self(it.ino(), it.len(), it.ctime(), it.ctime_nsec()))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_look_holds_until_its_file_is_made_replaced_or_removed() {
        let scratch = tempfile::tempdir().unwrap();
        let (file, copy) = (scratch.path().join("file"), scratch.path().join("copy"));
        let holds_after = |change: &dyn Fn() -> std::io::Result<()>| {
            let mut looks = Looks::default();
            looks.at(scratch.path(), Identity::of);
            looks.at(&file, Identity::of);
            change().unwrap();
            looks.hold()
        };
        assert!(!holds_after(&|| fs::write(&file, "made")));
        assert!(holds_after(&|| fs::write(&file, "written")));
        assert!(holds_after(&|| fs::write(&copy, "beside it")));
        assert!(!holds_after(&|| fs::rename(&copy, &file)));
        assert!(!holds_after(&|| fs::remove_file(&file)));
    }
}
