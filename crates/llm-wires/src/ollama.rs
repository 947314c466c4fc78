//! Ollama's own chat protocol. Unlike its chat completions, it can be told the window, and to
//! refuse a prompt that does not fit in place of cutting it.

mod decode;
mod encode;

use kernel::{Ctx, Fault, Plugin, Use};
use seam_llm::Request;
use seam_session::Failure;
use seam_wire::{Decoder, Endpoint, Post, Transport, Wire};

/// Registers the wire `ollama-chat`.
pub struct OllamaWire;

impl Plugin for OllamaWire {
    const NAME: &'static str = "wire-ollama";
    type Config = ();
    type Needs = Use<dyn Transport>;

    async fn start(ctx: Ctx, transport: Self::Needs, (): ()) -> Result<(), Fault> {
        transport.register(&ctx, "ollama-chat", Box::new(Self))?;
        Ok(())
    }
}

impl Wire for OllamaWire {
    fn encode(&self, request: &Request, endpoint: &Endpoint) -> Result<Post, Failure> {
        let url = format!("{}/api/chat", endpoint.base_url.trim_end_matches("/v1"));
        Ok(Post { url, headers: endpoint.bearer(), body: encode::body(request, endpoint)? })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(decode::OllamaDecoder)
    }

    fn streams_lines(&self) -> bool {
        true
    }
}
