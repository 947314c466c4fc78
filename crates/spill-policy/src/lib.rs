//! Keeps any one tool result from flooding the context.

mod invariant;

use kernel::{Band, Ctx, Fault, Late, Next, Plugin};
use seam_session::{Block, SessionId};
use seam_spill::Spills;
use seam_tools::{Output, PostExecute};

const BYTES_PER_TOKEN: usize = 4;

/// Cuts long results.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SpillPolicy {
    /// The longest result that the model gets whole, at four bytes a token.
    max_inline_tokens: usize,
}

impl Default for SpillPolicy {
    fn default() -> Self {
        Self { max_inline_tokens: 12_500 }
    }
}

impl Plugin for SpillPolicy {
    const NAME: &'static str = "spill-policy";
    type Config = Self;
    type Needs = Late<dyn Spills>;

    async fn start(ctx: Ctx, spills: Self::Needs, config: Self) -> Result<(), Fault> {
        let limit = config.max_inline_tokens.saturating_mul(BYTES_PER_TOKEN);
        ctx.in_band(Band::First)
            .around(move |done: PostExecute, next| cap(done, next, limit, spills.clone()))?;
        Ok(())
    }
}

async fn cap(
    done: PostExecute,
    next: Next<PostExecute>,
    limit: usize,
    spills: Late<dyn Spills>,
) -> Result<Output, Fault> {
    let call = done.call.clone();
    let mut output = next.run(done).await?;
    let whole = Block::text_of(&output.content);
    if whole.len() <= limit || output.is_paged {
        return Ok(output);
    }
    let (head, tail) = (text::head(&whole, limit / 2), text::tail(&whole, limit / 2));
    let omitted = whole.len() - head.len() - tail.len();
    let place = save(&spills, call.agent.session().id(), &whole).await.unwrap_or_default();
    output.is_cut = true;
    output.content.retain(|block| !matches!(block, Block::Text { .. }));
    output.content.insert(
        0,
        Block::text(format!("{head}\n[... {omitted} bytes omitted{place} ...]\n{tail}")),
    );
    Ok(output)
}

async fn save(spills: &Late<dyn Spills>, session: &SessionId, whole: &str) -> Option<String> {
    let mut file = spills.get()?.create(session, "result").await.ok()?;
    let part = if file.append(whole.as_bytes()).await { "all" } else { "the start" };
    Some(format!("; {part} of this result is in {}", file.path().display()))
}
