//! A name in a folder of a command's view. The folder is held open, so the command cannot change
//! what the name means after we have checked it.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, StatxAttributes, StatxFlags, statx};
use rustix::io::Errno;

use super::stopped::Stopped;

pub(super) struct Place {
    pub(super) folder: OwnedFd,
    /// With the slash after it, if it has one, since the kernel heeds that.
    pub(super) name: OsString,
    pub(super) real: PathBuf,
}

/// What is at a place.
#[derive(Clone, Copy)]
pub(super) struct Occupant {
    pub(super) kind: FileType,
    pub(super) is_mount: bool,
}

impl Place {
    /// `path` is absolute. It is `EEXIST` if that ends in no name, as `..` does.
    pub(super) fn of(call: &Stopped, path: &Path) -> io::Result<Self> {
        let bytes = path.as_os_str().as_bytes();
        let last = bytes.split(|byte| *byte == b'/').rfind(|it| !it.is_empty());
        let named = path.parent().zip(path.file_name()).filter(|_| last != Some(b"."));
        let (parent, name) = named.ok_or(Errno::EXIST)?;
        let (folder, real) = call.find(parent)?;
        let (real, mut name) = (real.join(name), name.to_owned());
        name.extend(bytes.ends_with(b"/").then_some(OsString::from("/")));
        Ok(Self { folder, name, real })
    }

    /// A path by which we reach it.
    pub(super) fn ours(&self) -> PathBuf {
        Path::new(&format!("/proc/self/fd/{}", self.folder.as_raw_fd())).join(self.bare_name())
    }

    pub(super) fn occupant(&self) -> Option<Occupant> {
        let found =
            statx(&self.folder, self.bare_name(), AtFlags::SYMLINK_NOFOLLOW, StatxFlags::TYPE)
                .ok()?;
        Some(Occupant {
            kind: FileType::from_raw_mode(found.stx_mode.into()),
            is_mount: found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT),
        })
    }

    /// Where the link that is there points.
    pub(super) fn target(&self) -> io::Result<PathBuf> {
        Ok(self.real.with_file_name(self.ours().read_link()?))
    }

    fn bare_name(&self) -> &Path {
        Path::new(self.real.file_name().unwrap_or_default())
    }
}
