//! `web_search`.

use std::collections::HashSet;
use std::time::Duration;

use futures::future::join_all;
use kernel::{Fault, Use};
use seam_agent::Agent;
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind};
use seam_web::{Source, Web};
use serde_json::json;

use crate::{UNTRUSTED, WebTools, unless_cancelled};

const NOT_SET_UP: &str = "search is not set up, so go on without it; the user can set \
    `web-search-searxng.baseURL` or DEEPSEEK_API_KEY, or turn `tool-web.search` off";
const MAX_QUERY_BYTES: usize = 2000;
const MAX_URL_BYTES: usize = 2048;
const MAX_FIELD_BYTES: usize = 800;

pub(crate) struct Search {
    pub(crate) web: Use<Web>,
    pub(crate) limits: WebTools,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Args {
    queries: Vec<String>,
}

impl Tool for Search {
    const NAME: &'static str = "web_search";
    const KIND: ToolKind = ToolKind::Fetch;
    const IMPACT: Impact = Impact::ReadOnly;
    const RETURNS: &'static str = "{sources: {url, title, snippet}[]}";
    type Args = Args;

    fn description(&self) -> String {
        format!(
            "Search the web, with up to {} queries at once. Cite the URLs that you use.",
            self.limits.search_max_queries
        )
    }

    fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_millis(self.limits.search_timeout_ms))
    }

    fn declare(args: Args, _: &Agent, call: &mut Declaration) {
        call.about(&args.queries.join(", "));
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let queries = self.distinct(&args.queries)?;
        let searcher = self.web.searcher(call.agent.ctx()).await?.ok_or(NOT_SET_UP)?;
        let searches =
            join_all(queries.iter().map(|query| searcher.search(query, call.agent.session())));
        let (mut lists, mut failures) = (Vec::new(), Vec::new());
        for (query, found) in
            queries.iter().zip(unless_cancelled(call, async { Ok(searches.await) }).await?)
        {
            match found {
                Ok(list) => lists.push(list),
                Err(cause) => failures.push(format!(
                    "the search for \"{}\" failed: {cause}",
                    text::excerpt(query, 80)
                )),
            }
        }
        if lists.is_empty() {
            return Err(failures.swap_remove(0).into());
        }
        let (mut sources, most) = (merge(&lists), self.limits.search_max_results.get());
        let truncated = sources.len() > most;
        sources.truncate(most);

        let mut parts =
            vec![if sources.is_empty() { "No results found" } else { UNTRUSTED }.to_owned()];
        parts.extend(sources.iter().map(|source| describe(source)));
        parts.extend(truncated.then(|| "[There are more results; narrow the query.]".into()));
        parts.extend(failures.iter().map(|failure| format!("[{failure}]")));
        Ok(Output::new(parts.join("\n\n"), json!({ "sources": sources, "truncated": truncated })))
    }
}

impl Search {
    fn distinct<'a>(&self, queries: &'a [String]) -> Result<Vec<&'a str>, String> {
        let (most, mut seen) = (self.limits.search_max_queries.get(), HashSet::new());
        let is_fit = |query: &String| (1..=MAX_QUERY_BYTES).contains(&query.trim().len());
        if !(1..=most).contains(&queries.len()) || !queries.iter().all(is_fit) {
            return Err(format!("give 1 to {most} queries, each of 1 to {MAX_QUERY_BYTES} bytes"));
        }
        Ok(queries.iter().map(|query| query.trim()).filter(|query| seen.insert(*query)).collect())
    }
}

/// The best of every list, then the second best, and so on, with each page once.
fn merge(lists: &[Vec<Source>]) -> Vec<&Source> {
    let mut ranked: Vec<_> = lists.iter().flat_map(|list| list.iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut seen = HashSet::new();
    let is_new =
        |source: &&Source| source.url.len() <= MAX_URL_BYTES && seen.insert(source.url.clone());
    ranked.into_iter().map(|(_, source)| source).filter(is_new).collect()
}

/// Each field gets one line, so that a page cannot pose as several results.
fn describe(Source { url, title, snippet, published_at }: &Source) -> String {
    let fields = [title, published_at, snippet].into_iter().flatten();
    let lines: String =
        fields.map(|field| format!("\n  {}", text::excerpt(field, MAX_FIELD_BYTES))).collect();
    text::excerpt(url, MAX_URL_BYTES) + &lines
}
