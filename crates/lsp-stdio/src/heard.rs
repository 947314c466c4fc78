//! What a server has said unasked, and whether that is still true.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jsonrpc::Request;
use serde_json::Value;
use tokio::sync::watch;

const MAX_TASKS: usize = 1000;

#[derive(Default)]
pub(crate) struct Heard {
    pub(crate) problems: HashMap<PathBuf, Value>,
    /// The version of each open file.
    pub(crate) versions: HashMap<PathBuf, u64>,
    /// The files of which it has said nothing since they were sent.
    pub(crate) awaited: HashSet<PathBuf>,
    /// What it is at work on, such as a run of the compiler.
    pub(crate) tasks: HashSet<String>,
}

pub(crate) fn hear(
    heard: &watch::Sender<Heard>,
    Request { method, mut params, .. }: Request,
) -> Value {
    match &*method {
        "textDocument/publishDiagnostics"
            if let Some(path) = crate::answers::path(&params["uri"]) =>
        {
            heard.send_modify(|heard| {
                if params["version"]
                    .as_u64()
                    .is_none_or(|version| Some(&version) >= heard.versions.get(&path))
                {
                    heard.awaited.remove(&path);
                    heard.problems.insert(path, params["diagnostics"].take());
                }
            });
        }
        "$/progress" => {
            heard.send_if_modified(|heard| match params["value"]["kind"].as_str() {
                Some("begin") => {
                    heard.tasks.len() < MAX_TASKS && heard.tasks.insert(params["token"].to_string())
                }
                Some("end") => heard.tasks.remove(&params["token"].to_string()),
                _ => false,
            });
        }
        "workspace/configuration" => {
            return params["items"].as_array().into_iter().flatten().map(|_| Value::Null).collect();
        }
        "workspace/applyEdit" => return serde_json::json!({ "applied": false }),
        _ => {}
    }
    Value::Null
}
