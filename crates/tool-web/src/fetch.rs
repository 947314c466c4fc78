//! `web_fetch`.

use std::time::Duration;

use kernel::{Fault, Use};
use seam_tools::{Impact, Invocation, Output, Tool, ToolKind};
use seam_web::{Body, Web};

use crate::{UNTRUSTED, unless_cancelled};

pub(crate) struct Fetch {
    pub(crate) web: Use<Web>,
    pub(crate) policy: kernel::Late<dyn seam_sandbox::SandboxPolicy>,
    pub(crate) timeout_ms: u64,
}

struct Gate<'a> {
    policy: Option<std::sync::Arc<dyn seam_sandbox::SandboxPolicy>>,
    call: &'a Invocation,
    /// Whether the user is being asked. The fetch's time stands still meanwhile.
    is_waiting: tokio::sync::watch::Sender<bool>,
}

#[async_trait::async_trait]
impl seam_web::Gate for Gate<'_> {
    async fn admit(&self, host: &str, port: u16) -> Result<(), String> {
        let policy = self.policy.as_ref().ok_or("no row provides `sandboxPolicy`")?;
        self.is_waiting.send_replace(true);
        let verdict = policy.admit(self.call, &seam_sandbox::Host::new(host, port)).await;
        self.is_waiting.send_replace(false);
        verdict
    }
}

impl Gate<'_> {
    /// Returns when a host has had `limit` to answer.
    async fn overdue(&self, limit: Duration) {
        let mut is_waiting = self.is_waiting.subscribe();
        while tokio::time::timeout(limit, is_waiting.changed()).await.is_ok()
            || *is_waiting.borrow()
        {}
    }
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

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let gate = Gate { policy: self.policy.get(), call, is_waiting: Default::default() };
        let fetcher = self.web.fetcher(call.agent.ctx())?;
        let page = tokio::select! {
            page = unless_cancelled(call, fetcher.fetch(&args.url, &gate)) => page?,
            () = gate.overdue(Duration::from_millis(self.timeout_ms)) => {
                return Err(format!("timed out after {}ms", self.timeout_ms).into());
            }
        };
        let (Body::Html(content) | Body::Text(content)) = &page.body;
        let end = if page.truncated { "\n\n[The rest of the page is left out.]" } else { "" };
        let text =
            format!("HTTP {} from {}\n{UNTRUSTED}\n\n{content}{end}", page.status_code, page.url);
        Ok(Output::new(text, serde_json::to_value(page)?))
    }
}
