//! Anthropic's Messages, which DeepSeek and llama.cpp speak too.

mod decode;
mod encode;

use kernel::{Ctx, Fault, Plugin, Use};
use seam_llm::Request;
use seam_session::Failure;
use seam_wire::{Decoder, Endpoint, Post, Transport, Wire};

/// Registers the wire `anthropic-messages`.
pub struct MessagesWire;

impl Plugin for MessagesWire {
    const NAME: &'static str = "wire-messages";
    type Config = ();
    type Needs = Use<dyn Transport>;

    async fn start(ctx: Ctx, transport: Self::Needs, (): ()) -> Result<(), Fault> {
        transport.register(&ctx, "anthropic-messages", Box::new(Self))?;
        Ok(())
    }
}

impl Wire for MessagesWire {
    fn encode(&self, request: &Request, endpoint: &Endpoint) -> Result<Post, Failure> {
        if endpoint.quirks.is_on_vertex {
            let model = crate::shared::path_segment(&request.header.config.model);
            let url = format!(
                "{}/publishers/anthropic/models/{model}:streamRawPredict",
                endpoint.base_url
            );
            return Ok(Post {
                url,
                headers: endpoint.bearer(),
                body: encode::body(request, endpoint)?,
            });
        }
        // Gateways publish their root both with and without the version.
        let root = endpoint.base_url.strip_suffix("/v1").unwrap_or(&endpoint.base_url);
        let mut headers = vec![("anthropic-version".into(), "2023-06-01".into())];
        headers.extend(endpoint.key.clone().map(|key| ("x-api-key".into(), key)));
        Ok(Post {
            url: format!("{root}/v1/messages"),
            headers,
            body: encode::body(request, endpoint)?,
        })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::MessagesDecoder>::default()
    }
}
