//! `web_fetch`.

use std::time::Duration;

use kernel::{Fault, Use};
use seam_tools::{Impact, Invocation, Output, Tool, ToolKind};
use seam_web::{Body, Web};

use crate::{UNTRUSTED, unless_cancelled};

pub(crate) struct Fetch {
    pub(crate) web: Use<Web>,
    pub(crate) timeout_ms: u64,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Args {
    url: String,
}

impl Tool for Fetch {
    const NAME: &'static str = "web_fetch";
    const KIND: ToolKind = ToolKind::Fetch;
    const IMPACT: Impact = Impact::ReadOnly;
    const RETURNS: &'static str = "{url, statusCode, body: {content}}";
    type Args = Args;

    fn description(&self) -> String {
        "Read a public web page as Markdown or text.".into()
    }

    fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_millis(self.timeout_ms))
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let page =
            unless_cancelled(call, self.web.fetcher(call.agent.ctx())?.fetch(&args.url)).await?;
        let (Body::Html(content) | Body::Text(content)) = &page.body;
        let end = if page.truncated { "\n\n[The rest of the page is left out.]" } else { "" };
        let text =
            format!("HTTP {} from {}\n{UNTRUSTED}\n\n{content}{end}", page.status_code, page.url);
        Ok(Output::new(text, serde_json::to_value(page)?))
    }
}
