//! Shows a run as its log grows, and decides how it ended.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use seam_agent::AnswerAccepted;
use seam_client::{Event, Fact, State, Submitted, Update};
use seam_llm::{RetryScheduled, Spend};
use seam_session::{AssistantMessage, Cut, Failure, Message, Projection, SessionId, TurnEndReason};
use serde_json::{Value, json};

use crate::{activity, json};

/// Reports a run that could not begin, and returns the exit code.
pub(crate) fn refuse(failure: &Failure, as_json: bool) -> u8 {
    if as_json {
        // Stderr and the exit code say it too.
        let _ = console::out(&json!({ "type": "error", "message": failure.message }).to_string());
    }
    fail(failure)
}

/// Prints what a command has said without the model. `kept` is the session, unless it is gone.
pub(crate) fn report(
    answer: Submitted,
    kept: Option<SessionId>,
    state: &State,
    as_json: bool,
) -> u8 {
    let (text, id) = match answer {
        Submitted::Switched { text, session } => {
            (format!("{text}\nGo on with --continue, or --session-id {session}"), Some(session))
        }
        Submitted::Answered { text, offers, .. } if offers.is_empty() => (text, kept),
        Submitted::Answered { text, offers, .. } => (
            format!(
                "{text}\nYou can go on with:\n{}",
                seam_client::NextCommand::list(&offers, "  ")
            ),
            kept,
        ),
        Submitted::Sent(_) => (String::new(), kept),
    };
    if !as_json {
        return console::answer(&text);
    }
    let first = json!({ "type": "session", "sessionId": id, "cwd": state.cwd });
    console::answer(&format!("{first}\n{}", json!({ "type": "final", "text": text })))
}

fn fail(failure: &Failure) -> u8 {
    console::fail(&failure.code, failure)
}

pub(crate) struct View {
    session: SessionId,
    json: Option<json::Events>,
    shows_activity: bool,
    names_session: bool,
    retry_at: Option<Instant>,
    last_reply: Option<AssistantMessage>,
    /// With `--output-schema`, the answer in place of the last reply's text.
    accepted: Option<Value>,
    spend: Spend,
    ending: Option<TurnEndReason>,
    stdout: io::Result<()>,
}

impl View {
    pub(crate) fn begin(
        session: &SessionId,
        state: &State,
        as_json: bool,
        show_activity: Option<bool>,
    ) -> Self {
        let is_watched = io::stderr().is_terminal();
        let (session, json) = (session.clone(), as_json.then(json::Events::default));
        let mut view = Self {
            spend: state.spend.clone(),
            accepted: None,
            session,
            json,
            shows_activity: show_activity.unwrap_or(is_watched),
            names_session: is_watched && show_activity.is_none() && !as_json,
            retry_at: None,
            last_reply: None,
            ending: None,
            stdout: Ok(()),
        };
        if as_json {
            view.emit(&json!({ "type": "session", "sessionId": view.session, "cwd": state.cwd }));
        }
        view
    }

    pub(crate) fn show(&mut self, update: Update) {
        let Event::Logged(entry, fact) = update.event else { return };
        if self.retry_at.take().is_some() {
            console::status("");
        }
        self.spend.apply(&entry);
        for event in
            self.json.as_mut().map(|json| json.of(&entry, &fact, &self.spend)).unwrap_or_default()
        {
            self.emit(&event);
        }
        if let Some(line) = self.shows_activity.then(|| activity::line(&entry, &fact)).flatten() {
            console::note(&line);
        }
        if let Fact::Replied(reply) = *fact {
            for thought in reply.message.reasoning().filter(|_| self.json.is_none()) {
                console::note(&format!("dsh: reasoning:\n{thought}"));
            }
            self.last_reply = Some(reply);
        } else if let Fact::Retrying(RetryScheduled { retry, delay_ms, failure, .. }) = *fact {
            let delay = Duration::from_millis(delay_ms);
            console::note(&format!(
                "dsh: warning: {failure}; retry {retry} in {:.1}s",
                delay.as_secs_f64()
            ));
            self.retry_at = io::stderr().is_terminal().then(|| Instant::now() + delay);
        } else if let Some(AnswerAccepted { value }) = entry.read() {
            self.accepted = Some(value);
        } else if let Fact::TurnEnded(reason) = *fact {
            self.ending = Some(reason);
        }
    }

    pub(crate) fn name_killed(&mut self, job: &seam_client::Job) {
        let label = text::excerpt(&job.label, 200);
        console::note(&format!(
            "dsh: warning: the job {} ({label}) was still running, and has been killed",
            job.id
        ));
        if self.json.is_some() {
            self.emit(&json!({ "type": "job_killed", "jobId": job.id, "label": job.label }));
        }
    }

    pub(crate) fn is_counting_down(&self) -> bool {
        self.retry_at.is_some()
    }

    pub(crate) fn tick(&mut self) {
        let left = self.retry_at.and_then(|at| at.checked_duration_since(Instant::now()));
        console::status(
            &left
                .map(|left| format!("retrying in {}s (Ctrl-C stops)", left.as_secs() + 1))
                .unwrap_or_default(),
        );
        self.retry_at = left.and(self.retry_at);
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.stdout.is_err()
    }

    /// Prints the answer, and returns the exit code.
    pub(crate) fn end(mut self, run: Result<(), Failure>) -> u8 {
        let verdict = run.and_then(|()| self.verdict());
        let keeps_text = verdict.as_ref().err().is_none_or(|failure| failure.code == "MAX_TOKENS");
        let answer = self
            .last_reply
            .take()
            .filter(|_| keeps_text)
            .map(|reply| reply.message.text())
            .unwrap_or_default();
        let accepted = self.accepted.take().filter(|_| keeps_text);
        let answer = accepted.map_or(answer, |value| value.to_string());
        match self.json {
            Some(_) => self.emit(&json!({ "type": "final", "text": answer })),
            None => self.stdout = console::out(&answer),
        }
        if self.names_session {
            console::note(&format!("dsh: {}", self.spend.run));
            console::note(&format!("dsh: to go on, add --session-id {}", self.session));
        }
        let printed = self
            .stdout
            .map_err(|error| Failure::new("OUTPUT", format!("cannot write to stdout: {error}")));
        printed.and(verdict).map_or_else(|failure| fail(&failure), |()| 0)
    }

    fn verdict(&self) -> Result<(), Failure> {
        let is_cut =
            self.last_reply.as_ref().is_some_and(|reply| reply.cut == Some(Cut::MaxTokens));
        let (code, message) = match self.ending.clone() {
            Some(TurnEndReason::MaxTokens) if is_cut => {
                ("MAX_TOKENS", "the output limit cut the answer; raise `maxTokens`".into())
            }
            Some(reason @ (TurnEndReason::Completed | TurnEndReason::MaxTokens)) => {
                if reason == TurnEndReason::MaxTokens {
                    console::note(
                        "dsh: warning: the output limit cut an earlier reply of this turn",
                    );
                }
                let is_answer = |reply: &Message| {
                    !reply.text().trim().is_empty() || reply.calls().next().is_some()
                };
                if self.last_reply.as_ref().is_some_and(|reply| is_answer(&reply.message)) {
                    return Ok(());
                }
                (seam_llm::code::EMPTY_RESPONSE, "the turn ended with no answer".into())
            }
            Some(TurnEndReason::Error { error }) => return Err(error),
            Some(TurnEndReason::MaxSteps) => {
                ("MAX_STEPS", "the step budget ran out before the task was done".into())
            }
            Some(TurnEndReason::Blocked { message }) => ("BLOCKED", message),
            Some(TurnEndReason::Aborted { cause }) => {
                ("ABORTED", format!("the turn was stopped ({cause})"))
            }
            _ => ("ABORTED", "the turn did not finish".into()),
        };
        Err(Failure::new(code, message))
    }

    fn emit(&mut self, event: &Value) {
        if self.stdout.is_ok() {
            self.stdout = console::out(&event.to_string());
        }
    }
}
