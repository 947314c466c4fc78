//! Approvals and questions that wait. They are kept here, so a host that comes later sees them too.

use std::sync::Arc;

use kernel::{Band, Ctx, Fault};
use seam_agent::Agent;
use seam_approval::ApprovalRequest;
use seam_client::{Ask, Event, Response, Subject};
use seam_question::Asked;
use seam_session::{Failure, MessageId, SessionId};
use tokio::sync::oneshot;

use crate::live::{Running, Table};

pub(crate) struct Waiting {
    /// The user's own session, in which a subagent asks too.
    root: SessionId,
    ask: Ask,
    response: oneshot::Sender<Response>,
}

/// Takes an ask away when its asker stops waiting.
struct Shown<'a>(&'a Running, SessionId, MessageId);

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.0.end_ask(&self.1, &self.2);
    }
}

impl Table {
    pub(crate) fn asks_of(&self, id: &SessionId) -> impl Iterator<Item = &Ask> {
        self.asks.iter().filter(move |waiting| waiting.root == *id).map(|waiting| &waiting.ask)
    }
}

impl Running {
    pub(crate) fn take_asks(self: &Arc<Self>, ctx: &Ctx) -> Result<(), Fault> {
        let (ctx, for_approvals, for_questions) =
            (ctx.in_band(Band::Last), self.clone(), self.clone());
        ctx.on_serial(move |request: Arc<ApprovalRequest>| {
            let running = for_approvals.clone();
            async move {
                match running
                    .ask(&request.agent, Subject::Approval(request.question.clone().into()))
                    .await
                {
                    Some(Response::Verdict(answer)) => Ok(Some(answer)),
                    _ => Ok(None),
                }
            }
        })?;
        ctx.on_serial(move |asked: Arc<Asked>| {
            let running = for_questions.clone();
            async move {
                match running.ask(&asked.agent, Subject::Questions(asked.questions.clone())).await {
                    Some(Response::Answers(answers)) => Ok(Some(answers)),
                    _ => Ok(None),
                }
            }
        })?;
        Ok(())
    }

    async fn ask(&self, agent: &Agent, subject: Subject) -> Option<Response> {
        let root = agent.session().root().id();
        self.get(root).filter(|live| match subject {
            Subject::Approval(_) => live.options.answers_approvals,
            Subject::Questions(_) => live.options.answers_questions,
        })?;
        let ask = Ask { id: MessageId::random(), asker: agent.session().id().clone(), subject };
        let (_until_answered, (response, answered)) =
            (Shown(self, root.clone(), ask.id.clone()), oneshot::channel());
        {
            let mut table = self.table.lock();
            table.followers_of(root).for_each(|it| it.tell(root, Event::Asked(ask.clone().into())));
            table.asks.push(Waiting { root: root.clone(), ask, response });
        }
        self.announce();
        answered.await.ok()
    }

    pub(crate) fn answer(
        &self,
        root: &SessionId,
        id: &MessageId,
        response: Response,
    ) -> Result<(), Failure> {
        let is_heard =
            self.end_ask(root, id).is_some_and(|waiting| waiting.response.send(response).is_ok());
        is_heard
            .then_some(())
            .ok_or_else(|| Failure::new("TOO_LATE", "this has been answered or cancelled"))
    }

    fn end_ask(&self, root: &SessionId, id: &MessageId) -> Option<Waiting> {
        let mut table = self.table.lock();
        let waiting =
            table.asks.extract_if(.., |it| it.root == *root && it.ask.id == *id).next()?;
        table.followers_of(root).for_each(|it| it.tell(root, Event::AskEnded(id.clone())));
        self.announce();
        Some(waiting)
    }
}
