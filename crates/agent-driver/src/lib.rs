//! Starts agents and drives their turns.

mod invariant;

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Current, Fault, Late, Plugin, Service, Use};
use seam_agent::{
    Agent, AgentLoop, AgentService, AgentStarted, Agents, Driver, Inbox, Presets, Status,
    TurnEnding,
};
use seam_session::{Session, Sessions, TurnEndReason};

/// Starts agents. They end when it unloads.
pub struct AgentDriver {
    ctx: Ctx,
    agent_loop: Current<dyn AgentLoop>,
    presets: Late<dyn Presets>,
}

impl Plugin for AgentDriver {
    const NAME: &'static str = "agent";
    const PROVIDES: &'static [&'static str] = &[Agents::KEY];
    type Config = ();
    type Needs = (Current<dyn AgentLoop>, Use<dyn Sessions>, Late<dyn Presets>);

    async fn start(
        ctx: Ctx,
        (agent_loop, sessions, presets): Self::Needs,
        (): (),
    ) -> Result<(), Fault> {
        sessions.enforce::<Inbox>(&ctx)?;
        ctx.provide::<Agents>(Arc::new(Self { ctx: ctx.clone(), agent_loop, presets }))?;
        Ok(())
    }
}

impl AgentDriver {
    async fn launch_in(&self, parent: Option<&Agent>, session: Session) -> Result<Agent, Fault> {
        let scope = parent.map_or(&self.ctx, Agent::ctx).scope(session.id().as_str())?;
        let driver = Driver::new(session, scope, parent.cloned());
        let agent = driver.agent().clone();
        let started = async {
            if let Some(presets) = self.presets.get() {
                presets.equip(&agent).await?;
            }
            agent.ctx().serial(AgentStarted(agent.clone())).await
        };
        if let Err(fault) = started.await {
            agent.close().await?;
            return Err(fault);
        }
        let agent_loop = self.agent_loop.clone();
        agent.ctx().spawn("driver", |_| async move {
            let outcome = drive(&driver, &agent_loop).await;
            driver.retire();
            outcome
        })?;
        Ok(agent)
    }
}

async fn drive(driver: &Driver, agent_loop: &Current<dyn AgentLoop>) -> Result<(), Fault> {
    let agent = driver.agent();
    let (closing, mut status) = (agent.ctx().closing(), agent.status());
    while closing
        .run_until_cancelled(status.wait_for(|now| *now == Status::Running))
        .await
        .is_some()
    {
        while let Some(turn) = driver.open_turn()? {
            let cancel = turn.cancel.clone();
            let run = async { agent_loop.get().await.map_err(Fault::from)?.run(turn).await };
            let outcome = kernel::contain(run).await;
            let mut reason = match outcome.unwrap_or_else(|panic| Err(Fault::from(panic).into())) {
                _ if cancel.is_cancelled() => driver.aborted(),
                Ok(reason) => reason,
                Err(error) => TurnEndReason::Error { error },
            };
            let faults = agent.ctx().parallel(TurnEnding(agent.clone())).await.err();
            faults.into_iter().flatten().for_each(|fault| agent.ctx().warn(fault));
            agent.session().end_turn(reason.clone())?;
            if let Err(error) = agent.session().sync().await {
                reason = TurnEndReason::Error { error: error.into() };
            }
            driver.turn_ended(&reason);
        }
    }
    Ok(())
}

#[async_trait]
impl AgentService for AgentDriver {
    async fn launch(&self, session: Session) -> Result<Agent, Fault> {
        self.launch_in(None, session).await
    }

    async fn launch_below(&self, parent: &Agent, session: Session) -> Result<Agent, Fault> {
        self.launch_in(Some(parent), session).await
    }
}
