//! The providers of `web_search` and `web_fetch`, and the row that chooses among them.

mod content;
mod deepseek;
mod fetch;
mod guard;
mod invariant;
mod markdown;
mod registry;
mod request;
mod searxng;

pub use deepseek::DeepSeekSearch;
pub use fetch::HttpFetcher;
pub use registry::WebRegistry;
pub use searxng::SearxngSearch;
