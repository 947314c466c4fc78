//! What a replay takes from the log.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use seam_agent::{ModelSelected, PlanModeSet};
use seam_approval::PolicySet;
use seam_history::{RecordedRequest, requests};
use seam_llm::{Chunk, Finish};
use seam_sandbox::{Mode, ModeSet};
use seam_session::{
    AssistantMessage, Block, CallId, CallResult, CallStarted, Cut, Entry, Message, Recording,
    Resumed, Step, StepStart, SurfaceOp, ToolCall, TurnEnd, TurnEndReason, TurnStart, UserMessage,
};

use crate::paths::{relocate, workspaces};

/// The reply to a side request, as compaction logs it.
#[derive(serde::Serialize, serde::Deserialize)]
struct Summarised {
    summary: Vec<Block>,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct ToolsModeSet(serde_json::Value);

seam_session::log_events!(Summarised => "compaction/summary", ToolsModeSet => "tools/mode");

/// What the user did to get one turn.
#[derive(Default)]
pub(crate) struct Cue {
    pub(crate) turn: u32,
    /// Whether a new run began, which forgets what plugins keep outside the log.
    pub(crate) is_resumed: bool,
    pub(crate) is_read_only: bool,
    pub(crate) policy: Option<PolicySet>,
    pub(crate) selections: Vec<ModelSelected>,
    pub(crate) preset: Option<seam_agent::PresetSelected>,
    pub(crate) tools_mode: Option<ToolsModeSet>,
    pub(crate) plan_mode: Option<PlanModeSet>,
    /// What was logged since the turn before, such as the notice of a rewind.
    pub(crate) notices: Vec<Message>,
    pub(crate) input: Vec<Message>,
}

#[derive(Default)]
pub(crate) struct Script {
    pub(crate) requests: VecDeque<RecordedRequest>,
    /// What the user said during a turn, with the step that took it.
    pub(crate) steering: Vec<(Step, Message)>,
    /// Each summary, with the step that it made room for.
    pub(crate) summaries: Vec<(Step, String)>,
    /// The turns that did not reach their own end.
    pub(crate) broken_off: HashSet<u32>,
    /// The results of the steps that were interrupted. Those calls are not run again.
    pub(crate) interrupted: HashMap<CallId, Arc<Entry>>,
    pub(crate) roots: Vec<String>,
    pub(crate) scratch: String,
    as_written: HashMap<CallId, CallStarted>,
}

impl Script {
    pub(crate) fn of(log: &Recording, scratch: String) -> (Self, Vec<Cue>) {
        let mut script = Self {
            requests: requests(log).collect(),
            roots: workspaces(log),
            scratch,
            ..Self::default()
        };
        script.as_written =
            log.events().map(|call: CallStarted| (call.call_id.clone(), call)).collect();
        let (mut cues, mut next, mut at, mut results) =
            (Vec::<Cue>::new(), Cue::default(), None, Vec::new());
        for entry in log
            .entries
            .iter()
            .filter(|entry| !matches!(entry.surface_op(), Some(SurfaceOp::Replace(_))))
        {
            next.is_resumed |= entry.is::<Resumed>();
            next.is_read_only =
                entry.read().map_or(next.is_read_only, |ModeSet { mode }| mode == Mode::ReadOnly);
            next.policy = entry.read().or(next.policy);
            next.selections.extend(entry.read());
            next.preset = entry.read().or(next.preset);
            next.tools_mode = entry.read().or(next.tools_mode);
            next.plan_mode = entry.read().or(next.plan_mode);
            if let Some(TurnStart { turn }) = entry.read() {
                let rights = Cue {
                    is_read_only: next.is_read_only,
                    policy: next.policy.clone(),
                    ..Cue::default()
                };
                cues.push(Cue { turn, ..std::mem::replace(&mut next, rights) });
                script.broken_off.insert(turn);
                at = Some(Step { turn, step: 0 });
            } else if let Some(StepStart(step)) = entry.read() {
                (at, results) = (Some(step), Vec::new());
            } else if let Some((Summarised { summary }, at)) = entry.read().zip(at) {
                script.summaries.push((at, script.in_scratch(&Block::text_of(&summary))));
            } else if entry.is::<CallResult>() {
                results.extend(
                    entry.message().and_then(|result| Some((result.tool_call_id?, entry.clone()))),
                );
            } else if let Some(TurnEnd { turn, reason }) = entry.read() {
                match reason {
                    TurnEndReason::Interrupted | TurnEndReason::Aborted { .. } => {
                        script.interrupted.extend(results)
                    }
                    TurnEndReason::Completed | TurnEndReason::MaxTokens => {
                        script.broken_off.remove(&turn);
                    }
                    _ => {}
                }
                (at, results) = (None, Vec::new());
            } else if let Some(UserMessage(said)) = entry.read() {
                match (at, cues.last_mut()) {
                    (None, _) => next.notices.push(script.moved(said)),
                    _ if said.source.kind != "user" => {}
                    (Some(Step { step: 1, .. }), Some(cue)) => cue.input.push(script.moved(said)),
                    (Some(at), _) => script.steering.push((at, script.moved(said))),
                }
            }
        }
        (script, cues)
    }

    fn in_scratch(&self, text: &str) -> String {
        relocate(text, &self.roots, &self.scratch)
    }

    pub(crate) fn moved(&self, mut message: Message) -> Message {
        for block in &mut message.content {
            if let Block::Text { text } = block {
                *text = self.in_scratch(text);
            }
        }
        message
    }

    /// A reply as the model sent it. Its calls are as written, so a bad one fails as it did.
    pub(crate) fn chunks(&self, reply: AssistantMessage) -> Vec<Chunk> {
        let chunk = |block| match block {
            Block::Text { text } => Some(Chunk::Text(self.in_scratch(&text))),
            Block::Reasoning { text, .. } => Some(Chunk::Reasoning(self.in_scratch(&text))),
            Block::ToolCall(ToolCall { id, name, arguments }) => {
                let (name, arguments) = self
                    .as_written
                    .get(&id)
                    .map_or((&name, &arguments), |call| (&call.name, &call.arguments));
                Some(Chunk::ToolCall(ToolCall {
                    id,
                    name: name.clone(),
                    arguments: self.in_scratch(arguments),
                }))
            }
            _ => None,
        };
        let finish =
            if reply.cut == Some(Cut::MaxTokens) { Finish::MaxTokens } else { Finish::Stop };
        let blocks = reply.message.content.into_iter().filter_map(chunk);
        blocks.chain(reply.usage.map(Chunk::Usage)).chain([Chunk::Finish(finish)]).collect()
    }
}
