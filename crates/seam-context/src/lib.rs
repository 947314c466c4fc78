//! The context seam: what fills the model's window, and how room is made.

mod invariant;
mod makeup;
mod size;

use async_trait::async_trait;
use kernel::{CancellationToken, Event, Service, Waterfall};
use seam_agent::Agent;
use seam_session::{Block, Failure, Message};

pub use makeup::{Part, makeup};
pub use size::{Occupancy, Weigh, reported_tokens};

/// Replaces the older part of a history with a summary. Nothing leaves the log.
#[async_trait]
pub trait Compaction: Send + Sync + 'static {
    /// Compacts now, between turns. Returns whether there was anything to compact.
    async fn compact(&self, agent: &Agent, cancel: &CancellationToken) -> Result<bool, Failure>;
}

impl Service for dyn Compaction {
    const KEY: &'static str = "compaction";
}

/// Decides what remains of an old tool result when room is short.
pub trait Pruner: Send + Sync + 'static {
    /// The shorter result, or `None` to keep it whole.
    fn prune(&self, result: &Message) -> Option<Message>;
}

impl Service for dyn Pruner {
    const KEY: &'static str = "pruner";
}

/// History is about to be masked. A listener adds, from the log, what the model must still know
/// however poor the summary is.
pub struct CarryOver {
    /// Whose history.
    pub agent: Agent,
    /// Each a heading line and a list, with the most important items first.
    pub notes: Vec<String>,
}

impl Event for CarryOver {
    const NAME: &'static str = "context/carry-over";
    type Mode = Waterfall;
    type Out = Vec<String>;
}

/// The first `head` and last `tail` bytes of `text`, with a mark for what is left out.
pub fn abridge(text: &str, head: usize, tail: usize) -> String {
    if text.len() <= head.saturating_add(tail) {
        return text.into();
    }
    let (head, tail) = (text::head(text, head), text::tail(text, tail));
    format!("{head}\n[… {} bytes left out …]\n{tail}", text.len() - head.len() - tail.len())
}

/// `message` as [abridged](abridge) text alone.
pub fn abridge_message(message: &Message, head: usize, tail: usize) -> Message {
    let mut text = abridge(&message.text(), head, tail);
    if message.content.iter().any(|block| !matches!(block, Block::Text { .. })) {
        text += "\n[… attachment left out …]";
    }
    let mut shorter = message.clone();
    shorter.content = vec![Block::text(text)];
    shorter
}
