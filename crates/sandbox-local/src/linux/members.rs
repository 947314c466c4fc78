//! The processes that are in the sandbox. None can leave its namespaces, whatever it does to its
//! session or its parent.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

const PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

pub(super) struct Members<'a> {
    pub(super) user: &'a File,
    /// Only those in these mount namespaces.
    pub(super) views: Option<&'a [Arc<File>]>,
}

impl Members<'_> {
    /// Asks them to end, and kills those that do not. Returns how many there were.
    pub(super) fn end(&self) -> usize {
        let found = self.send(Signal::TERM);
        if found > 0 {
            repeat_while(|| self.living().is_ok_and(|left| !left.is_empty()));
            self.kill();
        }
        found
    }

    pub(super) fn kill(&self) {
        // One may have forked meanwhile.
        repeat_while(|| self.send(Signal::KILL) > 0);
    }

    fn send(&self, signal: Signal) -> usize {
        self.living().into_iter().flatten().filter(|it| kill_process(*it, signal).is_ok()).count()
    }

    fn living(&self) -> io::Result<Vec<Pid>> {
        let number = |link: PathBuf| link.metadata().ok().map(|it| it.ino());
        let user = self.user.metadata()?.ino();
        let is_wanted = |own: u64| {
            let is_own = |view: &Arc<File>| view.metadata().is_ok_and(|it| it.ino() == own);
            self.views.is_none_or(|views| views.iter().any(is_own))
        };
        let member = |process: fs::DirEntry| {
            let id = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
            number(process.path().join("ns/user")).filter(|own| *own == user)?;
            // A thread that has ended has no mounts, and the first may end before the others.
            let threads = process.path().join("task").read_dir().ok()?.flatten();
            threads.filter_map(|it| number(it.path().join("ns/mnt"))).any(is_wanted).then_some(id)
        };
        Ok(fs::read_dir("/proc")?.flatten().filter_map(member).collect())
    }
}

fn repeat_while(goes_on: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while goes_on() && Instant::now() < deadline {
        std::thread::sleep(POLL);
    }
}
