//! Google's `generateContent`, as the Gemini API and Vertex AI speak it.

mod decode;
mod encode;

use kernel::{Ctx, Fault, Plugin, Use};
use seam_llm::Request;
use seam_session::Failure;
use seam_wire::{Decoder, Endpoint, Post, Transport, Wire};

/// Registers the wire `google-generative-ai`.
pub struct GeminiWire;

impl Plugin for GeminiWire {
    const NAME: &'static str = "wire-gemini";
    type Config = ();
    type Needs = Use<dyn Transport>;

    async fn start(ctx: Ctx, transport: Self::Needs, (): ()) -> Result<(), Fault> {
        transport.register(&ctx, "google-generative-ai", Box::new(Self))?;
        Ok(())
    }
}

impl Wire for GeminiWire {
    fn encode(&self, request: &Request, endpoint: &Endpoint) -> Result<Post, Failure> {
        let (publisher, headers) = match endpoint.quirks.is_on_vertex {
            true => ("/publishers/google", endpoint.bearer()),
            false => {
                ("", Vec::from_iter(endpoint.key.clone().map(|key| ("x-goog-api-key".into(), key))))
            }
        };
        let model =
            crate::shared::path_segment(request.header.config.model.trim_start_matches("models/"));
        let url = format!(
            "{}{publisher}/models/{model}:streamGenerateContent?alt=sse",
            endpoint.base_url
        );
        Ok(Post { url, headers, body: encode::body(request, endpoint)? })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::GeminiDecoder>::default()
    }
}
