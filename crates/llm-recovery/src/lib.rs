//! An image that a provider refuses would fail every later request too. This masks it.

mod invariant;

use std::sync::Arc;

use kernel::{Ctx, Fault, Next, Plugin};
use seam_agent::{Recovery, RequestFailed};
use seam_llm::code;
use seam_session::{
    Block, CallResult, Failure, Message, Placement, Role, Seq, Surface, UserMessage,
};

const PLACEHOLDER: &str = "\n[image left out: the provider refused it]";
/// Providers have no code for this, and some answer 404 or 500.
const SIGNS: [&str; 3] = ["image", "multimodal", "multi-modal"];

/// Listens for failed requests.
pub struct ImageFallback;

impl Plugin for ImageFallback {
    const NAME: &'static str = "image-fallback";
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        let own = ctx.clone();
        ctx.around(move |failed, next| recover(own.clone(), failed, next))?;
        Ok(())
    }
}

async fn recover(
    ctx: Ctx,
    failed: RequestFailed,
    next: Next<RequestFailed>,
) -> Result<Recovery, Fault> {
    let session = failed.agent.session();
    let refused =
        if blames_an_image(&failed.failure) { session.read(suspects) } else { Vec::new() };
    if refused.is_empty() {
        return next.run(failed).await;
    }
    ctx.warn(format!(
        "the provider refused an image, so the model goes on without it: {}",
        failed.failure
    ));
    for (seq, message) in refused {
        let (mut message, place) = (Message::clone(&message), Placement::replacing(seq, seq));
        message
            .content
            .iter_mut()
            .filter(|block| is_image(block))
            .for_each(|image| *image = Block::text(PLACEHOLDER));
        match message.role {
            Role::Tool => session.append_at(
                &CallResult {
                    at: session.step(),
                    message,
                    error: None,
                    status: None,
                    change: None,
                },
                place,
            )?,
            _ => session.append_at(&UserMessage(message), place)?,
        };
    }
    Ok(Recovery::Retry)
}

fn blames_an_image(failure: &Failure) -> bool {
    let words = failure.message.to_lowercase();
    [code::INVALID_REQUEST, code::SERVER].contains(&&*failure.code)
        && SIGNS.iter().any(|sign| words.contains(sign))
}

/// The messages with images that no reply follows yet; if there are none, all with images.
fn suspects(surface: &Surface) -> Vec<(Seq, Arc<Message>)> {
    let items = surface.items();
    let with_images = |from: usize| -> Vec<_> {
        items[from..]
            .iter()
            .filter(|(_, message)| message.content.iter().any(is_image))
            .cloned()
            .collect()
    };
    let unanswered = with_images(
        items.iter().rposition(|(_, message)| message.role == Role::Assistant).unwrap_or(0),
    );
    if unanswered.is_empty() { with_images(0) } else { unanswered }
}

fn is_image(block: &Block) -> bool {
    matches!(block, Block::Image { .. })
}
