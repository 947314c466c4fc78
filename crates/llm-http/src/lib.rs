//! The HTTP transport under every wire.

mod invariant;
mod key_command;
mod masking;
mod refusal;
mod reply;

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use http_client::{Clients, root_cause};
use kernel::{Ctx, Effect, Fault, Late, Plugin, Registry, Service, Use};
use launch::Launch;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use seam_attachments::Attachments;
use seam_llm::{Chunk, ChunkStream, Request, code};
use seam_session::{Failure, Seal};
use seam_wire::{Endpoint, Post, Transport, Wire};
use url::Url;

use masking::KeyStaysSecret;

/// Provides the transport.
pub struct HttpTransport {
    ctx: Ctx,
    wires: Registry<Box<dyn Wire>>,
    clients: Clients,
    key_commands: key_command::KeyCommands,
    attachments: Late<dyn Attachments>,
}

impl Plugin for HttpTransport {
    const NAME: &'static str = "llm-http";
    const PROVIDES: &'static [&'static str] = &[<dyn Transport>::KEY];
    type Config = ();
    type Needs = (Use<Launch>, Late<dyn Attachments>);

    async fn start(ctx: Ctx, (launch, attachments): Self::Needs, (): ()) -> Result<(), Fault> {
        let (wires, clients) = (Registry::new("wire"), Clients::new(&launch));
        let transport = Self {
            ctx: ctx.clone(),
            wires,
            clients,
            key_commands: key_command::KeyCommands::new(&launch),
            attachments,
        };
        ctx.provide::<dyn Transport>(Arc::new(transport))?;
        Ok(())
    }
}

#[async_trait]
impl Transport for HttpTransport {
    fn register(&self, ctx: &Ctx, api: &str, wire: Box<dyn Wire>) -> Result<Effect, kernel::Error> {
        self.wires.insert(ctx, api, wire)
    }

    async fn stream(
        &self,
        mut endpoint: Endpoint,
        request: Request,
    ) -> Result<ChunkStream, Failure> {
        endpoint.attachments = self.attachments.get();
        let Some(command) = endpoint.key_command.take() else {
            return self.send(&endpoint, &request).await;
        };
        endpoint.key = Some(self.key_commands.key(&command, None).await?);
        match self.send(&endpoint, &request).await {
            Err(failure) if failure.code == code::AUTH => {
                let fresh = Some(self.key_commands.key(&command, endpoint.key.as_deref()).await?);
                if std::mem::replace(&mut endpoint.key, fresh) == endpoint.key {
                    return Err(failure);
                }
                self.send(&endpoint, &request).await
            }
            outcome => outcome,
        }
    }
}

impl HttpTransport {
    async fn send(&self, endpoint: &Endpoint, request: &Request) -> Result<ChunkStream, Failure> {
        let secret = KeyStaysSecret::of(endpoint);
        let chunks = self.open(endpoint, request).await.map_err(|failure| secret.mask(failure))?;
        Ok(chunks.map_err(move |failure| secret.mask(failure)).boxed())
    }

    async fn open(&self, endpoint: &Endpoint, request: &Request) -> Result<ChunkStream, Failure> {
        let unknown = || misconfigured(format!("no row provides the `{}` protocol", endpoint.api));
        let wire = self.wires.get(&self.ctx, &endpoint.api).ok_or_else(unknown)?;
        let mut post = wire.encode(request, endpoint)?;
        post.headers.extend(endpoint.headers.clone());
        if let Some(query) = &endpoint.query {
            post.url += &format!("{}{query}", if post.url.contains('?') { '&' } else { '?' });
        }
        let context = post.body.fingerprint.clone();
        let url = Url::parse(&post.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| misconfigured("the base URL must start with http:// or https://"))?;
        // The URL as it can be shown: a password or query in it may be secret.
        let place = format!("{}{}", url.origin().ascii_serialization(), url.path());

        let sent = tokio::time::timeout(endpoint.idle_timeout, self.build(url, post)?.send()).await;
        let response =
            sent.map_err(|_| reply::silence(endpoint.idle_timeout))?.map_err(|error| {
                Failure::new(
                    code::TRANSPORT,
                    format!("cannot reach {place}: {}", root_cause(&error.without_url())),
                )
            })?;
        tracing::debug!(place, status = response.status().as_u16(), "response");
        if !response.status().is_success() {
            return Err(refusal::read(response, &place).await);
        }
        let bind = move |chunk| match chunk {
            Chunk::Seal(seal) if seal.context.is_empty() => {
                Chunk::Seal(Seal { context: context.clone(), ..seal })
            }
            other => other,
        };
        let chunks = reply::chunks(self.ctx.clone(), response, &***wire, endpoint.idle_timeout);
        Ok(chunks.map_ok(bind).boxed())
    }

    fn build(
        &self,
        url: Url,
        Post { headers, body, .. }: Post,
    ) -> Result<reqwest::RequestBuilder, Failure> {
        let length: usize = body.pieces.iter().map(|piece| piece.len()).sum();
        tracing::debug!(bytes = length, "request");
        let request = (self.clients.for_url(&url).map_err(misconfigured)?.post(url))
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream")
            .header(CONTENT_LENGTH, length);
        let pieces = stream::iter(body.pieces).map(Ok::<_, std::convert::Infallible>);
        Ok(request.headers(header_map(headers)?).body(reqwest::Body::wrap_stream(pieces)))
    }
}

/// Of two headers with one name, the later one counts.
fn header_map(headers: Vec<(String, String)>) -> Result<HeaderMap, Failure> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let unsendable =
            format!("the `{name}` header has a line break or control character; check the key");
        let mut value = HeaderValue::try_from(value).map_err(|_| misconfigured(unsendable))?;
        value.set_sensitive(true);
        let illegal = |_| misconfigured(format!("`{name}` is not a legal name for a header"));
        let name = HeaderName::try_from(&name).map_err(illegal)?;
        map.try_insert(name, value).map_err(|_| misconfigured("there are too many headers"))?;
    }
    Ok(map)
}

fn misconfigured(cause: impl ToString) -> Failure {
    Failure::new(code::INVALID_REQUEST, cause)
}
