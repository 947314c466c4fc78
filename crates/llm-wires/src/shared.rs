//! What several wires do alike.

use seam_llm::Request;
use seam_session::Failure;
use seam_wire::{Quirks, unsupported};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

/// The first `length` hex digits of the hash of `text`.
pub(crate) fn digest(text: &str, length: usize) -> String {
    let mut hex = String::from_iter(Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")));
    hex.truncate(length);
    hex
}

/// The same for all of a session's requests. It is a hash, so that it tells the provider no id.
pub(crate) fn cache_key(request: &Request) -> String {
    digest(request.session.id().as_str(), 32)
}

/// The tokens of thinking for `effort`, before any limit of the model's.
pub(crate) fn thinking_budget(effort: &str, quirks: &Quirks) -> Result<u64, Failure> {
    Ok(match (quirks.thinking_budgets.get(effort), effort) {
        (Some(own), _) => *own,
        (_, "minimal") => 1024,
        (_, "low") => 2048,
        (_, "medium") => 8192,
        (_, "high") => 16_384,
        (_, "xhigh" | "max") => u64::MAX,
        _ => {
            return Err(unsupported(format!(
                "there is no thinking budget for the effort `{effort}`"
            )));
        }
    })
}

/// Arguments that come as an object, or from some servers as its text.
pub(crate) fn arguments(sent: Option<Box<RawValue>>) -> String {
    sent.map_or("{}".into(), |raw| {
        serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().into())
    })
}

/// A model's name as one segment of a URL's path.
pub(crate) fn path_segment(name: &str) -> String {
    url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace("%40", "@")
}
