//! The web seam. Providers register a [`Searcher`] or a [`Fetcher`] with [`Web`], which chooses
//! among them. All that they return was written by strangers.

mod fetch;
mod invariant;
mod search;

use std::sync::Arc;

use kernel::{Ctx, Effect, Fault, Registered, Registry, Service};

pub use fetch::{Body, Fetcher, Gate, Page, Resolver};
pub use search::{Searcher, Source};

/// Holds the providers.
pub struct Web {
    search_provider: Option<String>,
    fetch_provider: Option<String>,
    searchers: Registry<Arc<dyn Searcher>>,
    fetchers: Registry<Arc<dyn Fetcher>>,
}

impl Service for Web {
    const KEY: &'static str = "web";
}

impl Web {
    /// No providers yet. Each argument names the one to choose; by default the first that is set up.
    pub fn new(search_provider: Option<String>, fetch_provider: Option<String>) -> Self {
        let (searchers, fetchers) = (Registry::new("searcher"), Registry::new("fetcher"));
        Self { search_provider, fetch_provider, searchers, fetchers }
    }

    /// Offers the search provider `id`.
    pub fn add_searcher(
        &self,
        ctx: &Ctx,
        id: &str,
        searcher: impl Searcher,
    ) -> Result<Effect, kernel::Error> {
        self.searchers.insert(ctx, id, Arc::new(searcher))
    }

    /// Offers the fetch provider `id`.
    pub fn add_fetcher(
        &self,
        ctx: &Ctx,
        id: &str,
        fetcher: impl Fetcher,
    ) -> Result<Effect, kernel::Error> {
        self.fetchers.insert(ctx, id, Arc::new(fetcher))
    }

    /// The search provider of `ctx`'s scope; `None` if none is chosen or set up.
    pub async fn searcher(&self, ctx: &Ctx) -> Result<Option<Arc<dyn Searcher>>, Fault> {
        let searchers = self.searchers.visible(ctx);
        if let Some(id) = &self.search_provider {
            return named(&searchers, "searchProvider", id).map(Some);
        }
        for searcher in searchers {
            if searcher.is_set_up().await {
                return Ok(Some(Arc::clone(&**searcher)));
            }
        }
        Ok(None)
    }

    /// The fetch provider of `ctx`'s scope.
    pub fn fetcher(&self, ctx: &Ctx) -> Result<Arc<dyn Fetcher>, Fault> {
        let fetchers = self.fetchers.visible(ctx);
        match &self.fetch_provider {
            Some(id) => named(&fetchers, "fetchProvider", id),
            None => {
                Ok(Arc::clone(&***fetchers.first().ok_or("no row provides a way to fetch pages")?))
            }
        }
    }
}

fn named<T: Clone>(providers: &[Arc<Registered<T>>], setting: &str, id: &str) -> Result<T, Fault> {
    let found = providers.iter().find(|provider| provider.name() == Some(id));
    let unknown = || {
        let known: Vec<_> = providers.iter().filter_map(|provider| provider.name()).collect();
        format!("`web.{setting}` is `{}`; use one of: {}", text::excerpt(id, 80), known.join(", "))
    };
    Ok(T::clone(found.ok_or_else(unknown)?))
}
