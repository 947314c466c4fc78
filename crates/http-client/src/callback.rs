//! The page on loopback to which the browser brings the authorization code.

use std::collections::HashMap;
use std::time::Duration;

use futures::stream::{FuturesUnordered, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const PATIENCE: Duration = Duration::from_secs(300);
const MAX_REQUEST_BYTES: u64 = 64 * 1024;

/// Waits on loopback for the end of a sign-in.
pub struct Callback {
    /// Where the browser has to be sent.
    pub address: String,
    listener: TcpListener,
}

impl Callback {
    /// Listens on `port`, or with 0 on any.
    pub async fn open(port: u16) -> Result<Self, String> {
        let taken = |error| format!("cannot listen on port {port}: {error}");
        let listener = TcpListener::bind(("127.0.0.1", port)).await.map_err(taken)?;
        let address = format!("http://{}/callback", listener.local_addr().map_err(taken)?);
        Ok(Self { address, listener })
    }

    /// Waits for the visit that carries `state`, in its query or after the address's path, and
    /// returns its query.
    pub async fn answer(self, state: &str) -> Result<HashMap<String, String>, String> {
        // Browsers also open connections that stay silent.
        let mut visits = FuturesUnordered::new();
        let wait = async {
            loop {
                tokio::select! {
                    next = self.listener.accept() => visits.push(visit(next.map_err(|error| error.to_string())?.0, state)),
                    Some(query) = visits.next() => if let Some(query) = query { return Ok(query) },
                }
            }
        };
        let late = |_| "nobody signed in within five minutes";
        tokio::time::timeout(PATIENCE, wait).await.map_err(late)?
    }

    /// The authorization code in an answer.
    pub fn code_in(mut query: HashMap<String, String>) -> Result<String, String> {
        let error = query.remove("error").unwrap_or_else(|| "no code came back".into());
        query.remove("code").ok_or_else(|| format!("the sign-in was refused: {error}"))
    }
}

async fn visit(mut stream: TcpStream, state: &str) -> Option<HashMap<String, String>> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let request = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    let (path, query) = request.split(' ').nth(1)?.split_once('?').unwrap_or_default();
    let query: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let is_ours =
        query.get("state").map(String::as_str).or(path.strip_prefix("/callback/")) == Some(state);
    let (status, text) = match is_ours {
        true => ("200 OK", "You can close this page and return to dsh."),
        false => ("404 Not Found", "This is not the sign-in that dsh is waiting for."),
    };
    let page =
        format!("HTTP/1.1 {status}\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n{text}");
    // The code counts even if the browser has stopped listening.
    let _ = stream.write_all(page.as_bytes()).await;
    is_ours.then_some(query)
}
