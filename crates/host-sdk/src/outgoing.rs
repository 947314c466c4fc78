//! What the client is told and asked.

use std::collections::HashMap;

use futures::StreamExt;
use jsonrpc::{Error, Peer};
use seam_agent::Status;
use seam_client::{Answering, Ask, Event, Follow, Opened, Response, Subject, Update};
use seam_session::{Entry, Failure, SessionId};
use seam_subagent::{ChildCreated, ChildSettled};
use serde_json::json;

use crate::Server;
use crate::protocol::{
    Answers, AnswersWanted, ApprovalWanted, ChildFinished, Delta, Family, Logged, StatusChanged,
};

impl Server<'_> {
    /// Tells the client of a session and its subagents, until that is closed.
    pub(crate) async fn report(
        &self,
        Opened { id, from }: Opened,
        deltas: bool,
    ) -> Result<(), Failure> {
        let follow = Follow { from, is_paced: true, children: true, ..Follow::default() };
        let mut updates = self.host.client.follow(&id, follow).await?;
        let mut answering = Answering::new(self.host.client.clone());
        let mut sender = Sender { peer: self.peer.clone(), deltas, providers: HashMap::new() };
        // It ends early only when the client has gone.
        self.senders.spawn(async move {
            while let Some(update) = updates.next().await {
                answering.take(&update, |ask| put(sender.peer.clone(), ask));
                sender.send(update).await?;
            }
            Ok::<_, Error>(())
        });
        Ok(())
    }
}

async fn put(peer: Peer, ask: Ask) -> Response {
    let session_id = ask.asker.as_str();
    let response = match &ask.subject {
        Subject::Approval(request) => peer
            .request("approval/request", ApprovalWanted { session_id, request })
            .await
            .map(Response::Verdict),
        Subject::Questions(questions) => {
            let answered =
                peer.request("question/request", AnswersWanted { session_id, questions }).await;
            answered.map(|Answers { answers }| Response::Answers(answers))
        }
    };
    response.unwrap_or_else(|error| {
        console::warn(format!("the client has not answered: {error}"));
        Response::Unavailable
    })
}

struct Sender {
    peer: Peer,
    deltas: bool,
    /// The provider of each child.
    providers: HashMap<SessionId, String>,
}

impl Sender {
    async fn send(&mut self, Update { session, event }: Update) -> Result<(), Error> {
        let session_id = session.as_str();
        let (kind, text) = match event {
            Event::Logged(entry, _) => return self.entry(session_id, &entry).await,
            Event::Status(status) => {
                let status = if status == Status::Idle { "idle" } else { "running" };
                return self
                    .peer
                    .notify("session.status", StatusChanged { session_id, status })
                    .await;
            }
            Event::Text(text) if self.deltas => ("text", text),
            Event::Reasoning(text) if self.deltas => ("reasoning", text),
            _ => return Ok(()),
        };
        self.peer.notify("session.delta", Delta { session_id, kind, text: &text }).await
    }

    async fn entry(&mut self, session_id: &str, entry: &Entry) -> Result<(), Error> {
        let event = serde_json::from_str(entry.line()).map_err(Error::internal)?;
        self.peer.notify("session.event", Logged { session_id, event }).await?;
        if let Some(ChildCreated { child_id, brief }) = entry.read() {
            self.providers.insert(child_id.clone(), brief.provider);
            let family =
                Family { parent_session_id: session_id, child_session_id: child_id.as_str() };
            return self.peer.notify("subagent.started", family).await;
        }
        let Some(ChildSettled { child_id, outcome }) = entry.read() else { return Ok(()) };
        let answer = outcome.as_ref().ok().map(|answer| &answer.text);
        let finished = ChildFinished {
            family: Family { parent_session_id: session_id, child_session_id: child_id.as_str() },
            provider: self.providers.get(&child_id).map_or("spawn", String::as_str),
            agent_id: child_id.as_str(),
            status: answer.map_or("error", |_| "ok"),
            stop_reason: answer.map_or("error", |_| "completed"),
            last_assistant_message: answer.map(|text| json!([{ "type": "text", "text": text }])),
        };
        self.peer.notify("subagent.finished", finished).await
    }
}
