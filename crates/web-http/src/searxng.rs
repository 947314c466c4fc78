//! Search through the JSON API of a SearXNG server.

use async_trait::async_trait;
use http_client::Clients;
use kernel::{Ctx, Fault, Plugin, Use};
use launch::Launch;
use seam_web::{Searcher, Source, Web};
use serde_json::Value;

use crate::request::{Service, items, words};

const SETTING: &str = "web-search-searxng.baseURL";

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The server's address; by default `SEARXNG_BASE_URL`.
    #[serde(rename = "baseURL")]
    base_url: Option<String>,
}

/// Provides searches as `searxng`.
pub struct SearxngSearch {
    base_url: Option<String>,
    clients: Clients,
}

impl Plugin for SearxngSearch {
    const NAME: &'static str = "web-search-searxng";
    type Config = Config;
    type Needs = (Use<Web>, Use<Launch>);

    async fn start(ctx: Ctx, (web, launch): Self::Needs, config: Config) -> Result<(), Fault> {
        let base_url = config.base_url.or_else(|| launch.var("SEARXNG_BASE_URL").map(String::from));
        web.add_searcher(&ctx, "searxng", Self { base_url, clients: Clients::new(&launch) })?;
        Ok(())
    }
}

#[async_trait]
impl Searcher for SearxngSearch {
    async fn is_set_up(&self) -> bool {
        self.base_url.is_some()
    }

    async fn search(&self, query: &str, _: &seam_session::Session) -> Result<Vec<Source>, Fault> {
        let service = Service {
            clients: &self.clients,
            base_url: self.base_url.as_deref().unwrap_or_default(),
            setting: SETTING,
            if_forbidden: "the server's settings.yml must list `json` under `search.formats`",
            key: None,
        };
        let reply = service.ask("/search", |client, mut url| {
            url.query_pairs_mut().append_pair("q", query).append_pair("format", "json");
            client.get(url)
        });
        Ok(sources(&reply.await?)?)
    }
}

fn sources(reply: &Value) -> Result<Vec<Source>, String> {
    let results = reply["results"].as_array();
    let results =
        results.ok_or_else(|| format!("the reply is not SearXNG's; check `{SETTING}`"))?;
    // The server answers 200 even if every engine behind it has failed.
    if let ([], [_, ..]) = (&results[..], items(&reply["unresponsive_engines"])) {
        let engines = text::excerpt(&reply["unresponsive_engines"].to_string(), 300);
        return Err(format!("nothing was found, and these engines failed: {engines}"));
    }
    let source = |result: &Value| {
        Some(Source {
            url: words(&result["url"])?,
            title: words(&result["title"]),
            snippet: words(&result["content"]),
            published_at: words(&result["publishedDate"]),
        })
    };
    Ok(results.iter().filter_map(source).collect())
}
