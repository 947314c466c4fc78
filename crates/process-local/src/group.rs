//! A command's processes: signalling them, and knowing when they have gone.
//!
//! They are the members of its session, whatever their process groups, and of each session that one
//! of them has started and is still the parent of.

use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use watchdog::{Leftover, Watched};

const POLL_WHILE_STOPPING: Duration = Duration::from_millis(20);

pub(crate) struct Group {
    /// The command's own comes first. Empty once all have gone, as a number may then be reused.
    sessions: Vec<Pid>,
    terminal: Option<OwnedFd>,
    _until_gone: Watched,
}

struct Living {
    id: Pid,
    parent: Option<Pid>,
    session: Pid,
}

impl Group {
    pub(crate) fn new(leader: u32, terminal: Option<OwnedFd>) -> std::io::Result<Self> {
        let sessions = Vec::from_iter(leader.try_into().ok().and_then(Pid::from_raw));
        let watched = Leftover::Session(leader).watch();
        let _until_gone = watched.inspect_err(|_| kill(sessions.first().copied(), Signal::KILL))?;
        Ok(Self { sessions, terminal, _until_gone })
    }

    /// Signals the job in the terminal's foreground, or else all.
    pub(crate) fn send(&mut self, signal: seam_process::Signal) {
        let signal = match signal {
            seam_process::Signal::Interrupt => Signal::INT,
            seam_process::Signal::Terminate => Signal::TERM,
            seam_process::Signal::Kill => Signal::KILL,
            seam_process::Signal::Suspend => Signal::TSTP,
            seam_process::Signal::HangUp => Signal::HUP,
        };
        match self.foreground() {
            None => self.signal_all(signal),
            foreground => kill(foreground, signal),
        }
    }

    pub(crate) async fn gone(&mut self, poll: Duration) {
        while self.has_living_member() {
            tokio::time::sleep(poll).await;
        }
        self.forget();
    }

    /// For when all are known to have gone.
    pub(crate) fn forget(&mut self) {
        self.sessions.clear();
    }

    pub(crate) async fn end(&mut self, grace: Duration) {
        // An interactive shell ignores a request to terminate.
        self.signal_all(if self.terminal.is_some() { Signal::HUP } else { Signal::TERM });
        let _ = tokio::time::timeout(grace, self.gone(POLL_WHILE_STOPPING)).await;
        self.signal_all(Signal::KILL);
        self.forget();
    }

    fn foreground(&self) -> Option<Pid> {
        self.sessions.first().and(rustix::termios::tcgetpgrp(self.terminal.as_ref()?).ok())
    }

    fn signal_all(&mut self, signal: Signal) {
        if self.sessions.is_empty() {
            return;
        }
        let (mut others, mut members) = (living(|_| true).unwrap_or_default(), Vec::new());
        loop {
            let belongs = |it: &mut Living| {
                self.sessions.contains(&it.session)
                    || it.parent.is_some_and(|parent| members.contains(&parent))
            };
            let found = Vec::from_iter(others.extract_if(.., belongs));
            if found.is_empty() {
                break;
            }
            members.extend(found.iter().map(|it| it.id));
            self.sessions
                .extend(found.iter().filter(|it| it.id == it.session).map(|it| it.session));
        }
        // The group as one, so that a child which is being forked gets the signal too.
        let leader = self.sessions.first().copied();
        kill(leader, signal);
        for member in
            members.into_iter().filter(|it| rustix::process::getpgid(Some(*it)).ok() != leader)
        {
            let _ = kill_process(member, signal);
        }
    }

    fn has_living_member(&self) -> bool {
        let is_member = |id| session_of(id).is_some_and(|it| self.sessions.contains(&it));
        let has_group =
            || self.sessions.iter().any(|leader| test_kill_process_group(*leader).is_ok());
        !self.sessions.is_empty()
            && living(is_member).map_or_else(has_group, |members| !members.is_empty())
    }
}

fn kill(group: Option<Pid>, signal: Signal) {
    // The only failure is that the group has just gone.
    let _ = group.map(|group| kill_process_group(group, signal));
}

/// `rustix` cannot express the session 0, which the kernel's own threads have.
fn session_of(process: Pid) -> Option<Pid> {
    #[expect(unsafe_code)]
    // SAFETY: the call takes and returns a number.
    Pid::from_raw(unsafe { libc::getsid(process.as_raw_pid()) }.max(0))
}

/// `None` where there is no `/proc`. An orphan stays a zombie until `init` reaps it, which in a
/// container can be never, so zombies do not count.
fn living(is_wanted: impl Fn(Pid) -> bool) -> Option<Vec<Living>> {
    let pid = |number: &str| Pid::from_raw(number.parse().ok().filter(|it| *it > 0)?);
    let read = |process: std::fs::DirEntry| {
        let id = pid(process.file_name().to_str()?).filter(|id| is_wanted(*id))?;
        let stat = std::fs::read(process.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        match Vec::from_iter(stat.rsplit(") ").next()?.splitn(5, ' '))[..] {
            [state, parent, _group, session, _] if state != "Z" => {
                Some(Living { id, parent: pid(parent), session: pid(session)? })
            }
            _ => None,
        }
    };
    Some(std::fs::read_dir("/proc").ok()?.flatten().filter_map(read).collect())
}

/// For when the task is dropped at a deadline, or never gets to run.
impl Drop for Group {
    fn drop(&mut self) {
        self.signal_all(Signal::KILL);
    }
}
