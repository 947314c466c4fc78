//! `dsh eval waste`: the steps that did not move the work on, by cause.

use std::collections::{BTreeMap, HashMap, HashSet};

use seam_llm::RequestCost;
use seam_session::{CallResult, CallStarted, CallStatus, Entry, Recording, SurfaceOp, ToolKind};
use serde::Serialize;
use serde_json::Value;

/// One cause in some sessions.
#[derive(Default, Serialize)]
pub(crate) struct Waste {
    pub(crate) count: u64,
    /// The request that followed each, shared among the causes that came before it.
    pub(crate) usd: f64,
    /// The first, as a session and an entry.
    pub(crate) example: String,
}

/// Adds what `log` has to `all`.
pub(crate) fn add(all: &mut BTreeMap<String, Waste>, log: &Recording) {
    let (mut calls, mut pending) = (Calls::default(), Vec::<String>::new());
    for entry in log.own_entries() {
        if let Some(RequestCost { purpose: None, usd, .. }) = entry.read() {
            let share = usd.unwrap_or_default() / pending.len().max(1) as f64;
            pending.drain(..).for_each(|cause| all.entry(cause).or_default().usd += share);
        }
        for cause in calls.causes(entry) {
            let example = || Waste {
                example: format!("entry {} of {}", entry.seq(), log.header.id),
                ..Waste::default()
            };
            all.entry(cause.clone()).or_insert_with(example).count += 1;
            pending.push(cause);
        }
    }
}

#[derive(Default)]
struct Calls {
    open: HashMap<seam_session::CallId, CallStarted>,
    /// The arguments and the result of each read since the history was last rewritten.
    reads: HashSet<(String, String)>,
}

impl Calls {
    fn causes(&mut self, entry: &Entry) -> Vec<String> {
        if matches!(entry.surface_op(), Some(SurfaceOp::Replace(_))) {
            self.reads.clear();
        } else if let Some(call) = entry.read::<CallStarted>() {
            let repaired =
                call.repaired.is_some().then(|| format!("{}: arguments repaired", call.name));
            self.open.insert(call.call_id.clone(), call);
            return Vec::from_iter(repaired);
        } else if let Some(result) = entry.read::<CallResult>() {
            let call = result.message.tool_call_id.as_ref().and_then(|id| self.open.remove(id));
            return Vec::from_iter(
                call.and_then(|call| {
                    Some(format!("{}: {}", call.name, self.fault(&call, &result)?))
                }),
            );
        } else if entry.kind() == "request/cache-break" {
            let data: Value = serde_json::from_str(entry.data()).unwrap_or_default();
            let parts = data["causes"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|cause| cause["part"].as_str());
            return parts.map(|part| format!("cache miss: {part}")).collect();
        }
        Vec::new()
    }

    fn fault(&mut self, call: &CallStarted, result: &CallResult) -> Option<String> {
        let code =
            result.error.as_ref().map(|error| format!(" ({})", error.code)).unwrap_or_default();
        match result.status() {
            CallStatus::Refused => Some(format!("refused{code}")),
            // A command's exit code is an answer.
            CallStatus::Failed if result.message.is_error == Some(true) => {
                Some(format!("failed{code}"))
            }
            _ if call.declared.kind == ToolKind::Read
                && !self.reads.insert((call.arguments.clone(), result.message.text())) =>
            {
                Some("read again, unchanged".into())
            }
            _ => result.cut.then(|| "output cut".into()),
        }
    }
}
