//! A handle on a running agent.

use std::collections::HashMap;
use std::sync::Arc;

use kernel::{CancellationToken, Ctx, Fault, Scope};
use parking_lot::Mutex;
use seam_session::{Message, MessageId, Session, SessionError, TurnEndReason, TurnStart};
use tokio::sync::{oneshot, watch};

use crate::inbox::Inbox;
use crate::{Target, Turn};

/// Whether an agent has work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Status {
    /// It waits for input.
    Idle,
    /// It runs a turn, or is about to.
    Running,
}

/// Tells what became of a [followup](Agent::followup).
pub struct Receipt(oneshot::Receiver<TurnEndReason>);

impl Receipt {
    /// How the turn that took the message ended; `None` if the message was discarded.
    pub async fn ended(self) -> Option<TurnEndReason> {
        self.0.await.ok()
    }

    /// The same without waiting; `None` too if that turn has not ended.
    pub fn now(mut self) -> Option<TurnEndReason> {
        self.0.try_recv().ok()
    }
}

/// Work that will report to an agent. Until this is dropped, the agent is not [quiet](Agent::quiet).
pub struct Hold(watch::Sender<usize>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.send_modify(|holds| *holds -= 1);
    }
}

/// A session with a scope and an inbox. Clones share it.
#[derive(Clone)]
pub struct Agent(Arc<Shared>);

struct Shared {
    session: Session,
    scope: Scope,
    parent: Option<Agent>,
    status: watch::Sender<Status>,
    holds: watch::Sender<usize>,
    /// Held for every change of the inbox, so that going idle and testing it are one action.
    control: Mutex<Control>,
}

#[derive(Default)]
struct Control {
    /// Whether the next-step queue holds input that deserves a turn of its own.
    steered: bool,
    /// Whether a cancel has put the queued followups on hold.
    held: bool,
    turn: Option<CancellationToken>,
    cancel_cause: Option<String>,
    queued: HashMap<MessageId, oneshot::Sender<TurnEndReason>>,
    claimed: Vec<oneshot::Sender<TurnEndReason>>,
}

impl Agent {
    fn new(session: Session, scope: Scope, parent: Option<Self>) -> Self {
        let (status, control) = (watch::Sender::new(Status::Idle), Mutex::default());
        Self(Arc::new(Shared {
            session,
            scope,
            parent,
            status,
            holds: watch::Sender::new(0),
            control,
        }))
    }

    /// Its session.
    pub fn session(&self) -> &Session {
        &self.0.session
    }

    /// Its scope. What is registered here is for this agent alone, and ends with it.
    pub fn ctx(&self) -> &Ctx {
        self.0.scope.ctx()
    }

    /// Its status, now and as it changes.
    pub fn status(&self) -> watch::Receiver<Status> {
        self.0.status.subscribe()
    }

    /// Waits until it has no work.
    pub async fn idle(&self) {
        // The sender lives in `self`, so the wait cannot fail.
        let _ = self.status().wait_for(|status| *status == Status::Idle).await;
    }

    /// The agent that has started it.
    pub fn parent(&self) -> Option<&Self> {
        self.0.parent.as_ref()
    }

    /// Marks work that will report to it.
    pub fn hold(&self) -> Hold {
        self.0.holds.send_modify(|holds| *holds += 1);
        Hold(self.0.holds.clone())
    }

    /// Whether any work will yet report to it.
    pub fn is_held(&self) -> bool {
        *self.0.holds.borrow() > 0
    }

    /// Waits until it has no work, and none will come of what it has started.
    pub async fn quiet(&self) {
        while self.is_held() || *self.0.status.borrow() == Status::Running {
            let _ = self.0.holds.subscribe().wait_for(|holds| *holds == 0).await;
            self.idle().await;
        }
    }

    /// Queues `message` for a turn of its own, and wakes the agent.
    pub fn followup(&self, message: Message) -> Result<Receipt, SessionError> {
        self.queue_at(usize::MAX, message)
    }

    /// The same, with at most `place` queued messages before it.
    pub fn queue_at(&self, place: usize, message: Message) -> Result<Receipt, SessionError> {
        let (mut control, id) = (self.0.control.lock(), message.id.clone());
        let place = place.min(Inbox::len(self.session(), Target::NextTurn));
        Inbox::insert(self.session(), Target::NextTurn, place, message)?;
        let (sender, receipt) = oneshot::channel();
        control.queued.insert(id, sender);
        self.wake(&mut control);
        Ok(Receipt(receipt))
    }

    /// Queues `message` for the next step, and wakes the agent.
    pub fn steer(&self, message: Message) -> Result<(), SessionError> {
        let mut control = self.0.control.lock();
        Inbox::push(self.session(), Target::NextStep, message)?;
        control.steered = true;
        self.wake(&mut control);
        Ok(())
    }

    /// Queues `message` for the next step, whenever that comes.
    pub fn inject(&self, message: Message) -> Result<(), SessionError> {
        let _control = self.0.control.lock();
        Inbox::push(self.session(), Target::NextStep, message)
    }

    /// Takes a message out of its queue; `None` if the model has been given it.
    pub fn withdraw(&self, id: &MessageId) -> Result<Option<Message>, SessionError> {
        let mut control = self.0.control.lock();
        control.queued.remove(id);
        let withdrawn = Inbox::replace(self.session(), id, |_| None)?;
        control.steered &= self.has_step_input();
        Ok(withdrawn)
    }

    /// Gives a queued message other words. It keeps its place and its images, and nothing wakes.
    pub fn reword(&self, id: &MessageId, text: &str) -> Result<bool, SessionError> {
        let _control = self.0.control.lock();
        let reworded = |old: &Message| {
            let mut new = Message::user(text);
            new.id = id.clone();
            new.content.extend(
                old.content
                    .iter()
                    .filter(|it| matches!(it, seam_session::Block::Image { .. }))
                    .cloned(),
            );
            Some(new)
        };
        Ok(Inbox::replace(self.session(), id, reworded)?.is_some())
    }

    /// Whether input is queued for the next step.
    pub fn has_step_input(&self) -> bool {
        Inbox::len(self.session(), Target::NextStep) > 0
    }

    /// Takes the input that is queued for the next step. For the loop.
    pub fn claim_step_input(&self) -> Result<Vec<Message>, SessionError> {
        let mut control = self.0.control.lock();
        control.steered = false;
        Inbox::take(self.session(), Target::NextStep, usize::MAX)
    }

    /// Ends the running turn as aborted, and discards all queued input.
    pub fn cancel(&self, cause: &str) -> Result<(), SessionError> {
        self.interrupt(cause);
        let mut control = self.0.control.lock();
        control.queued.clear();
        Inbox::take(self.session(), Target::NextTurn, usize::MAX)?;
        Inbox::take(self.session(), Target::NextStep, usize::MAX).map(drop)
    }

    /// Ends the running turn as aborted. Queued input stays until new input wakes the agent.
    pub fn interrupt(&self, cause: &str) {
        Self::halt(&mut self.0.control.lock(), cause);
        self.ctx().emit(&crate::Halted(self.clone()));
    }

    /// Ends the turn, all that runs in the agent's scope, and the session.
    pub async fn close(&self) -> Result<(), Fault> {
        self.0.scope.dispose().await?;
        Ok(self.session().close().await?)
    }

    fn halt(control: &mut Control, cause: &str) {
        (control.steered, control.held) = (false, true);
        if let Some(turn) = &control.turn {
            control.cancel_cause.get_or_insert_with(|| cause.into());
            turn.cancel();
        }
    }

    fn wake(&self, control: &mut Control) {
        control.held = false;
        if !self.ctx().closing().is_cancelled() {
            self.0
                .status
                .send_if_modified(|now| std::mem::replace(now, Status::Running) == Status::Idle);
        }
    }
}

/// The side of an agent that only the provider of [`Agents`](crate::Agents) holds.
pub struct Driver(Agent);

impl Driver {
    /// Makes an idle agent.
    pub fn new(session: Session, scope: Scope, parent: Option<Agent>) -> Self {
        Self(Agent::new(session, scope, parent))
    }

    /// The agent.
    pub fn agent(&self) -> &Agent {
        &self.0
    }

    /// Opens a turn if input is waiting, and goes idle if not.
    pub fn open_turn(&self) -> Result<Option<Turn>, SessionError> {
        let (mut control, session, cancel) =
            (self.0.0.control.lock(), self.0.session(), self.0.ctx().closing());
        let has_followup = !control.held && Inbox::len(session, Target::NextTurn) > 0;
        if cancel.is_cancelled() || !(has_followup || control.steered) {
            self.0.0.status.send_replace(Status::Idle);
            return Ok(None);
        }
        let number = session.step().turn.saturating_add(1);
        session.append(&TurnStart { turn: number })?;
        let mut input = Inbox::take(session, Target::NextStep, usize::MAX)?;
        input.extend(Inbox::take(session, Target::NextTurn, 1)?);
        control.claimed =
            input.iter().filter_map(|message| control.queued.remove(&message.id)).collect();
        (control.steered, control.turn) = (false, Some(cancel.clone()));
        Ok(Some(Turn { agent: self.0.clone(), number, input, cancel }))
    }

    /// The reason to log for a turn that was cancelled.
    pub fn aborted(&self) -> TurnEndReason {
        let cause = self.0.0.control.lock().cancel_cause.clone();
        TurnEndReason::Aborted { cause: cause.unwrap_or_else(|| "closed".into()) }
    }

    /// Tells those who wait for the turn how it has ended.
    pub fn turn_ended(&self, reason: &TurnEndReason) {
        let mut control = self.0.0.control.lock();
        (control.turn, control.cancel_cause) = (None, None);
        for receipt in control.claimed.drain(..) {
            // Nobody has to wait for a receipt.
            let _ = receipt.send(reason.clone());
        }
    }

    /// Leaves the agent idle for good.
    pub fn retire(&self) {
        let mut control = self.0.0.control.lock();
        *control = Control::default();
        self.0.0.status.send_replace(Status::Idle);
    }
}
