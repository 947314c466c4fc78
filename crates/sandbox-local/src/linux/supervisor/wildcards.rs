//! Covers the files that come to fit a wildcard while a command runs. They are searched for, since
//! to watch each folder of a large tree could use up the watches that the user's editor needs.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use looks::Identity;
use seam_sandbox::{Access, Wildcards};

use super::Supervisor;
use crate::linux::guarded;
use crate::linux::views::Warner;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
/// So the searches take a fiftieth of one core at most.
const PAUSE_PER_SEARCH: u32 = 50;

impl Supervisor {
    /// It goes on until `running` is closed.
    pub(super) fn follow(&self, wildcards: &dyn Wildcards, running: &Receiver<()>) {
        let (mut pause, mut known) = (SHORTEST_PAUSE, Vec::new());
        while running.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let began = Instant::now();
            let matches = wildcards.matches();
            pause = SHORTEST_PAUSE.max(began.elapsed() * PAUSE_PER_SEARCH);
            if let Err(cause) = matches.and_then(|it| self.cover(it, &mut known)) {
                let cause = format!("new files cannot be hidden or protected ({cause})");
                return self.view.stop_commands(&cause, &mut Warner::new(&self.ctx), || ());
            }
        }
    }

    /// `known` has those that the last search has found.
    fn cover(
        &self,
        mut matches: Vec<(PathBuf, Access)>,
        known: &mut Vec<(PathBuf, Option<Identity>)>,
    ) -> Result<(), String> {
        matches.retain(|(path, most)| {
            self.rules.access(path) > *most && guarded::is_seen(&self.rules, path)
        });
        // The strictest comes first, since what has a mount gets no second.
        matches.sort();
        let found =
            Vec::from_iter(matches.iter().map(|(path, _)| (path.clone(), Identity::of(path))));
        if found == *known {
            return Ok(());
        }
        // A mount goes with its file, even to a name that fits no wildcard.
        self.view.is_altered.store(true, Ordering::Relaxed);
        guarded::cover(&self.view, &matches).map_err(|error| error.to_string())?;
        if let Some((path, access)) = matches.first().filter(|_| known.is_empty()) {
            let what = if *access == Access::Hidden { "hidden" } else { "protected" };
            let _ = self.notes.send(format!(
                "dsh: {} is new and fits a wildcard of the user's, so the sandbox has now {what} it",
                path.display()
            ));
        }
        *known = found;
        Ok(())
    }
}
