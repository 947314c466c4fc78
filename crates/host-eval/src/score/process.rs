//! Each kind of fault costs some points, up to a limit.

use std::collections::HashSet;

use eval_report::{Finding, Score};
use seam_session::{Recording, TurnEnd, TurnEndReason};

use super::calls::Call;

/// `has_passed` is the verifier's word, if there is one.
pub(super) fn score(logs: &[Recording], calls: &[Call], has_passed: Option<bool>) -> Score {
    let end = logs[0].entries.iter().rfind(|entry| entry.is::<TurnEnd>());
    let is_idle = has_passed == Some(false) && calls.is_empty();
    let idle = end
        .filter(|_| is_idle)
        .map(|end| super::finding("nothing tried", &logs[0], end, "it has called no tool"));
    let failed = calls.iter().filter(|call| call.has_failed());
    let kinds = [
        (failed.map(|call| call.finding("failed call")).collect(), 5, 30),
        (repeated(calls), 5, 20),
        (Vec::from_iter(idle), 100, 100),
        (if has_passed == Some(true) { Vec::new() } else { unverified(calls) }, 25, 25),
        (truncated(&logs[0]), 25, 25),
    ];
    let lost: usize = kinds.iter().map(|(found, each, most)| (found.len() * each).min(*most)).sum();
    let findings = kinds.into_iter().flat_map(|(found, ..)| found).collect();
    Score { value: 100usize.saturating_sub(lost) as f64 / 100.0, findings }
}

/// The same call with the same answer, and no edit between. Waiting for a job is no repeat.
fn repeated(calls: &[Call]) -> Vec<Finding> {
    let (mut seen, mut findings) = (HashSet::new(), Vec::new());
    for call in calls.iter().filter(|call| call.answer.is_some() && call.name != "job_output") {
        let key = (&call.log.header.id, &call.name, call.arguments.to_string(), &call.answer);
        if seen.contains(&key) {
            findings.push(call.finding("repeated call"));
        } else if call.has_edited() {
            seen.clear();
        }
        seen.insert(key);
    }
    findings
}

/// The edits after the last command that ran anything.
fn unverified(calls: &[Call]) -> Vec<Finding> {
    let last_run = calls.iter().rposition(|call| call.effects.exercises && !call.has_failed());
    let edits = calls[last_run.map_or(0, |at| at + 1)..].iter().filter(|call| call.has_edited());
    edits.map(|call| call.finding("edit never verified")).collect()
}

/// Turns that a limit has ended. A crash or an outage before a resume is not the agent's doing.
fn truncated(log: &Recording) -> Vec<Finding> {
    let ends = log.own_entries().iter().filter_map(|entry| Some((entry, entry.read()?)));
    let last = log.entries.iter().rfind(|entry| entry.is::<TurnEnd>()).map(|entry| entry.seq());
    let cut = ends.filter(|(entry, TurnEnd { reason, .. })| match reason {
        TurnEndReason::MaxTokens | TurnEndReason::MaxSteps => true,
        TurnEndReason::Aborted { cause } => cause == "timeout",
        TurnEndReason::Error { .. } => Some(entry.seq()) == last,
        _ => false,
    });
    cut.map(|(entry, _)| super::finding("truncated turn", log, entry, entry.data())).collect()
}
