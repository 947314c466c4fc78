//! Turns the agents of a session, as they come and go, into one stream for each follower.

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::stream::{self, BoxStream, PollNext};
use kernel::Fault;
use seam_agent::Agent;
use seam_client::{Event, Follow, Reader, Update};
use seam_feed::{Feed, Item};
use seam_session::{Seq, SessionId};
use seam_shell::Printed;
use tokio::sync::broadcast;

use crate::live::{Running, Table};

/// How many pieces of output wait for a follower before the oldest are dropped.
const OUTPUT_PIECES: usize = 64;

/// How far back a follower who joins a turn learns of the calls that are open.
const OPEN_CALL_ENTRIES: Seq = 400;

type Updates = BoxStream<'static, Update>;

pub(crate) struct Follower {
    wishes: Follow,
    /// Each time that the session has been in memory.
    own: UnboundedSender<Updates>,
    children: UnboundedSender<Updates>,
    /// Asks and output.
    rest: UnboundedSender<Updates>,
}

impl Follower {
    fn attach(&self, agent: &Agent, from: Seq) -> Result<(), Fault> {
        send(&self.own, updates(agent, from, self.wishes.is_paced)?);
        if self.wishes.output {
            send(&self.rest, output(agent)?);
        }
        Ok(())
    }

    pub(crate) fn tell(&self, session: &SessionId, event: Event) {
        send(&self.rest, stream::iter([Update { session: session.clone(), event }]).boxed());
    }

    fn is_there(&self) -> bool {
        !self.own.is_closed()
    }
}

fn send(to: &UnboundedSender<Updates>, updates: Updates) {
    // A follower that has gone is forgotten when the next one comes.
    let _ = to.unbounded_send(updates);
}

impl Table {
    pub(crate) fn followers_of(&self, id: &SessionId) -> impl Iterator<Item = &Follower> {
        self.followers.get(id).into_iter().flatten().filter(|follower| follower.is_there())
    }

    /// Connects an agent that has just started to those who follow it or its root.
    pub(crate) fn introduce(&self, agent: &Agent, from: Seq) -> Result<(), Fault> {
        self.followers_of(agent.session().id())
            .try_for_each(|follower| follower.attach(agent, from))?;
        let of_root = self.followers_of(agent.session().root().id());
        for follower in of_root.filter(|it| it.wishes.children && agent.parent().is_some()) {
            send(&follower.children, updates(agent, from, follower.wishes.is_paced)?);
        }
        Ok(())
    }
}

impl Running {
    pub(crate) fn follow(&self, id: &SessionId, wishes: Follow) -> Result<Updates, Fault> {
        let ((own, of_own), (children, of_children), (rest, of_rest)) =
            (unbounded(), unbounded(), unbounded());
        let (follower, mut table) = (Follower { wishes, own, children, rest }, self.table.lock());
        if let Some(live) = table.live.get(id).filter(|it| !it.agent.ctx().closing().is_cancelled())
        {
            follower.attach(&live.agent, follower.wishes.from)?;
        }
        let agents = table
            .live
            .values()
            .map(|live| &live.agent)
            .filter(|it| !it.ctx().closing().is_cancelled());
        for child in agents.filter(|it| {
            follower.wishes.children && it.parent().is_some() && it.session().root().id() == id
        }) {
            send(
                &follower.children,
                updates(child, child.session().next_seq(), follower.wishes.is_paced)?,
            );
        }
        table.asks_of(id).for_each(|ask| follower.tell(id, Event::Asked(ask.clone().into())));
        table.followers.retain(|_, all| {
            all.retain(Follower::is_there);
            !all.is_empty()
        });
        table.followers.entry(id.clone()).or_default().push(follower);
        // A child's work comes before the news of its end, and a call before the ask about it.
        let first = |(): &mut ()| PollNext::Left;
        let logs = stream::select_with_strategy(
            of_children.flatten_unordered(None),
            of_own.flatten(),
            first,
        );
        Ok(stream::select_with_strategy(logs, of_rest.flatten_unordered(None), first).boxed())
    }

    /// Ends each follower's stream, once it has had all that is logged.
    pub(crate) fn dismiss_followers(&self, id: &SessionId) {
        let dismissed = self.table.lock().followers.remove(id);
        drop(dismissed);
    }

    pub(crate) fn is_watched(&self, id: &SessionId) -> bool {
        self.table.lock().followers_of(id).any(|follower| follower.wishes.keeps_open)
    }
}

fn updates(agent: &Agent, from: Seq, is_paced: bool) -> Result<Updates, Fault> {
    let feed = if is_paced { Feed::new(agent, from) } else { Feed::unpaced(agent, from) }?;
    // A call that has begun before `from` can end after it.
    let (mut reader, mut earlier) =
        (Reader::default(), agent.session().follow(from.saturating_sub(OPEN_CALL_ENTRIES)));
    while let Some(entry) = earlier.try_next().filter(|entry| entry.seq() < from) {
        reader.read(&entry);
    }
    let state = (feed, reader, agent.session().id().clone());
    let updates = stream::unfold(state, |(mut feed, mut reader, id)| async move {
        let event = match feed.next().await? {
            Item::Entry(entry) => Event::Logged(entry.clone(), reader.read(&entry).into()),
            Item::Text(more) => Event::Text(more),
            Item::Reasoning(more) => Event::Reasoning(more),
            Item::Calling(tool, bytes) => Event::Calling(tool, bytes),
            Item::Status(status) => Event::Status(status),
        };
        Some((Update { session: id.clone(), event }, (feed, reader, id)))
    });
    Ok(updates.boxed())
}

fn output(agent: &Agent) -> Result<Updates, Fault> {
    let ((sender, pieces), session) =
        (broadcast::channel(OUTPUT_PIECES), agent.session().id().clone());
    let listener = agent.ctx().on(move |Printed { script, bytes, .. }: &Printed| {
        let event = Event::Output { script: script.clone(), bytes: bytes.clone() };
        // With no follower left, the listener is about to go too.
        let _ = sender.send(Update { session: session.clone(), event });
        Ok(())
    })?;
    let updates = stream::unfold((pieces, listener.guard()), |(mut pieces, listener)| async move {
        loop {
            match pieces.recv().await {
                Ok(update) => return Some((update, (pieces, listener))),
                Err(broadcast::error::RecvError::Lagged(_)) => {}
                Err(broadcast::error::RecvError::Closed) => return None,
            }
        }
    });
    Ok(updates.boxed())
}
