//! Keeps the start and the end of an old tool result, where its point usually is.

use std::sync::Arc;

use kernel::{Ctx, Fault, Plugin, Service};
use seam_context::{Pruner, abridge_message};
use seam_session::{Block, Message};

/// Provides the pruner.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct HeadAndTail {
    /// A longer result is pruned.
    threshold_chars: usize,
    /// How much of its start remains.
    head_chars: usize,
    /// How much of its end remains.
    tail_chars: usize,
}

impl Default for HeadAndTail {
    fn default() -> Self {
        Self { threshold_chars: 8192, head_chars: 4096, tail_chars: 1024 }
    }
}

impl Plugin for HeadAndTail {
    const NAME: &'static str = "compaction-tool-result-pruner";
    const PROVIDES: &'static [&'static str] = &[<dyn Pruner>::KEY];
    type Config = Self;
    type Needs = ();

    async fn start(ctx: Ctx, (): (), pruner: Self) -> Result<(), Fault> {
        if pruner.head_chars.saturating_add(pruner.tail_chars) >= pruner.threshold_chars {
            return Err(
                "`headChars` and `tailChars` together must be below `thresholdChars`".into()
            );
        }
        ctx.provide::<dyn Pruner>(Arc::new(pruner))?;
        Ok(())
    }
}

impl Pruner for HeadAndTail {
    fn prune(&self, result: &Message) -> Option<Message> {
        let is_short = |block: &Block| matches!(block, Block::Text { text } if text.len() <= self.threshold_chars);
        (!result.content.iter().all(is_short))
            .then(|| abridge_message(result, self.head_chars, self.tail_chars))
    }
}
