//! Revision 2026-07-28 and later, which have no handshake: each request says who asks, and over HTTP
//! its headers repeat parts of its body.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::{Value, json};

pub(crate) const VERSION: &str = "2026-07-28";
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

pub(crate) fn client() -> Value {
    json!({ "name": "dsh", "version": env!("CARGO_PKG_VERSION") })
}

/// The parameters of a request that has none of its own.
pub(crate) fn params() -> Value {
    json!({ "_meta": {
        VERSION_KEY: VERSION,
        "io.modelcontextprotocol/clientInfo": client(),
        "io.modelcontextprotocol/clientCapabilities": {},
    } })
}

/// The arguments of a tool that are repeated in headers: a JSON pointer, and the header's name.
pub(crate) type Mirrored = Vec<(String, HeaderName)>;

pub(crate) fn mirrored(schema: &Value) -> Result<Mirrored, String> {
    let (mut found, mut waiting) = (Mirrored::new(), vec![(String::new(), schema)]);
    while let Some((pointer, schema)) = waiting.pop() {
        if let Some(name) = schema.get("x-mcp-header") {
            let is_plain =
                matches!(schema["type"].as_str(), Some("string" | "integer" | "boolean"));
            let header = name
                .as_str()
                .filter(|it| is_plain && !it.is_empty())
                .and_then(|it| HeaderName::try_from(format!("mcp-param-{it}")).ok());
            let header = header.filter(|it| found.iter().all(|(_, other)| other != it));
            found.push((
                pointer.clone(),
                header.ok_or_else(|| format!("its `x-mcp-header` {name} is not allowed there"))?,
            ));
        }
        let properties = schema["properties"].as_object().into_iter().flatten();
        waiting.extend(properties.map(|(key, it)| {
            (format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), it)
        }));
    }
    Ok(found)
}

/// Those of the request `message`; none if it is of an older revision.
pub(crate) fn headers(message: &Value, mirrored: &HashMap<String, Mirrored>) -> HeaderMap {
    let params = &message["params"];
    if params["_meta"][VERSION_KEY].is_null() {
        return HeaderMap::new();
    }
    let standard = [
        ("mcp-protocol-version", &params["_meta"][VERSION_KEY]),
        ("mcp-method", &message["method"]),
        ("mcp-name", params.get("name").unwrap_or(&params["uri"])),
    ];
    let of_tool = params["name"].as_str().and_then(|name| mirrored.get(name)).into_iter().flatten();
    let of_tool = of_tool.filter_map(|(pointer, header)| {
        Some((header.clone(), params["arguments"].pointer(pointer)?))
    });
    let all = standard
        .into_iter()
        .map(|(name, value)| (HeaderName::from_static(name), value))
        .chain(of_tool);
    all.filter(|(_, value)| !value.is_null())
        .filter_map(|(name, value)| Some((name, encoded(value).try_into().ok()?)))
        .collect()
}

fn encoded(value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    match text.bytes().all(|it| (b' '..=b'~').contains(&it))
        && text.trim() == text
        && !text.starts_with("=?base64?")
    {
        true => text,
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)),
    }
}
