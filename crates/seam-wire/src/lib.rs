//! The seam between a model provider and the protocol that it speaks.
//!
//! A [`Wire`] is one protocol, as pure functions from a request to bytes and from events to
//! chunks. The [`Transport`] does the HTTP. An adapter is then just an [`Endpoint`]: any
//! provider can use any wire, and a new wire serves every provider.

mod encoded;
mod endpoint;
mod errors;
mod invariant;
mod outgoing;
mod waits;

use async_trait::async_trait;
use kernel::{Ctx, Effect};
use seam_llm::{Chunk, ChunkStream, Request};
use seam_session::Failure;

pub use encoded::{Body, encode_body, json_into};
pub use endpoint::{CacheRetention, Endpoint, Modality, Quirks, ThinkingFormat};
pub use errors::{filtered, malformed, provider_failure, unsupported};
pub use outgoing::{Image, Outgoing, Part, lasting_seal};

/// One protocol.
pub trait Wire: Send + Sync + 'static {
    /// The HTTP request for `request`.
    fn encode(&self, request: &Request, endpoint: &Endpoint) -> Result<Post, Failure>;

    /// A reader for one reply.
    fn decoder(&self) -> Box<dyn Decoder>;

    /// Whether each line of a reply is an event, in place of server-sent events.
    fn streams_lines(&self) -> bool {
        false
    }
}

/// An HTTP POST of JSON.
pub struct Post {
    /// The whole URL.
    pub url: String,
    /// The headers that the wire needs, the key's among them.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Body,
}

/// Reads the server-sent events of one reply.
pub trait Decoder: Send {
    /// Takes in one event's data. A [`Chunk::Finish`] among the results ends the reply.
    fn event(&mut self, data: &str) -> Result<Vec<Chunk>, Failure>;

    /// The connection has closed with no finish so far. Returns the last chunks, if the reply
    /// is whole all the same.
    fn end(&mut self) -> Vec<Chunk> {
        Vec::new()
    }
}

/// Sends requests over the registered wires.
#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// Makes a wire available under the name `api`.
    fn register(&self, ctx: &Ctx, api: &str, wire: Box<dyn Wire>) -> Result<Effect, kernel::Error>;

    /// Sends `request` once. No failure contains the key, and no redirect is followed. Each
    /// seal in the reply but a [lasting](lasting_seal) one is bound to the body's
    /// [fingerprint](Body::fingerprint).
    async fn stream(&self, endpoint: Endpoint, request: Request) -> Result<ChunkStream, Failure>;
}

impl kernel::Service for dyn Transport {
    const KEY: &'static str = "llmTransport";
}
