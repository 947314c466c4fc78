//! Moves messages both ways, and runs the handlers side by side.

use std::collections::HashMap;
use std::pin::pin;

use futures::future::{AbortHandle, abortable};
use futures::stream::{self, FuturesUnordered, StreamExt};
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::message::{Framing, Message};
use crate::{CANCEL, Error, Peer, Request};

const QUEUED_LINES: usize = 64;
const MAX_HANDLERS: usize = 4096;

/// The receiving half of a [`connection`].
pub struct Connection {
    peer: Peer,
    outgoing: mpsc::Receiver<String>,
    framing: Framing,
}

/// The two halves of a connection that takes lines of up to `max_line_bytes`.
pub fn connection(max_line_bytes: usize) -> (Peer, Connection) {
    let (sender, outgoing) = mpsc::channel(QUEUED_LINES);
    let peer = Peer::new(sender);
    (
        peer.clone(),
        Connection {
            peer,
            outgoing,
            framing: Framing { limit: max_line_bytes, has_headers: false, bulky_member: None },
        },
    )
}

impl Connection {
    /// Frames messages with `Content-Length` headers, as language servers do.
    pub fn with_headers(mut self) -> Self {
        self.framing.has_headers = true;
        self
    }

    /// Where the member `name` of a result has over 2 MiB, it arrives as a string with its JSON.
    pub fn with_bulky_member(mut self, name: &'static str) -> Self {
        self.framing.bulky_member = Some(name);
        self
    }

    /// Runs until the input has ended and every request has its answer, or the output fails.
    /// `handle` is called in the order of arrival; its answer to a notification is dropped.
    pub async fn serve<F: Future<Output = Result<Value, Error>>>(
        self,
        input: impl AsyncBufRead + Unpin,
        output: impl AsyncWrite + Unpin,
        handle: impl FnMut(Request) -> F,
    ) {
        let Self { peer, outgoing, framing } = self;
        let (_close_at_the_end, finished) =
            (peer.closed().drop_guard_ref(), CancellationToken::new());
        let mut writing = pin!(write(outgoing, output, framing, &finished));
        tokio::select! {
            () = dispatch(&peer, input, framing, handle) => finished.cancel(),
            _ = &mut writing => return,
        }
        // If the last lines cannot be written, nobody is left to tell.
        let _ = writing.await;
    }
}

async fn write(
    mut outgoing: mpsc::Receiver<String>,
    output: impl AsyncWrite + Unpin,
    framing: Framing,
    finished: &CancellationToken,
) -> std::io::Result<()> {
    let mut output = BufWriter::with_capacity(64 * 1024, output);
    loop {
        let line = tokio::select! {
            biased;
            Some(line) = outgoing.recv() => line,
            () = finished.cancelled() => return Ok(()),
        };
        if framing.has_headers {
            output
                .write_all(format!("Content-Length: {}\r\n\r\n", line.len() + 1).as_bytes())
                .await?;
        }
        output.write_all(line.as_bytes()).await?;
        output.write_all(b"\n").await?;
        if outgoing.is_empty() {
            output.flush().await?;
        }
    }
}

async fn dispatch<F: Future<Output = Result<Value, Error>>>(
    peer: &Peer,
    input: impl AsyncBufRead + Unpin,
    framing: Framing,
    mut handle: impl FnMut(Request) -> F,
) {
    let read = |mut input| async move { Some((framing.read(&mut input).await?, input)) };
    let mut messages = pin!(stream::unfold(input, read).fuse());
    let (mut running, mut cancels) = (FuturesUnordered::new(), HashMap::<_, AbortHandle>::new());
    let respond = async |id: Option<Value>, work: Result<_, Error>| {
        let cancelled = |_| Err(Error::new(Error::CANCELLED, "the request was cancelled"));
        let outcome = match work {
            Ok(work) => Result::unwrap_or_else(work.await, cancelled),
            Err(error) => Err(error),
        };
        let key = id.as_ref().map(Value::to_string);
        if let Some(id) = id {
            peer.answer(id, outcome).await;
        }
        key
    };
    loop {
        // Refusals wait for the writer too, so past twice the limit nothing more is read.
        let has_room = running.len() < 2 * MAX_HANDLERS && !peer.closed().is_cancelled();
        let message = tokio::select! {
            biased;
            Some(key) = running.next() => {
                Option::map(key, |key: String| cancels.remove(&key));
                continue;
            }
            message = messages.next(), if has_room => message,
            else => return,
        };
        match message {
            None => peer.closed().cancel(),
            Some(Message::Answer { id, outcome }) => peer.deliver(&id, outcome),
            Some(Message::Lost { id, error }) => peer.fail(id, &error),
            Some(Message::Bad { id, error }) => running.push(respond(Some(id), Err(error))),
            Some(Message::Call { request, .. }) if request.method == CANCEL => {
                cancels.get(&request.params["id"].to_string()).map(AbortHandle::abort);
            }
            Some(Message::Call { id, .. }) if running.len() >= MAX_HANDLERS => {
                let cause = format!("{MAX_HANDLERS} requests are waiting; send fewer at once");
                running.push(respond(id, Err(Error::new(Error::BUSY, cause))));
            }
            Some(Message::Call { id, request }) => {
                let (work, cancel) = abortable(handle(request));
                cancels.extend(id.as_ref().map(|id| (id.to_string(), cancel)));
                running.push(respond(id, Ok(work)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    fn answers_to(input: &[u8]) -> Vec<Value> {
        let (mut output, (_peer, connection)) = (Vec::new(), connection(100));
        let handle = async |request: Request| match &*request.method {
            "echo" => Ok(request.params),
            "wait" => std::future::pending().await,
            _ => Err(request.unknown()),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(connection.serve(input, &mut output, handle));
        serde_json::Deserializer::from_slice(&output).into_iter().map(Result::unwrap).collect()
    }

    #[test]
    fn each_bad_line_gets_its_error_and_the_next_is_served() {
        let lines = [
            "{oops",
            "[]",
            &"x".repeat(1000),
            r#"{"id":1}"#,
            r#"{"id":2,"method":"nope"}"#,
            r#"{"id":3,"method":"wait"}"#,
            r#"{"method":"$/cancelRequest","params":{"id":3}}"#,
            "",
            r#"{"id":"a","method":"echo","params":[1]}"#,
        ];
        let answers = answers_to(lines.join("\r\n").as_bytes());
        let codes: Vec<_> = answers.iter().filter_map(|it| it["error"]["code"].as_i64()).collect();
        assert_eq!(codes, [-32700, -32600, -32600, -32600, -32601, -32800]);
        assert_eq!(answers[6], json!({ "jsonrpc": "2.0", "id": "a", "result": [1] }));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]
        #[test]
        fn any_bytes_leave_the_connection_usable(mut input: Vec<u8>) {
            input.extend(b"\n{\"id\":1,\"method\":\"echo\",\"params\":7}\n");
            prop_assert_eq!(&answers_to(&input).pop().unwrap()["result"], 7);
        }
    }
}
