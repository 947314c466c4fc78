//! Stands on loopback between a harness and its provider. It holds the key, and counts.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use eval_suite::Limits;
use futures::{SinkExt, StreamExt};
use kernel::Fault;
use launch::Launch;
use parking_lot::Mutex;
use seam_llm::Price;
use seam_session::Usage;
use serde_json::Value;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

const MAX_BODY_BYTES: usize = 256 << 20;
/// How long the end of a reply is waited for once the harness has gone.
const LAST_REPLY: Duration = Duration::from_secs(5);
/// These belong to one connection, or would keep a reply from being read.
const NOT_PASSED: [&str; 5] =
    ["host", "connection", "content-length", "transfer-encoding", "accept-encoding"];

#[derive(Clone, Default)]
pub(super) struct Count {
    pub(super) requests: u64,
    pub(super) answered: u64,
    pub(super) input: u64,
    pub(super) cached: u64,
    pub(super) output: u64,
    pub(super) usd: Option<f64>,
    pub(super) is_unpriced: bool,
    /// Set if the last request has failed through no fault of the harness.
    pub(super) outage: Option<String>,
}

pub(super) struct Proxy {
    pub(super) url: String,
    /// What the harness shows in place of the real key.
    pub(super) key: String,
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

struct Shared {
    client: reqwest::Client,
    upstream: String,
    stand_in: String,
    key: String,
    price: Option<Price>,
    limits: Limits,
    count: Mutex<Count>,
    replies: TaskTracker,
}

impl Proxy {
    pub(super) async fn start(
        launch: &Launch,
        upstream: &str,
        key: Option<String>,
        price: Option<Price>,
        limits: Limits,
    ) -> Result<Self, Fault> {
        let (client, stand_in) = (
            http_client::Clients::new(launch).for_url(&upstream.parse()?)?.clone(),
            format!("sk-{}", uuid::Uuid::new_v4().simple()),
        );
        let (upstream, key, (count, replies)) =
            (upstream.trim_end_matches('/').into(), key.unwrap_or_default(), Default::default());
        let shared = Arc::new(Shared {
            client,
            upstream,
            stand_in: stand_in.clone(),
            key,
            price,
            limits,
            count,
            replies,
        });
        let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", socket.local_addr()?);
        let router = axum::Router::new()
            .fallback(pass_on)
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(shared.clone());
        Ok(Self {
            url,
            key: stand_in,
            shared,
            _server: AbortOnDropHandle::new(tokio::spawn(
                axum::serve(socket, router).into_future(),
            )),
        })
    }

    pub(super) async fn finish(self) -> Count {
        self.shared.replies.close();
        let _ = tokio::time::timeout(LAST_REPLY, self.shared.replies.wait()).await;
        self.shared.count.lock().clone()
    }
}

async fn pass_on(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut has_key = false;
    for value in headers.values_mut() {
        let real = value
            .to_str()
            .ok()
            .filter(|it| it.contains(&shared.stand_in))
            .map(|it| it.replace(&shared.stand_in, &shared.key));
        if let Some(real) = real.and_then(|it| HeaderValue::from_str(it.trim()).ok()) {
            (*value, has_key) = (real, true);
        }
    }
    if !has_key {
        return (StatusCode::UNAUTHORIZED, "send MODEL_KEY as the key").into_response();
    }
    let is_step = method == Method::POST && !uri.path().ends_with("count_tokens");
    if is_step {
        let (mut count, limits) = (shared.count.lock(), shared.limits);
        if limits.max_steps.is_some_and(|most| count.requests >= most)
            || limits.max_usd.zip(count.usd).is_some_and(|(most, usd)| usd >= most)
        {
            return (StatusCode::BAD_REQUEST, "the task's budget has run out").into_response();
        }
        count.requests += 1;
    }
    NOT_PASSED.iter().for_each(|name| drop(headers.remove(*name)));
    // Some clients add the version themselves.
    let path = uri.path_and_query().map_or("", |it| it.as_str());
    let root = shared
        .upstream
        .strip_suffix("/v1")
        .filter(|_| path.starts_with("/v1/"))
        .unwrap_or(&shared.upstream);
    let sent = shared
        .client
        .request(method, format!("{root}{path}"))
        .headers(headers)
        .body(body)
        .send()
        .await;
    let outage = match &sent {
        Ok(it)
            if it.status().is_server_error()
                || [401, 402, 403, 429].contains(&it.status().as_u16()) =>
        {
            Some(it.status().to_string())
        }
        Ok(_) => None,
        Err(error) => Some(http_client::root_cause(error)),
    };
    if is_step {
        shared.count.lock().outage = outage;
    }
    let Ok(mut reply) = sent else { return StatusCode::BAD_GATEWAY.into_response() };
    let (status, mut headers, (mut sender, pieces)) =
        (reply.status(), reply.headers().clone(), futures::channel::mpsc::channel::<Bytes>(16));
    NOT_PASSED.iter().for_each(|name| drop(headers.remove(*name)));
    // It is read to its end even if the harness stops reading, since the counts come last.
    shared.replies.clone().spawn(async move {
        let mut whole = Vec::new();
        while let (Ok(Some(piece)), true) = (reply.chunk().await, whole.len() < MAX_BODY_BYTES) {
            whole.extend(&piece);
            let _ = sender.send(piece).await;
        }
        if is_step && status.is_success() {
            shared.add(usage_in(&String::from_utf8_lossy(&whole)));
        }
    });
    (status, headers, Body::from_stream(pieces.map(Ok::<_, std::convert::Infallible>)))
        .into_response()
}

impl Shared {
    fn add(&self, usage: Usage) {
        let (mut count, usd) =
            (self.count.lock(), self.price.as_ref().and_then(|price| price.of(&usage)));
        count.answered += 1;
        count.input =
            count.input.saturating_add(usage.input_tokens).saturating_add(usage.cache_write_tokens);
        count.cached = count.cached.saturating_add(usage.cache_read_tokens);
        count.output = count.output.saturating_add(usage.output_tokens);
        count.is_unpriced |= usd.is_none() || usage == Usage::default();
        count.usd = Some(count.usd.unwrap_or_default() + usd.unwrap_or_default());
    }
}

/// The counts of a reply on any of the wires, streamed or not. Each is a total so far.
fn usage_in(reply: &str) -> Usage {
    let events = reply.lines().filter_map(|line| line.strip_prefix("data:")).chain([reply]);
    let events = events
        .filter(|it| it.contains("usage"))
        .filter_map(|it| serde_json::from_str::<Value>(it).ok());
    let all = Vec::from_iter(events.flat_map(|it| {
        [&it["usage"], &it["response"]["usage"], &it["message"]["usage"]].map(Value::clone)
    }));
    let most = |pointers: &[&str]| {
        all.iter()
            .flat_map(|it| pointers.iter().filter_map(|at| it.pointer(at)?.as_u64()))
            .max()
            .unwrap_or(0)
    };
    let included = most(&[
        "/prompt_tokens_details/cached_tokens",
        "/input_tokens_details/cached_tokens",
        "/prompt_cache_hit_tokens",
    ]);
    Usage {
        input_tokens: most(&["/prompt_tokens", "/input_tokens"]).saturating_sub(included),
        cache_read_tokens: included.max(most(&["/cache_read_input_tokens"])),
        cache_write_tokens: most(&["/cache_creation_input_tokens"]),
        output_tokens: most(&["/completion_tokens", "/output_tokens"]),
        ..Usage::default()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_wire_counts_the_same() {
        let replies = [
            r#"data: {"usage":{"prompt_tokens":10,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":7}}}"#,
            r#"data: {"response":{"usage":{"input_tokens":10,"output_tokens":2,"input_tokens_details":{"cached_tokens":7}}}}"#,
            "data: {\"message\":{\"usage\":{\"input_tokens\":3,\"output_tokens\":1,\"cache_read_input_tokens\":7}}}\n\ndata: {\"usage\":{\"output_tokens\":2}}",
        ];
        for usage in replies.map(super::usage_in) {
            assert_eq!(
                [usage.input_tokens, usage.cache_read_tokens, usage.output_tokens],
                [3, 7, 2]
            );
        }
    }
}
