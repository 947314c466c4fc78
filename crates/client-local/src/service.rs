//! The methods of the `client` service.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use kernel::{CancellationToken, Fault};
use seam_agent::{ModelSelected, Receipt};
use seam_client::{
    Activity, Change, Choices, Client, Closing, Command, Follow, Input, Open, Opened, Response,
    Rest, ShellOutput, State, Stop, Submitted, Update,
};
use seam_desk::DeskService;
use seam_history::{RewindTo, Rewound};
use seam_session::{Failure, MessageId, Recording, Seq, SessionId, Summary};

use crate::{LocalClient, present};

#[async_trait]
impl Client for LocalClient {
    async fn open(&self, request: Open) -> Result<Opened, Failure> {
        self.open_session(request).await
    }

    async fn close(&self, id: &SessionId, closing: Closing) -> Result<bool, Failure> {
        self.close_session(id, closing).await
    }

    async fn close_all(&self) -> Result<(), Failure> {
        let ids = self.slots.ids();
        let closing = ids.iter().map(|id| self.close_session(id, Closing::Keep));
        futures::future::join_all(closing).await.into_iter().try_for_each(|closed| closed.map(drop))
    }

    async fn submit(&self, id: &SessionId, input: Input) -> Result<Submitted, Failure> {
        self.take_input(&*self.live(id).await?, input).await
    }

    async fn run_shell(
        &self,
        id: &SessionId,
        script: &str,
        is_shared: bool,
    ) -> Result<ShellOutput, Failure> {
        self.shell(&*self.live(id).await?, script, is_shared).await
    }

    async fn change(&self, id: &SessionId, change: Change) -> Result<(), Failure> {
        self.apply_change(id, change).await
    }

    async fn stop(&self, id: &SessionId, stop: Stop) -> Result<(), Failure> {
        self.running.get(id).map_or(Ok(()), |live| self.stop_work(&live, stop))
    }

    async fn wait(&self, id: &SessionId) -> Result<Rest, Failure> {
        let live = self.live(id).await?;
        let jobs = self.with.jobs.get();
        if let Some(jobs) = jobs.as_ref().filter(|_| live.options.ends_when_quiet) {
            live.next_stop().run_until_cancelled(jobs.settle(&live.agent)).await;
        }
        live.agent.quiet().await;
        let jobs = jobs.into_iter().flat_map(|jobs| jobs.list(&live.agent)).map(crate::state::job);
        let jobs = jobs.filter(|job| !job.state.status.is_over()).collect();
        let reason = live.receipt.lock().take().and_then(Receipt::now);
        Ok(Rest { reason, jobs, next_seq: live.agent.session().next_seq() })
    }

    async fn answer(
        &self,
        id: &SessionId,
        ask: &MessageId,
        response: Response,
    ) -> Result<(), Failure> {
        self.running.answer(id, ask, response)
    }

    async fn fork(&self, id: &SessionId, turns: Option<u32>) -> Result<SessionId, Failure> {
        self.fork_session(id, turns).await
    }

    async fn rewind(&self, id: &SessionId, to: RewindTo) -> Result<Rewound, Failure> {
        self.rewind_session(id, to).await
    }

    async fn delete(&self, id: &SessionId) -> Result<(), Failure> {
        let retention = present(&self.with.retention)?;
        self.close_session(id, Closing::Keep).await?;
        retention.delete(id, false).await?;
        self.running.announce();
        Ok(())
    }

    async fn follow(
        &self,
        id: &SessionId,
        follow: Follow,
    ) -> Result<BoxStream<'static, Update>, Failure> {
        Ok(self.running.follow(id, follow)?)
    }

    async fn state(&self, id: Option<&SessionId>) -> Result<State, Failure> {
        self.state_of(id).await
    }

    async fn choices(&self) -> Result<Choices, Failure> {
        let permissions = self.with.permissions.get().map(|it| it.names()).unwrap_or_default();
        Ok(Choices { models: self.with.llm.usable_models(&self.with.ctx).await, permissions })
    }

    async fn check(&self, model: &ModelSelected, permission: Option<&str>) -> Result<(), Failure> {
        self.check_model(model).and(self.check_permission(permission))
    }

    async fn commands(
        &self,
        id: Option<&SessionId>,
        folder: &Path,
    ) -> Result<Vec<Command>, Failure> {
        if let Some(live) = id.and_then(|id| self.running.get(id)) {
            return seam_commands::list(&live.agent).await;
        }
        // Commands depend on the workspace, and a menu is no reason to write to a log. The task
        // closes its agent even if the caller leaves.
        let (this, folder) =
            (self.this.upgrade().ok_or_else(|| Fault::from("dsh is ending"))?, folder.to_owned());
        let listing = tokio::spawn(async move {
            let agent = this.scratch_agent(&folder, None).await?;
            let commands = seam_commands::list(&agent).await;
            agent.close().await?;
            commands
        });
        listing.await.map_err(Fault::from)?
    }

    async fn files(&self, id: &SessionId, limit: usize) -> Result<Vec<PathBuf>, Failure> {
        let (files, live) = (present(&self.with.files)?, self.live(id).await?);
        let (root, within) = (live.agent.session().cwd(), files.confinement(&live.agent));
        let (query, cancel) = (
            seam_fs::Glob { root: root.clone(), pattern: "*".into(), limit, within },
            CancellationToken::new(),
        );
        let _if_the_caller_leaves = cancel.clone().drop_guard();
        let found = files.glob(query, &cancel).await?;
        Ok(found.items.iter().map(|path| path.strip_prefix(&root).unwrap_or(path).into()).collect())
    }

    async fn job_output(&self, id: &SessionId, job: &str) -> Result<String, Failure> {
        let (jobs, live) = (present(&self.with.jobs)?, self.running.get(id));
        let found =
            live.and_then(|live| jobs.list(&live.agent).into_iter().find(|it| it.id == job));
        Ok(found.ok_or_else(|| crate::usage("there is no such job"))?.recent_output())
    }

    async fn list(&self) -> Result<Vec<Summary>, Failure> {
        Ok(self.with.sessions.list().await?)
    }

    async fn read(&self, id: &SessionId, from: Seq) -> Result<Recording, Failure> {
        self.log(id, from).await
    }

    async fn tail(&self, id: &SessionId, end: Seq, count: usize) -> Result<Recording, Failure> {
        self.log_tail(id, end, count).await
    }

    async fn activity(&self) -> HashMap<SessionId, Activity> {
        self.running.activity()
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        let changes = self.running.changed.subscribe();
        stream::unfold(changes, |mut changes| async {
            changes.changed().await.ok().map(|()| ((), changes))
        })
        .boxed()
    }
}
