//! Only a child that the log knows can end, so every result traces back to the call that asked.

use std::collections::HashMap;

use seam_session::{Entry, Forked, LogInvariant, Projection, Seq, SessionId};
use seam_subagent::{ChildCreated, ChildSettled};

impl LogInvariant for Children {
    const ID: &'static str = "subagent-local/settled-is-known";

    fn check(&self, next: &Entry) -> Result<(), String> {
        match next.read::<ChildSettled>() {
            Some(end) if !self.by_id.contains_key(&end.child_id) => {
                Err("a child that was never created has ended".into())
            }
            _ => Ok(()),
        }
    }
}

/// Each child's entries: its creation, and its latest end.
#[derive(Default)]
pub(crate) struct Children {
    pub(crate) by_id: HashMap<SessionId, (Seq, Option<Seq>)>,
}

impl Projection for Children {
    fn apply(&mut self, entry: &Entry) {
        if let Some(ChildCreated { child_id, .. }) = entry.read() {
            self.by_id.insert(child_id, (entry.seq(), None));
        } else if let Some(ChildSettled { child_id, .. }) = entry.read() {
            self.by_id.entry(child_id).and_modify(|(_, end)| *end = Some(entry.seq()));
        } else if Forked::marks(entry) {
            self.by_id.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fires_on_the_end_of_a_stranger() {
        let session = seam_session::Session::in_memory::<Children>();
        let end =
            ChildSettled { child_id: "stranger".into(), outcome: Ok(crate::Answer::default()) };
        assert!(session.append(&end).unwrap_err().to_string().contains(Children::ID));
    }
}
