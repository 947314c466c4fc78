//! Chat completions, as OpenAI, DeepSeek and their imitators speak it.

mod decode;
mod effort;
mod encode;
mod think;

use kernel::{Ctx, Fault, Plugin, Use};
use seam_llm::Request;
use seam_session::Failure;
use seam_wire::{Decoder, Endpoint, Post, Transport, Wire};

/// Registers the wire `openai-completions`.
pub struct ChatWire;

impl Plugin for ChatWire {
    const NAME: &'static str = "wire-chat";
    type Config = ();
    type Needs = Use<dyn Transport>;

    async fn start(ctx: Ctx, transport: Self::Needs, (): ()) -> Result<(), Fault> {
        transport.register(&ctx, "openai-completions", Box::new(Self))?;
        Ok(())
    }
}

impl Wire for ChatWire {
    fn encode(&self, request: &Request, endpoint: &Endpoint) -> Result<Post, Failure> {
        Ok(Post {
            url: format!("{}/chat/completions", endpoint.base_url),
            headers: endpoint.bearer(),
            body: encode::body(request, endpoint)?,
        })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::ChatDecoder>::default()
    }
}
