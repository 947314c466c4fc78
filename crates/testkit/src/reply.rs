//! A scripted reply.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

/// A tool call, sent just as it is given, valid or not.
#[derive(Debug, Clone)]
pub struct Call {
    /// Its id.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments.
    pub arguments: String,
}

impl Call {
    /// A call with a fresh id.
    pub fn new(name: &str, arguments: impl ToString) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let id = format!("c{}", COUNT.fetch_add(1, Ordering::Relaxed));
        Self { id, name: name.into(), arguments: arguments.to_string() }
    }
}

/// What the server answers to one request.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    /// The answer, or with `status` the error's message.
    pub text: String,
    /// The thinking.
    pub reasoning: String,
    /// The calls.
    pub calls: Vec<Call>,
    /// An HTTP error status.
    pub status: Option<u16>,
    /// More response headers.
    pub headers: Vec<(&'static str, String)>,
    /// Whether the output limit ends it.
    pub hits_limit: bool,
    /// Whether the closing events are left out.
    pub is_cut: bool,
    /// Whether the connection then stays open and silent.
    pub hangs: bool,
    /// A body to send in place of the events.
    pub raw: Option<String>,
    /// The sizes, in turn, of the pieces in which the body is sent; by default it is one piece.
    pub piece_bytes: Vec<usize>,
    /// How many more tokens of input it reports, as written to the cache.
    pub cache_writes: u64,
}

/// A reply with one call.
pub fn tool(name: &str, arguments: Value) -> Reply {
    Reply::calling([Call::new(name, arguments)])
}

/// A reply that runs one command.
pub fn bash(command: &str) -> Reply {
    tool("bash", json!({ "description": "run", "command": command }))
}

impl Reply {
    /// A plain answer.
    pub fn saying(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A reply with these calls.
    pub fn calling(calls: impl IntoIterator<Item = Call>) -> Self {
        Self { calls: calls.into_iter().collect(), ..Self::default() }
    }

    /// The calls of several replies in one.
    pub fn together(replies: impl IntoIterator<Item = Self>) -> Self {
        Self::calling(replies.into_iter().flat_map(|reply| reply.calls))
    }

    /// An HTTP error.
    pub fn error(status: u16, message: &str) -> Self {
        Self { status: Some(status), ..Self::saying(message) }
    }
}
