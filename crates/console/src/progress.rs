//! Tells of work that takes long enough to be taken for a hang.

use std::time::{Duration, Instant};

const FIRST: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

/// Counts steps of work, and after two seconds says how far it has come, in ever rarer notes.
pub struct Progress {
    what: &'static str,
    done: usize,
    total: usize,
    began: Instant,
    due: Duration,
}

impl Progress {
    /// `what` is being done, such as "indexing sessions".
    pub fn new(what: &'static str, total: usize) -> Self {
        Self { what, done: 0, total, began: Instant::now(), due: FIRST }
    }

    /// Begins the next step.
    pub fn step(&mut self) {
        self.step_at(self.began.elapsed()).inspect(|line| crate::note(line));
    }

    fn step_at(&mut self, now: Duration) -> Option<String> {
        self.done += 1;
        (now >= self.due).then(|| {
            self.due = now + now.min(LONGEST_SILENCE);
            format!("dsh: {}: {} of {}", self.what, self.done, self.total)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_silent_at_first_and_then_speaks_ever_more_rarely() {
        let mut progress = Progress::new("reading", 50);
        let said = (1..=50).filter_map(|second| progress.step_at(Duration::from_secs(second)));
        let expected = [2, 4, 8, 16, 31, 46].map(|done| format!("dsh: reading: {done} of 50"));
        assert_eq!(Vec::from_iter(said), expected);
    }
}
