//! A read or a write reaches the very file that the rules were asked about. A background command
//! could swap a folder for a symlink after the check, so the path is walked again, following no
//! link.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, mkdirat, open, openat};
use rustix::io::Errno;

pub(crate) struct Unswapped;

impl Unswapped {
    /// Opens a file, which has been resolved, for reading.
    pub(crate) fn open_file(real: &Path) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        #[cfg(target_os = "linux")]
        if let Ok(file) = rustix::fs::openat2(
            rustix::fs::CWD,
            real,
            flags,
            Mode::empty(),
            rustix::fs::ResolveFlags::NO_SYMLINKS,
        ) {
            return Ok(file.into());
        }
        let folder = Self::open_folder(real.parent().unwrap_or(real), |_| false)?;
        let name = real.file_name().unwrap_or_default();
        Ok(openat(folder, name, flags | OFlags::NOFOLLOW, Mode::empty())?.into())
    }

    /// Opens `folder`, which has been resolved, and makes what is missing of it and `may_make`.
    pub(crate) fn open_folder(
        folder: &Path,
        may_make: impl Fn(&Path) -> bool,
    ) -> io::Result<OwnedFd> {
        #[cfg(target_os = "linux")]
        let access = OFlags::PATH;
        #[cfg(not(target_os = "linux"))]
        let access = OFlags::RDONLY;
        let flags = access | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;

        let (mut here, mut walked) = (open("/", flags, Mode::empty())?, PathBuf::from("/"));
        for name in folder.iter().skip(1) {
            walked.push(name);
            if may_make(&walked) {
                // If this fails and the folder is not there, opening it says so.
                let _ = mkdirat(&here, name, Mode::from_raw_mode(0o777));
            }
            here = openat(&here, name, flags, Mode::empty()).map_err(|error| match error {
                _ if walked.is_symlink() => io::Error::other("a folder became a link"),
                Errno::NOENT => io::Error::other(format!("cannot create {}", walked.display())),
                error => error.into(),
            })?;
        }
        Ok(here)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_on_a_link_in_a_resolved_path() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        Unswapped::open_folder(&root.join("real/new"), |_| true).unwrap();
        std::fs::write(root.join("real/file"), "").unwrap();
        std::os::unix::fs::symlink("real", root.join("link")).unwrap();
        let error = Unswapped::open_folder(&root.join("link/new"), |_| true).unwrap_err();
        assert!(error.to_string().starts_with("a folder became a link"));
        let error = Unswapped::open_file(&root.join("link/file")).unwrap_err();
        assert!(error.to_string().starts_with("a folder became a link"));
    }
}
