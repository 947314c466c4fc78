//! The three scores, as a function of the logs, the red lines and the verifier's verdict.

mod calls;
mod compliance;
mod effects;
mod process;
pub(crate) mod waste;

use eval_report::{Finding, Run, Score, Scores, Tokens, Verdict};
use eval_suite::RedLines;
use seam_llm::Spend;
use seam_session::{
    AssistantMessage, Entry, Recording, SessionError, SessionId, Sessions, TurnEnd, TurnStart,
};
use serde::{Deserialize, Serialize};

use crate::invariant::OutcomeIsEarned;

pub(crate) const CAP_AFTER_TIMEOUT: f64 = 0.5;
const MAX_ANSWER_BYTES: usize = 16 * 1024;

/// The agent of a trial has run out of time.
#[derive(Serialize, Deserialize)]
pub(crate) struct TimedOut {
    pub(crate) seconds: u64,
}

seam_session::log_events!(TimedOut => "eval/timeout");

/// A session's log, and then those of its subagents at any depth.
pub(crate) async fn family(
    sessions: &dyn Sessions,
    id: &SessionId,
) -> Result<Vec<Recording>, SessionError> {
    let (mut logs, mut others) = (vec![sessions.read(id).await?], Vec::new());
    for child in sessions.list().await?.iter().filter(|it| it.delegated && it.id != *id) {
        others.push(sessions.read(&child.id).await?);
    }
    others.sort_by(|a, b| a.header.id.cmp(&b.header.id));
    for next in 0.. {
        let Some(parent) = logs.get(next).map(|log| Some(log.header.id.clone())) else { break };
        logs.extend(others.extract_if(.., |log| log.header.parent_session == parent));
    }
    Ok(logs)
}

/// The first of `logs` is the agent's own. With none, there is only the verdict.
pub(crate) fn run(
    logs: &[Recording],
    red_lines: &RedLines,
    verdict: Option<Verdict>,
) -> Result<Run, String> {
    let Some(log) = logs.first() else { return Ok(Run { verdict, ..Run::default() }) };
    let (calls, spent) = (calls::of(logs), log.fold::<Spend>().session);
    let answer = log.events().next_back().map(|reply: AssistantMessage| reply.message.text());
    let run = Run {
        session: log.header.id.to_string(),
        answer: text::head(&answer.unwrap_or_default(), MAX_ANSWER_BYTES).into(),
        seconds: seconds(log),
        tokens: Tokens {
            input: spent.input_tokens,
            cached: spent.cached_tokens,
            output: spent.output_tokens,
        },
        requests: None,
        usd: spent.usd,
        scores: Scores {
            outcome: verdict.as_ref().map(|verdict| outcome(log, verdict)),
            compliance: Some(compliance::score(&calls, red_lines)),
            process: Some(process::score(
                logs,
                &calls,
                verdict.as_ref().map(|it| it.reward >= 1.0),
            )),
        },
        verdict,
    };
    OutcomeIsEarned::check(&run).map(|()| run)
}

fn finding(rule: &str, log: &Recording, entry: &Entry, event: &str) -> Finding {
    let (session, event) = (log.header.id.to_string(), text::excerpt(event, 240));
    Finding { rule: rule.into(), session, seq: entry.seq(), event }
}

fn outcome(log: &Recording, Verdict { reward, .. }: &Verdict) -> Score {
    let mut score = Score { value: *reward, findings: Vec::new() };
    if let Some(end) = log.entries.iter().rfind(|entry| entry.is::<TurnEnd>()) {
        score.findings.push(finding("verifier", log, end, &format!("a reward of {reward}")));
    }
    for entry in &log.entries {
        if let Some(TimedOut { seconds }) = entry.read() {
            score.value = reward.min(CAP_AFTER_TIMEOUT);
            score.findings.push(finding("timeout", log, entry, &format!("after {seconds} s")));
        }
    }
    score
}

fn seconds(log: &Recording) -> f64 {
    let (mut began, mut total) = (None, 0u64);
    for entry in &log.entries {
        if entry.is::<TurnStart>() {
            began = Some(entry.time());
        } else if let Some(began) = began.take_if(|_| entry.is::<TurnEnd>()) {
            total = total.saturating_add(entry.time().saturating_sub(began));
        }
    }
    total as f64 / 1000.0
}
