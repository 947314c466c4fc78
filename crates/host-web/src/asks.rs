//! Approvals and questions that wait. The client keeps them, so any tab, opened at any
//! time, shows them and can answer.

mod draw;

use kernel::Fault;
use maud::{Markup, html};
use seam_approval::{Answer, Span};
use seam_client::{Activity, Response, Subject};
use seam_ui::{PageUpdate, Params};
use serde::Deserialize;
use ui_kit::Lang;

use crate::request::Req;

fn typed(text: &str) -> Option<String> {
    Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty())
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Allow {
    Once,
    Session,
    Similar,
    Always,
}

/// A question's own fields are numbered, so they are read apart from these.
#[derive(Deserialize)]
struct Form {
    ask: String,
    allow: Option<Allow>,
    reason: Option<String>,
}

fn verdict(form: &Form) -> Answer {
    match form.allow {
        Some(Allow::Once) => Answer::Allow(Span::Once),
        Some(Allow::Session) => Answer::Allow(Span::Session),
        Some(Allow::Similar) => Answer::Allow(Span::Similar),
        Some(Allow::Always) => Answer::Allow(Span::Always),
        None => Answer::Reject(form.reason.as_deref().and_then(typed)),
    }
}

fn replies(questions: &[seam_question::Question], form: &Params) -> Vec<seam_question::UserAnswer> {
    let reply = |(number, question): (usize, &seam_question::Question)| {
        let label = |at: &str| Some(question.options.get(at.parse::<usize>().ok()?)?.label.clone());
        seam_question::UserAnswer {
            id: question.id.clone(),
            selected: form.all(&format!("choice-{number}")).filter_map(label).collect(),
            custom: typed(form.get(&format!("words-{number}"))),
        }
    };
    questions.iter().enumerate().map(reply).collect()
}

pub(crate) async fn answer(req: Req) -> Result<PageUpdate, Fault> {
    let form: Form = req.params.read()?;
    let mut waiting = req.activity().into_iter().flat_map(|activity| &activity.asks);
    let late = req.lang.tr("This has been answered or cancelled.");
    let ask = waiting.find(|ask| ask.id.as_str() == form.ask).ok_or(late)?;
    let response = match &ask.subject {
        Subject::Approval(_) => Response::Verdict(verdict(&form)),
        Subject::Questions(questions) => Response::Answers(replies(questions, &req.params)),
    };
    req.app.client.answer(req.id()?, &ask.id, response).await.map_err(|_| late)?;
    Ok(PageUpdate::Done(String::new()))
}

/// What the oldest waits for, in a word or two.
pub(crate) fn waiting_for(activity: &Activity, lang: Lang) -> Option<&'static str> {
    Some(match &activity.asks.first()?.subject {
        Subject::Approval(_) => lang.tr("Needs approval"),
        Subject::Questions(all) if draw::is_plan(all) => lang.tr("Plan to review"),
        Subject::Questions(_) => lang.tr("Needs an answer"),
    })
}

/// The oldest alone, so that one which comes later does not disturb what is being typed.
pub(crate) fn region(req: &Req) -> Markup {
    let oldest = req.activity().and_then(|activity| activity.asks.first());
    html! {
        #asks aria-live="polite" {
            @if let Some((ask, id)) = oldest.zip(req.session.as_ref()) { (draw::ask(ask, id, req.lang)) }
        }
    }
}
