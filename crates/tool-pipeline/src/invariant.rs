//! A call enters the pipeline once, so nothing that the model asked for runs twice.

use std::collections::HashSet;

use seam_session::{CallId, CallStarted, Entry, LogInvariant, Projection, StepStart};

#[derive(Default)]
pub(crate) struct LoggedOnce {
    started_in_step: HashSet<CallId>,
}

impl Projection for LoggedOnce {
    fn apply(&mut self, entry: &Entry) {
        if entry.is::<StepStart>() {
            self.started_in_step.clear();
        }
        self.started_in_step.extend(entry.read().map(|call: CallStarted| call.call_id));
    }
}

impl LogInvariant for LoggedOnce {
    const ID: &'static str = "tool-pipeline/logged-once";

    fn check(&self, next: &Entry) -> Result<(), String> {
        match next.read::<CallStarted>() {
            Some(call) if self.started_in_step.contains(&call.call_id) => {
                Err(format!("call {} has started already", call.call_id))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use seam_session::{Session, Step};

    use super::*;

    #[test]
    fn fires_when_a_call_starts_again() {
        let session = Session::in_memory::<LoggedOnce>();
        let call = CallStarted {
            declared: Default::default(),
            repaired: None,
            at: Step::default(),
            call_id: "c".into(),
            name: "x".into(),
            arguments: "{}".into(),
        };
        session.append(&call).unwrap();
        assert!(session.append(&call).unwrap_err().to_string().contains(LoggedOnce::ID));
    }
}
