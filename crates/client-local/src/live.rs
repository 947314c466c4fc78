//! The agents that run, subagents included, and what of them is not in their logs.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use kernel::{Band, CancellationToken, Ctx, Fault};
use parking_lot::Mutex;
use seam_agent::{Agent, AgentStarted, ChunkArrived, Receipt, Status};
use seam_client::{Activity, Draft, HostOptions};
use seam_llm::{Chunk, LlmStream};
use seam_session::{Seq, SessionId};
use tokio::sync::watch;

use crate::asks::Waiting;
use crate::follow::Follower;

/// How a session that is about to get its agent has been opened.
#[derive(Default)]
pub(crate) struct Opening(OnceLock<(Seq, HostOptions)>);

impl Opening {
    pub(crate) fn set(&self, from: Seq, options: HostOptions) {
        self.0.get_or_init(|| (from, options));
    }
}

pub(crate) struct Live {
    pub(crate) agent: Agent,
    pub(crate) options: HostOptions,
    pub(crate) draft: Mutex<Draft>,
    /// Held while input is given, since a command must not overlap with any.
    pub(crate) input: tokio::sync::Mutex<()>,
    /// That of the last message which was queued for a turn.
    pub(crate) receipt: Mutex<Option<Receipt>>,
    /// Fires at the next stop.
    stop: Mutex<CancellationToken>,
    commands: AtomicUsize,
    pub(crate) has_idle_limit: std::sync::atomic::AtomicBool,
}

/// A command that runs, until this is dropped.
pub(crate) struct Busy<'a>(&'a Live, &'a Running);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.commands.fetch_sub(1, Ordering::Relaxed);
        self.1.announce();
    }
}

impl Live {
    pub(crate) fn is_running(&self) -> bool {
        *self.agent.status().borrow() == Status::Running
            || self.commands.load(Ordering::Relaxed) > 0
    }

    pub(crate) fn next_stop(&self) -> CancellationToken {
        self.stop.lock().child_token()
    }

    pub(crate) fn stop_commands(&self) {
        std::mem::replace(&mut *self.stop.lock(), self.agent.ctx().closing()).cancel();
    }

    pub(crate) fn busy<'a>(&'a self, running: &'a Running) -> Busy<'a> {
        self.commands.fetch_add(1, Ordering::Relaxed);
        running.announce();
        Busy(self, running)
    }
}

#[derive(Default)]
pub(crate) struct Running {
    /// One lock, so that a follower hears of each agent and each ask exactly once.
    pub(crate) table: Mutex<Table>,
    /// Marked when the list of sessions, or the activity of one, has changed.
    pub(crate) changed: watch::Sender<()>,
}

#[derive(Default)]
pub(crate) struct Table {
    pub(crate) live: HashMap<SessionId, Arc<Live>>,
    pub(crate) followers: HashMap<SessionId, Vec<Follower>>,
    pub(crate) asks: Vec<Waiting>,
}

impl Running {
    pub(crate) fn listening(ctx: &Ctx) -> Result<Arc<Self>, Fault> {
        let this = Arc::new(Self::default());
        let running = this.clone();
        // Last, so that a parent's followers have heard of a child before they hear from it.
        ctx.in_band(Band::Last).on_serial(move |started: Arc<AgentStarted>| {
            std::future::ready(running.admit(&started.0).map(|()| None))
        })?;
        let running = this.clone();
        ctx.around(move |event: LlmStream, next| {
            let request = &event.request;
            if let Some(live) =
                running.get(request.session.id()).filter(|_| request.purpose.is_none())
            {
                *live.draft.lock() = Draft { as_of: request.as_of, ..Draft::default() };
                // By its first request, a session has its title.
                if request.session.step().step == 1 {
                    running.announce();
                }
            }
            next.run(event)
        })?;
        let running = this.clone();
        ctx.in_band(Band::First).on(move |ChunkArrived { agent, chunk }: &ChunkArrived| {
            match (running.get(agent.session().id()), chunk) {
                (Some(live), Chunk::Text(more)) => live.draft.lock().text.push_str(more),
                (Some(live), Chunk::Reasoning(more)) => live.draft.lock().reasoning.push_str(more),
                _ => {}
            }
            Ok(())
        })?;
        this.take_asks(ctx)?;
        Ok(this)
    }

    fn admit(self: &Arc<Self>, agent: &Agent) -> Result<(), Fault> {
        let session = agent.session();
        if !session.is_stored() {
            return Ok(());
        }
        if agent.parent().is_some() {
            crate::terms::hand_down(session)?;
        }
        let unopened = || {
            (if session.step().turn == 0 { 0 } else { session.next_seq() }, HostOptions::default())
        };
        let (from, options) = session.local::<Opening>().0.get().cloned().unwrap_or_else(unopened);
        let (draft, input, receipt, commands, has_idle_limit) = Default::default();
        let live = Live {
            agent: agent.clone(),
            options,
            draft,
            input,
            receipt,
            stop: agent.ctx().closing().into(),
            commands,
            has_idle_limit,
        };
        let (running, id, mut status) = (self.clone(), session.id().clone(), agent.status());
        let mut introduced = Ok(());
        agent.ctx().spawn("activity", |stop| {
            let mut table = self.table.lock();
            table.live.insert(id.clone(), Arc::new(live));
            introduced = table.introduce(agent, from);
            async move {
                running.announce();
                while let Some(Ok(())) = stop.run_until_cancelled(status.changed()).await {
                    running.announce();
                }
                let gone = running.table.lock().live.remove(&id);
                running.announce();
                drop(gone);
                Ok(())
            }
        })?;
        introduced
    }

    pub(crate) fn get(&self, id: &SessionId) -> Option<Arc<Live>> {
        self.table.lock().live.get(id).cloned()
    }

    pub(crate) fn announce(&self) {
        self.changed.send_replace(());
    }

    pub(crate) fn activity(&self) -> HashMap<SessionId, Activity> {
        let table = self.table.lock();
        let of = |id, live: &Live| Activity {
            is_running: live.is_running(),
            asks: table.asks_of(id).cloned().collect(),
        };
        table.live.iter().map(|(id, live)| (id.clone(), of(id, live))).collect()
    }
}
