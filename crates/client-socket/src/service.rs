//! The methods of the `client` service. Each goes to the process that has the session.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use seam_agent::ModelSelected;
use seam_client::{
    Activity, Change, Choices, Client, Closing, Command, Follow, Input, Open, Opened, Response,
    Rest, ShellOutput, State, Stop, Submitted, Update,
};
use seam_history::{RewindTo, Rewound};
use seam_session::{Failure, MessageId, Recording, Seq, SessionId, Summary};
use serde::de::DeserializeOwned;

use crate::SharedClient;
use crate::calls::Call;

/// After this, a holder counts as suspended, and its session is read from disk.
const PATIENCE: Duration = Duration::from_secs(3);

/// Calls `$method` here, or sends `$call` to the process that has `$id`.
macro_rules! route {
    ($self:ident, $id:ident, $call:expr, $method:ident($($argument:expr),*)) => {
        match $self.holder($id).await {
            Some(remote) => remote.call($call).await,
            None => $self.local.$method($id, $($argument),*).await,
        }
    };
}

impl SharedClient {
    /// What the holder says, if there is one and it answers.
    async fn look<T: DeserializeOwned>(&self, id: &SessionId, call: Call) -> Option<T> {
        tokio::time::timeout(PATIENCE, self.holder(id).await?.call(call)).await.ok()?.ok()
    }
}

#[async_trait]
impl Client for SharedClient {
    async fn open(&self, request: Open) -> Result<Opened, Failure> {
        self.open_anywhere(request).await
    }

    async fn close(&self, id: &SessionId, closing: Closing) -> Result<bool, Failure> {
        self.server.hosted.lock().remove(id);
        let is_kept = route!(self, id, Call::Close(id.clone(), closing), close(closing));
        self.peers.joined.lock().remove(id);
        if matches!(closing, Closing::Detach(_)) {
            self.server.unhosted.lock().insert(id.clone());
        }
        is_kept
    }

    async fn close_all(&self) -> Result<(), Failure> {
        self.server.unhosted.lock().clear();
        self.local.close_all().await
    }

    async fn submit(&self, id: &SessionId, input: Input) -> Result<Submitted, Failure> {
        route!(self, id, Call::Submit(id.clone(), input), submit(input))
    }

    async fn run_shell(
        &self,
        id: &SessionId,
        script: &str,
        is_shared: bool,
    ) -> Result<ShellOutput, Failure> {
        route!(
            self,
            id,
            Call::RunShell(id.clone(), script.into(), is_shared),
            run_shell(script, is_shared)
        )
    }

    async fn change(&self, id: &SessionId, change: Change) -> Result<(), Failure> {
        route!(self, id, Call::Change(id.clone(), change), change(change))
    }

    async fn stop(&self, id: &SessionId, stop: Stop) -> Result<(), Failure> {
        route!(self, id, Call::Stop(id.clone(), stop), stop(stop))
    }

    async fn wait(&self, id: &SessionId) -> Result<Rest, Failure> {
        route!(self, id, Call::Wait(id.clone()), wait())
    }

    async fn answer(
        &self,
        id: &SessionId,
        ask: &MessageId,
        response: Response,
    ) -> Result<(), Failure> {
        route!(self, id, Call::Answer(id.clone(), ask.clone(), response), answer(ask, response))
    }

    async fn fork(&self, id: &SessionId, turns: Option<u32>) -> Result<SessionId, Failure> {
        route!(self, id, Call::Fork(id.clone(), turns), fork(turns))
    }

    async fn rewind(&self, id: &SessionId, to: RewindTo) -> Result<Rewound, Failure> {
        route!(self, id, Call::Rewind(id.clone(), to), rewind(to))
    }

    /// The lock refuses a session that another process has.
    async fn delete(&self, id: &SessionId) -> Result<(), Failure> {
        self.local.delete(id).await
    }

    async fn follow(
        &self,
        id: &SessionId,
        follow: Follow,
    ) -> Result<BoxStream<'static, Update>, Failure> {
        match self.holder(id).await {
            Some(remote) => remote.follow(id, follow).await,
            None => self.local.follow(id, follow).await,
        }
    }

    async fn state(&self, id: Option<&SessionId>) -> Result<State, Failure> {
        let Some(id) = id else { return self.local.state(None).await };
        match self.look(id, Call::State(id.clone())).await {
            Some(state) => Ok(state),
            None => Ok(State {
                is_shared: self.server.is_shared(id, None),
                ..self.local.state(Some(id)).await?
            }),
        }
    }

    async fn choices(&self) -> Result<Choices, Failure> {
        self.local.choices().await
    }

    async fn check(&self, model: &ModelSelected, permission: Option<&str>) -> Result<(), Failure> {
        self.local.check(model, permission).await
    }

    async fn commands(
        &self,
        id: Option<&SessionId>,
        folder: &Path,
    ) -> Result<Vec<Command>, Failure> {
        if let Some(id) = id
            && let Some(commands) = self.look(id, Call::Commands(id.clone(), folder.into())).await
        {
            return Ok(commands);
        }
        self.local.commands(id, folder).await
    }

    async fn files(&self, id: &SessionId, limit: usize) -> Result<Vec<PathBuf>, Failure> {
        route!(self, id, Call::Files(id.clone(), limit), files(limit))
    }

    async fn job_output(&self, id: &SessionId, job: &str) -> Result<String, Failure> {
        route!(self, id, Call::JobOutput(id.clone(), job.into()), job_output(job))
    }

    async fn list(&self) -> Result<Vec<Summary>, Failure> {
        self.local.list().await
    }

    async fn read(&self, id: &SessionId, from: Seq) -> Result<Recording, Failure> {
        match self.look(id, Call::Read(id.clone(), from)).await {
            Some(log) => Ok(log),
            None => self.local.read(id, from).await,
        }
    }

    async fn tail(&self, id: &SessionId, end: Seq, count: usize) -> Result<Recording, Failure> {
        match self.look(id, Call::Tail(id.clone(), end, count)).await {
            Some(log) => Ok(log),
            None => self.local.tail(id, end, count).await,
        }
    }

    async fn activity(&self) -> HashMap<SessionId, Activity> {
        let mut all = HashMap::from_iter(
            self.peers.all().await.iter().flat_map(|it| it.activity.lock().clone()),
        );
        all.extend(self.local.activity().await);
        all
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        let elsewhere = stream::unfold(self.peers.changes(), |mut changes| async {
            changes.changed().await.ok().map(|()| ((), changes))
        });
        stream::select(self.local.changes(), elsewhere).boxed()
    }
}
