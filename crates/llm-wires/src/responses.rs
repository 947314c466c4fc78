//! OpenAI's Responses, with nothing stored at the server.

mod decode;
mod encode;

use kernel::{Ctx, Fault, Plugin, Use};
use seam_llm::Request;
use seam_session::Failure;
use seam_wire::{Decoder, Endpoint, Post, Transport, Wire};

/// Registers the wire `openai-responses`.
pub struct ResponsesWire;

impl Plugin for ResponsesWire {
    const NAME: &'static str = "wire-responses";
    type Config = ();
    type Needs = Use<dyn Transport>;

    async fn start(ctx: Ctx, transport: Self::Needs, (): ()) -> Result<(), Fault> {
        transport.register(&ctx, "openai-responses", Box::new(Self))?;
        Ok(())
    }
}

impl Wire for ResponsesWire {
    fn encode(&self, request: &Request, endpoint: &Endpoint) -> Result<Post, Failure> {
        let url = format!("{}/responses", endpoint.base_url);
        Ok(Post { url, headers: endpoint.bearer(), body: encode::body(request, endpoint) })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::ResponsesDecoder>::default()
    }
}
