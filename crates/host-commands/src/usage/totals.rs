//! What each entry of a log adds.

use std::collections::HashSet;
use std::ops::AddAssign;

use seam_llm::{CallConfig, HeaderLogged, RequestCost, RetryScheduled};
use seam_session::{
    AssistantMessage, CallResult, Entry, LogEvent, Recording, StepStart, SurfaceOp, TurnEnd,
    TurnEndReason, TurnStart, Usage,
};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Totals {
    pub(crate) turns: u64,
    pub(crate) requests: u64,
    /// With what was written to the cache, and without what was read from it.
    pub(crate) input_tokens: u64,
    pub(crate) cached_tokens: u64,
    pub(crate) output_tokens: u64,
    /// Of the requests whose price is known.
    pub(crate) known_usd: f64,
    pub(crate) unpriced_requests: u64,
    pub(crate) time_ms: u64,
    pub(crate) failed_turns: u64,
    pub(crate) failed_calls: u64,
    pub(crate) retries: u64,
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        macro_rules! add {
            ($($count:ident),*) => { $(self.$count = self.$count.saturating_add(other.$count);)* };
        }
        add!(turns, requests, input_tokens, cached_tokens, output_tokens, unpriced_requests);
        add!(time_ms, failed_turns, failed_calls, retries);
        self.known_usd += other.known_usd;
    }
}

impl Totals {
    fn of_request(usage: Usage, usd: Option<f64>) -> Self {
        Self {
            requests: 1,
            input_tokens: usage.input_tokens.saturating_add(usage.cache_write_tokens),
            cached_tokens: usage.cache_read_tokens,
            output_tokens: usage.output_tokens,
            known_usd: usd.unwrap_or(0.0),
            unpriced_requests: usd.is_none().into(),
            ..Self::default()
        }
    }
}

/// The few fields that count, of the large entries. Building the rest would be most of the work.
#[derive(Deserialize)]
struct Brief {
    #[serde(default)]
    turn: u32,
    #[serde(default)]
    step: u32,
    usage: Option<Usage>,
    error: Option<IgnoredAny>,
    header: Option<BriefHeader>,
}

#[derive(Deserialize)]
struct BriefHeader {
    config: CallConfig,
}

fn brief<E: LogEvent>(entry: &Entry) -> Option<Brief> {
    entry.is::<E>().then(|| serde_json::from_str(entry.data()).ok())?
}

/// Gives `add` the time, the model and the amount of each thing that counts. What a fork has
/// copied is its parent's.
pub(crate) fn count(log: &Recording, mut add: impl FnMut(u64, &str, Totals)) {
    let entries = log.own_entries();
    let costs = entries.iter().filter_map(|entry| entry.read::<RequestCost>());
    let priced: HashSet<_> = costs
        .filter(|cost| cost.purpose.is_none())
        .map(|cost| (cost.at.turn, cost.at.step))
        .collect();
    let (mut model, mut active, none) = (String::from("unknown"), 0..0, Totals::default());
    for entry in entries {
        let (time, is_new) = (entry.time(), entry.surface_op() == Some(SurfaceOp::Append));
        if let Some(header) = brief::<HeaderLogged>(entry).and_then(|it| it.header) {
            model = format!("{}/{}", header.config.provider, header.config.model);
        } else if let Some(cost) = entry.read::<RequestCost>() {
            add(
                time,
                &format!("{}/{}", cost.provider, cost.model),
                Totals::of_request(cost.usage, cost.usd),
            );
        } else if let Some(reply) = brief::<AssistantMessage>(entry).filter(|_| is_new) {
            active.end = time;
            if !priced.contains(&(reply.turn, reply.step)) {
                add(time, &model, Totals::of_request(reply.usage.unwrap_or_default(), None));
            }
        } else if brief::<CallResult>(entry).is_some_and(|result| is_new && result.error.is_some())
        {
            add(time, &model, Totals { failed_calls: 1, ..none });
        } else if entry.is::<RetryScheduled>() {
            add(time, &model, Totals { retries: 1, ..none });
        } else if entry.is::<TurnStart>() {
            active = time..time;
        } else if entry.is::<StepStart>() {
            active.end = time;
        } else if let Some(TurnEnd { reason, .. }) = entry.read() {
            // A killed turn is closed at the next resume, which may be days later.
            let end = if reason == TurnEndReason::Interrupted { active.end } else { time };
            let time_ms = if active.start == 0 { 0 } else { end.saturating_sub(active.start) };
            let failed_turns = matches!(reason, TurnEndReason::Error { .. }).into();
            add(end.max(active.start), &model, Totals { turns: 1, time_ms, failed_turns, ..none });
            active = 0..0;
        }
    }
}
