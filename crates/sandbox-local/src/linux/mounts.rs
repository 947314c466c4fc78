//! Builds a view of the files, in a child that may not allocate.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, StatxAttributes, StatxFlags, statx};
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags, mount, move_mount, open_tree};
use seam_sandbox::Access;

use super::layout::Layout;
use crate::layout::Mount;

pub(super) struct Plan {
    steps: Vec<Step>,
    emptied: Vec<CString>,
    is_all_writable: bool,
}

struct Step {
    path: CString,
    access: Access,
    is_folder: bool,
    /// Inside a hidden folder, the folders on the way to the path, which have to be made.
    approach: Option<Vec<CString>>,
    /// The file or folder to show, and for a stand-in what to make there first.
    from: (CString, Option<StandIn>),
    source: Option<OwnedFd>,
}

enum StandIn {
    File(std::sync::Arc<[u8]>),
    Link(CString),
}

impl Step {
    fn empties_folder(&self) -> bool {
        self.access == Access::Hidden && self.is_folder
    }
}

impl Plan {
    pub(super) fn new(
        Layout { mounts, emptied, is_all_writable, .. }: &Layout,
    ) -> io::Result<Self> {
        let name = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let (mut steps, mut placed) = (Vec::new(), HashMap::<&Path, &Mount>::new());
        for mount @ Mount { path, access, source, .. } in crate::layout::pins_first(mounts) {
            let around = path.ancestors().find_map(|above| placed.get(above).copied());
            placed.insert(path, mount);
            let approach = around.filter(|outer| outer.access == Access::Hidden).map(|outer| {
                let inside = path.ancestors().skip(1).take_while(|above| *above != outer.path);
                inside.map(name).collect::<Result<_, _>>()
            });
            let scratch = || CString::new(format!("/etc/{}", steps.len()));
            let from = match source {
                crate::layout::Source::Itself => (name(path)?, None),
                crate::layout::Source::Folder(folder) => (name(folder)?, None),
                crate::layout::Source::Content(content) => {
                    (scratch()?, Some(StandIn::File(content.clone())))
                }
                crate::layout::Source::Link(target) => {
                    (scratch()?, Some(StandIn::Link(name(target)?)))
                }
            };
            let (path, approach) = (name(path)?, approach.transpose()?);
            steps.push(Step {
                path,
                access: *access,
                is_folder: mount.is_folder(),
                approach,
                from,
                source: None,
            });
        }
        let emptied = emptied.iter().map(|it| name(&it.path)).collect::<Result<_, _>>()?;
        Ok(Self { steps, emptied, is_all_writable: *is_all_writable })
    }

    pub(super) fn carry_out(&mut self) -> io::Result<()> {
        // The sources are taken first, while all is still writable and nothing is hidden.
        let is_real = |step: &&mut Step| !step.empties_folder() && step.from.1.is_none();
        for step in self.steps.iter_mut().filter(is_real) {
            step.source = Some(source(&step.from.0, step.access)?);
        }
        if self.steps.iter().any(|step| step.from.1.is_some()) {
            self.make_stand_ins()?;
        }
        if !self.is_all_writable {
            limit(CWD, c"/", libc::AT_RECURSIVE, libc::MOUNT_ATTR_RDONLY)?;
        }
        for step in &self.steps {
            make_way(step)?;
            match &step.source {
                Some(source) => place(source, &step.path),
                None => empty(&step.path),
            }?;
        }
        self.emptied.iter().try_for_each(|folder| empty(folder))?;
        let hidden = self.steps.iter().filter(|step| step.empties_folder()).map(|step| &step.path);
        hidden.chain(&self.emptied).try_for_each(|it| limit(CWD, it, 0, libc::MOUNT_ATTR_RDONLY))
    }

    fn make_stand_ins(&mut self) -> io::Result<()> {
        // Any folder would do as a place to make them in.
        empty(c"/etc")?;
        for step in &mut self.steps {
            let (from, Some(stand_in)) = &step.from else { continue };
            match stand_in {
                StandIn::Link(target) => rustix::fs::symlink(&**target, &**from)?,
                StandIn::File(content) => {
                    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC;
                    let file = rustix::fs::open(&**from, flags, Mode::from_raw_mode(0o644))?;
                    rustix::io::write(file, content)?;
                }
            }
            step.source = Some(source(from, step.access)?);
        }
        Ok(rustix::mount::unmount(c"/etc", rustix::mount::UnmountFlags::DETACH)?)
    }
}

/// The paths that have to be hidden or protected whenever they are there.
pub(super) struct Covers(Vec<(CString, Access)>);

impl Covers {
    pub(super) fn new(paths: &[(PathBuf, Access)]) -> io::Result<Self> {
        let named = |(path, access): &(PathBuf, Access)| {
            Ok((CString::new(path.as_os_str().as_bytes())?, *access))
        };
        paths.iter().map(named).collect::<io::Result<_>>().map(Self)
    }

    /// Covers those that have no mount.
    pub(super) fn renew(&self) -> io::Result<()> {
        for (path, access) in &self.0 {
            let found = statx(CWD, &**path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::TYPE).ok();
            let Some(bare) =
                found.filter(|it| !it.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
            else {
                continue;
            };
            let is_folder = FileType::from_raw_mode(bare.stx_mode.into()).is_dir();
            let covered = match access {
                Access::Hidden if is_folder => {
                    empty(path).and_then(|()| limit(CWD, path, 0, libc::MOUNT_ATTR_RDONLY))
                }
                _ => source(path, *access).and_then(|source| place(&source, path)),
            };
            match covered {
                // It has been replaced once more, which brings us here again.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                other => other?,
            }
        }
        Ok(())
    }
}

/// A mount, not yet placed, that gives `access` to what is at `from`.
pub(super) fn source(from: &CStr, access: Access) -> io::Result<OwnedFd> {
    let (from, limits) = match access {
        Access::Write => (from, 0),
        Access::Read => (from, libc::MOUNT_ATTR_RDONLY),
        // A device that may not be opened refuses readers, where an empty file would lie.
        Access::Hidden => (c"/dev/null", libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV),
    };
    let copy = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    let whole = OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    let source = open_tree(CWD, from, copy | whole)?;
    limit(source.as_fd(), c"", libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, limits)?;
    Ok(source)
}

pub(super) fn place(source: &OwnedFd, path: &CStr) -> io::Result<()> {
    Ok(move_mount(source, c"", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

pub(super) fn empty(folder: &CStr) -> io::Result<()> {
    Ok(mount(c"tmpfs", folder, c"tmpfs", MountFlags::empty(), c"mode=0755")?)
}

fn make_way(step: &Step) -> io::Result<()> {
    let (Some(approach), mode) = (&step.approach, Mode::from_raw_mode(0o755)) else {
        return Ok(());
    };
    for folder in approach.iter().rev() {
        // An earlier step may have made it.
        let _ = rustix::fs::mkdir(&**folder, mode);
    }
    Ok(match step.is_folder {
        true => rustix::fs::mkdir(&*step.path, mode),
        false => rustix::fs::mknodat(CWD, &*step.path, FileType::RegularFile, mode, 0),
    }?)
}

pub(super) fn limit(from: BorrowedFd, path: &CStr, flags: i32, limits: u64) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: limits, attr_clr: 0, propagation: 0, userns_fd: 0 };
    #[expect(unsafe_code)]
    // SAFETY: the call only reads `path` and `change`, which outlive it.
    let status = unsafe {
        let (from, size) = (from.as_raw_fd(), size_of_val(&change));
        libc::syscall(libc::SYS_mount_setattr, from, path.as_ptr(), flags, &raw const change, size)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
