//! A system call at which the kernel has stopped a command.
#![expect(unsafe_code)]

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::makers::Named;

const MAX_PATH_BYTES: usize = 4096;
const MAX_TRIES: usize = 1000;
/// Folders in which a process finds its own open files.
const OWN_FILES: [&str; 3] = ["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"];

/// It fails if it is dropped without an answer.
pub(super) struct Stopped {
    listener: Arc<OwnedFd>,
    call: libc::seccomp_notif,
    is_answered: Cell<bool>,
}

/// # Safety
///
/// `T` is what `request` takes.
unsafe fn control<T>(
    listener: &OwnedFd,
    request: libc::Ioctl,
    argument: &mut T,
) -> io::Result<i64> {
    // SAFETY: the caller vouches for the type.
    match unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) } {
        ..0 => Err(io::Error::last_os_error()),
        result => Ok(result.into()),
    }
}

/// The command and its supervisor wait for each other, so waking a second core only takes time.
/// Kernels before 6.6 refuse the request, and lose nothing but that time.
pub(super) fn wake_on_the_same_core(listener: &OwnedFd) {
    const SYNC_WAKE_UP: libc::c_ulong = 1;
    // SAFETY: the request takes its flags by value.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
}

/// A copy of another process's descriptor.
pub(super) fn descriptor_of(process: &str, number: i32) -> io::Result<OwnedFd> {
    let process = process.trim().parse().ok().and_then(Pid::from_raw).ok_or(Errno::SRCH)?;
    Ok(pidfd_getfd(pidfd_open(process, PidfdFlags::empty())?, number, PidfdGetfdFlags::empty())?)
}

impl Stopped {
    /// `None` once no process of the command is left.
    pub(super) fn next(listener: &Arc<OwnedFd>) -> Option<Self> {
        loop {
            let mut polled = [PollFd::new(&**listener, PollFlags::IN)];
            match poll(&mut polled, None) {
                Err(Errno::INTR) => continue,
                Ok(_) if polled[0].revents().contains(PollFlags::IN) => {}
                _ => return None,
            }
            // SAFETY: zeros are valid, and the request takes this type.
            let mut call = unsafe { std::mem::zeroed() };
            // SAFETY: as above. It fails if the process has just been killed.
            if unsafe {
                control::<libc::seccomp_notif>(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)
            }
            .is_ok()
            {
                return Some(Self { listener: listener.clone(), call, is_answered: false.into() });
            }
        }
    }

    pub(super) fn number(&self) -> i64 {
        self.call.data.nr.into()
    }

    pub(super) fn argument(&self, at: usize) -> u64 {
        self.call.data.args[at]
    }

    /// An entry of the caller's folder in `/proc`.
    pub(super) fn own(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.call.pid).into()
    }

    /// Up to `length` bytes from where an argument points.
    pub(super) fn memory(&self, argument: usize, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let read = File::open(self.own("mem"))?.read_at(&mut bytes, self.argument(argument))?;
        bytes.truncate(read);
        Ok(bytes)
    }

    /// The path that an argument points at, as it is written.
    pub(super) fn written(&self, argument: usize) -> io::Result<PathBuf> {
        let bytes = self.memory(argument, MAX_PATH_BYTES)?;
        let end = bytes.iter().position(|byte| *byte == 0).ok_or(Errno::NAMETOOLONG)?;
        Ok(OsStr::from_bytes(&bytes[..end]).into())
    }

    /// The path that some arguments give, made absolute.
    pub(super) fn path(&self, named: Named) -> io::Result<PathBuf> {
        self.absolute(named.folder, &self.written(named.path)?)
    }

    /// `folder` is the argument that says where `path` starts, if one does.
    pub(super) fn absolute(&self, folder: Option<usize>, path: &Path) -> io::Result<PathBuf> {
        let (start, rest) = match self.through_own_file(path) {
            _ if path == "" => return Err(Errno::NOENT.into()),
            Some((file, rest)) if rest != "" => (file, rest),
            _ if path.is_absolute() => return Ok(path.into()),
            _ => (self.start(folder), path),
        };
        Ok(fs::read_link(start).map_err(|_| Errno::BADF)?.join(rest))
    }

    /// Our link to the folder that an argument gives.
    pub(super) fn start(&self, folder: Option<usize>) -> PathBuf {
        let open = folder.map(|at| self.argument(at) as i32).filter(|it| *it != libc::AT_FDCWD);
        self.own(&open.map_or("cwd".into(), |open| format!("fd/{open}")))
    }

    /// If `path` starts at one of the caller's open files or its folder, our link to that, and the rest.
    pub(super) fn through_own_file<'a>(&self, path: &'a Path) -> Option<(PathBuf, &'a Path)> {
        if let Ok(rest) = path.strip_prefix("/proc/self/cwd") {
            return Some((self.start(None), rest));
        }
        let mut parts = OWN_FILES.iter().find_map(|it| path.strip_prefix(it).ok())?.iter();
        let number: u32 = parts.next()?.to_str()?.parse().ok()?;
        Some((self.own(&format!("fd/{number}")), parts.as_path()))
    }

    /// What `path` leads to in the caller's own view, and its real path there.
    pub(super) fn find(&self, path: &Path) -> io::Result<(OwnedFd, PathBuf)> {
        let (root, flags) = (File::open(self.own("root"))?, OFlags::PATH | OFlags::CLOEXEC);
        let open = || rustix::fs::openat2(&root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT);
        // A rename anywhere on the machine makes the kernel doubt a `..`.
        let mut tries = std::iter::repeat_with(open).take(MAX_TRIES);
        let file = tries.find(|it| !matches!(it, Err(Errno::AGAIN))).ok_or(Errno::AGAIN)??;
        let real = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        Ok((file, real))
    }

    /// A copy of the descriptor that is the first argument.
    pub(super) fn descriptor(&self) -> io::Result<OwnedFd> {
        let status = self.status()?;
        let process = status.lines().find_map(|line| line.strip_prefix("Tgid:"));
        let copy = descriptor_of(process.unwrap_or_default(), self.argument(0) as i32)?;
        self.still_waits().map(|()| copy)
    }

    /// The kernel's lines about the caller.
    pub(super) fn status(&self) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.own("status"))?).into())
    }

    /// If it does not, its number could be another process's by now.
    pub(super) fn still_waits(&self) -> io::Result<()> {
        // SAFETY: the request takes the id.
        unsafe {
            control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.call.id })
        }
        .map(drop)
    }

    /// Opens `file` in the caller, and returns its number there.
    pub(super) fn give(&self, file: &impl AsRawFd, closes_on_exec: bool) -> io::Result<i64> {
        let (srcfd, newfd_flags) = (
            file.as_raw_fd().unsigned_abs(),
            if closes_on_exec { libc::O_CLOEXEC.unsigned_abs() } else { 0 },
        );
        let mut gift =
            libc::seccomp_notif_addfd { id: self.call.id, flags: 0, srcfd, newfd: 0, newfd_flags };
        // SAFETY: the request takes this type.
        unsafe { control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut gift) }
    }

    pub(super) fn answer(&self, outcome: io::Result<i64>) {
        match outcome {
            Ok(value) => self.respond(value, 0, 0),
            Err(error) => self.respond(0, -error.raw_os_error().unwrap_or(libc::ENETUNREACH), 0),
        }
    }

    /// Lets the kernel carry it out. Only for a call that the sandbox holds whatever its arguments,
    /// since the caller can still change those.
    pub(super) fn pass(&self) {
        self.respond(0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    fn respond(&self, val: i64, error: i32, flags: u32) {
        if !self.is_answered.replace(true) {
            let mut response = libc::seccomp_notif_resp { id: self.call.id, val, error, flags };
            // SAFETY: the request takes this type. It fails only if the caller has gone.
            let _ =
                unsafe { control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
        }
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        self.respond(0, -libc::EAGAIN, 0);
    }
}
