//! One server as the files write it, in the words of any of the common clients.

use std::path::PathBuf;

use kernel::Fault;
use launch::Launch;
use regex::Regex;
use seam_credentials::Credentials;
use seam_mcp::ServerConfig;
use serde_json::{Map, Value};

/// Our keys.
const KNOWN: [&str; 16] = [
    "serverName",
    "transport",
    "command",
    "args",
    "env",
    "cwd",
    "url",
    "headers",
    "oauth",
    "enabledTools",
    "disabledTools",
    "toolCallTimeoutMs",
    "startupTimeoutMs",
    "failOnStartupError",
    "reconnect",
    "disabled",
];

/// Other clients' names for them.
const RENAMED: [(&str, &str); 8] = [
    ("type", "transport"),
    ("serverUrl", "url"),
    ("httpUrl", "url"),
    ("includeTools", "enabledTools"),
    ("allowedTools", "enabledTools"),
    ("tools", "enabledTools"),
    ("excludeTools", "disabledTools"),
    ("environment", "env"),
];

/// Keys that a server needs in order to work, or to be safe, and that dsh cannot honour.
const UNSUPPORTED: [&str; 2] = ["headersHelper", "sandboxEnabled"];

/// Some clients count `timeout` in seconds, and none waits for so few milliseconds.
const MAX_TIMEOUT_SECONDS: u64 = 999;

pub(crate) struct Entry {
    pub(crate) file: PathBuf,
    /// What a relative `cwd` starts from.
    pub(crate) folder: PathBuf,
    /// The bundle that it is part of.
    pub(crate) bundle: Option<PathBuf>,
    pub(crate) written: Value,
}

impl Entry {
    /// `None` if it is disabled. `unused` gets the keys that mean nothing here.
    pub(crate) async fn config(
        &self,
        name: &str,
        launch: &Launch,
        credentials: &dyn Credentials,
        unused: &mut Vec<String>,
    ) -> Result<Option<ServerConfig>, Fault> {
        let mut keys = self.written.as_object().ok_or("write it as an object")?.clone();
        keys.retain(|_, value| !value.is_null());
        match [
            keys.remove("disabled").unwrap_or(false.into()),
            keys.remove("enabled").unwrap_or(true.into()),
        ] {
            [Value::Bool(false), Value::Bool(true)] => {}
            [Value::Bool(_), Value::Bool(_)] => return Ok(None),
            _ => return Err("`disabled` must be true or false, and so must `enabled`".into()),
        }
        let variables = keys.remove("envFile");
        respell(&mut keys, unused)?;
        for value in keys.values_mut() {
            let texts: Vec<_> = match value {
                Value::Array(items) => items.iter_mut().collect(),
                Value::Object(fields) => fields.values_mut().collect(),
                single => vec![single],
            };
            for text in texts {
                if let Some(written) = text.as_str().filter(|written| written.contains("${")) {
                    *text = self.expand(written, launch, credentials).await?.into();
                }
            }
        }
        let mut config: ServerConfig = serde_path_to_error::deserialize(Value::Object(keys))?;
        if let Some(file) = variables.as_ref().and_then(Value::as_str) {
            let text =
                user_file::read(&self.folder.join(self.expand(file, launch, credentials).await?))?;
            for pair in dotenvy::from_read_iter(text::without_bom(&text).as_bytes()) {
                // The parser's words quote the line, which can be a key.
                let (name, value) =
                    pair.map_err(|_| "its `envFile` has a line that is not NAME=VALUE")?;
                config.env.entry(name).or_insert(value);
            }
        }
        config.server_name = name.into();
        let mut cwd = config.cwd.map(|it| it.to_string_lossy().into_owned());
        if let Some(bundle) = &self.bundle {
            for word in config.command.iter_mut().chain(&mut config.args).chain(&mut cwd) {
                *word = user_file::own_path(bundle, word).unwrap_or(word.clone());
            }
        }
        let cwd = PathBuf::from(cwd.unwrap_or_default());
        config.cwd = Some(if cwd.starts_with("~") { cwd } else { self.folder.join(cwd) });
        Ok(Some(config))
    }

    /// Fills in `${NAME}` and `${NAME:-default}`. A bare `$NAME` stays, for the shell that may get it.
    async fn expand(
        &self,
        text: &str,
        launch: &Launch,
        credentials: &dyn Credentials,
    ) -> Result<String, Fault> {
        let reference =
            Regex::new(r"\$\{(?:input:([\w.-]+)|(?:env:)?([A-Za-z_]\w*|/)(?::-([^}]*))?)\}")?;
        let (mut expanded, mut done) = (String::new(), 0);
        for found in reference.captures_iter(text).collect::<Vec<_>>() {
            // VS Code asks for an input, and keeps it as we keep a key.
            let name = found.get(1).map_or_else(
                || found[2].into(),
                |input| input.as_str().to_uppercase().replace(['-', '.'], "_"),
            );
            let place = match &*name {
                "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => {
                    Some(self.folder.clone())
                }
                "workspaceFolderBasename" => self.folder.file_name().map(Into::into),
                "CLAUDE_PLUGIN_ROOT" => self.bundle.clone(),
                "CLAUDE_PLUGIN_DATA" => self
                    .bundle
                    .as_deref()
                    .map(|bundle| launch.data_of_bundle(bundle))
                    .transpose()?,
                "userHome" => launch.user_home(),
                "pathSeparator" | "/" => Some("/".into()),
                _ => None,
            };
            // Asking for `HOME` as a credential would withhold it from commands.
            let value = match place
                .map(|it| it.to_string_lossy().into_owned())
                .or(launch.var(&name).map(String::from))
            {
                Some(value) => Some(value),
                None => credentials.get(&name).await?.map(|credential| credential.value),
            };
            let (value, whole) =
                (value.or(found.get(3).map(|default| default.as_str().into())), found.get_match());
            expanded += &text[done..whole.start()];
            expanded += &value
                .ok_or_else(|| format!("set {name}, or store it with `dsh auth set {name}`"))?;
            done = whole.end();
        }
        Ok(expanded + &text[done..])
    }
}

/// Leaves only our keys. One that looks like a slip for ours is an error.
fn respell(keys: &mut Map<String, Value>, unused: &mut Vec<String>) -> Result<(), String> {
    for (theirs, ours) in RENAMED {
        // Some files describe the tools under `tools`, in place of naming them.
        let fits = |value: &Value| {
            theirs != "tools"
                || value.as_array().is_some_and(|all| all.iter().all(Value::is_string))
        };
        if keys.get(theirs).is_some_and(fits)
            && let Some(value) = keys.remove(theirs)
        {
            keys.entry(ours).or_insert(value);
        }
    }
    if let Some(timeout) = keys.remove("timeout").and_then(|it| it.as_u64()).filter(|it| *it > 0) {
        keys.entry("toolCallTimeoutMs")
            .or_insert((timeout * if timeout <= MAX_TIMEOUT_SECONDS { 1000 } else { 1 }).into());
    }
    match keys
        .get("transport")
        .and_then(Value::as_str)
        .map(|it| it.to_lowercase().replace(['-', '_'], ""))
        .as_deref()
    {
        Some("sse") => return Err("the older `sse` is not spoken; use its `http` endpoint".into()),
        Some("local" | "stdio") => keys["transport"] = "stdio".into(),
        Some("remote" | "http" | "streamablehttp") => keys["transport"] = "http".into(),
        _ => {}
    }
    for value in
        keys.get_mut("env").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut)
    {
        if value.is_number() || value.is_boolean() {
            *value = value.to_string().into();
        }
    }
    if let Some(oauth) = keys.get_mut("oauth").and_then(Value::as_object_mut) {
        oauth.retain(|key, _| {
            ["clientId", "callbackPort", "callbackHost", "scopes"].contains(&&**key)
                || (unused.push(format!("oauth.{key}")), false).1
        });
    }
    for key in Vec::from_iter(keys.keys().filter(|key| !KNOWN.contains(&key.as_str())).cloned()) {
        let meant = text::nearest(&key, KNOWN)
            .filter(|it| it.len().abs_diff(key.len()) <= 1 && !keys.contains_key(*it));
        if let Some(meant) = meant {
            return Err(format!(
                "unknown field `{}`; did you mean `{meant}`?",
                text::excerpt(&key, 80)
            ));
        } else if UNSUPPORTED.contains(&&*key) && keys[&key] != false {
            return Err(format!("dsh cannot do what its `{key}` asks for"));
        }
        keys.remove(&key);
        unused.push(text::excerpt(&key, 80));
    }
    Ok(())
}
