//! Searches, pages and paths of the web server that a guest serves.

use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::*;
use kernel::{Effect, Fault};
use seam_session::Session;
use seam_ui::{RouteAnswer, RouteWanted};
use seam_web::{Body, Fetcher, Gate, Page, Searcher, Source};
use serde_json::{Value, json};

use crate::guest::Occasion;
use crate::registrations::Handler;

fn word(value: &Value) -> Option<String> {
    value.as_str().map(Into::into)
}

#[async_trait]
impl Searcher for Handler {
    async fn is_set_up(&self) -> bool {
        true
    }

    async fn search(&self, query: &str, _: &Session) -> Result<Vec<Source>, Fault> {
        let answer = self.invoke(json!({ "query": query }), Occasion::default()).await?;
        let source = |it: &Value| {
            Some(Source {
                url: word(&it["url"])?,
                title: word(&it["title"]),
                snippet: word(&it["snippet"]),
                published_at: word(&it["publishedAt"]),
            })
        };
        Ok(answer["sources"]
            .as_array()
            .ok_or("the plugin has given no `sources`")?
            .iter()
            .filter_map(source)
            .collect())
    }
}

#[async_trait]
impl Fetcher for Handler {
    async fn fetch(&self, url: &str, gate: &dyn Gate) -> Result<Page, Fault> {
        let parsed = url::Url::parse(url)?;
        let (host, port) = parsed
            .host_str()
            .zip(parsed.port_or_known_default())
            .ok_or("give an http or https URL")?;
        gate.admit(host, port).await?;
        let page = self.invoke(json!({ "url": url }), Occasion::default()).await?;
        Ok(Page {
            url: word(&page["url"]).unwrap_or(url.into()),
            status_code: serde_json::from_value(page["statusCode"].clone())?,
            body: Body::Text(word(&page["body"]["content"]).unwrap_or_default()),
            truncated: page["truncated"] == true,
        })
    }
}

impl Handler {
    pub(crate) fn serve_route(self, path: String, is_prefix: bool) -> Result<Effect, Fault> {
        let (ctx, below) = (self.ctx.clone(), format!("{}/", path.trim_end_matches('/')));
        Ok(ctx.on_serial(move |wanted: Arc<RouteWanted>| {
            let handler = (wanted.path == path || is_prefix && wanted.path.starts_with(&below)).then(|| self.clone());
            async move {
                let (Some(handler), RouteWanted { method, path, query, headers, body }) = (handler, &*wanted) else { return Ok(None) };
                let input = json!({ "method": method, "path": path, "query": query, "headers": headers, "body": BASE64_STANDARD.encode(body) });
                let answer = handler.ask(input, Occasion::default()).await?;
                Ok(Some(RouteAnswer {
                    status: serde_json::from_value(answer["status"].clone())?,
                    content_type: word(&answer["contentType"]).unwrap_or_default(),
                    body: BASE64_STANDARD.decode(answer["body"].as_str().unwrap_or_default())?,
                }))
            }
        })?)
    }
}
