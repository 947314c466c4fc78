//! A log as steps, each with a row for all that happened in it.

use std::collections::HashMap;
use std::sync::Arc;

use seam_llm::RequestCost;
use seam_session::{
    AssistantMessage, CallResult, CallStarted, Entry, LogEvent, Recording, Seq, StepEnd, StepStart,
    SurfaceOp, TurnStart, Usage, UserMessage,
};
use serde::Deserialize;
use serde_json::Value;
use ui_kit::Lang;

/// After the last of these, a request leaves.
const BEFORE_REQUEST: [&str; 6] = [
    "step/start",
    "system/message",
    "user/message",
    "request/header",
    "llm/retry",
    "compaction/end",
];

/// Who or what an entry comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    User,
    Model,
    Tool,
    Context,
    Request,
    Policy,
    Log,
}

impl Source {
    pub(crate) const ALL: [Self; 7] = [
        Self::User,
        Self::Model,
        Self::Tool,
        Self::Context,
        Self::Request,
        Self::Policy,
        Self::Log,
    ];

    pub(crate) fn name(self) -> &'static str {
        ["user", "model", "tool", "context", "request", "policy", "log"][self as usize]
    }

    pub(crate) fn title(self, lang: Lang) -> &'static str {
        match self {
            Self::User => lang.tr("User"),
            Self::Model => lang.tr("Model"),
            Self::Tool => lang.tr("Tools"),
            Self::Context => lang.tr("Context"),
            Self::Request => lang.tr("Request"),
            Self::Policy => lang.tr("Policy"),
            Self::Log => lang.tr("Bookkeeping"),
        }
    }

    fn of(entry: &Entry) -> Self {
        let is_from_user = |UserMessage(message)| message.source.kind == "user";
        match (entry.kind(), entry.kind().split('/').next()) {
            _ if entry.surface_op().is_some_and(|op| op != SurfaceOp::Append) => Self::Context,
            (UserMessage::TYPE, _) if entry.read().is_some_and(is_from_user) => Self::User,
            (AssistantMessage::TYPE | "llm/retry", _) => Self::Model,
            (RequestCost::TYPE | "subagent/cost" | "tool/nested-result", _) => Self::Log,
            (_, Some("tool" | "subagent" | "job" | "workflow")) => Self::Tool,
            (_, Some("user" | "system" | "compaction")) => Self::Context,
            (_, Some("request" | "model")) => Self::Request,
            (_, Some("approval" | "plan" | "permission")) => Self::Policy,
            ("turn/end", _) if data(entry)["reason"]["kind"] != "completed" => Self::Model,
            _ => Self::Log,
        }
    }
}

pub(crate) struct Row {
    pub(crate) entry: Arc<Entry>,
    pub(crate) source: Source,
    /// For a call, its result.
    pub(crate) result: Option<Arc<Entry>>,
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// For a request besides that of the step, such as a summary's or a subagent's.
    pub(crate) cost: Option<RequestCost>,
}
/// A change that has cost the provider's cache, as `cache-watch` logs it.
#[derive(Deserialize)]
pub(crate) struct Cause {
    pub(crate) part: String,
    pub(crate) change: String,
    pub(crate) seq: Seq,
    pub(crate) row: Option<String>,
}

/// It also has what came between it and the step before.
#[derive(Default)]
pub(crate) struct Step {
    pub(crate) at: seam_session::Step,
    /// The entry of its reply, or else of its start.
    pub(crate) seq: Seq,
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) usage: Usage,
    pub(crate) usd: Option<f64>,
    pub(crate) has_reply: bool,
    pub(crate) first_token_ms: Option<u64>,
    pub(crate) causes: Vec<Cause>,
    pub(crate) is_compacted: bool,
    pub(crate) rows: Vec<Row>,
}

impl Step {
    pub(crate) fn took(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    /// All the tokens of its request.
    pub(crate) fn input(&self) -> u64 {
        self.usage.all_input()
    }

    pub(crate) fn title(&self, lang: Lang) -> String {
        let seam_session::Step { turn, step } = self.at;
        lang.tr_with("Turn {turn}, step {step}", &[("turn", &turn), ("step", &step)])
    }
}

pub(crate) fn data(entry: &Entry) -> Value {
    serde_json::from_str(entry.data()).unwrap_or_default()
}

#[derive(Default)]
pub(crate) struct Trace {
    pub(crate) steps: Vec<Step>,
    /// The step that is being gathered.
    open: Step,
    has_started: bool,
    asked_at: u64,
    /// The row of each call of the open step.
    calls: HashMap<seam_session::CallId, usize>,
}

impl Trace {
    pub(crate) fn of(log: &Recording) -> Self {
        let mut trace = Self::default();
        log.entries.iter().for_each(|entry| trace.apply(entry));
        trace.close_step();
        trace
    }

    fn close_step(&mut self) {
        if std::mem::take(&mut self.has_started) {
            let mut step = std::mem::take(&mut self.open);
            // A request that has failed pays nothing, so its miss is the next one's.
            if !step.has_reply {
                self.open.causes = std::mem::take(&mut step.causes);
            }
            self.steps.push(step);
            self.calls.clear();
        }
    }

    fn apply(&mut self, entry: &Arc<Entry>) {
        if entry.is::<TurnStart>() || entry.is::<StepStart>() {
            self.close_step();
        }
        let (time, step, source) = (entry.time(), &mut self.open, Source::of(entry));
        let mut row =
            Row { entry: entry.clone(), source, result: None, start: time, end: time, cost: None };
        let is_new = entry.surface_op() == Some(SurfaceOp::Append);
        step.is_compacted |= entry.surface_op().is_some() && !is_new;
        if BEFORE_REQUEST.contains(&entry.kind()) {
            self.asked_at = time;
        }
        if let Some(StepStart(at)) = entry.read() {
            (step.at, step.seq, step.start, step.end) = (at, entry.seq(), time, time);
            self.has_started = true;
        } else if let Some(reply) = entry.read::<AssistantMessage>().filter(|_| is_new) {
            (step.seq, step.usage, step.end) = (entry.seq(), reply.usage.unwrap_or_default(), time);
            (row.start, step.has_reply) = (self.asked_at, true);
        } else if let Some(RequestCost { purpose: None, usd, first_token_ms, .. }) = entry.read() {
            (step.usd, step.first_token_ms) =
                (step.usd.into_iter().chain(usd).reduce(|a, b| a + b), first_token_ms);
        } else if let Some(cost) =
            entry.read().or(entry.read().map(|seam_llm::DelegatedCost(cost)| cost))
        {
            (row.source, row.cost) = (Source::Request, Some(cost));
        } else if let Some(CallStarted { call_id, .. }) = entry.read() {
            self.calls.insert(call_id, step.rows.len());
        } else if let Some(CallResult { message, .. }) = entry.read().filter(|_| is_new)
            && let Some(call) = message.tool_call_id.and_then(|id| self.calls.remove(&id))
        {
            (step.rows[call].result, step.rows[call].end) = (Some(entry.clone()), time);
            step.end = time;
            return;
        } else if entry.is::<StepEnd>() {
            step.end = time;
        } else if entry.kind() == "request/cache-break" {
            step.causes.extend(Vec::deserialize(&data(entry)["causes"]).unwrap_or_default());
        }
        step.rows.push(row);
    }

    /// The row that shows the entry `seq`, and the position of its step.
    pub(crate) fn find(&self, seq: Seq) -> Option<(usize, &Row)> {
        let shows =
            |row: &&Row| [&row.entry].into_iter().chain(&row.result).any(|it| it.seq() == seq);
        let mut steps = self.steps.iter().enumerate();
        steps.find_map(|(position, step)| Some((position, step.rows.iter().find(shows)?)))
    }

    pub(crate) fn compactions(&self) -> usize {
        self.steps.iter().filter(|step| step.is_compacted).count()
    }
}

impl Row {
    pub(crate) fn has_failed(&self) -> bool {
        let result = self.result.as_ref().and_then(|result| result.read::<CallResult>());
        result.is_some_and(|result| result.status().is_failure())
            || self.source == Source::Model && !self.entry.is::<AssistantMessage>()
    }

    /// A name, and a line on what it holds.
    pub(crate) fn words(&self) -> (String, String) {
        let (kind, data) = (self.entry.kind(), data(&self.entry));
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        if let Some(message) = self.entry.message() {
            let name =
                message.source.details.get("model").map_or(message.source.kind.clone(), text);
            return (name, crate::messages::gist(&message));
        }
        if let Some(cost) = &self.cost {
            let what = cost.purpose.clone().filter(|_| self.entry.is::<RequestCost>());
            return (
                what.unwrap_or("subagent".into()),
                format!("{}/{}", cost.provider, cost.model),
            );
        }
        let config = &data["header"]["config"];
        match kind {
            CallStarted::TYPE => {
                let arguments = serde_json::from_str(&text(&data["arguments"])).unwrap_or_default();
                (text(&data["name"]), strings(&arguments).join("  "))
            }
            "request/header" => {
                let tools = data["header"]["tools"].as_array().map_or(0, Vec::len);
                let model = format!("{}/{}", text(&config["provider"]), text(&config["model"]));
                (kind.into(), format!("{model}, {tools} tools"))
            }
            _ => (kind.into(), strings(&data).join(" · ")),
        }
    }
}

/// The first few strings in `value`, less ids.
fn strings(value: &Value) -> Vec<&str> {
    let inner: Vec<_> = match value {
        Value::String(text) => return vec![text::head(text, 200)],
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => {
            let named = fields.iter().filter(|(name, _)| !name.to_lowercase().ends_with("id"));
            named.map(|(_, value)| value).collect()
        }
        _ => Vec::new(),
    };
    inner.into_iter().flat_map(strings).take(4).collect()
}
