//! Has the supervisor's thread make files as the command would: with its umask and, where root's
//! command has become another user, with that user's ids.

use std::cell::Cell;
use std::io;

use rustix::fs::Mode;
use rustix::io::Errno;
use rustix::process::{Gid, getegid, geteuid, getgroups, umask};
use rustix::thread::{UnshareFlags, set_thread_groups};

use super::stopped::Stopped;
use crate::linux::namespace::unshare;

thread_local! {
    static HAS_OWN_UMASK: Cell<bool> = const { Cell::new(false) };
}

/// The thread has its own ids back when this is dropped.
pub(super) struct Persona {
    own_groups: Option<Vec<Gid>>,
}

impl Persona {
    pub(super) fn of(call: &Stopped) -> io::Result<Self> {
        let status = call.status()?;
        let numbers = |key: &str, radix| {
            let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
            Vec::from_iter(line.split_whitespace().flat_map(|it| u32::from_str_radix(it, radix)))
        };
        // The fourth id is the one for files.
        let (&[mask], &[.., user], &[.., group]) =
            (&numbers("Umask:", 8)[..], &numbers("Uid:", 10)[..], &numbers("Gid:", 10)[..])
        else {
            return Err(Errno::SRCH.into());
        };
        if !HAS_OWN_UMASK.get() {
            unshare(UnshareFlags::FS)?;
            HAS_OWN_UMASK.set(true);
        }
        umask(Mode::from_raw_mode(mask));
        if (user, group) == (geteuid().as_raw(), getegid().as_raw()) {
            return Ok(Self { own_groups: None });
        }
        let this = Self { own_groups: Some(getgroups()?) };
        set_thread_groups(&Vec::from_iter(numbers("Groups:", 10).into_iter().map(Gid::from_raw)))?;
        set_ids_for_files(user, group);
        Ok(this)
    }
}

impl Drop for Persona {
    fn drop(&mut self) {
        if let Some(groups) = &self.own_groups {
            set_ids_for_files(geteuid().as_raw(), getegid().as_raw());
            // It has worked a moment ago.
            let _ = set_thread_groups(groups);
        }
    }
}

fn set_ids_for_files(user: u32, group: u32) {
    #[expect(unsafe_code)]
    // SAFETY: the calls take numbers, and change only this thread.
    unsafe {
        libc::setfsgid(group);
        libc::setfsuid(user);
    }
}
