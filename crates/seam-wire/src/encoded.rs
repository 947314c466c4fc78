//! Encodes each message of a session once, however many requests carry it.

use std::hash::{Hash, Hasher};

use bytes::Bytes;
use fnv::FnvHasher;
use parking_lot::Mutex;
use seam_llm::Request;
use seam_session::{History, Role};
use serde_json::Value;

use crate::{Endpoint, Outgoing, outgoing};

/// Encoded messages are frozen in pieces of about this size. Only the open piece is copied.
const PIECE_BYTES: usize = 32 * 1024;

/// A request's body.
#[non_exhaustive]
pub struct Body {
    /// Its bytes in pieces, most of them shared with the request before.
    pub pieces: Vec<Bytes>,
    /// Stands for the model, the system prompt, the tools and the messages as they are sent.
    pub fingerprint: String,
}

#[derive(Default)]
struct Encoded {
    /// All that the bytes depend on besides the messages.
    variant: String,
    history: History,
    frozen: Vec<Bytes>,
    open: Vec<u8>,
    /// Of the header and every byte so far. It is logged in seals, so the function is a fixed one.
    hash: FnvHasher,
}

/// The JSON object `fields`, whose last field is a list, with `request`'s history added to that
/// list. So each body begins with the bytes of the one before.
///
/// `encode` is called only for messages that the session's last request did not have.
pub fn encode_body(
    request: &Request,
    endpoint: &Endpoint,
    fields: &Value,
    encode: impl FnMut(&mut Vec<u8>, Outgoing),
) -> Body {
    let mut head = Vec::new();
    json_into(&mut head, fields);
    let tail = head.split_off(head.len().saturating_sub("]}".len()));
    if !head.ends_with(b"[") && !request.history.is_empty() {
        head.push(b',');
    }
    let cache = request.session.local::<Mutex<Encoded>>();
    let cache = &mut *cache.lock();
    cache.catch_up(request, endpoint, encode);
    let rest = [Bytes::copy_from_slice(&cache.open), tail.into()];
    Body {
        pieces: [&[head.into()], &cache.frozen[..], &rest].concat(),
        fingerprint: cache.fingerprint(),
    }
}

impl Encoded {
    fn catch_up(
        &mut self,
        request: &Request,
        endpoint: &Endpoint,
        mut encode: impl FnMut(&mut Vec<u8>, Outgoing),
    ) {
        let hash = header_hash(request, endpoint);
        let variant = format!("{} {:?}", hash.finish(), endpoint.quirks);
        let reusable = request.history.since(&self.history).filter(|_| self.variant == variant);
        let added = reusable.unwrap_or_else(|| {
            *self = Self { variant, hash, ..Self::default() };
            request.history.messages()
        });
        let mut previous = self.history.newest_first().next().map(|message| message.role);
        let mut reply = self.history.newest_first().find(|it| it.role == Role::Assistant).cloned();
        for (at, message) in added.iter().enumerate() {
            if message.role == Role::Assistant {
                reply = Some(std::sync::Arc::clone(message));
            }
            let mut calls = reply.iter().flat_map(|reply| reply.calls());
            let tool = message
                .tool_call_id
                .as_ref()
                .and_then(|id| Some(&*calls.find(|call| call.id == *id)?.name));
            let parts =
                outgoing::parts(message, &request.header.config, endpoint, &self.fingerprint());
            let precedes_result = added.get(at + 1).is_some_and(|next| next.role == Role::Tool);
            let start = self.open.len();
            encode(&mut self.open, Outgoing { message, parts, previous, precedes_result, tool });
            self.hash.write(&self.open[start..]);
            previous = Some(message.role);
            if self.open.len() >= PIECE_BYTES {
                self.frozen.push(std::mem::take(&mut self.open).into_boxed_slice().into());
            }
        }
        self.history = request.history.clone();
    }

    fn fingerprint(&self) -> String {
        format!("{:016x}", self.hash.finish())
    }
}

/// The output limit and the effort are left out: no signature depends on them.
fn header_hash(request: &Request, endpoint: &Endpoint) -> FnvHasher {
    let (config, mut hash) = (&request.header.config, FnvHasher::default());
    let tools = serde_json::to_string(&request.header.tools).unwrap_or_default();
    let system = request.system_text().unwrap_or_default();
    for field in
        [&endpoint.api, &endpoint.base_url, &config.provider, &config.model, &system, &tools]
    {
        field.hash(&mut hash);
    }
    hash
}

/// Appends `value` as JSON.
pub fn json_into(out: &mut Vec<u8>, value: &Value) {
    serde_json::to_writer(out, value).expect("a JSON value can always be written to memory");
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use seam_llm::{CallConfig, Header, HeaderLogged};
    use seam_session::{Message, Placement, Progress, Session, UserMessage};

    use super::*;

    #[test]
    fn a_step_encodes_only_its_own_messages_until_the_past_changes() {
        let session = Session::in_memory::<Progress>();
        let header = Arc::new(Header { config: CallConfig::new("p", "m"), tools: Vec::new() });
        session.append(&HeaderLogged { header, reason: "initial".into() }).unwrap();
        let encode = |api| {
            let (request, mut count) = (Request::from_log(&session).unwrap(), 0);
            let fields = serde_json::json!({ "m": [] });
            let body = encode_body(&request, &Endpoint::new(api, ""), &fields, |out, next| {
                count += 1;
                out.extend(next.text().bytes());
            });
            (count, body.pieces.concat().len() - fields.to_string().len())
        };
        for step in 1..=1000 {
            session.append(&UserMessage(Message::user("x".repeat(100)))).unwrap();
            assert_eq!(encode("a"), (1, step * 100));
        }
        assert_eq!(encode("b"), (1000, 100_000));
        session.append_at(&UserMessage(Message::user("y")), Placement::replacing(1, 999)).unwrap();
        assert_eq!(encode("b"), (2, 101));
    }
}
