//! All that a host shows of an agent, as one ordered stream.

mod invariant;

use std::collections::VecDeque;
use std::sync::Arc;

use kernel::Band;
use parking_lot::Mutex;
use seam_agent::{Agent, AgentStarted, ChunkArrived, PreStep, Status};
use seam_llm::Chunk;
use seam_session::{Cursor, Entry, Seq, TurnStart};
use tokio::sync::{Notify, watch};

/// How many entries a reader may lag before the next step waits for it.
const MAX_LAG: Seq = 256;

/// One thing to show.
pub enum Item {
    /// An entry of the log.
    Entry(Arc<Entry>),
    /// More of the answer that is being written.
    Text(String),
    /// More of the thinking.
    Reasoning(String),
    /// The tool of the call that is being written, and the size of its arguments so far.
    Calling(String, usize),
    /// Work begins, or all work that the feed has shown is over.
    Status(Status),
}

/// How often input has been given. Input is logged before the agent
/// wakes, and this lock keeps a feed from calling it idle in between.
#[derive(Default)]
struct Woken(Mutex<u64>);

/// Gives `agent` input by `give`, so that its feed is sure to report it idle afterwards.
pub fn waking<T>(agent: &Agent, give: impl FnOnce(&Agent) -> T) -> T {
    let woken = agent.session().local::<Woken>();
    let mut woken = woken.0.lock();
    *woken += 1;
    give(agent)
}

/// Pieces of replies, each with the entry that it comes before.
#[derive(Default)]
struct Pieces {
    queue: Mutex<VecDeque<(Seq, Item)>>,
    arrived: Notify,
}

impl Pieces {
    fn add(&self, before: Seq, chunk: &Chunk) {
        let mut queue = self.queue.lock();
        match (queue.back_mut().filter(|(seq, _)| *seq == before), chunk) {
            (Some((_, Item::Text(unread))), Chunk::Text(more))
            | (Some((_, Item::Reasoning(unread))), Chunk::Reasoning(more)) => unread.push_str(more),
            (Some((_, unread @ Item::Calling(..))), Chunk::Calling(tool, bytes)) => {
                *unread = Item::Calling(tool.clone(), *bytes)
            }
            (_, Chunk::Calling(tool, bytes)) => {
                queue.push_back((before, Item::Calling(tool.clone(), *bytes)))
            }
            (_, Chunk::Text(text)) => queue.push_back((before, Item::Text(text.clone()))),
            (_, Chunk::Reasoning(text)) => queue.push_back((before, Item::Reasoning(text.clone()))),
            _ => return,
        }
        self.arrived.notify_one();
    }
}

/// A reader's place in an agent's work.
pub struct Feed {
    agent: Agent,
    cursor: Cursor,
    ahead: Option<Arc<Entry>>,
    pieces: Arc<Pieces>,
    status: watch::Receiver<Status>,
    /// The first entry that has not been handed out.
    next: Seq,
    /// The first entry that the reader is not done with.
    done: watch::Sender<Seq>,
    is_running: bool,
    has_joined_a_turn: bool,
    owes_idle: bool,
    inputs_seen: u64,
    listeners: Vec<kernel::EffectGuard>,
}

impl Feed {
    /// Follows `agent` from the entry `from`. Its children start only once the reader has seen
    /// the entries that announce them.
    pub fn new(agent: &Agent, from: Seq) -> Result<Self, kernel::Error> {
        let mut feed = Self::unpaced(agent, from)?;
        let (ctx, session) = (agent.ctx().in_band(Band::First), agent.session().clone());
        let progress = feed.done.subscribe();
        let caught_up = move |lag: Seq| {
            let (mut progress, end) = (progress.clone(), session.next_seq());
            // A feed that is gone holds up nothing.
            async move { drop(progress.wait_for(|done| done + lag >= end).await) }
        };
        let for_children = caught_up.clone();
        let before_children = ctx.on_serial(move |_: Arc<AgentStarted>| {
            let caught_up = for_children(0);
            async {
                caught_up.await;
                Ok(None)
            }
        })?;
        let before_steps = ctx.around(move |step: PreStep, next| {
            let caught_up = caught_up(MAX_LAG);
            async {
                step.cancel.run_until_cancelled(caught_up).await;
                next.run(step).await
            }
        })?;
        feed.listeners.extend([before_children.guard(), before_steps.guard()]);
        Ok(feed)
    }

    /// Follows `agent` from the entry `from`, and never holds it up.
    pub fn unpaced(agent: &Agent, from: Seq) -> Result<Self, kernel::Error> {
        let pieces = Arc::<Pieces>::default();
        let (sink, own) = (pieces.clone(), agent.session().clone());
        let listener = agent.ctx().in_band(Band::First).on(move |it: &ChunkArrived| {
            if it.agent.session().id() == own.id() {
                sink.add(own.next_seq(), &it.chunk);
            }
            Ok(())
        })?;
        Ok(Self {
            inputs_seen: *agent.session().local::<Woken>().0.lock(),
            listeners: vec![listener.guard()],
            agent: agent.clone(),
            cursor: agent.session().follow(from),
            ahead: None,
            pieces,
            status: agent.status(),
            next: from,
            done: watch::Sender::new(from),
            is_running: false,
            has_joined_a_turn: from > 0 && *agent.status().borrow() == Status::Running,
            owes_idle: false,
        })
    }

    /// The next thing to show; `None` at the end of a closed session. Safe to cancel.
    pub async fn next(&mut self) -> Option<Item> {
        loop {
            if let Some(item) = self.try_next() {
                return Some(item);
            }
            tokio::select! {
                entry = self.cursor.next() => match entry {
                    None => return self.try_next(),
                    entry => self.ahead = entry,
                },
                () = self.pieces.arrived.notified() => {}
                _ = self.status.changed() => {}
            }
        }
    }

    /// The next thing to show, if there is one now.
    pub fn try_next(&mut self) -> Option<Item> {
        self.done.send_replace(self.next);
        let is_idle = {
            let woken = self.agent.session().local::<Woken>();
            let inputs = woken.0.lock();
            self.owes_idle |= std::mem::replace(&mut self.inputs_seen, *inputs) != *inputs;
            *self.status.borrow_and_update() == Status::Idle
        };
        if std::mem::take(&mut self.has_joined_a_turn) {
            (self.is_running, self.owes_idle) = (true, true);
            return Some(Item::Status(Status::Running));
        }
        self.ahead = self.ahead.take().or_else(|| self.cursor.try_next());
        let piece = self.pieces.queue.lock().pop_front_if(|(before, _)| *before <= self.next);
        match (piece, self.ahead.take()) {
            (Some((_, piece)), ahead) => {
                self.ahead = ahead;
                Some(piece)
            }
            (None, Some(entry)) if entry.is::<TurnStart>() && !self.is_running => {
                (self.ahead, self.is_running, self.owes_idle) = (Some(entry), true, true);
                Some(Item::Status(Status::Running))
            }
            (None, Some(entry)) => {
                self.next = entry.seq() + 1;
                Some(Item::Entry(entry))
            }
            (None, None) if is_idle && self.owes_idle => {
                (self.is_running, self.owes_idle) = (false, false);
                Some(Item::Status(Status::Idle))
            }
            (None, None) => None,
        }
    }
}
