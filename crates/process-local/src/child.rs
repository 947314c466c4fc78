//! Starts a program in a session of its own, and waits for it.

#[cfg(target_os = "linux")]
mod vfork;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use seam_sandbox::Confined;

pub(crate) struct Program<'a> {
    pub(crate) file: PathBuf,
    /// What it is told that it is called.
    pub(crate) name: &'a str,
    pub(crate) args: &'a [String],
    pub(crate) env: BTreeMap<&'a OsStr, &'a OsStr>,
    pub(crate) stdio: [OwnedFd; 3],
    pub(crate) has_terminal: bool,
}

pub(crate) enum Child {
    Forked(tokio::process::Child),
    #[cfg(target_os = "linux")]
    Vforked(vfork::Child),
}

impl Child {
    pub(crate) fn start(program: Program, confined: Confined) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Confined::Entry(entry) = confined {
            return vfork::start(program, entry).map(Self::Vforked);
        }
        let Program { file, name, args, env, stdio: [stdin, stdout, stderr], has_terminal } =
            program;
        let mut command = confined.into_command(&file);
        if command.get_program() == file {
            command.arg0(name);
        }
        command.args(args).env_clear().envs(env).stdin(stdin).stdout(stdout).stderr(stderr);
        #[expect(unsafe_code)]
        // SAFETY: between fork and exec the closure only makes system calls.
        unsafe {
            command.pre_exec(move || begin_session(has_terminal));
        }
        tokio::process::Command::from(command).spawn().map(Self::Forked)
    }

    pub(crate) fn id(&self) -> u32 {
        match self {
            Self::Forked(child) => child.id().unwrap_or_default(),
            #[cfg(target_os = "linux")]
            Self::Vforked(child) => child.id(),
        }
    }

    /// It can be cancelled and called again.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        match self {
            Self::Forked(child) => child.wait().await,
            #[cfg(target_os = "linux")]
            Self::Vforked(child) => child.wait().await,
        }
    }
}

/// Our handlers would act on our memory. And what we ignore or block, as a job of a script ignores
/// Ctrl-C, would stay so in the command.
fn reset_signals() {
    const LAST_SIGNAL: i32 = 64;
    #[expect(unsafe_code)]
    // SAFETY: the child has its own table of handlers, and zeros are the empty set.
    unsafe {
        for signal in 1..=LAST_SIGNAL {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
    }
}

fn begin_session(has_terminal: bool) -> io::Result<()> {
    rustix::process::setsid()?;
    reset_signals();
    if has_terminal {
        #[expect(unsafe_code)]
        // SAFETY: the child's standard input is open by now.
        rustix::process::ioctl_tiocsctty(unsafe { BorrowedFd::borrow_raw(0) })?;
    }
    Ok(())
}
