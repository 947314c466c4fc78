//! The three tools for servers' resources.

use std::sync::Arc;

use kernel::{Effect, Fault};
use schemars::JsonSchema;
use seam_llm::ToolSpec;
use seam_tools::{Impact, Invocation, Output, Tool};
use serde::Deserialize;
use serde_json::json;

use crate::server::Server;
use crate::tool::ask;
use crate::{Hub, content};

const NAMES: [&str; 3] = [List::<false>::NAME, List::<true>::NAME, Read::NAME];

pub(crate) fn register(hub: &Hub) -> Result<[Effect; 3], kernel::Error> {
    let (tools, ctx) = (&hub.means.tools, &hub.ctx);
    Ok([
        tools.register(ctx, List::<false>(hub.clone()))?,
        tools.register(ctx, List::<true>(hub.clone()))?,
        tools.register(ctx, Read(hub.clone()))?,
    ])
}

/// Offers the tools only beside servers that have resources, and names those.
pub(crate) fn fit(tools: &mut Vec<Arc<ToolSpec>>, servers: &[Arc<Server>]) {
    let names: Vec<_> =
        servers.iter().filter(|it| it.has_resources()).map(|it| it.name()).collect();
    tools.retain(|tool| !names.is_empty() || !NAMES.contains(&&*tool.name));
    for tool in tools.iter_mut().filter(|tool| NAMES.contains(&&*tool.name)) {
        Arc::make_mut(tool).parameters["properties"]["server"]["enum"] = json!(names);
    }
}

struct List<const TEMPLATES: bool>(Hub);

#[derive(Deserialize, JsonSchema)]
struct Page {
    server: String,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

impl<const TEMPLATES: bool> Tool for List<TEMPLATES> {
    const NAME: &'static str =
        if TEMPLATES { "list_mcp_resource_templates" } else { "list_mcp_resources" };
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = Page;

    fn description(&self) -> String {
        let what = if TEMPLATES { "URI templates for resources" } else { "resources" };
        format!("List an MCP server's {what}.")
    }

    async fn run(&self, page: Page, call: &Invocation) -> Result<Output, Fault> {
        let server = self.0.named(call.agent.ctx(), &page.server)?;
        let method = if TEMPLATES { "resources/templates/list" } else { "resources/list" };
        let cursor = page.cursor.filter(|cursor| !cursor.is_empty());
        let params = cursor.map_or(json!({}), |cursor| json!({ "cursor": cursor }));
        let list = ask(&server, call, method, params).await?;
        Ok(Output::new(format!("MCP server: {}\n{list}", page.server), list))
    }
}

struct Read(Hub);

#[derive(Deserialize, JsonSchema)]
struct Address {
    server: String,
    uri: String,
}

impl Tool for Read {
    const NAME: &'static str = "read_mcp_resource";
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = Address;

    fn description(&self) -> String {
        "Read one of an MCP server's resources.".into()
    }

    async fn run(&self, address: Address, call: &Invocation) -> Result<Output, Fault> {
        let server = self.0.named(call.agent.ctx(), &address.server)?;
        let resource = ask(&server, call, "resources/read", json!({ "uri": address.uri })).await?;
        Ok(content::output(&server.means, &resource, "contents").await)
    }
}
