//! The two backends that need nothing but the kernel. All is prepared here, so that a child has
//! only a few system calls to make before it becomes the program.

mod additions;
mod emptied;
mod guarded;
mod landlock;
mod late_pins;
mod layout;
mod members;
mod mounts;
mod namespace;
mod pointers;
mod seccomp;
mod signals;
mod stand_ins;
mod supervisor;
mod views;
mod watch;

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use kernel::{Ctx, Fault};
use rustix::thread::CapabilitySet;
use seam_sandbox::{Confined, Entry, Rules, Starter};

use crate::backend::{Backend, Contact};

pub(crate) use namespace::Namespaces;

/// What root needs to work on other users' files. With more, it could undo the sandbox.
const HARMLESS: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID);

pub(crate) struct LandlockAlone(Option<Starter>);

impl LandlockAlone {
    pub(crate) fn open() -> Result<Self, Fault> {
        signals::starter().map(Self)
    }
}

impl Backend for LandlockAlone {
    fn confine(
        &self,
        _: &Path,
        cwd: &Path,
        rules: &Arc<Rules>,
        _: Option<Contact>,
    ) -> Result<Confined, Fault> {
        let ruleset = landlock::reads_and_writes(rules)?.ok_or("this kernel does not have it")?;
        let refused = seccomp::Refused {
            internet: rules.offline,
            local_sockets: rules.offline,
            truncation: landlock::abi() < 3,
        };
        let mut entry = entry(Vec::new(), cwd, refused, Some(ruleset.into()), None)?;
        entry.starter = self.0.clone();
        Ok(Confined::Entry(entry))
    }

    fn contains_signals(&self) -> bool {
        self.0.is_some()
    }

    fn flaw(&self) -> Option<&'static str> {
        (landlock::abi() < 2).then_some(
            "before Linux 5.19, Landlock lets no file move between folders, so rustc and npm fail",
        )
    }

    fn protects_inside(&self) -> bool {
        false
    }
}

impl Backend for Namespaces {
    fn lacks_list(&self) -> Option<String> {
        self.network().as_ref().err().cloned()
    }

    fn has_private_tmp(&self) -> bool {
        true
    }

    fn contains_signals(&self) -> bool {
        self.starter.is_some()
    }

    fn protect_running(&self, temp: &Path, rules: &dyn Fn() -> Result<Rules, Fault>, ctx: &Ctx) {
        self.add_protection(temp, rules, ctx);
    }

    fn end_daemons(&self, tmp: Option<&Path>) -> usize {
        match tmp.map(|tmp| self.views.release(tmp)).as_deref() {
            Some([]) => 0,
            views => members::Members { user: &self.user, views }.end(),
        }
    }

    fn confine(
        &self,
        program: &Path,
        cwd: &Path,
        rules: &Arc<Rules>,
        contact: Option<Contact>,
    ) -> Result<Confined, Fault> {
        let supervised = contact.and_then(|contact| Some((contact, self.network().as_ref().ok()?)));
        let network = supervised
            .as_ref()
            .filter(|_| rules.offline || rules.hosts.is_some())
            .map(|(_, network)| network.namespace.clone());
        let view = self.view(rules, supervised.as_ref().map(|(contact, _)| &contact.ctx))?;
        let namespaces = [self.user.clone(), view.namespace.clone()].into_iter().chain(network);
        let refused = seccomp::Refused {
            internet: rules.offline,
            local_sockets: rules.offline && supervised.is_none(),
            truncation: false,
        };
        let handover = supervised
            .map(|(contact, network)| supervisor::start(rules, contact, network, view.clone()))
            .transpose()?;
        let mut entry = entry(namespaces.collect(), cwd, refused, view.ruleset.clone(), handover)?;
        (entry.starter, entry.is_watched) = (self.starter.clone(), view.is_watched);
        if !view.pointers.is_empty() {
            let view = view.clone();
            entry.tidy = Some(Box::new(move || pointers::put_right(&view)));
        }
        let confined = Confined::Entry(entry);
        // It is Landlock that keeps one command from tracing another.
        Ok(if view.ruleset.is_some() { confined } else { confined.into_command(program).into() })
    }
}

/// A file that dsh was started with would stay open to the command, whatever the rules say.
fn close_inherited() {
    #[expect(unsafe_code)]
    // SAFETY: it only marks descriptors to be closed by the exec. A container may forbid it.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
    }
}

fn entry(
    namespaces: Vec<Arc<File>>,
    cwd: &Path,
    refused: seccomp::Refused,
    ruleset: Option<Arc<landlock::Ruleset>>,
    handover: Option<supervisor::Handover>,
) -> Result<Entry, Fault> {
    let cwd = CString::new(cwd.as_os_str().as_bytes())?;
    let filter = refused.filters()?;
    let steps = move || {
        for namespace in &namespaces {
            rustix::thread::move_into_link_name_space(namespace.as_fd(), None)?;
        }
        rustix::process::chdir(&*cwd)?;
        close_inherited();
        rustix::thread::set_no_new_privs(true)?;
        let mut held = rustix::thread::capabilities(None)?;
        for set in [&mut held.effective, &mut held.permitted, &mut held.inheritable] {
            *set &= HARMLESS;
        }
        rustix::thread::set_capabilities(None, held)?;
        ruleset.as_deref().map_or(Ok(()), landlock::Ruleset::bind)?;
        filter
            .iter()
            .try_for_each(|it| seccompiler::apply_filter(it))
            .map_err(|_| io::Error::last_os_error())?;
        handover.as_ref().map_or(Ok(()), supervisor::Handover::install)
    };
    #[expect(unsafe_code)]
    // SAFETY: the closure only makes system calls, with what has been prepared here.
    Ok(unsafe { Entry::new(steps) })
}
