//! Token counts without a tokenizer.

use std::sync::Arc;

use parking_lot::Mutex;
use seam_llm::ToolSpec;
use seam_session::{
    AssistantMessage, Block, Entry, History, Message, Projection, Role, Session, Surface, SurfaceOp,
};

/// Prose has about four, code and Chinese about three.
const BYTES_PER_TOKEN: u64 = 3;
const TOKENS_PER_BLOCK: u64 = 8;
const TOKENS_PER_IMAGE: u64 = 1600;
/// A report further from the estimate than this is not believed: some servers count only what
/// they had not cached.
const SCALES: (f64, f64) = (0.5, 4.0);

/// Something that takes room in a request.
pub trait Weigh {
    /// A rough count of its tokens.
    fn weight(&self) -> u64;
}

impl Weigh for str {
    fn weight(&self) -> u64 {
        (self.len() as u64).div_ceil(BYTES_PER_TOKEN)
    }
}

impl Weigh for Message {
    fn weight(&self) -> u64 {
        let weight = |block: &Block| match block {
            Block::Text { text } | Block::Reasoning { text, .. } => text.weight(),
            Block::ToolCall(call) => call.name.weight() + call.arguments.weight(),
            Block::Image { .. } => TOKENS_PER_IMAGE,
            _ => 0,
        };
        self.content.iter().map(|block| weight(block) + TOKENS_PER_BLOCK).sum()
    }
}

impl Weigh for ToolSpec {
    fn weight(&self) -> u64 {
        serde_json::to_string(self).unwrap_or_default().weight() + TOKENS_PER_BLOCK
    }
}

/// How full a session's next request is.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Occupancy {
    /// The tokens of the whole input.
    pub tokens: u64,
    /// Those of the system prompt and the tools.
    pub fixed: u64,
    scale: f64,
}

/// The size of the last request and its reply, unless history has been rewritten since.
#[derive(Default)]
struct Reported(Option<u64>);

impl Projection for Reported {
    fn apply(&mut self, entry: &Entry) {
        #[derive(serde::Deserialize)]
        struct Counted {
            usage: seam_session::Usage,
        }
        if matches!(entry.surface_op(), Some(SurfaceOp::Replace(_))) {
            self.0 = None;
        } else if entry.is::<AssistantMessage>() {
            let counted = serde_json::from_str::<Counted>(entry.data()).ok();
            self.0 = counted.map(|counted| counted.usage.total_tokens).filter(|total| *total > 0);
        }
    }
}

/// The tokens of `session`'s last request and its reply, as its provider has counted them; `None`
/// if the history has been rewritten since.
pub fn reported_tokens(session: &Session) -> Option<u64> {
    session.read(|reported: &Reported| reported.0)
}

/// Sums from the last measurement, so that a step weighs only what it has added.
#[derive(Default)]
struct Weighed {
    history: (History, u64),
    tools: (Vec<Arc<ToolSpec>>, u64),
    scale: Option<f64>,
}

impl Occupancy {
    /// Measures the request that `session` would make now with `tools`.
    pub fn of(session: &Session, tools: &[Arc<ToolSpec>]) -> Self {
        let (system, history) =
            session.read(|now: &Surface| (now.system().cloned(), now.history().clone()));
        let known = session.local::<Mutex<Weighed>>();
        let known = &mut *known.lock();
        let sum = |messages: Vec<&Arc<Message>>| messages.iter().map(|m| m.weight()).sum::<u64>();
        let of_history = match history.since(&known.history.0) {
            Some(added) => known.history.1 + sum(added),
            None => sum(history.messages()),
        };
        if !tools.iter().map(Arc::as_ptr).eq(known.tools.0.iter().map(Arc::as_ptr)) {
            known.tools = (tools.to_vec(), tools.iter().map(|tool| tool.weight()).sum());
        }
        let fixed = known.tools.1 + system.map_or(0, |system| system.weight());
        let unseen =
            sum(history.newest_first().take_while(|m| m.role != Role::Assistant).collect());
        let seen = fixed + of_history - unseen;
        if let Some(reported) = reported_tokens(session) {
            known.scale = Some((reported as f64 / seen.max(1) as f64).clamp(SCALES.0, SCALES.1));
        }
        known.history = (history, of_history);

        let scale = known.scale.unwrap_or(1.0);
        let tokens = seen as f64 * scale + unseen as f64 * scale.max(1.0);
        Self { tokens: tokens as u64, fixed: (fixed as f64 * scale) as u64, scale }
    }

    /// The tokens of `part`, corrected by what the provider has reported.
    pub fn count(&self, part: &(impl Weigh + ?Sized)) -> u64 {
        (part.weight() as f64 * self.scale) as u64
    }

    /// How many bytes of unfamiliar text are likely to fit in `tokens`.
    pub fn bytes_in(&self, tokens: u64) -> usize {
        (tokens as f64 * BYTES_PER_TOKEN as f64 / self.scale.max(1.0)) as usize
    }
}
