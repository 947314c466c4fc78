//! Approvals and questions that wait. The client keeps them, so any tab, opened at any
//! time, shows them and can answer.

mod draw;

use kernel::Fault;
use maud::{Markup, html};
use seam_approval::{Answer, Span};
use seam_client::{Activity, Response, Subject};
use seam_ui::{PageUpdate, Params};
use ui_kit::Lang;

use crate::request::Req;

fn typed(text: &str) -> Option<String> {
    Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty())
}

fn verdict(form: &Params) -> Answer {
    match form.get("allow") {
        "once" => Answer::Allow(Span::Once),
        "session" => Answer::Allow(Span::Session),
        "similar" => Answer::Allow(Span::Similar),
        "always" => Answer::Allow(Span::Always),
        _ => Answer::Reject(typed(form.get("reason"))),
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
    let mut waiting = req.activity().into_iter().flat_map(|activity| &activity.asks);
    let late = req.lang.tr("This has been answered or cancelled.");
    let ask = waiting.find(|ask| ask.id.as_str() == req.params.get("ask")).ok_or(late)?;
    let response = match &ask.subject {
        Subject::Approval(_) => Response::Verdict(verdict(&req.params)),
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
