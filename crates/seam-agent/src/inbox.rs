//! The queue of input. It is a projection, so what was accepted survives a crash.

use seam_session::{
    Entry, Forked, Message, MessageId, Projection, Session, SessionError, UserMessage,
};
use serde::{Deserialize, Serialize};

/// When queued input reaches the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// In a turn of its own.
    NextTurn,
    /// With the next request.
    NextStep,
}

/// A change to one of the two queues.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InboxSpliced {
    /// The queue.
    pub target: Target,
    /// Where in it.
    pub start: usize,
    /// How many messages leave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed_count: Option<usize>,
    /// The messages that join.
    pub inserted: Vec<Message>,
}

seam_session::log_events!(InboxSpliced => "agent/inbox/spliced");

impl InboxSpliced {
    pub(crate) fn end(&self) -> usize {
        self.start.saturating_add(self.removed_count.unwrap_or(0))
    }
}

/// The input that waits.
#[derive(Clone, Default)]
pub struct Inbox([Vec<Message>; 2]);

impl Inbox {
    /// One of the queues, oldest first.
    pub fn queue(&self, target: Target) -> &[Message] {
        &self.0[target as usize]
    }

    pub(crate) fn len(session: &Session, target: Target) -> usize {
        session.read(|inbox: &Self| inbox.queue(target).len())
    }

    pub(crate) fn push(
        session: &Session,
        target: Target,
        message: Message,
    ) -> Result<(), SessionError> {
        Self::insert(session, target, Self::len(session, target), message)
    }

    pub(crate) fn insert(
        session: &Session,
        target: Target,
        start: usize,
        message: Message,
    ) -> Result<(), SessionError> {
        session
            .append(&InboxSpliced { target, start, removed_count: None, inserted: vec![message] })
            .map(drop)
    }

    /// Puts what `instead` makes of a message in its place, and returns the message.
    pub(crate) fn replace(
        session: &Session,
        id: &MessageId,
        instead: impl FnOnce(&Message) -> Option<Message>,
    ) -> Result<Option<Message>, SessionError> {
        let found = session.read(|inbox: &Self| {
            [Target::NextTurn, Target::NextStep].into_iter().find_map(|target| {
                let start = inbox.queue(target).iter().position(|queued| queued.id == *id)?;
                Some((target, start, inbox.queue(target)[start].clone()))
            })
        });
        let Some((target, start, message)) = found else { return Ok(None) };
        session.append(&InboxSpliced {
            target,
            start,
            removed_count: Some(1),
            inserted: Vec::from_iter(instead(&message)),
        })?;
        Ok(Some(message))
    }

    /// Removes and returns the first `most` messages.
    pub(crate) fn take(
        session: &Session,
        target: Target,
        most: usize,
    ) -> Result<Vec<Message>, SessionError> {
        let taken: Vec<_> =
            session.read(|inbox: &Self| inbox.queue(target).iter().take(most).cloned().collect());
        if !taken.is_empty() {
            let removed_count = Some(taken.len());
            session.append(&InboxSpliced {
                target,
                start: 0,
                removed_count,
                inserted: Vec::new(),
            })?;
        }
        Ok(taken)
    }
}

impl Projection for Inbox {
    fn apply(&mut self, entry: &Entry) {
        if let Some(change) = entry.read::<InboxSpliced>() {
            let queue = &mut self.0[change.target as usize];
            queue.splice(
                change.start.min(queue.len())..change.end().min(queue.len()),
                change.inserted,
            );
        } else if Forked::marks(entry) {
            // What was queued at the cut belongs to the turns that the fork has left out.
            *self = Self::default();
        } else if self.0.iter().any(|queue| !queue.is_empty())
            && let Some(UserMessage(delivered)) = entry.read()
        {
            // Damage may have taken the splice that removed it, and an old task must not run again.
            self.0.iter_mut().for_each(|queue| queue.retain(|queued| queued.id != delivered.id));
        }
    }
}
