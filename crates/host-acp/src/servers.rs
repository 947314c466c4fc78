//! The editor's MCP servers. They serve one session, and end with it.

use std::path::Path;

use agent_client_protocol_schema::v1::McpServer;
use kernel::Fault;
use seam_mcp::ServerConfig;

/// A server that cannot be used is named, and the session goes on without it.
pub(crate) fn configs(servers: Vec<McpServer>, workspace: &Path) -> Vec<ServerConfig> {
    let left_out =
        |fault: &Fault| console::warn(format!("an MCP server of the editor is left out: {fault}"));
    servers
        .into_iter()
        .filter_map(|server| config(server, workspace).inspect_err(left_out).ok())
        .collect()
}

fn config(server: McpServer, workspace: &Path) -> Result<ServerConfig, Fault> {
    let mut config = ServerConfig::default();
    let name = match server {
        McpServer::Stdio(program) => {
            config.command = Some(program.command.to_string_lossy().into());
            config.args = program.args;
            config.env = program.env.into_iter().map(|it| (it.name, it.value)).collect();
            config.cwd = Some(workspace.into());
            program.name
        }
        McpServer::Http(endpoint) => {
            config.url = Some(endpoint.url);
            config.headers = endpoint.headers.into_iter().map(|it| (it.name, it.value)).collect();
            endpoint.name
        }
        _ => return Err("only stdio and http are spoken".into()),
    };
    // An editor's names are for people, and these become part of a tool's.
    config.server_name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    Ok(config)
}
