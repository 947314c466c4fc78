//! Keeps commands from signalling the user's other processes, and lets them signal each other.
//!
//! Landlock lets a process signal only those that share its restriction, which they can do only by
//! inheriting it. So one restricted thread starts them all.

use std::sync::mpsc;

use kernel::Fault;
use seam_sandbox::Starter;

use super::landlock;

/// `None` before Linux 6.12. The thread ends with the last sender.
pub(super) fn starter() -> Result<Option<Starter>, Fault> {
    let Some(ruleset) = landlock::signals()? else { return Ok(None) };
    let (starter, starts): (Starter, _) = mpsc::channel();
    std::thread::Builder::new().name("starter".into()).spawn(move || {
        // If it fails, so does each start.
        if rustix::thread::set_no_new_privs(true).is_ok() && ruleset.bind().is_ok() {
            starts.into_iter().for_each(|start| start());
        }
    })?;
    Ok(Some(starter))
}
