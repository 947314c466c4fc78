//! Search through DeepSeek, which has no endpoint for it: a model uses a tool on the server.

use std::num::NonZeroU32;

use async_trait::async_trait;
use http_client::Clients;
use kernel::{Ctx, Fault, Plugin, Use};
use launch::Launch;
use seam_credentials::Credentials;
use seam_llm::Llm;
use seam_web::{Searcher, Source, Web};
use serde_json::{Value, json};

use crate::request::{Service, items, words};

const PROVIDER: &str = "deepseek-official";
const SETTING: &str = "web-search-deepseek.baseURL";
/// Each is looked for among all the citations.
const MAX_SOURCES: usize = 200;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The root of a Messages API; by default `DEEPSEEK_SEARCH_BASE_URL`, or else that of the
    /// server that DeepSeek's models are reached at.
    #[serde(rename = "baseURL")]
    base_url: Option<String>,
    /// The name of the key; by default that of DeepSeek's models.
    api_key_env: Option<String>,
    /// The model that searches.
    model: String,
    /// The `anthropic-version` header.
    api_version: String,
    /// The most tokens that the model may write.
    max_tokens: NonZeroU32,
    /// The most searches that it may make for one query.
    max_uses: NonZeroU32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            base_url: None,
            api_key_env: None,
            model: "deepseek-flash".into(),
            api_version: "2023-06-01".into(),
            max_tokens: const { NonZeroU32::new(4096).unwrap() },
            max_uses: const { NonZeroU32::new(5).unwrap() },
        }
    }
}

/// Provides searches as `deepseek-official`.
pub struct DeepSeekSearch {
    ctx: Ctx,
    config: Config,
    llm: Use<dyn Llm>,
    credentials: Use<dyn Credentials>,
    clients: Clients,
}

impl Plugin for DeepSeekSearch {
    const NAME: &'static str = "web-search-deepseek";
    type Config = Config;
    type Needs = (Use<Web>, Use<dyn Llm>, Use<dyn Credentials>, Use<Launch>);

    async fn start(
        ctx: Ctx,
        (web, llm, credentials, launch): Self::Needs,
        mut config: Config,
    ) -> Result<(), Fault> {
        config.base_url =
            config.base_url.or_else(|| launch.var("DEEPSEEK_SEARCH_BASE_URL").map(String::from));
        let searcher =
            Self { ctx: ctx.clone(), config, llm, credentials, clients: Clients::new(&launch) };
        web.add_searcher(&ctx, PROVIDER, searcher)?;
        Ok(())
    }
}

#[async_trait]
impl Searcher for DeepSeekSearch {
    async fn is_set_up(&self) -> bool {
        self.access().await.is_ok()
    }

    async fn search(
        &self,
        query: &str,
        session: &seam_session::Session,
    ) -> Result<Vec<Source>, Fault> {
        let ((base_url, key), config) = (self.access().await?, &self.config);
        let body = json!({
            "model": config.model,
            "max_tokens": config.max_tokens,
            "thinking": { "type": "disabled" },
            "tools": [{ "type": "web_search_20250305", "name": "web_search", "max_uses": config.max_uses }],
            "messages": [{ "role": "user", "content": format!("Search the web for this, and cite what you find: {query}") }],
        });
        let service = Service {
            clients: &self.clients,
            base_url: base_url.trim().trim_end_matches('/').trim_end_matches("/v1"),
            setting: SETTING,
            if_forbidden: "check the key",
            key: Some(&key),
        };
        let reply = service.ask("/v1/messages", |client, url| {
            let post = client
                .post(url)
                .header("x-api-key", &key)
                .header("anthropic-version", &config.api_version);
            post.header("content-type", "application/json").body(body.to_string())
        });
        let reply = reply.await?;
        self.ctx.emit(&seam_llm::TokensUsed {
            session: session.clone(),
            config: seam_llm::CallConfig::new(PROVIDER, &config.model),
            purpose: Some("web-search".into()),
            usage: usage(&reply["usage"]),
        });
        Ok(sources(items(&reply["content"]))?)
    }
}

impl DeepSeekSearch {
    /// The URL and the key. Both follow the models': a gateway's key must not go to DeepSeek.
    async fn access(&self) -> Result<(String, String), Fault> {
        let models = self.llm.offer(&self.ctx, PROVIDER).await.unwrap_or_default();
        let beside_models = models.url.map(|url| {
            let root = url.trim().trim_end_matches('/').trim_end_matches("/v1");
            format!("{}/anthropic", root.trim_end_matches("/anthropic"))
        });
        let url = self
            .config
            .base_url
            .clone()
            .or(beside_models)
            .ok_or_else(|| format!("set `{SETTING}`"))?;
        let name = self.config.api_key_env.as_deref().or(models.key_name.as_deref());
        Ok((url, self.credentials.require(name.unwrap_or("DEEPSEEK_API_KEY")).await?))
    }
}

fn usage(counts: &Value) -> Option<seam_session::Usage> {
    let (input_tokens, output_tokens) =
        (counts["input_tokens"].as_u64()?, counts["output_tokens"].as_u64()?);
    let cache_read_tokens = counts["cache_read_input_tokens"].as_u64().unwrap_or(0);
    let total_tokens = input_tokens.saturating_add(output_tokens).saturating_add(cache_read_tokens);
    Some(seam_session::Usage {
        input_tokens,
        output_tokens,
        total_tokens,
        cache_read_tokens,
        ..Default::default()
    })
}

/// The model's own words are left out: it can make up an address.
fn sources(blocks: &[Value]) -> Result<Vec<Source>, String> {
    let searches = || blocks.iter().filter(|block| block["type"] == "web_search_tool_result");
    if !searches().any(|search| search["content"].is_array()) {
        return Err(match searches().find_map(|search| words(&search["content"]["error_code"])) {
            Some(code) => format!("the search has failed: {}", text::excerpt(&code, 100)),
            None => {
                format!("the server has not searched; check that `{SETTING}` has a search tool")
            }
        });
    }
    let cited = |url: &Value| {
        let mut citations = blocks.iter().flat_map(|block| items(&block["citations"]));
        words(&citations.find(|citation| citation["url"] == *url)?["cited_text"])
    };
    let source = |result: &Value| {
        Some(Source {
            url: words(&result["url"])?,
            title: words(&result["title"]),
            snippet: words(&result["snippet"]).or_else(|| cited(&result["url"])),
            published_at: words(&result["page_age"]),
        })
    };
    Ok(searches()
        .flat_map(|search| items(&search["content"]))
        .filter_map(source)
        .take(MAX_SOURCES)
        .collect())
}
