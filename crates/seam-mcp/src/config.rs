//! What is said of a server.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

/// One server: a `command` or a `url`. It has no `Debug`, since it can hold keys.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServerConfig {
    /// Its name, which its tools' names start with.
    pub server_name: String,
    /// How it is reached; by default, as `command` or `url` implies.
    pub transport: Option<Transport>,
    /// The program.
    pub command: Option<String>,
    /// Its arguments.
    pub args: Vec<String>,
    /// Variables to add for it.
    pub env: BTreeMap<String, String>,
    /// The folder that it runs in; by default the one that dsh works in.
    pub cwd: Option<PathBuf>,
    /// The endpoint.
    pub url: Option<String>,
    /// Headers for each request to it.
    pub headers: BTreeMap<String, String>,
    /// If set, the only ones of its tools that are offered.
    pub enabled_tools: Option<Vec<String>>,
    /// Those of its tools that are not offered.
    pub disabled_tools: Vec<String>,
    /// How to sign in.
    pub oauth: OAuth,
    /// How long a call may go with neither an answer nor a report of progress.
    pub tool_call_timeout_ms: u64,
    /// How long it may take to start and list its tools.
    pub startup_timeout_ms: u64,
    /// Whether it is started at once, and its row fails if it does.
    pub fail_on_startup_error: bool,
    /// What happens when it goes away.
    pub reconnect: Reconnect,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            server_name: String::new(),
            transport: None,
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            enabled_tools: None,
            disabled_tools: Vec::new(),
            oauth: OAuth::default(),
            tool_call_timeout_ms: 60_000,
            startup_timeout_ms: 25_000,
            fail_on_startup_error: false,
            reconnect: Reconnect::default(),
        }
    }
}

/// How a server is reached.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    /// It is a child process.
    Stdio,
    /// It has a URL.
    #[serde(alias = "http")]
    StreamableHttp,
}

/// For servers with which dsh cannot register itself.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OAuth {
    /// The id of a public client that you have registered.
    pub client_id: Option<String>,
    /// The port of its redirect address, `http://HOST:PORT/callback`; 0 picks one.
    pub callback_port: u16,
    /// The host of that address: `localhost` with a `clientId`, and otherwise `127.0.0.1`.
    pub callback_host: Option<String>,
    /// The scopes to ask for, with spaces between them; by default those that the server names.
    pub scopes: Option<String>,
}

/// What happens when a server that has worked goes away.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Reconnect {
    /// Whether it is started again.
    pub enabled: bool,
    /// How many times in a row.
    pub max_attempts: u32,
}

impl Default for Reconnect {
    fn default() -> Self {
        Self { enabled: true, max_attempts: 10 }
    }
}
