//! Two tools that stand in for many. What they find arrives as a result, so the prefix stays.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use kernel::{Effect, Fault};
use schemars::JsonSchema;
use seam_llm::ToolSpec;
use seam_tools::{Impact, Invocation, Output, Tool};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Hub;
use crate::server::Server;

const PREFIX: &str = "mcp__";
const SCHEMAS_SHOWN: usize = 5;
const NAMES_SHOWN: usize = 200;

pub(crate) fn register(hub: &Hub) -> Result<[Effect; 2], kernel::Error> {
    let (tools, ctx) = (&hub.means.tools, &hub.ctx);
    Ok([tools.register(ctx, Find(hub.clone()))?, tools.register(ctx, Forward(hub.clone()))?])
}

/// Leaves in `tools` either the servers' own, if they fit in `max_bytes`, or the stand-ins.
pub(crate) fn fit(tools: &mut Vec<Arc<ToolSpec>>, servers: &[Arc<Server>], max_bytes: usize) {
    let listed: Vec<_> = servers.iter().flat_map(|server| server.tools()).collect();
    let sizes: HashMap<_, _> = listed.iter().map(|tool| (&tool.spec.name, tool.bytes)).collect();
    if tools.iter().filter_map(|tool| sizes.get(&tool.name)).sum::<usize>() <= max_bytes {
        return tools.retain(|tool| ![Find::NAME, Forward::NAME].contains(&&*tool.name));
    }
    tools.retain(|tool| !sizes.contains_key(&tool.name));
    if let Some(find) = tools.iter_mut().find(|tool| tool.name == Find::NAME) {
        let names: Vec<_> = servers.iter().map(|server| server.name()).collect();
        Arc::make_mut(find).description += &format!(" The servers: {}.", names.join(", "));
    }
}

struct Find(Hub);

#[derive(Deserialize, JsonSchema)]
struct Query {
    /// A few keywords, or a tool's name. Empty lists the names.
    query: String,
}

impl Tool for Find {
    const NAME: &'static str = "find_mcp_tools";
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = Query;

    fn description(&self) -> String {
        "Search the tools of the connected MCP servers, and get their schemas.".into()
    }

    async fn run(&self, Query { query }: Query, call: &Invocation) -> Result<Output, Fault> {
        let query = text::head(&query, 500).to_lowercase();
        let mut ranked: Vec<_> = (self.0.means.tools.specs(call.agent.ctx()).into_iter())
            .filter(|tool| tool.name.starts_with(PREFIX))
            .map(|tool| (score(&tool, &query), tool))
            .collect();
        ranked.sort_by_key(|(score, _)| Reverse(*score));
        let matches = ranked.iter().take_while(|(score, _)| *score > 0).count();
        let (best, rest) = ranked.split_at(matches.min(SCHEMAS_SHOWN));
        let best: Vec<_> = best.iter().map(|(_, tool)| json!(tool)).collect();
        let mut lines: Vec<_> = best.iter().map(Value::to_string).collect();
        if !rest.is_empty() {
            let names: Vec<_> = rest.iter().take(NAMES_SHOWN).map(|(_, it)| &*it.name).collect();
            lines.push(format!("{} other tools, best first: {}", rest.len(), names.join(", ")));
        }
        Ok(Output::new(lines.join("\n"), best.into()))
    }
}

fn score(tool: &ToolSpec, query: &str) -> usize {
    let (name, description) = (tool.name.to_lowercase(), tool.description.to_lowercase());
    let of_word = |word: &str| {
        4 * usize::from(name.ends_with(word))
            + 3 * usize::from(name.contains(word))
            + usize::from(description.contains(word))
    };
    query.split([' ', ',']).filter(|word| !word.is_empty()).map(of_word).sum()
}

struct Forward(Hub);

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// As `find_mcp_tools` gave it.
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Tool for Forward {
    const NAME: &'static str = "call_mcp_tool";
    type Args = Wanted;

    fn description(&self) -> String {
        "Call a tool that find_mcp_tools has shown, with arguments that fit its schema.".into()
    }

    /// The call takes the whole pipeline under its real name, so the user's rules apply to it.
    async fn run(&self, wanted: Wanted, call: &Invocation) -> Result<Output, Fault> {
        if !wanted.name.starts_with(PREFIX) {
            return Err(format!("give the whole name, which starts with {PREFIX}").into());
        }
        let written = crate::params::members(&call.written)
            .remove("arguments")
            .filter(|_| !wanted.arguments.is_empty());
        let arguments =
            written.map_or_else(|| Value::from(wanted.arguments).to_string(), |it| it.get().into());
        Ok(self.0.means.tools.call_within(call, &wanted.name, arguments).await)
    }
}
