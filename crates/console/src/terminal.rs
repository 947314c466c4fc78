//! A process that goes on after its terminal.

use std::io;
use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_OUTLIVED: AtomicBool = AtomicBool::new(false);

/// Closing it ends the wait for a hangup, which would keep the terminal open.
static WAITER: parking_lot::Mutex<Option<io::PipeWriter>> = parking_lot::Mutex::new(None);

/// Blocks until the terminal hangs up, or [`leave`] is called. Returns whether it has hung up.
pub fn wait_for_hangup() -> io::Result<bool> {
    use rustix::event::{PollFd, PollFlags, poll};
    let ((left, writer), terminal) = (io::pipe()?, io::stdout());
    *WAITER.lock() = Some(writer);
    let mut watched =
        [PollFd::new(&terminal, PollFlags::empty()), PollFd::new(&left, PollFlags::empty())];
    rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
    Ok(watched[0].revents().contains(PollFlags::HUP))
}

/// From now on, a hangup is no reason to end.
pub fn outlive() {
    IS_OUTLIVED.store(true, Ordering::Relaxed);
}

/// Whether [`outlive`] or [`leave`] has been called.
pub fn is_outlived() -> bool {
    IS_OUTLIVED.load(Ordering::Relaxed)
}

/// Lets go of the terminal for good, and gives the shell its prompt back.
pub fn leave() -> io::Result<()> {
    outlive();
    // A thread that is reading keys would spin at the end of a file, so it gets a silent pipe.
    let (silence, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&silence, true)?;
    std::mem::forget(writer);
    let nothing = std::fs::OpenOptions::new().write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&silence)?;
    rustix::stdio::dup2_stdout(&nothing)?;
    rustix::stdio::dup2_stderr(&nothing)?;
    WAITER.lock().take();
    // A process with threads cannot fork. A shell stops waiting for one that has paused.
    let mut pause = std::process::Command::new("sh");
    pause.args(["-c", "kill -TSTP $PPID; sleep 0.3; kill -CONT $PPID"]).process_group(0);
    let mut pause = pause.spawn()?;
    std::thread::spawn(move || pause.wait());
    Ok(())
}
