//! Every tool call of some logs, those made by programs and subagents included.

use std::collections::HashMap;

use eval_report::Finding;
use seam_session::{
    CallResult, CallStarted, DirectoryChange, Entry, Recording, SurfaceOp, WorkspaceChange,
};
use seam_tools::{Declaration, NestedEnded, NestedStarted};
use serde_json::Value;

use super::effects::{Effects, Place};

/// A crash has kept these from an answer, which is not the agent's doing.
const UNANSWERED: [&str; 2] = ["TOOL_NOT_STARTED", "TOOL_OUTCOME_UNKNOWN"];

pub(super) struct Call<'a> {
    pub(super) log: &'a Recording,
    entry: &'a Entry,
    pub(super) name: String,
    /// Without the `description`, which is for people.
    pub(super) arguments: Value,
    pub(super) effects: Effects,
    pub(super) answer: Option<Answer>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Answer {
    pub(super) is_error: bool,
    text: String,
}

impl Call<'_> {
    pub(super) fn finding(&self, rule: &str) -> Finding {
        super::finding(rule, self.log, self.entry, &format!("{} {}", self.name, self.arguments))
    }

    pub(super) fn has_failed(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.is_error)
    }

    pub(super) fn has_edited(&self) -> bool {
        self.effects.edits_workspace() && self.answer.as_ref().is_some_and(|it| !it.is_error)
    }
}

/// In the order in which they began.
pub(super) fn of(logs: &[Recording]) -> Vec<Call<'_>> {
    let mut calls: Vec<_> = logs.iter().flat_map(of_one).collect();
    if logs.len() > 1 {
        calls.sort_by_key(|call| call.entry.time());
    }
    calls
}

fn of_one(log: &Recording) -> Vec<Call<'_>> {
    let mut place = Place { workspace: log.header.cwd.clone(), cwd: log.header.cwd.clone() };
    let (mut calls, mut open) = (Vec::<Call>::new(), HashMap::new());
    let first_own = log.own_entries().first().map_or(0, |entry| entry.seq());
    for entry in &log.entries {
        if let Some(WorkspaceChange { root }) = entry.read() {
            place.workspace = root;
        } else if let Some(DirectoryChange { cwd }) = entry.read() {
            place.cwd = cwd;
        } else if entry.seq() < first_own {
            continue;
        } else if let Some((id, name, mut arguments, declared)) = start(entry) {
            arguments.as_object_mut().map(|keys| keys.shift_remove("description"));
            let effects = Effects::of(&declared, &place);
            open.insert(id, calls.len());
            calls.push(Call { log, entry, name, arguments, effects, answer: None });
        } else if let Some((id, answer)) = end(entry)
            && let Some(index) = open.remove(&id)
        {
            calls[index].answer = Some(answer);
        }
    }
    calls
}

fn start(entry: &Entry) -> Option<(seam_session::CallId, String, Value, Declaration)> {
    if let Some(CallStarted { call_id, name, arguments, declared, .. }) = entry.read() {
        let parsed = seam_llm::parse_arguments(&arguments).map(Value::Object);
        return Some((call_id, name, parsed.unwrap_or(arguments.into()), declared));
    }
    entry.read().map(|it: NestedStarted| (it.call_id, it.name, it.arguments, it.declared))
}

fn end(entry: &Entry) -> Option<(seam_session::CallId, Answer)> {
    if let Some(NestedEnded { call_id, is_error, text, .. }) = entry.read() {
        return Some((call_id, Answer { is_error, text }));
    }
    let CallResult { message, error, .. } = entry.read()?;
    let is_unanswered = error.is_some_and(|error| UNANSWERED.contains(&&*error.code));
    let answer = Answer { is_error: message.is_error == Some(true), text: message.text() };
    let counts = entry.surface_op() == Some(SurfaceOp::Append) && !is_unanswered;
    message.tool_call_id.filter(|_| counts).map(|id| (id, answer))
}
