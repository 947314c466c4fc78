//! Sending to the other side.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::{CANCEL, Error};

/// The other side. Clones share it.
#[derive(Clone)]
pub struct Peer(Arc<Shared>);

struct Shared {
    outgoing: mpsc::Sender<String>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Result<Value, Error>>>>,
    last_id: AtomicU64,
    closed: CancellationToken,
    cancel: OnceLock<(&'static str, &'static str)>,
}

#[derive(Serialize)]
struct Call<'a, P> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    method: &'a str,
    params: P,
}

impl Peer {
    pub(crate) fn new(outgoing: mpsc::Sender<String>) -> Self {
        let (waiting, last_id, closed, cancel) = Default::default();
        Self(Arc::new(Shared { outgoing, waiting, last_id, closed, cancel }))
    }

    /// Takes a request back with `method`, and its id under `key`, in place of `$/cancelRequest`.
    pub fn cancel_with(&self, method: &'static str, key: &'static str) {
        self.0.cancel.get_or_init(|| (method, key));
    }

    /// Fires once nothing more can come from the other side.
    pub fn closed(&self) -> &CancellationToken {
        &self.0.closed
    }

    /// Sends a notification. It waits while the other side is not reading.
    pub async fn notify(&self, method: &str, params: impl Serialize) -> Result<(), Error> {
        self.send(line(None, method, params)?).await
    }

    /// Sends a request and waits for its answer. Dropping this cancels the request.
    pub async fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, Error> {
        let (id, (sender, answer)) = (self.0.last_id.fetch_add(1, Relaxed) + 1, oneshot::channel());
        let line = line(Some(id), method, params)?;
        self.0.waiting.lock().insert(id, sender);
        let _cancel_if_dropped = Pending { peer: self, id };
        let exchange = async {
            self.send(line).await?;
            answer.await.map_err(|_| Error::closed())?
        };
        let result = tokio::select! {
            biased;
            outcome = exchange => outcome?,
            () = self.closed().cancelled() => return Err(Error::closed()),
        };
        serde_path_to_error::deserialize(result)
            .map_err(|error| Error::internal(format!("a bad answer to `{method}`: {error}")))
    }

    pub(crate) async fn answer(&self, id: Value, outcome: Result<Value, Error>) {
        let message = match outcome {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        };
        // If the other side has gone, it wants no answer.
        let _ = self.send(message.to_string()).await;
    }

    pub(crate) fn deliver(&self, id: &Value, outcome: Result<Value, Error>) {
        if let Some(waiter) = id.as_u64().and_then(|id| self.0.waiting.lock().remove(&id)) {
            let _ = waiter.send(outcome);
        }
    }

    /// Fails the request `id`, or with `None` each one that waits.
    pub(crate) fn fail(&self, id: Option<u64>, error: &Error) {
        for (_, waiter) in
            self.0.waiting.lock().extract_if(|waiting, _| id.is_none_or(|id| id == *waiting))
        {
            let _ = waiter.send(Err(error.clone()));
        }
    }

    async fn send(&self, line: String) -> Result<(), Error> {
        self.0.outgoing.send(line).await.map_err(|_| Error::closed())
    }
}

fn line(id: Option<u64>, method: &str, params: impl Serialize) -> Result<String, Error> {
    serde_json::to_string(&Call { jsonrpc: "2.0", id, method, params }).map_err(Error::internal)
}

struct Pending<'a> {
    peer: &'a Peer,
    id: u64,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let is_unanswered = self.peer.0.waiting.lock().remove(&self.id).is_some();
        let (method, key) = self.peer.0.cancel.get().copied().unwrap_or((CANCEL, "id"));
        if is_unanswered && let Ok(line) = line(None, method, json!({ key: self.id })) {
            // Cancelling is a courtesy, and a full queue goes without.
            let _ = self.peer.0.outgoing.try_send(line);
        }
    }
}
