//! Another process, as this one calls it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::stream::BoxStream;
use kernel::{CancellationToken, Fault};
use parking_lot::Mutex;
use seam_client::{Activity, Follow, Update};
use seam_session::{Failure, SessionId};
use serde::de::DeserializeOwned;
use tokio::io::BufReader;
use tokio::sync::watch;

use crate::calls::{CALL, Call, HELLO, Hello, MAX_LINE_BYTES, News, VERSION};
use crate::folder::Folder;

pub(crate) struct Remote {
    peer: jsonrpc::Peer,
    /// Its sessions, as it has last told.
    pub(crate) activity: Mutex<HashMap<SessionId, Activity>>,
    /// Fires once it has told them, or never will.
    pub(crate) has_told: CancellationToken,
    streams: Mutex<HashMap<u64, UnboundedSender<Update>>>,
    last_stream: AtomicU64,
}

/// Ends a stream on both sides.
struct Following(Arc<Remote>, u64);

impl Drop for Following {
    fn drop(&mut self) {
        let (remote, number) = (self.0.clone(), self.1);
        if let (Some(_), Ok(runtime)) =
            (self.0.streams.lock().remove(&number), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move { remote.call::<()>(Call::Unfollow(number)).await });
        }
    }
}

impl Remote {
    pub(crate) fn new() -> (Arc<Self>, jsonrpc::Connection) {
        let ((peer, connection), (activity, has_told, streams, last_stream)) =
            (jsonrpc::connection(MAX_LINE_BYTES), Default::default());
        (Arc::new(Self { peer, activity, has_told, streams, last_stream }), connection)
    }

    /// Runs until the process has gone. One that cannot be reached has no sessions to offer.
    pub(crate) async fn run(
        &self,
        connection: jsonrpc::Connection,
        folder: &Folder,
        name: &str,
        changed: &watch::Sender<()>,
    ) -> Result<(), Fault> {
        let _when_it_has_gone = self.has_told.drop_guard_ref();
        let Ok((stream, token)) = folder.connect(name).await else { return Ok(()) };
        let (input, output) = stream.into_split();
        let serving = connection.serve(BufReader::new(input), output, |news| {
            std::future::ready(
                news.parse().map(|news| self.hear(news, changed)).map(|()| serde_json::Value::Null),
            )
        });
        let greeting = async {
            match self.peer.request::<String>(HELLO, Hello { token, version: VERSION.into() }).await
            {
                Ok(version) if version != VERSION => Err(format!(
                    "a dsh of version {} is running, and this is {VERSION}, so its sessions cannot be joined; use that version, or end it",
                    text::excerpt(&version, 40)
                )),
                Ok(_) => std::future::pending().await,
                Err(_) => Ok(()),
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = greeting => outcome,
            () = serving => Ok(()),
        };
        self.activity.lock().clear();
        self.streams.lock().clear();
        changed.send_replace(());
        Ok(outcome?)
    }

    fn hear(&self, news: News, changed: &watch::Sender<()>) {
        match news {
            News::Activity(now) => {
                *self.activity.lock() = now;
                self.has_told.cancel();
                changed.send_replace(());
            }
            News::Update(number, update) => {
                drop(self.streams.lock().get(&number).map(|it| it.unbounded_send(update)))
            }
            News::StreamEnded(number) => drop(self.streams.lock().remove(&number)),
            News::Note(line) => console::note(&line),
        }
    }

    pub(crate) fn is_gone(&self) -> bool {
        self.peer.closed().is_cancelled()
    }

    pub(crate) async fn call<T: DeserializeOwned>(&self, call: Call) -> Result<T, Failure> {
        self.peer.request(CALL, call).await.map_err(|error| match error.code {
            jsonrpc::Error::CLOSED => {
                Failure::new("DISCONNECTED", "the dsh that held this session has ended")
            }
            _ => Failure::new(
                "DISCONNECTED",
                format!("the dsh that holds this session has refused: {error}"),
            ),
        })?
    }

    pub(crate) async fn follow(
        self: Arc<Self>,
        id: &SessionId,
        follow: Follow,
    ) -> Result<BoxStream<'static, Update>, Failure> {
        let (number, (sender, updates)) =
            (self.last_stream.fetch_add(1, Ordering::Relaxed), unbounded());
        self.streams.lock().insert(number, sender);
        let following = Following(self.clone(), number);
        self.call::<()>(Call::Follow(id.clone(), follow, number)).await?;
        Ok(updates
            .inspect(move |_| {
                let _as_long_as_the_stream = &following;
            })
            .boxed())
    }
}
