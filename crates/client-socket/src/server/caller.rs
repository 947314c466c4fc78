//! One process that has connected.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use jsonrpc::{Error, Peer, Request};
use kernel::CancellationToken;
use parking_lot::Mutex;
use seam_client::{Follow, Open, Update};
use seam_session::{Failure, SessionId};
use serde::Serialize;
use serde_json::Value;
use subtle::ConstantTimeEq;
use tokio::io::BufReader;
use tokio::net::UnixStream;
use tokio_util::task::AbortOnDropHandle;

use super::Server;
use crate::calls::{CALL, Call, HELLO, Hello, MAX_LINE_BYTES, NEWS, News, VERSION};

const GREETING: Duration = Duration::from_secs(10);
/// A caller can be killed, so what it has opened must not wait for it to be closed.
const IDLE_SECONDS: Option<NonZeroU32> = NonZeroU32::new(300);

struct Caller {
    server: Arc<Server>,
    number: u64,
    peer: Peer,
    /// Fires once it has shown the token and the same version.
    admitted: CancellationToken,
    streams: Mutex<HashMap<u64, AbortOnDropHandle<()>>>,
}

pub(super) async fn serve(server: Arc<Server>, stream: UnixStream, number: u64) {
    let ((peer, connection), (input, output)) =
        (jsonrpc::connection(MAX_LINE_BYTES), stream.into_split());
    let caller = Arc::new(Caller {
        server,
        number,
        peer,
        admitted: CancellationToken::new(),
        streams: Mutex::default(),
    });
    tokio::select! {
        () = connection.serve(BufReader::new(input), output, |request| caller.clone().answer(request)) => {}
        () = caller.report() => {}
        () = caller.peer.closed().cancelled() => {}
    }
    caller.streams.lock().clear();
    caller.server.watchers.lock().retain(|(other, ..)| *other != number);
}

fn encode<T: Serialize>(outcome: Result<T, Failure>) -> Result<Value, Error> {
    serde_json::to_value(outcome).map_err(Error::internal)
}

impl Caller {
    /// Returns if the caller is not admitted in time, or has gone.
    async fn report(&self) {
        if tokio::time::timeout(GREETING, self.admitted.cancelled()).await.is_ok() {
            let mut changes = self.server.local.changes();
            while self
                .peer
                .notify(NEWS, News::Activity(self.server.local.activity().await))
                .await
                .is_ok()
                && changes.next().await.is_some()
            {}
        }
    }

    async fn answer(self: Arc<Self>, request: Request) -> Result<Value, Error> {
        match &*request.method {
            HELLO => {
                let Hello { token, version } = request.parse()?;
                if !bool::from(token.as_bytes().ct_eq(self.server.token.as_bytes())) {
                    return Err(Error::new(Error::INVALID_PARAMS, "the token is wrong"));
                }
                (version == VERSION).then(|| self.admitted.cancel());
                Ok(VERSION.into())
            }
            // A task of its own, so that a caller's death leaves no command half done.
            CALL if self.admitted.is_cancelled() => {
                tokio::spawn(self.call(request.parse()?)).await.map_err(Error::internal)?
            }
            _ => Err(Error::new(
                Error::INVALID_REQUEST,
                "say hello first, with the token and the same version",
            )),
        }
    }

    async fn call(self: Arc<Self>, call: Call) -> Result<Value, Error> {
        let (server, me) = (&self.server, Some(self.number));
        let local = &server.local;
        match call {
            Call::Open(request) => encode(self.open(*request).await),
            Call::Close(id, _) if server.is_shared(&id, me) => encode(Ok(true)),
            Call::Close(id, closing) => encode(local.close(&id, closing).await),
            Call::Submit(id, input) => encode(local.submit(&id, input).await),
            Call::RunShell(id, script, is_shared) => {
                encode(local.run_shell(&id, &script, is_shared).await)
            }
            Call::Change(id, change) => encode(local.change(&id, change).await),
            Call::Stop(id, stop) => encode(local.stop(&id, stop).await),
            Call::Wait(id) => encode(local.wait(&id).await),
            Call::Answer(id, ask, response) => encode(local.answer(&id, &ask, response).await),
            Call::Fork(id, turns) => encode(local.fork(&id, turns).await),
            Call::Rewind(id, to) => encode(local.rewind(&id, to).await),
            Call::Follow(id, follow, stream) => encode(self.follow(id, follow, stream).await),
            Call::Unfollow(stream) => {
                self.streams.lock().remove(&stream);
                server.watchers.lock().retain(|it| (it.0, it.1) != (self.number, stream));
                encode(Ok(()))
            }
            Call::State(id) => {
                encode(local.state(Some(&id)).await.map(|state| seam_client::State {
                    is_shared: server.is_shared(&id, me),
                    ..state
                }))
            }
            Call::Commands(id, folder) => encode(local.commands(Some(&id), &folder).await),
            Call::Files(id, limit) => encode(local.files(&id, limit).await),
            Call::JobOutput(id, job) => encode(local.job_output(&id, &job).await),
            Call::Read(id, from) => encode(local.read(&id, from).await),
            Call::Tail(id, end, count) => encode(local.tail(&id, end, count).await),
        }
    }

    async fn open(&self, mut request: Open) -> Result<seam_client::Opened, Failure> {
        request.options.idle_seconds = request.options.idle_seconds.or(IDLE_SECONDS);
        let opened = self.server.local.open(request).await?;
        self.server.unhosted.lock().insert(opened.id.clone());
        Ok(opened)
    }

    async fn follow(&self, id: SessionId, follow: Follow, stream: u64) -> Result<(), Failure> {
        // A terminal that is suspended must not hold up the agent.
        let (is_watching, follow) = (follow.keeps_open, Follow { is_paced: false, ..follow });
        let updates = self.server.local.follow(&id, follow).await?;
        if self.peer.closed().is_cancelled() {
            return Ok(());
        }
        self.server.watchers.lock().extend(is_watching.then_some((self.number, stream, id)));
        let task = tokio::spawn(
            pass_on(self.server.clone(), self.peer.clone(), stream, updates).map(drop),
        );
        self.streams.lock().insert(stream, AbortOnDropHandle::new(task));
        Ok(())
    }
}

async fn pass_on(
    server: Arc<Server>,
    peer: Peer,
    stream: u64,
    mut updates: BoxStream<'static, Update>,
) -> Result<(), Error> {
    let mut notes = server.notes.subscribe();
    notes.mark_changed();
    loop {
        tokio::select! {
            update = updates.next() => match update {
                Some(update) => peer.notify(NEWS, News::Update(stream, update)).await?,
                None => return peer.notify(NEWS, News::StreamEnded(stream)).await,
            },
            Ok(()) = notes.changed() => {
                let mut lines = Default::default();
                server.notes.send_if_modified(|kept| { lines = std::mem::take(kept); false });
                for line in lines {
                    peer.notify(NEWS, News::Note(line)).await?;
                }
            }
        }
    }
}
