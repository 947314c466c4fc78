//! Prompts that are sent at a later time.

mod host;
mod invariant;
mod marker;
mod rule;
mod tools;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use kernel::{Ctx, Fault, Plugin, Use};
use launch::Launch;
use rule::Rule;
use seam_agent::{Agent, AgentStarted, WorkExpected};
use seam_session::{Entry, Forked, Message, Projection, Source};
use seam_tools::Tools;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

pub use host::ScheduleCommand;

/// A timer stands still while the machine sleeps, so the clock is read again this often.
const LONGEST_NAP: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Schedule {
    title: String,
    prompt: String,
    rule: Rule,
    due_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Changed {
    id: String,
    schedule: Option<Schedule>,
}

seam_session::log_events!(Changed => "schedule/set");

#[derive(Clone, Default)]
struct Schedules {
    by_id: BTreeMap<String, Schedule>,
    changes: usize,
}

impl Projection for Schedules {
    fn apply(&mut self, entry: &Entry) {
        if let Some(Changed { id, schedule }) = entry.read() {
            self.by_id.remove(&id);
            self.by_id.extend(schedule.map(|schedule| (id, schedule)));
            self.changes += 1;
        } else if Forked::marks(entry) {
            self.by_id.clear();
        }
    }
}

impl Schedules {
    fn soonest(&self) -> Option<Timestamp> {
        self.by_id.values().map(|schedule| schedule.due_at).min()
    }
}

#[derive(Default)]
struct Timer {
    is_running: AtomicBool,
    changed: Notify,
}

/// Registers the tools, and fires the schedules of open sessions.
#[derive(Clone)]
pub struct Scheduler(Use<Launch>);

impl Plugin for Scheduler {
    const NAME: &'static str = "tool-schedule";
    type Config = ();
    type Needs = (Use<Tools>, Use<Launch>);

    async fn start(ctx: Ctx, (tools, launch): Self::Needs, (): ()) -> Result<(), Fault> {
        let this = Self(launch);
        tools.register(&ctx, tools::Create(this.clone()))?;
        tools.register(&ctx, tools::Update(this.clone()))?;
        tools.register(&ctx, tools::Delete(this.clone()))?;
        tools.register(&ctx, tools::List)?;
        ctx.on_bail(|WorkExpected(agent): &WorkExpected| {
            Ok(agent.session().read(Schedules::soonest).map(drop))
        })?;
        ctx.on_serial(move |started: Arc<AgentStarted>| {
            let this = this.clone();
            async move {
                this.fire(&started.0).await?;
                this.keep_time(&started.0).map(|()| None)
            }
        })?;
        Ok(())
    }
}

impl Scheduler {
    async fn set(
        &self,
        agent: &Agent,
        id: String,
        schedule: Option<Schedule>,
    ) -> Result<(), Fault> {
        agent.session().append(&Changed { id, schedule })?;
        agent.session().flush().await?;
        marker::save(&self.0, agent.session().id(), agent.session().read(Schedules::soonest))?;
        self.keep_time(agent)
    }

    /// Queues each prompt that is due.
    async fn fire(&self, agent: &Agent) -> Result<(), Fault> {
        let now = ZonedDateTime::now();
        for (id, schedule) in agent.session().read(Schedules::clone).by_id {
            if schedule.due_at <= now.timestamp() {
                let text = format!("Scheduled prompt {:?}:\n{}", schedule.title, schedule.prompt);
                agent.followup(Message::notice(
                    Source::new("schedule").with("scheduleId", &*id),
                    text,
                ))?;
                let next = schedule.rule.repeats().then(|| schedule.rule.next(&now).ok()).flatten();
                self.set(agent, id, next.map(|due_at| Schedule { due_at, ..schedule })).await?;
            }
        }
        Ok(())
    }

    fn keep_time(&self, agent: &Agent) -> Result<(), Fault> {
        let timer = agent.session().local::<Timer>();
        timer.changed.notify_one();
        if agent.session().read(Schedules::soonest).is_none()
            || timer.is_running.swap(true, Relaxed)
        {
            return Ok(());
        }
        let (this, owner) = (self.clone(), agent.clone());
        let ticking = async move {
            loop {
                let _ = tokio::time::timeout(
                    nap(owner.session().read(Schedules::soonest)),
                    timer.changed.notified(),
                )
                .await;
                // Waiting for the agent keeps a short interval from piling prompts up.
                owner.idle().await;
                this.fire(&owner).await.unwrap_or_else(|fault| owner.ctx().warn(fault));
            }
        };
        let closing = agent.ctx().closing();
        agent.ctx().spawn("schedules", |_| async move {
            closing.run_until_cancelled(ticking).await.unwrap_or(Ok(()))
        })?;
        Ok(())
    }
}

fn nap(until: Option<Timestamp>) -> Duration {
    let left = until.map(|due| Timestamp::now().duration_until(due).try_into().unwrap_or_default());
    left.unwrap_or(LONGEST_NAP).min(LONGEST_NAP)
}
