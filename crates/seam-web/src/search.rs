//! What a provider of searches implements.

use async_trait::async_trait;
use kernel::Fault;

/// A page that a search has found.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// Its address.
    pub url: String,
    /// Its title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// A piece of its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
    /// Its date, in the provider's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published_at: Option<String>,
}

/// Searches the web. The caller limits the time, and cancels by dropping the future.
#[async_trait]
pub trait Searcher: Send + Sync + 'static {
    /// Whether it has the settings and key that it needs. This sends nothing.
    async fn is_set_up(&self) -> bool;

    /// The pages for `query`, best first. No error contains a key. A provider that pays a model
    /// for the search emits `TokensUsed` for `session`.
    async fn search(
        &self,
        query: &str,
        session: &seam_session::Session,
    ) -> Result<Vec<Source>, Fault>;
}
