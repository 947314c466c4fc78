//! Turns a response's body into chunks.

use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use kernel::Ctx;
use reqwest::Response;
use seam_llm::{Chunk, ChunkStream, code};
use seam_session::Failure;
use seam_wire::{Decoder, provider_failure};

use http_client::sse::{Event, Parser};

/// The size of the largest reply, framing included.
const MAX_REPLY_BYTES: usize = 256 * 1024 * 1024;
/// How much of the start is kept, to explain a body that is no event stream.
const SAMPLE_BYTES: usize = 4096;
/// For how many idle limits heartbeats may hold a request in a provider's queue.
const QUEUE_FACTOR: u32 = 3;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

struct Reader {
    response: Response,
    decoder: Box<dyn Decoder>,
    parser: Parser,
    idle_timeout: Duration,
    /// When the reply counts as stalled, however many heartbeats come.
    deadline: tokio::time::Instant,
    /// The last event, if it added nothing to the reply.
    idle_event: String,
    received: usize,
    /// `None` once there has been an event.
    sample: Option<Vec<u8>>,
}

pub(crate) fn chunks(
    ctx: Ctx,
    response: Response,
    wire: &dyn seam_wire::Wire,
    idle_timeout: Duration,
) -> ChunkStream {
    let reader = Reader {
        response,
        decoder: wire.decoder(),
        parser: if wire.streams_lines() { Parser::of_lines() } else { Parser::default() },
        idle_timeout,
        deadline: after(idle_timeout.saturating_mul(QUEUE_FACTOR)),
        idle_event: String::new(),
        received: 0,
        sample: Some(Vec::new()),
    };
    let batches = stream::unfold(Some((reader, ctx)), |state| async {
        let (mut reader, ctx) = state?;
        let mut batch = reader.read().await;
        let Some(last) =
            batch.iter().position(|item| matches!(item, Ok(Chunk::Finish(_)) | Err(_)))
        else {
            return Some((batch, Some((reader, ctx))));
        };
        batch.truncate(last + 1);
        if batch[last].is_ok() {
            keep_connection(&ctx, reader.response);
        }
        Some((batch, None))
    });
    batches.flat_map(stream::iter).boxed()
}

pub(crate) fn silence(idle_timeout: Duration) -> Failure {
    Failure::new(code::TIMEOUT, format!("the provider sent nothing for {idle_timeout:?}"))
}

fn after(wait: Duration) -> tokio::time::Instant {
    tokio::time::sleep(wait).deadline()
}

fn is_ping(data: &str) -> bool {
    let event =
        (data.len() < 200).then(|| serde_json::from_str::<serde_json::Value>(data).ok()).flatten();
    event.is_some_and(|event| event["type"] == "ping" || event["type"] == "keepalive")
}

/// A connection is reused only if its body is read to the end, which may trail the last event.
fn keep_connection(ctx: &Ctx, mut response: Response) {
    if !matches!(response.chunk().now_or_never(), Some(Ok(None))) {
        let drain = async move { while let Ok(Some(_)) = response.chunk().await {} };
        // If the row is unloading, the connection is just closed.
        let _ = ctx.spawn("drain", |stop| async move {
            stop.run_until_cancelled(tokio::time::timeout(DRAIN_TIMEOUT, drain)).await;
            Ok(())
        });
    }
}

impl Reader {
    async fn read(&mut self) -> Vec<Result<Chunk, Failure>> {
        let deadline = self.deadline.min(after(self.idle_timeout));
        let cause = match tokio::time::timeout_at(deadline, self.response.chunk()).await {
            Ok(Ok(Some(bytes))) => return self.take_in(&bytes),
            Ok(Ok(None)) => self.why_closed(),
            Ok(Err(error)) => {
                let cause = http_client::root_cause(&error.without_url());
                Failure::new(
                    code::TRANSPORT,
                    format!("the connection broke during the reply: {cause}"),
                )
            }
            Err(_) => silence(self.idle_timeout),
        };
        // If these end in a finish, the reply was whole and the failure after them is dropped.
        let last_event = self.parser.finish().map(|event| self.decode(event)).unwrap_or_default();
        let whole = last_event.into_iter().filter(|item| {
            item.as_ref().map_or_else(|f| f.code != code::MALFORMED_RESPONSE, |_| true)
        });
        whole.chain(self.decoder.end().into_iter().map(Ok)).chain([Err(cause)]).collect()
    }

    fn take_in(&mut self, bytes: &[u8]) -> Vec<Result<Chunk, Failure>> {
        self.received += bytes.len();
        if self.received > MAX_REPLY_BYTES {
            let limit =
                format!("the reply is over {MAX_REPLY_BYTES} bytes; lower the output limit");
            return vec![Err(Failure::new(code::MALFORMED_RESPONSE, limit))];
        }
        if let Some(sample) = &mut self.sample {
            sample.extend(bytes.iter().take(SAMPLE_BYTES - sample.len()));
        }
        self.parser.feed(bytes).into_iter().flat_map(|event| self.decode(event)).collect()
    }

    fn decode(&mut self, event: Event) -> Vec<Result<Chunk, Failure>> {
        self.sample = None;
        let decoded = match event {
            Event::Data(data) => {
                let decoded = self.decoder.event(&text::mend_surrogates(&data));
                let is_idle = decoded.as_ref().is_ok_and(Vec::is_empty);
                if !is_idle || !(data == self.idle_event || is_ping(&data)) {
                    self.deadline = after(self.idle_timeout);
                }
                self.idle_event = if is_idle { data } else { String::new() };
                decoded
            }
            Event::Error(body) => Err(provider_failure(None, &body)),
        };
        decoded.map_or_else(
            |failure| vec![Err(failure)],
            |chunks| chunks.into_iter().map(Ok).collect(),
        )
    }

    fn why_closed(&self) -> Failure {
        let sample = String::from_utf8_lossy(self.sample.as_deref().unwrap_or_default());
        match sample.trim_start() {
            body if body.starts_with(['{', '[']) && body.contains("\"error\"") => {
                provider_failure(None, body)
            }
            body if body.starts_with(['{', '<']) => {
                let start = text::excerpt(body, 200);
                Failure::new(
                    code::MALFORMED_RESPONSE,
                    format!("the reply is no event stream; check the base URL: {start}"),
                )
            }
            _ => {
                Failure::new(code::TRANSPORT, "the connection closed before the reply was finished")
            }
        }
    }
}
