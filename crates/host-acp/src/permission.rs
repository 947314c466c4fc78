//! Approvals and questions, as the editor's permission requests.

use agent_client_protocol_schema::v1 as acp;
use jsonrpc::{Error, Peer};
use seam_approval::{Answer, ApprovalPrompt, Span};
use seam_client::{Ask, Response, Subject};
use seam_question::{Question, UserAnswer};

use crate::updates;

/// The editor's user, in the one session that they know: a subagent asks there too.
pub(crate) struct User {
    pub(crate) peer: Peer,
    pub(crate) session: acp::SessionId,
}

impl User {
    pub(crate) async fn put(self, ask: Ask) -> Response {
        let response = match &ask.subject {
            Subject::Approval(question) => self.approve(question).await.map(Response::Verdict),
            Subject::Questions(questions) => self.answer(questions).await,
        };
        response.unwrap_or_else(|error| {
            console::warn(format!("the editor has not answered: {error}"));
            Response::Unavailable
        })
    }

    async fn approve(&self, question: &ApprovalPrompt) -> Result<Answer, Error> {
        let mut call = updates::call(
            &question.call_id,
            &question.tool,
            &question.arguments,
            &question.declared,
        );
        call.content.push(question.reason.as_str().into());
        let reject =
            acp::PermissionOption::new("reject", "Reject", acp::PermissionOptionKind::RejectOnce);
        let options = question
            .choices
            .iter()
            .map(|span| consent(span, &question.similar))
            .chain([reject])
            .collect();
        let chosen = self.choose(call, options).await?;
        let span = chosen.and_then(|position| question.choices.get(position));
        Ok(span.copied().map_or(Answer::Reject(None), Answer::Allow))
    }

    /// A permission request has no room for typing, so only questions with options are asked.
    async fn answer(&self, questions: &[Question]) -> Result<Response, Error> {
        if questions.iter().any(|question| question.options.is_empty()) {
            return Ok(Response::Unavailable);
        }
        let mut answers = Vec::new();
        for question in questions {
            answers.push(self.pick(question).await?);
        }
        Ok(Response::Answers(answers))
    }

    async fn pick(&self, question: &Question) -> Result<UserAnswer, Error> {
        let id = seam_session::CallId::random().to_string();
        let call = acp::ToolCall::new(id, &question.question)
            .content(Vec::from_iter(question.detail.as_deref().map(Into::into)));
        let options = question.options.iter().enumerate().map(|(position, choice)| {
            let kind = acp::PermissionOptionKind::AllowOnce;
            acp::PermissionOption::new(position.to_string(), &choice.label, kind)
        });
        let chosen = self.choose(call, options.collect()).await?;
        let selected = Vec::from_iter(chosen.map(|at| question.options[at].label.clone()));
        Ok(UserAnswer { id: question.id.clone(), selected, custom: None })
    }

    /// The position of the option that the user has picked, if they have.
    async fn choose(
        &self,
        call: acp::ToolCall,
        options: Vec<acp::PermissionOption>,
    ) -> Result<Option<usize>, Error> {
        let request =
            acp::RequestPermissionRequest::new(self.session.clone(), call.into(), options);
        let response: acp::RequestPermissionResponse =
            self.peer.request("session/request_permission", &request).await?;
        let acp::RequestPermissionOutcome::Selected(picked) = response.outcome else {
            return Ok(None);
        };
        Ok(request.options.iter().position(|option| option.option_id == picked.option_id))
    }
}

fn consent(span: &Span, similar: &[String]) -> acp::PermissionOption {
    use acp::PermissionOptionKind::{AllowAlways, AllowOnce};
    match span {
        Span::Once => acp::PermissionOption::new("once", "Allow", AllowOnce),
        Span::Session => {
            acp::PermissionOption::new("session", "Allow in this session", AllowAlways)
        }
        Span::Similar => acp::PermissionOption::new(
            "similar",
            format!("Allow {} in this session", similar.join(", ")),
            AllowAlways,
        ),
        Span::Always => {
            acp::PermissionOption::new("always", "Always allow in this project", AllowAlways)
        }
    }
}
