//! Streamable HTTP: each message is a POST, whose answer is JSON or a stream of events.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{AbortHandle, abortable};
use futures::stream::{FuturesUnordered, StreamExt};
use http_client::{read_up_to, root_cause, sse};
use jsonrpc::Error;
use kernel::Fault;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use seam_mcp::ServerConfig;
use seam_session::Failure;
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use crate::oauth::Account;
use crate::transport::MAX_MESSAGE_BYTES;
use crate::{Means, failure, stateless};

/// The server does not know the session, so the request has not run.
pub(crate) const FORGOTTEN: i64 = -40404;
pub(crate) const UNAUTHORIZED: i64 = -40401;

const SESSION: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
/// For messages whose fate changes nothing here.
const COURTESY: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

type Inbox = mpsc::Sender<Bytes>;

pub(crate) struct Endpoint {
    pub(crate) url: Url,
    pub(crate) account: Account,
    name: String,
    headers: HeaderMap,
    /// The session's id and version, as headers.
    session: Mutex<HeaderMap>,
    /// By tool.
    mirrored: Mutex<HashMap<String, stateless::Mirrored>>,
    means: Arc<Means>,
}

impl Endpoint {
    pub(crate) fn new(url: &str, config: &ServerConfig, means: &Arc<Means>) -> Result<Self, Fault> {
        let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("`url` must be an address such as https://host/mcp")?;
        let header = |(name, value): (&String, &String)| {
            let pair = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            pair.ok_or_else(|| format!("the header `{name}` has a character that HTTP forbids"))
        };
        Ok(Self {
            account: Account::new(&url, &config.oauth, means),
            url,
            name: config.server_name.clone(),
            headers: config.headers.iter().map(header).collect::<Result<_, _>>()?,
            session: Mutex::default(),
            mirrored: Mutex::default(),
            means: means.clone(),
        })
    }

    pub(crate) fn speak(&self, version: &'static str) {
        self.session.lock().insert(VERSION, HeaderValue::from_static(version));
    }

    /// Notes which arguments of `tool` are repeated in headers.
    pub(crate) fn mirror(&self, tool: &str, schema: &Value) -> Result<(), String> {
        let mirrored = stateless::mirrored(schema)
            .map_err(|cause| format!("`{}`: {cause}", text::excerpt(tool, 80)))?;
        self.mirrored.lock().insert(tool.into(), mirrored);
        Ok(())
    }

    /// Posts each of the `outgoing` lines, and puts all that the server sends in `inbox`.
    pub(crate) async fn carry(&self, outgoing: impl AsyncBufRead + Unpin, inbox: &Inbox) {
        self.end_session().await;
        let (mut lines, mut requests) = (outgoing.lines(), FuturesUnordered::new());
        let (mut aborts, initialized) = (HashMap::<u64, AbortHandle>::new(), Notify::new());
        let mut listening = pin!(async {
            initialized.notified().await;
            self.listen(inbox).await;
            std::future::pending::<()>().await
        });
        loop {
            let line = tokio::select! {
                Some(id) = requests.next() => {
                    aborts.remove(&id);
                    continue;
                }
                () = &mut listening => return,
                line = lines.next_line() => line,
            };
            let Ok(Some(line)) = line else { return };
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            if let (Some(id), Some(_)) = (message["id"].as_u64(), message["method"].as_str()) {
                let (exchange, abort) = abortable(self.exchange(id, line, inbox));
                aborts.insert(id, abort);
                requests.push(async move { exchange.await.map_or(id, |()| id) });
                continue;
            }
            // It is awaited, since no request may overtake `initialized`.
            let _ = timeout(COURTESY, self.send(Method::POST, line)).await;
            let cancelled = message["params"]["requestId"].as_u64();
            cancelled.and_then(|id| aborts.get(&id)).map(AbortHandle::abort);
            if message["method"] == "notifications/initialized" {
                initialized.notify_one();
            }
        }
    }

    /// Always ends with an error for `id`, which is passed over if the answer has come.
    async fn exchange(&self, id: u64, line: String, inbox: &Inbox) {
        let outcome = async { read(self.send(Method::POST, line).await?, inbox).await }.await;
        let error = outcome.err().unwrap_or_else(|| Error::internal("its reply held no answer"));
        deliver(&json!({ "id": id, "error": error }).to_string(), inbox).await;
    }

    /// Keeps open the stream on which the server speaks unasked, if it has one.
    async fn listen(&self, inbox: &Inbox) {
        let mut pause = Duration::from_millis(500);
        loop {
            let began = Instant::now();
            match self.send(Method::GET, String::new()).await {
                Ok(response) if is_stream(&response) => drop(read(response, inbox).await),
                Err(error) if error.code == Error::INTERNAL => {}
                _ => return,
            }
            pause = LONGEST_PAUSE.min(pause * 2);
            sleep(pause.saturating_sub(began.elapsed())).await;
        }
    }

    pub(crate) async fn end_session(&self) {
        if self.session.lock().contains_key(SESSION) {
            let _ = timeout(COURTESY, self.send(Method::DELETE, String::new())).await;
        }
        self.session.lock().clear();
    }

    pub(crate) async fn log_in(&self, show: fn(&str)) -> Result<(), Failure> {
        let ping = json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" }).to_string();
        let probe = timeout(LONGEST_PAUSE, self.attempt(Method::POST, ping, None)).await;
        let refusal = probe.map_err(|_| failure("it does not answer"))?.map_err(failure)?;
        let challenge = refusal.headers().get("www-authenticate").and_then(|it| it.to_str().ok());
        self.account.log_in(challenge.unwrap_or_default(), show).await
    }

    async fn send(&self, method: Method, body: String) -> Result<Response, Error> {
        let has_own_key = self.headers.contains_key(AUTHORIZATION);
        let token = match has_own_key {
            true => None,
            false => self.account.token().await.map_err(Error::internal)?,
        };
        let mut response = self.attempt(method.clone(), body.clone(), token.as_deref()).await?;
        if let (StatusCode::UNAUTHORIZED, Some(refused)) = (response.status(), token)
            && let Some(fresh) = self.account.renew(&refused).await.map_err(Error::internal)?
        {
            response = self.attempt(method, body, Some(&fresh)).await?;
        }
        let status = response.status();
        if status.is_success() {
            if let Some(id) = response.headers().get(SESSION) {
                self.session.lock().entry(SESSION).or_insert(id.clone());
            }
            return Ok(response);
        }
        let challenge = response
            .headers()
            .get("www-authenticate")
            .and_then(|it| it.to_str().ok())
            .unwrap_or_default();
        if status == StatusCode::FORBIDDEN
            && !has_own_key
            && let Some(scope) =
                self.account.note_lacking_scope(challenge).await.map_err(Error::internal)?
        {
            let fix = format!(
                "it needs the scope `{}`; grant that with `dsh mcp login {}`",
                text::excerpt(&scope, 200),
                self.name
            );
            return Err(Error::new(UNAUTHORIZED, format!("HTTP {status}: {fix}")));
        }
        let body = read_up_to(response, 300).await.unwrap_or_default().0;
        let (said, has_session) =
            (String::from_utf8_lossy(&body), self.session.lock().contains_key(SESSION));
        let refused = |code, fix: &str| Error::new(code, format!("HTTP {status}: {fix}"));
        Err(match status.as_u16() {
            401 if has_own_key => refused(Error::INVALID_REQUEST, "check its Authorization header"),
            401 => refused(UNAUTHORIZED, &format!("sign in with `dsh mcp login {}`", self.name)),
            404 if has_session => refused(FORGOTTEN, "it keeps forgetting the session"),
            // The protocol asks for 404, but many servers answer so.
            400 if has_session && said.to_lowercase().contains("session") => {
                refused(FORGOTTEN, &said)
            }
            300..400 => refused(Error::INVALID_REQUEST, "set `url` to where it redirects"),
            400..500 => refused(Error::INVALID_REQUEST, &said),
            _ => refused(Error::INTERNAL, &said),
        })
    }

    async fn attempt(
        &self,
        method: Method,
        body: String,
        token: Option<&str>,
    ) -> Result<Response, Error> {
        let client = self.means.clients.for_url(&self.url).map_err(Error::internal)?;
        let mut request = client
            .request(method, self.url.clone())
            .header(ACCEPT, "application/json, text/event-stream")
            .headers(self.headers.clone())
            .headers(self.session.lock().clone());
        if !body.is_empty() {
            let repeated = stateless::headers(
                &serde_json::from_str(&body).unwrap_or_default(),
                &self.mirrored.lock(),
            );
            request = request.headers(repeated).header(CONTENT_TYPE, "application/json").body(body);
        }
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        request.send().await.map_err(broken)
    }
}

fn broken(error: reqwest::Error) -> Error {
    Error::internal(root_cause(&error.without_url()))
}

fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

async fn read(mut response: Response, inbox: &Inbox) -> Result<(), Error> {
    let too_large = || Error::internal(format!("a message may have {MAX_MESSAGE_BYTES} bytes"));
    if !is_stream(&response) {
        let (body, is_cut) = read_up_to(response, MAX_MESSAGE_BYTES).await.map_err(broken)?;
        if is_cut {
            return Err(too_large());
        }
        deliver(&String::from_utf8_lossy(&body), inbox).await;
        return Ok(());
    }
    let mut parser = sse::Parser::default();
    while let Some(bytes) = response.chunk().await.map_err(broken)? {
        for sse::Event::Data(data) | sse::Event::Error(data) in parser.feed(&bytes) {
            deliver(&data, inbox).await;
        }
        if parser.held_bytes() > MAX_MESSAGE_BYTES {
            return Err(too_large());
        }
    }
    if let Some(sse::Event::Data(data)) = parser.finish() {
        deliver(&data, inbox).await;
    }
    Ok(())
}

/// In JSON, a line break is only ever white space.
async fn deliver(message: &str, inbox: &Inbox) {
    if message.trim_start().starts_with('{') {
        let _ = inbox.send((message.replace(['\r', '\n'], " ") + "\n").into()).await;
    }
}
