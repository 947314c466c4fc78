//! A child that borrows our memory until it becomes its program, as with `posix_spawn`, which has
//! no way to enter a sandbox. A fork copies our page tables and then makes each of our writes a
//! fault: a quarter of a step, and more the more sessions there are.
#![expect(unsafe_code)]

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{io, ptr};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use seam_sandbox::Entry;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Program, begin_session};

/// In units of `u128`, which is as aligned as a stack must be.
const STACK: usize = 4096;

pub(crate) struct Child {
    process: Unreaped,
    ended: AsyncFd<OwnedFd>,
}

/// `None` once the process has been reaped.
struct Unreaped(Option<Pid>);

pub(super) fn start(program: &Program, entry: &Entry) -> io::Result<Child> {
    let file = CString::new(program.file.as_os_str().as_bytes())?;
    let args = [program.name].into_iter().chain(program.args.iter().map(String::as_str));
    let args: Vec<_> = args.map(CString::new).collect::<Result<_, _>>()?;
    let env =
        program.env.iter().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
    let env: Vec<_> = env.map(CString::new).collect::<Result<_, _>>()?;
    let (argv, envp, mut failure) = (pointers(&args), pointers(&env), None);

    let become_program = || -> io::Result<Infallible> {
        for (number, stream) in (0..).zip(&program.stdio) {
            // SAFETY: the child has its own table of descriptors.
            checked(unsafe { libc::dup2(stream.as_raw_fd(), number) })?;
        }
        entry.take()?;
        begin_session(program.has_terminal)?;

        // SAFETY: each list ends in a null, and its strings outlive the call.
        unsafe { libc::execvpe(file.as_ptr(), argv.as_ptr(), envp.as_ptr()) };
        Err(io::Error::last_os_error())
    };
    // For a script with no `#!`, `execvpe` copies the arguments to the stack.
    let (process, pidfd) = clone(STACK + argv.len(), || failure = become_program().err())?;
    failure.map_or(Ok(()), Err)?;
    // SAFETY: an `OwnedFd` stays open, and the same, until it is dropped.
    let ended = unsafe { AsyncFd::register_with_interest(pidfd, Interest::READABLE) }?;
    Ok(Child { process, ended })
}

/// Runs `body` in a child, which starts with all signals blocked. This
/// thread stands still until the child has become a program or `body` has returned.
fn clone(stack: usize, mut body: impl FnMut()) -> io::Result<(Unreaped, OwnedFd)> {
    extern "C" fn run(body: *mut c_void) -> c_int {
        // SAFETY: this is the pointer from below, and nothing else uses the closure meanwhile.
        (unsafe { &mut *body.cast::<&mut dyn FnMut()>() })();
        127
    }
    let (mut stack, mut pidfd) = (Box::<[u128]>::new_uninit_slice(stack), -1);
    let mut every_signal = MaybeUninit::zeroed();
    // SAFETY: zeros are a valid set, and the call only writes to it.
    let usual = set_mask(unsafe {
        libc::sigfillset(every_signal.as_mut_ptr());
        every_signal.assume_init_ref()
    });
    let mut body: &mut dyn FnMut() = &mut body;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_PIDFD | libc::SIGCHLD;
    let (top, body) = (stack.as_mut_ptr_range().end.cast(), (&raw mut body).cast());
    // SAFETY: the stack and the closure outlive the child's use of them, since the call returns
    // only after that. The closure only makes system calls, and no handler of ours can run.
    let pid = checked(unsafe { libc::clone(run, top, flags, body, &raw mut pidfd) });
    set_mask(&usual);
    let process = Unreaped(Pid::from_raw(pid?));
    // SAFETY: the kernel has just opened it for us.
    Ok((process, unsafe { OwnedFd::from_raw_fd(checked(pidfd)?) }))
}

/// Returns the mask that this thread had.
fn set_mask(mask: &libc::sigset_t) -> libc::sigset_t {
    let mut before = *mask;
    // SAFETY: both are valid sets.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, &raw mut before) };
    before
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

impl Child {
    pub(super) fn id(&self) -> u32 {
        Pid::as_raw(self.process.0).unsigned_abs()
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let pid = self.process.0.ok_or(io::ErrorKind::NotFound)?;
        let reap = |_: &OwnedFd| {
            let reaped = waitpid(Some(pid), WaitOptions::NOHANG)?;
            reaped.ok_or(io::ErrorKind::WouldBlock.into())
        };
        let reaped = self.ended.async_io(Interest::READABLE, reap).await;
        self.process.0 = None;
        Ok(ExitStatus::from_raw(reaped?.1.as_raw()))
    }
}

impl Drop for Unreaped {
    fn drop(&mut self) {
        let Some(pid) = self.0 else { return };
        // With no thread to wait on, it stays a zombie until we exit.
        let _ = kill_process(pid, Signal::KILL);
        let _ = std::thread::Builder::new().spawn(move || waitpid(Some(pid), WaitOptions::empty()));
    }
}
