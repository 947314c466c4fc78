//! Where a session stands, and how an unfinished turn is closed.

use std::collections::HashSet;

use crate::{
    AssistantMessage, CallId, CallResult, CallStarted, Entry, Failure, LogEvent, Projection,
    Session, SessionError, Step, StepEnd, StepStart, SurfaceOp, TurnEnd, TurnEndReason, TurnStart,
};

const NEVER_STARTED: &str = "the run was interrupted before this call started; it did not run";
const OUTCOME_UNKNOWN: &str = "the run was interrupted during this call, so its outcome is \
                               unknown; check what it did before you repeat it";

/// The current turn and step, and the calls that await a result.
#[derive(Default)]
pub struct Progress {
    pub(crate) at: Step,
    pub(crate) in_turn: bool,
    pub(crate) in_step: bool,
    /// Each with whether it has started.
    pub(crate) open_calls: Vec<(CallId, bool)>,
    used_ids: HashSet<CallId>,
}

impl Progress {
    /// The open or last step. Both numbers are 0 before the first.
    pub fn at(&self) -> Step {
        self.at
    }

    /// Whether any call lacks its result.
    pub fn awaits_results(&self) -> bool {
        !self.open_calls.is_empty()
    }

    /// Whether a step is open.
    pub fn in_step(&self) -> bool {
        self.in_step
    }

    /// Whether any call of the session has had this id.
    pub fn has_call(&self, id: &CallId) -> bool {
        self.used_ids.contains(id)
    }
}

impl Projection for Progress {
    fn apply(&mut self, entry: &Entry) {
        match entry.kind() {
            TurnStart::TYPE => {
                let turn = entry.read().map_or(self.at.turn, |start: TurnStart| start.turn);
                (self.at, self.in_turn, self.in_step) = (Step { turn, step: 0 }, true, false);
                self.open_calls.clear();
            }
            StepStart::TYPE => {
                self.at = entry.read().map_or(self.at, |StepStart(at)| at);
                (self.in_turn, self.in_step) = (true, true);
            }
            StepEnd::TYPE => (self.in_step, self.open_calls) = (false, Vec::new()),
            TurnEnd::TYPE => {
                (self.in_turn, self.in_step, self.open_calls) = (false, false, Vec::new())
            }
            CallStarted::TYPE => {
                let id = entry.read().map(|started: CallStarted| started.call_id);
                let open = self.open_calls.iter_mut().filter(|(open, _)| Some(open) == id.as_ref());
                open.for_each(|(_, started)| *started = true);
            }
            _ if entry.surface_op() != Some(SurfaceOp::Append) => {}
            AssistantMessage::TYPE => {
                let message = entry.message();
                let ids = message.iter().flat_map(|message| message.calls()).map(|call| &call.id);
                self.open_calls = ids.map(|id| (id.clone(), false)).collect();
                self.used_ids.extend(self.open_calls.iter().map(|(id, _)| id.clone()));
            }
            CallResult::TYPE => {
                let answered = entry.message().and_then(|message| message.tool_call_id);
                self.open_calls.retain(|(open, _)| Some(open) != answered.as_ref());
            }
            _ => {}
        }
    }
}

impl Session {
    /// The open or last step.
    pub fn step(&self) -> Step {
        self.read(Progress::at)
    }

    /// Answers any open calls, then ends the step and the turn if they are open. Whatever went
    /// wrong in the turn, the history is valid afterwards.
    pub fn end_turn(&self, reason: TurnEndReason) -> Result<(), SessionError> {
        let (at, in_turn, in_step, open_calls) =
            self.read(|now: &Progress| (now.at, now.in_turn, now.in_step, now.open_calls.clone()));
        for (call, started) in open_calls {
            let failure = match started {
                true => Failure::new("TOOL_OUTCOME_UNKNOWN", OUTCOME_UNKNOWN),
                false => Failure::new("TOOL_NOT_STARTED", NEVER_STARTED),
            };
            self.append(&CallResult::failed(at, &call, &failure))?;
        }
        if in_step {
            self.append(&StepEnd(at))?;
        }
        if in_turn {
            self.append(&TurnEnd { turn: at.turn, reason })?;
        }
        Ok(())
    }
}
