//! A child that borrows our memory until it becomes a program or ends.
#![cfg(target_os = "linux")]
#![expect(unsafe_code)]

mod invariant;

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{FromRawFd, OwnedFd};

/// In units of `u128`, which is as aligned as a stack must be.
const STACK: usize = 4096;

/// Which table of descriptors the child has.
pub enum Descriptors {
    /// A copy of ours.
    Copied,
    /// Ours, so that what it opens stays open for us.
    Shared,
}

/// The caller has to reap it.
pub struct Child {
    /// Its process id.
    pub id: libc::pid_t,
    /// Becomes readable when it has ended; `None` before Linux 5.2.
    pub pidfd: Option<OwnedFd>,
}

/// Runs `body` in a child, which starts with all signals blocked and has `more_stack` bytes beyond
/// the usual. This thread stands still until the child has become a program or `body` has returned.
///
/// # Safety
///
/// `body` must not allocate, lock or panic.
pub unsafe fn run(
    descriptors: Descriptors,
    more_stack: usize,
    mut body: impl FnMut(),
) -> io::Result<Child> {
    extern "C" fn call(body: *mut c_void) -> c_int {
        // SAFETY: this is the pointer from below, and nothing else uses the closure meanwhile.
        (unsafe { &mut *body.cast::<&mut dyn FnMut()>() })();
        127
    }
    let mut stack = Box::<[u128]>::new_uninit_slice(STACK + more_stack.div_ceil(size_of::<u128>()));
    let (mut every_signal, mut pidfd) = (MaybeUninit::zeroed(), -1);
    // SAFETY: zeros are a valid set, and the call only writes to it.
    let usual = set_mask(unsafe {
        libc::sigfillset(every_signal.as_mut_ptr());
        every_signal.assume_init_ref()
    });
    let mut body: &mut dyn FnMut() = &mut body;
    let shared = match descriptors {
        Descriptors::Copied => 0,
        Descriptors::Shared => libc::CLONE_FILES,
    };
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_PIDFD | libc::SIGCHLD | shared;
    let (top, body) = (stack.as_mut_ptr_range().end.cast(), (&raw mut body).cast());
    // SAFETY: the stack and the closure outlive the child's use of them, since the call returns
    // only after that. The caller vouches for the closure, and no handler of ours can run.
    let id = match unsafe { libc::clone(call, top, flags, body, &raw mut pidfd) } {
        ..0 => Err(io::Error::last_os_error()),
        id => Ok(id),
    };
    set_mask(&usual);
    // SAFETY: the kernel has just opened it for us.
    Ok(Child { id: id?, pidfd: (pidfd >= 0).then(|| unsafe { OwnedFd::from_raw_fd(pidfd) }) })
}

/// Returns the mask that this thread had.
fn set_mask(mask: &libc::sigset_t) -> libc::sigset_t {
    let mut before = *mask;
    // SAFETY: both are valid sets.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, &raw mut before) };
    before
}
