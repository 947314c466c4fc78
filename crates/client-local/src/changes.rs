//! What the user does to a session besides talking to it.

use std::sync::Arc;

use seam_client::{Change, Stop};
use seam_fs::FileKind;
use seam_history::{RewindTo, Rewound};
use seam_session::{DirectoryChange, Failure, LogEvent, Reopening, Session, SessionId, Titled};

use crate::input::deliver;
use crate::live::Live;
use crate::slots::Slot;
use crate::{LocalClient, present, usage};

const MAX_TITLE_BYTES: usize = 240;

impl LocalClient {
    pub(crate) async fn apply_change(&self, id: &SessionId, change: Change) -> Result<(), Failure> {
        let live = match change {
            Change::Title(title) => {
                return self
                    .note(id, &Titled { title: text::excerpt(&title, MAX_TITLE_BYTES) })
                    .await;
            }
            Change::Feedback(feedback) => return self.note(id, &feedback).await,
            Change::AdoptProfile => return self.note(id, &self.profile().await?).await,
            _ => self.live(id).await?,
        };
        let (agent, session) = (&live.agent, live.agent.session());
        let gone = || Failure::new("TOO_LATE", "that message has left the queue");
        match change {
            Change::Model(selected) => {
                self.check_model(&selected)?;
                session.append(&selected)?;
            }
            Change::Permission(preset) => {
                present(&self.with.permissions)?.apply(session, &preset).map_err(usage)?
            }
            Change::Preset(name) => {
                present(&self.with.presets)?.select(agent, &name).await.map_err(usage)?
            }
            Change::Directory(path) => {
                let found = present(&self.with.fs)?
                    .stat(&seam_fs::locate(agent, &path))
                    .await
                    .map_err(usage)?;
                if found.kind != FileKind::Folder {
                    return Err(usage(format!("{} is not a directory", found.real_path.display())));
                }
                session.append(&DirectoryChange { cwd: found.real_path })?;
            }
            Change::Reword(message, text) => {
                agent.reword(&message, &text)?.then_some(()).ok_or_else(gone)?
            }
            Change::Requeue { message, delivery } => {
                let _alone = live.input.lock().await;
                let message = agent.withdraw(&message)?.ok_or_else(gone)?;
                if let Some(delivery) = delivery {
                    deliver(&live, message, delivery).await?;
                }
            }
            Change::Title(_) | Change::Feedback(_) | Change::AdoptProfile => {}
        }
        Ok(session.flush().await?)
    }

    /// Logs an event that the model does not see, and starts no agent for it.
    async fn note(&self, id: &SessionId, event: &(impl LogEvent + Sync)) -> Result<(), Failure> {
        let mut slot = self.slots.lock(id).await;
        let (session, live) = self.borrow(&mut slot, id).await?;
        let logged = session.append(event);
        if live.is_some() { session.flush().await } else { session.close().await }?;
        self.running.announce();
        Ok(logged.map(drop)?)
    }

    /// The session, and its agent if a host has it open. If none has, the caller closes it.
    async fn borrow(
        &self,
        slot: &mut Slot,
        id: &SessionId,
    ) -> Result<(Session, Option<Arc<Live>>), Failure> {
        if matches!(slot, Slot::Closed | Slot::Forked(_)) {
            return Ok((self.with.sessions.reopen(id, Reopening::Unasked).await?, None));
        }
        let live = self.in_memory(slot, id).await?;
        Ok((live.agent.session().clone(), Some(live)))
    }

    pub(crate) async fn rewind_session(
        &self,
        id: &SessionId,
        to: RewindTo,
    ) -> Result<Rewound, Failure> {
        let (rewind, mut slot) = (present(&self.with.rewind)?, self.slots.lock(id).await);
        let (session, live) = self.borrow(&mut slot, id).await?;
        let Some(live) = live else {
            let rewound = rewind.rewind(&session, to).await;
            session.close().await?;
            return rewound.map_err(|fault| Failure::from_fault(fault, "REWIND"));
        };
        drop(slot);
        let _alone = live.input.lock().await;
        if live.is_running() || futures::FutureExt::now_or_never(live.agent.quiet()).is_none() {
            return Err(Failure::new(
                "BUSY",
                "a rewind has to wait for the turn to end, and for its subagents; stop them first",
            ));
        }
        let rewound = rewind
            .rewind(&session, to)
            .await
            .map_err(|fault| Failure::from_fault(fault, "REWIND"))?;
        if let Some(fork) = &rewound.fork {
            self.hand_on(&session, fork).await;
        }
        self.running.announce();
        Ok(rewound)
    }

    pub(crate) async fn fork_session(
        &self,
        id: &SessionId,
        turns: Option<u32>,
    ) -> Result<SessionId, Failure> {
        let log = self.log(id, 0).await?;
        let fork = self.with.sessions.fork(&log, turns.unwrap_or(log.ended_turns())).await?;
        if let Some(source) = self.open_view(id).await? {
            self.hand_on(&source, &fork).await;
        }
        self.running.announce();
        Ok(fork)
    }

    pub(crate) fn stop_work(&self, live: &Live, stop: Stop) -> Result<(), Failure> {
        let agent = &live.agent;
        match stop {
            Stop::Command => live.stop_commands(),
            Stop::Turn { cause, keeps_queue } => {
                live.stop_commands();
                if keeps_queue { agent.interrupt(&cause) } else { agent.cancel(&cause)? }
            }
            Stop::Job(id) => {
                let job =
                    present(&self.with.jobs)?.list(agent).into_iter().find(|job| job.id == id);
                job.ok_or_else(|| usage("there is no such job"))?.kill();
            }
            Stop::Subagent(id) => {
                present(&self.with.subagents)?.interrupt(agent, &id).map_err(usage)?;
            }
        }
        Ok(())
    }
}
