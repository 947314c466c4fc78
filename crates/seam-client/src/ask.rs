//! Approvals and questions that wait for the user.

use std::collections::HashMap;

use kernel::Use;
use seam_approval::{Answer, ApprovalPrompt};
use seam_question::{Question, UserAnswer};
use seam_session::{MessageId, SessionId};
use tokio_util::task::AbortOnDropHandle;

use crate::{Client, Event, Update};

/// Something that waits for the user.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Ask {
    /// Random, so that a stale answer cannot meet a later one.
    pub id: MessageId,
    /// Who asks: the user's own session, or a subagent's.
    pub asker: SessionId,
    /// What.
    pub subject: Subject,
}

/// What is asked.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum Subject {
    /// Whether a call may run.
    Approval(Box<ApprovalPrompt>),
    /// The agent's own questions.
    Questions(Vec<Question>),
}

/// The answer to an [`Ask`].
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum Response {
    /// To an approval.
    Verdict(Answer),
    /// To questions.
    Answers(Vec<UserAnswer>),
    /// The user cannot be reached.
    Unavailable,
}

/// For a host that puts each [`Ask`] to its user as it comes, and takes it away when it has ended.
pub struct Answering {
    client: Use<dyn Client>,
    tasks: HashMap<MessageId, AbortOnDropHandle<()>>,
}

impl Answering {
    /// Nothing is being asked yet.
    pub fn new(client: Use<dyn Client>) -> Self {
        Self { client, tasks: HashMap::new() }
    }

    /// Takes in any update. `put` asks the user.
    pub fn take<F: Future<Output = Response> + Send + 'static>(
        &mut self,
        update: &Update,
        put: impl FnOnce(Ask) -> F,
    ) {
        match &update.event {
            Event::Asked(ask) => {
                let (client, session, id) =
                    (self.client.clone(), update.session.clone(), ask.id.clone());
                let response = put(Ask::clone(ask));
                // An answer that comes too late changes nothing.
                let task = tokio::spawn(async move {
                    drop(client.answer(&session, &id, response.await).await)
                });
                self.tasks.insert(ask.id.clone(), AbortOnDropHandle::new(task));
            }
            Event::AskEnded(id) => drop(self.tasks.remove(id)),
            _ => {}
        }
    }
}
