//! Refuses to make a protected name. No mount can cover one that is missing.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rustix::io::Errno;

use super::Supervisor;
use super::stopped::Stopped;

const MAX_LINKS: usize = 40;

/// A call that can make a name.
pub(super) struct Maker {
    pub(super) number: i64,
    /// Which argument is the folder that the name starts at, if not the current one.
    folder: Option<usize>,
    name: usize,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It follows a link, and makes a file only if this argument has the flag for that.
    Opens(u32),
    Empty,
    /// What it puts there can have names below it.
    Filled,
}

const fn maker(number: i64, folder: Option<usize>, name: usize, kind: Kind) -> Maker {
    Maker { number, folder, name, kind }
}

pub(super) const MAKERS: &[Maker] = &[
    maker(libc::SYS_openat, Some(0), 1, Kind::Opens(2)),
    maker(libc::SYS_mkdirat, Some(0), 1, Kind::Empty),
    maker(libc::SYS_mknodat, Some(0), 1, Kind::Empty),
    maker(libc::SYS_linkat, Some(2), 3, Kind::Filled),
    maker(libc::SYS_symlinkat, Some(1), 2, Kind::Filled),
    maker(libc::SYS_renameat, Some(2), 3, Kind::Filled),
    maker(libc::SYS_renameat2, Some(2), 3, Kind::Filled),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_open, None, 0, Kind::Opens(1)),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_creat, None, 0, Kind::Empty),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_mkdir, None, 0, Kind::Empty),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_mknod, None, 0, Kind::Empty),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_link, None, 1, Kind::Filled),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_symlink, None, 1, Kind::Filled),
    #[cfg(target_arch = "x86_64")]
    maker(libc::SYS_rename, None, 1, Kind::Filled),
];

impl Supervisor {
    /// Answers `call` if it would make one.
    pub(super) fn refuses_to_make(&self, call: &Stopped) -> bool {
        let maker = MAKERS
            .iter()
            .find(|it| it.number == call.number() && !self.rules.unmakeable.is_empty());
        // A path that cannot be followed makes nothing, and the kernel says why.
        let Some((maker, Ok(path))) = maker.map(|it| (it, new_name(call, it))) else {
            return false;
        };
        let is_refused = self.rules.unmakeable.iter().any(|it| {
            it.covers(&path) || (maker.kind == Kind::Filled && it.start.starts_with(&path))
        });
        if is_refused {
            self.refusal.call_once(|| {
                let _ = self
                    .notes
                    .send(format!("dsh: {} is protected, and cannot be made", path.display()));
            });
            call.answer(Err(Errno::ROFS.into()));
        }
        is_refused
    }
}

/// The real path that the call would make. It is an error if that is there already.
fn new_name(call: &Stopped, maker: &Maker) -> io::Result<PathBuf> {
    let mut path = call.path_from(maker.folder, maker.name)?;
    for _ in 0..MAX_LINKS {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::EXIST)?;
        let (folder, real) = call.find(parent)?;
        match rustix::fs::readlinkat(folder, name, Vec::new()) {
            Err(Errno::NOENT) => return Ok(real.join(name)),
            Ok(target) if matches!(maker.kind, Kind::Opens(_)) => {
                path = real.join(OsStr::from_bytes(target.as_bytes()));
            }
            _ => break,
        }
    }
    Err(Errno::EXIST.into())
}
