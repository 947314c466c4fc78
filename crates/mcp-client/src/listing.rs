//! A server's list of tools, in a form that no provider refuses.

use jsonrpc::{Error, Peer};
use seam_llm::ToolSpec;
use serde_json::{Value, json};

use crate::fingerprint;

const MAX_TOOLS: usize = 2000;
const MAX_NAME_BYTES: usize = 64;
const HASH_DIGITS: usize = 8;
const MAX_DESCRIPTION_BYTES: usize = 8 * 1024;
const MAX_SCHEMA_BYTES: usize = 64 * 1024;

#[derive(PartialEq)]
pub(crate) struct Listed {
    /// The server's own name for it.
    pub(crate) name: String,
    pub(crate) spec: ToolSpec,
    pub(crate) is_read_only: bool,
    /// About what it adds to a request.
    pub(crate) bytes: usize,
}

/// Every page.
pub(crate) async fn fetch(peer: &Peer, mut params: Value) -> Result<Vec<Value>, Error> {
    let mut tools = Vec::new();
    for _ in 0..MAX_TOOLS {
        let page: Value = peer.request("tools/list", &params).await?;
        tools.extend(page["tools"].as_array().into_iter().flatten().cloned());
        match page["nextCursor"].as_str() {
            _ if tools.len() > MAX_TOOLS => break,
            None | Some("") => return Ok(tools),
            Some(cursor) => params["cursor"] = cursor.into(),
        }
    }
    Err(Error::internal(format!("a server may list at most {MAX_TOOLS} tools")))
}

impl Listed {
    pub(crate) fn read(server: &str, written: Value) -> Result<Self, String> {
        let name = written["name"].as_str().filter(|name| !name.is_empty());
        let (name, schema) = (name.ok_or("it has no name")?, &written["inputSchema"]);
        let schema_bytes = schema.to_string().len();
        if schema_bytes > MAX_SCHEMA_BYTES {
            let name = text::excerpt(name, 80);
            return Err(format!("the schema of `{name}` has over {MAX_SCHEMA_BYTES} bytes"));
        }
        let description = written["description"].as_str().unwrap_or(name);
        let mut description = text::head(description, MAX_DESCRIPTION_BYTES).to_owned();
        let bytes = name.len() + description.len() + schema_bytes;
        let parameters = portable(schema).unwrap_or_else(|| {
            description += &format!("\nIts arguments follow this schema: {schema}");
            json!({ "type": "object", "properties": {}, "additionalProperties": true })
        });
        Ok(Self {
            name: name.into(),
            spec: ToolSpec { name: alias(server, name), description, parameters },
            is_read_only: written["annotations"]["readOnlyHint"] == true,
            bytes,
        })
    }
}

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// It depends on no other tool, so it is the same in every session.
fn alias(server: &str, tool: &str) -> String {
    let plain = format!("mcp__{server}__{tool}");
    let is_ambiguous = server.contains("__") || server.ends_with('_');
    if plain.len() <= MAX_NAME_BYTES && plain.chars().all(is_legal) && !is_ambiguous {
        return plain;
    }
    let cleaned = plain.replace(|c| !is_legal(c), "_");
    let hash = fingerprint(&format!("{server}\0{tool}"), HASH_DIGITS);
    format!("{}_{hash}", text::head(&cleaned, MAX_NAME_BYTES - HASH_DIGITS - 1))
}

/// Providers refuse a whole request for one schema that is not a plain, valid object's.
fn portable(schema: &Value) -> Option<Value> {
    let mut keys = if schema.is_null() { Default::default() } else { schema.as_object()?.clone() };
    keys.shift_remove("$schema");
    let is_object = *keys.entry("type").or_insert("object".into()) == "object";
    let is_plain =
        ["anyOf", "oneOf", "allOf", "not", "enum"].iter().all(|k| !keys.contains_key(*k));
    let is_key = |key: &String| {
        (1..=MAX_NAME_BYTES).contains(&key.len()) && key.chars().all(|c| is_legal(c) || c == '.')
    };
    let has_plain_keys =
        keys.entry("properties").or_insert(json!({})).as_object()?.keys().all(is_key);
    let schema = Value::Object(keys);
    (is_object && is_plain && has_plain_keys && jsonschema::validator_for(&schema).is_ok())
        .then_some(schema)
}
