//! Keeps a trial's files in step with its log. A snapshot is stored, and named in the log, before
//! the result of the call that made it, so no log tells of a change that a resume cannot bring back.

use std::path::PathBuf;
use std::sync::Arc;

use host_eval::SessionOpened;
use kernel::{Ctx, Fault, Next, Plugin, Use};
use launch::Launch;
use seam_session::Session;
use seam_tools::{Output, PostExecute};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::bucket::Bucket;
use crate::history::History;

/// Settings, which the worker gives.
#[derive(Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    /// Where the bundles go.
    url: String,
    /// The git folder that has the workspace's first state.
    git: PathBuf,
}

/// The workspace is now as this commit has it.
#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    commit: String,
}

seam_session::log_events!(Stored => "fleet/snapshot");

pub(crate) struct Snapshots {
    bucket: Bucket,
    history: Mutex<History>,
}

impl Plugin for Snapshots {
    const NAME: &'static str = "fleet-snapshots";
    type Config = Config;
    type Needs = Use<Launch>;

    async fn start(ctx: Ctx, launch: Self::Needs, config: Config) -> Result<(), Fault> {
        let history = History { git: config.git, workspace: launch.cwd.clone() }.into();
        let this = Arc::new(Self { bucket: Bucket::at(config.url, &launch)?, history });
        let restorer = this.clone();
        ctx.on_parallel(move |opened| restorer.clone().restore(opened))?;
        ctx.around(move |done, next| this.clone().after_call(done, next))?;
        Ok(())
    }
}

impl Snapshots {
    async fn restore(self: Arc<Self>, opened: Arc<SessionOpened>) -> Result<(), Fault> {
        let Some(Stored { commit }) = opened.0.latest() else { return Ok(()) };
        let bundle = self.bucket.get(&format!("{commit}.bundle")).await?;
        self.history.lock().await.restore(&commit, &bundle).await
    }

    async fn after_call(
        self: Arc<Self>,
        done: PostExecute,
        next: Next<PostExecute>,
    ) -> Result<Output, Fault> {
        let call = done.call.clone();
        let output = next.run(done).await;
        if let Err(fault) = self.store(call.agent.session()).await {
            let family = std::iter::successors(Some(&call.agent), |agent| agent.parent());
            family.for_each(|agent| agent.interrupt(&format!("a snapshot has failed: {fault}")));
            return Err(fault);
        }
        output
    }

    /// It follows every call, since a job in the background can change files at any time.
    async fn store(&self, session: &Session) -> Result<(), Fault> {
        let history = self.history.lock().await;
        let Some((commit, bundle)) = history.snapshot().await? else { return Ok(()) };
        self.bucket.put(&format!("{commit}.bundle"), bundle).await?;
        session.root().append(&Stored { commit })?;
        // The agent's own log stores this together with the result.
        if session.parent().is_some() {
            session.root().flush().await?;
        }
        Ok(())
    }
}
