//! Stands in for the model, and for the calls that must not run again.

use std::path::PathBuf;

use futures::{StreamExt, stream};
use kernel::{Fault, Use};
use parking_lot::Mutex;
use seam_agent::Agent;
use seam_history::Replayed;
use seam_llm::{Chunk, ChunkStream, Finish, Request, RequestCheck, code};
use seam_sandbox::SandboxPolicy;
use seam_session::{CallResult, Failure, Step};
use seam_tools::{Invocation, Output};

use crate::compare::{Comparer, difference};
use crate::scratch::StaysInScratch;
use crate::script::Script;

const CODE: &str = "REPLAY";

pub(crate) struct Understudy {
    pub(crate) check: Use<dyn RequestCheck>,
    pub(crate) sandbox: Use<dyn SandboxPolicy>,
    pub(crate) scratch: PathBuf,
    pub(crate) state: Mutex<State>,
}

pub(crate) struct State {
    pub(crate) progress: console::Progress,
    pub(crate) script: Script,
    pub(crate) comparer: Comparer,
    /// How far the recorded turn numbers are ahead, since a turn that got no input is skipped.
    pub(crate) turn_offset: u32,
    pub(crate) outcome: Replayed,
}

impl Understudy {
    /// The recorded reply if `request` is the recorded one. Any failure ends the turn.
    pub(crate) fn answer(&self, agent: &Agent, request: &Request) -> Result<ChunkStream, Fault> {
        self.check.check(request)?;
        let State { script, comparer, turn_offset, outcome, progress } = &mut *self.state.lock();
        let mut at = request.session.step();
        at.turn = at.turn.wrapping_add(*turn_offset);
        let over = || Failure::new(CODE, "the recording has no reply to this request");
        if outcome.difference.is_some() {
            return Err(over().into());
        }
        if request.purpose.is_some() {
            // With no summary, the step's own request goes ahead, and shows what has changed.
            let summary =
                script.summaries.iter().find(|(step, _)| *step == at).map(|(_, summary)| summary);
            let text = summary.ok_or_else(|| {
                Failure::new(code::EMPTY_RESPONSE, "the recording has no summary here")
            })?;
            return Ok(stream::iter([Chunk::Text(text.clone()), Chunk::Finish(Finish::Stop)])
                .map(Ok)
                .boxed());
        }
        let Some(recorded) = script.requests.pop_front_if(|next| next.at.turn <= at.turn) else {
            if !script.broken_off.contains(&at.turn) {
                let last = request.history.newest_first().next().map(|message| message.text());
                let texts = [String::new(), last.unwrap_or_default()];
                outcome.difference =
                    Some(difference(at, "the recorded turn ended without this request", texts));
            }
            return Err(over().into());
        };
        progress.step();
        outcome.difference = comparer.difference(&recorded, request);
        outcome.matched += usize::from(outcome.difference.is_none());
        let reply = recorded.reply.filter(|_| outcome.difference.is_none()).ok_or_else(over)?;
        let next = Step { step: recorded.at.step.saturating_add(1), ..recorded.at };
        for (_, said) in script.steering.extract_if(.., |(at, _)| *at == next) {
            agent.inject(said)?;
        }
        Ok(stream::iter(script.chunks(reply)).map(Ok).boxed())
    }

    /// The recorded result of a call that was interrupted; `None` lets the call run.
    pub(crate) async fn intercept(&self, call: &Invocation) -> Result<Option<Output>, Fault> {
        StaysInScratch::check(&self.sandbox.confinement(call).await?, &self.scratch)?;
        let script = &self.state.lock().script;
        let recorded =
            script.interrupted.get(&call.id).and_then(|entry| entry.read::<CallResult>());
        Ok(recorded.map(|CallResult { message, error, .. }| {
            let mut output =
                error.map(|error| Output::from(Failure::new(&error.code, ""))).unwrap_or_default();
            output.content = script.moved(message).content;
            output
        }))
    }

    /// Notes a recorded request of `turn` or earlier that has not come, and why.
    pub(crate) fn close(&self, turn: u32, cause: String) {
        let State { script, outcome, .. } = &mut *self.state.lock();
        if let Some(missing) = script.requests.front().filter(|next| next.at.turn <= turn) {
            let texts = [String::new(), cause];
            outcome
                .difference
                .get_or_insert_with(|| difference(missing.at, "this request was not made", texts));
        }
    }

    pub(crate) fn outcome(&self) -> Replayed {
        self.state.lock().outcome.clone()
    }
}
