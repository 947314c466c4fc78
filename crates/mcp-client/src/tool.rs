//! A server's tool as one of the agent's.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kernel::Fault;
use seam_agent::Agent;
use seam_llm::ToolSpec;
use seam_session::{Block, Failure};
use seam_tools::{Declaration, DynTool, Impact, Invocation, Output, ToolKind};
use serde_json::Value;

use crate::listing::Listed;
use crate::server::Server;
use crate::{content, failure};

pub(crate) struct ServerTool {
    pub(crate) server: Arc<Server>,
    pub(crate) listed: Arc<Listed>,
}

#[async_trait]
impl DynTool for ServerTool {
    fn spec(&self) -> ToolSpec {
        self.listed.spec.clone()
    }

    fn declaration(&self, _: &Value, _: &Agent) -> Declaration {
        let impact = if self.listed.is_read_only { Impact::ReadOnly } else { Impact::Unknown };
        Declaration::new(ToolKind::Other, impact)
    }

    /// Progress extends the limit, so the server keeps it.
    fn time_limit(&self) -> Option<Duration> {
        None
    }

    async fn call(&self, call: &Invocation) -> Result<Output, Fault> {
        let params = crate::params::Params::of_call(&self.listed.name, call);
        let result = ask(&self.server, call, "tools/call", params).await?;
        let mut output = content::output(&self.server.means, &result, "content").await;
        if result["isError"] == true {
            output.failure = Some(failure(Block::text_of(&output.content)));
        }
        Ok(output)
    }
}

/// A request on behalf of `call`, and cancelled with it.
pub(crate) async fn ask(
    server: &Server,
    call: &Invocation,
    method: &str,
    params: impl Into<crate::params::Params>,
) -> Result<Value, Failure> {
    let request = server.request(method, params.into(), call.is_read_only());
    let cancelled = || Err(Failure::new("ABORTED", "the call was cancelled"));
    call.cancel().run_until_cancelled(request).await.unwrap_or_else(cancelled)
}
