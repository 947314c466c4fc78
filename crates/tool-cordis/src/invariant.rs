//! Only a plugin whose source is in the log can run, so a resume or a replay can always restore it.

use seam_session::{Entry, LogInvariant};

use crate::defined::{Definitions, Switched};

impl LogInvariant for Definitions {
    const ID: &'static str = "tool-cordis/source-is-logged";

    fn check(&self, next: &Entry) -> Result<(), String> {
        match next.read::<Switched>() {
            Some(Switched { name, .. }) if !self.0.contains_key(&name) => {
                Err("no plugin of that name is defined".into())
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fires_on_running_what_was_never_defined() {
        let session = seam_session::Session::in_memory::<Definitions>();
        let refusal = session.append(&Switched { name: "a".into(), running: true }).unwrap_err();
        assert!(refusal.to_string().contains(Definitions::ID));
    }
}
