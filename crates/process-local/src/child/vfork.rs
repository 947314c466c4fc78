//! Starts a confined program without a fork, which would take a quarter of a step.
#![expect(unsafe_code)]

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{io, ptr};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use seam_sandbox::Entry;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Program, begin_session};

pub(crate) struct Child {
    process: Unreaped,
    ended: AsyncFd<OwnedFd>,
}

/// `None` once the process has been reaped.
struct Unreaped(Option<Pid>);

pub(super) fn start(program: Program, entry: Entry) -> io::Result<Child> {
    let Program { file, name, args, env, stdio, has_terminal } = program;
    let file = CString::new(file.as_os_str().as_bytes())?;
    let args = [name].into_iter().chain(args.iter().map(String::as_str));
    let args: Vec<_> = args.map(CString::new).collect::<Result<_, _>>()?;
    let env = env.iter().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
    let env: Vec<_> = env.map(CString::new).collect::<Result<_, _>>()?;
    let (process, pidfd) = entry.start(move |entry| {
        let (argv, envp, mut failure) = (pointers(&args), pointers(&env), None);
        let become_program = || -> io::Result<Infallible> {
            for (number, stream) in (0..).zip(&stdio) {
                // SAFETY: the child has its own table of descriptors.
                checked(unsafe { libc::dup2(stream.as_raw_fd(), number) })?;
            }
            entry.take()?;
            begin_session(has_terminal)?;
            // SAFETY: each list ends in a null, and its strings outlive the call.
            unsafe { libc::execvpe(file.as_ptr(), argv.as_ptr(), envp.as_ptr()) };
            Err(io::Error::last_os_error())
        };
        // For a script with no `#!`, `execvpe` copies the arguments to the stack.
        let (more_stack, body) = (2 * size_of_val(&argv[..]), || failure = become_program().err());
        // SAFETY: the closure only makes system calls.
        let child = unsafe { vfork::run(vfork::Descriptors::Copied, more_stack, body) }?;
        let process = Unreaped(Pid::from_raw(child.id));
        failure.map_or(Ok(()), Err)?;
        Ok((process, child.pidfd.ok_or(io::ErrorKind::Unsupported)?))
    })?;
    // SAFETY: an `OwnedFd` stays open, and the same, until it is dropped.
    let ended = unsafe { AsyncFd::register_with_interest(pidfd, Interest::READABLE) }?;
    Ok(Child { process, ended })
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
