//! What crosses the socket, as JSON-RPC. Only the greeting is the same in every version.

use std::collections::HashMap;
use std::path::PathBuf;

use seam_client::{Activity, Change, Closing, Follow, Input, Open, Response, Stop, Update};
use seam_history::RewindTo;
use seam_session::{MessageId, Seq, SessionId};
use serde::{Deserialize, Serialize};

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Twenty images of the largest size fit.
pub(crate) const MAX_LINE_BYTES: usize = 600 << 20;

/// The first request. Its answer is the version of the side that listens.
pub(crate) const HELLO: &str = "hello";
/// A request with a [`Call`]. Its answer is a `Result` with a `Failure`.
pub(crate) const CALL: &str = "call";
/// A notification with [`News`].
pub(crate) const NEWS: &str = "news";

#[derive(Serialize, Deserialize)]
pub(crate) struct Hello {
    pub(crate) token: String,
    pub(crate) version: String,
}

/// A method of the client. The caller gives each stream that it follows a number.
#[derive(Serialize, Deserialize)]
pub(crate) enum Call {
    Open(Box<Open>),
    Close(SessionId, Closing),
    Submit(SessionId, Input),
    RunShell(SessionId, String, bool),
    Change(SessionId, Change),
    Stop(SessionId, Stop),
    Wait(SessionId),
    Answer(SessionId, MessageId, Response),
    Fork(SessionId, Option<u32>),
    Rewind(SessionId, RewindTo),
    Follow(SessionId, Follow, u64),
    Unfollow(u64),
    State(SessionId),
    Commands(SessionId, PathBuf),
    Files(SessionId, usize),
    JobOutput(SessionId, String),
    Read(SessionId, Seq),
    Tail(SessionId, Seq, usize),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum News {
    /// Sent after the greeting, and at each change, so that nobody waits for a suspended process.
    Activity(HashMap<SessionId, Activity>),
    Update(u64, Update),
    StreamEnded(u64),
    /// A line for stderr, from a process that has none.
    Note(String),
}
