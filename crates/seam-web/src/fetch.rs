//! What a provider of pages implements.

use core::net::IpAddr;

use async_trait::async_trait;
use kernel::Fault;

/// What a server has answered, whatever the status.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    /// Its address, after redirects.
    pub url: String,
    /// The HTTP status.
    pub status_code: u16,
    /// Its content.
    pub body: Body,
    /// Whether a limit has cut the content.
    pub truncated: bool,
}

/// A page's content.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "kind", content = "content", rename_all = "lowercase")]
pub enum Body {
    /// An HTML page, turned into Markdown.
    Html(String),
    /// Any other text, as it came.
    Text(String),
}

/// Fetches pages. The caller cancels by dropping the future.
#[async_trait]
pub trait Fetcher: Send + Sync + 'static {
    /// The page at `url`. A model has chosen that, so the provider has to guard where it leads.
    /// It asks `gate` before it looks up any host, that of a redirect too.
    async fn fetch(&self, url: &str, gate: &dyn Gate) -> Result<Page, Fault>;
}

/// Decides which hosts a fetch may reach.
#[async_trait]
pub trait Gate: Send + Sync {
    /// This may wait for a person. The error is for the model.
    async fn admit(&self, host: &str, port: u16) -> Result<(), String>;
}

/// Looks up host names for a [`Fetcher`], in place of the system.
#[async_trait]
pub trait Resolver: Send + Sync + 'static {
    /// Every address of `host`.
    async fn resolve(&self, host: &str) -> std::io::Result<Vec<IpAddr>>;
}

impl kernel::Service for dyn Resolver {
    const KEY: &'static str = "resolver";
}
