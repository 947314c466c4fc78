//! A job ends once, and only after it has started.

use std::collections::HashSet;

use seam_session::{Entry, LogInvariant, Projection};

use crate::{JobEnd, JobStart};

#[derive(Default)]
pub(crate) struct Started {
    count: u64,
    running: HashSet<String>,
}

impl Started {
    pub(crate) fn count(&self) -> u64 {
        self.count
    }
}

impl Projection for Started {
    fn apply(&mut self, entry: &Entry) {
        if let Some(JobStart { id, .. }) = entry.read() {
            self.count += 1;
            self.running.insert(id);
        } else if let Some(JobEnd { id, .. }) = entry.read() {
            self.running.remove(&id);
        }
    }
}

impl LogInvariant for Started {
    const ID: &'static str = "jobs-local/ends-once";

    fn check(&self, next: &Entry) -> Result<(), String> {
        match next.read() {
            Some(JobEnd { id, .. }) if !self.running.contains(&id) => {
                Err(format!("{id} is not running"))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fires_on_a_second_end() {
        let session = seam_session::Session::in_memory::<Started>();
        let end = JobEnd { id: "j".into(), status: seam_jobs::JobStatus::Completed };
        session.append(&JobStart { id: "j".into(), label: String::new() }).unwrap();
        session.append(&end).unwrap();
        assert!(session.append(&end).unwrap_err().to_string().contains(Started::ID));
    }
}
