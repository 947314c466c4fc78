//! Deletes sessions: one by name, or the oldest beyond a limit.

mod invariant;
mod sweep;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_agent::AgentStarted;
use seam_history::{Limits, Pruned, Retention};
use seam_session::{Failure, SessionError, SessionId, SessionLibrary, Summary};

use sweep::Sweep;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Sessions that have gone unused for longer are deleted; by default none is.
    max_age_days: Option<NonZeroU32>,
    /// The oldest sessions are deleted until all fit in this; by default there is no limit.
    max_bytes: Option<NonZeroU64>,
}

/// Provides retention.
pub struct Keeper {
    ctx: Ctx,
    library: Use<dyn SessionLibrary>,
    configured: Limits,
    /// Its time is that of the last automatic prune.
    stamp: PathBuf,
}

impl Plugin for Keeper {
    const NAME: &'static str = "session-retention";
    const PROVIDES: &'static [&'static str] = &[<dyn Retention>::KEY];
    type Config = Config;
    type Needs = (Use<Launch>, Use<dyn SessionLibrary>);

    async fn start(ctx: Ctx, (launch, library): Self::Needs, config: Config) -> Result<(), Fault> {
        let configured = Limits {
            max_age_days: config.max_age_days.map(u32::from),
            max_bytes: config.max_bytes.map(u64::from),
        };
        let this = Arc::new(Self {
            ctx: ctx.clone(),
            library,
            configured,
            stamp: launch.home.join(".last-prune"),
        });
        ctx.provide::<dyn Retention>(this.clone())?;
        if configured != Limits::default() {
            let running = Arc::new(tokio::sync::Mutex::new(()));
            ctx.on_serial(move |_: Arc<AgentStarted>| {
                let (this, running) = (this.clone(), running.clone());
                let spawned = this.ctx.clone().spawn("prune", |stop| async move {
                    if let Ok(_only) = running.try_lock()
                        && let Err(fault) = this.prune_daily(&stop).await
                    {
                        this.ctx.warn(fault);
                    }
                    Ok(())
                });
                std::future::ready(spawned.map(|_| None).map_err(Fault::from))
            })?;
        }
        Ok(())
    }
}

#[async_trait]
impl Retention for Keeper {
    async fn delete(&self, id: &SessionId, dry_run: bool) -> Result<Pruned, Fault> {
        let log = self.library.read(id).await;
        if matches!(log, Err(SessionError::NotFound(_))) {
            let cause =
                format!("session \"{id}\" is not in dsh's own store, and no other is ever changed");
            return Err(Failure::new("SESSION_NOT_FOUND", cause).into());
        }
        if self.library.is_live(id).await {
            return Err(SessionError::Locked(id.clone()).into());
        }
        let sweep = self.plan_one(id, log.ok()).await?;
        if dry_run { self.foresee(sweep).await } else { self.carry_out(sweep).await }
    }

    async fn prune(&self, limits: Limits, dry_run: bool) -> Result<Pruned, Fault> {
        let limits =
            [limits, self.configured].into_iter().find(|limits| *limits != Limits::default());
        let fix =
            "there is no limit; give an age or a size, or set one on the row `session-retention`";
        let sweep = self.plan_within(limits.ok_or_else(|| Failure::new("USAGE", fix))?).await?;
        if dry_run { self.foresee(sweep).await } else { self.carry_out(sweep).await }
    }
}

impl Keeper {
    async fn plan_within(&self, limits: Limits) -> Result<Sweep, Fault> {
        let (mut all, mut live) = (self.library.list().await?, HashSet::new());
        for session in &all {
            live.extend(self.library.is_live(&session.id).await.then(|| session.id.clone()));
        }
        // A running session can wake a subagent that has finished.
        let mut children = Vec::new();
        for child in all.iter().filter(|it| it.delegated && !live.is_empty()) {
            let parent = self
                .library
                .tail(&child.id, 0, 0)
                .await
                .ok()
                .and_then(|log| log.header.parent_session);
            children.extend(parent.map(|parent| (parent, child.id.clone())));
        }
        while let Some(at) = children.iter().position(|(parent, _)| live.contains(parent)) {
            live.insert(children.swap_remove(at).1);
        }
        all.sort_by_key(|session| (!live.contains(&session.id), Reverse(session.updated_at)));
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?;
        let is_doomed = |session: &Summary, total| {
            let age = now.saturating_sub(Duration::from_millis(session.updated_at));
            let is_beyond = limits.max_age_days.is_some_and(|days| age > DAY * days)
                || limits.max_bytes.is_some_and(|most| total > most);
            is_beyond && !live.contains(&session.id)
        };
        // With nothing to delete, no log has to be read.
        if limits.max_bytes.is_none() && !all.iter().any(|session| is_doomed(session, 0)) {
            return Ok(Sweep::default());
        }
        self.plan(all, is_doomed).await
    }

    /// Planning gives way to `stop`, so that it never holds up an exit; deleting is seen through.
    async fn prune_daily(&self, stop: &CancellationToken) -> Result<(), Fault> {
        let last = self.stamp.metadata().and_then(|stamp| stamp.modified());
        if last.is_ok_and(|last| last.elapsed().is_ok_and(|since| since < DAY)) {
            return Ok(());
        }
        let Some(sweep) = stop.run_until_cancelled(self.plan_within(self.configured)).await else {
            return Ok(());
        };
        self.carry_out(sweep?).await?;
        Ok(std::fs::write(&self.stamp, "\n")?)
    }
}
