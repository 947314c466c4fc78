//! A snapshot after a change closes one from before it, so no span takes in the user's own work.

use seam_session::{Entry, LogInvariant, Projection};

use crate::spans::Snapshotted;

#[derive(Default)]
pub(crate) struct Paired {
    is_open: bool,
}

impl Projection for Paired {
    fn apply(&mut self, entry: &Entry) {
        self.is_open = match entry.read() {
            Some(event) => matches!(event, Snapshotted::Before(_)),
            None => self.is_open && !entry.is::<seam_session::Resumed>(),
        };
    }
}

impl LogInvariant for Paired {
    const ID: &'static str = "rewind-local/paired";

    fn check(&self, next: &Entry) -> Result<(), String> {
        match next.read() {
            Some(Snapshotted::After(_)) if !self.is_open => Err("no snapshot came before".into()),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spans::Snapshot;

    #[test]
    fn fires_on_an_end_with_no_start() {
        let session = seam_session::Session::in_memory::<Paired>();
        let snapshot = Snapshot { root: "/".into(), id: 1, head: None };
        session.append(&Snapshotted::Before(snapshot.clone())).unwrap();
        let after = Snapshotted::After(snapshot);
        session.append(&after).unwrap();
        assert!(session.append(&after).unwrap_err().to_string().contains(Paired::ID));
    }
}
