//! Approvals and questions, as forms.

use std::path::{Path, PathBuf};

use seam_approval::{Action, Answer, ApprovalPrompt, Outcome, Span};
use seam_client::{Response, Subject};
use seam_question::{Question, UserAnswer};

use crate::dialog::{Form, Kind};
use crate::para::{ACCENT, BOLD, DIM, Fit, NOTICE, PLAIN, Para};
use crate::transcript::{coloured, hunks, markdown, numbered};
use crate::user::User;

/// `cwd` is the working directory of the user's own session.
pub(crate) async fn put(
    user: User,
    subject: Subject,
    is_delegated: bool,
    cwd: PathBuf,
) -> Response {
    let questions = match subject {
        Subject::Questions(questions) => questions,
        Subject::Approval(question) => {
            let answer = approve(&user, &question, describe(&question, is_delegated, &cwd)).await;
            // The session's own answers are printed from its log.
            user.say(answer.as_ref().filter(|_| is_delegated).and_then(|answer| {
                record(match answer {
                    Answer::Allow(Span::Once) => Outcome::AllowedOnce,
                    Answer::Allow(Span::Session | Span::Similar) => Outcome::AllowedForSession,
                    Answer::Allow(Span::Always) => Outcome::AllowedAlways,
                    Answer::Reject(_) => Outcome::Rejected,
                })
            }));
            return Response::Verdict(answer.unwrap_or(Answer::Reject(None)));
        }
    };
    let mut answers = Vec::new();
    for question in &questions {
        let Some(answer) = reply(&user, question, !answers.is_empty()).await else {
            return Response::Unavailable;
        };
        answers.push(answer);
    }
    Response::Answers(answers)
}

/// What stays in the scrollback of an approval.
pub(crate) fn record(outcome: Outcome) -> Option<Para> {
    let words = match outcome {
        Outcome::AllowedOnce => "You have allowed it once.",
        Outcome::AllowedForSession => "You have allowed it for this session.",
        Outcome::AllowedAlways => "You have allowed it always, in this project.",
        Outcome::Rejected => "It is refused.",
        Outcome::Allowed | Outcome::Cancelled | Outcome::Unavailable => return None,
    };
    Some(Para::new(words, DIM))
}

fn form(kind: Kind, title: &str) -> Form {
    Form { is_from_agent: true, ..Form::new(kind, title) }
}

/// For what the user has just asked to type.
fn follow_up(title: &str) -> Form {
    Form { is_expected: true, ..form(Kind::Text, title) }
}

async fn approve(user: &User, question: &ApprovalPrompt, preface: Vec<Para>) -> Option<Answer> {
    let mut menu = Form { preface, ..form(Kind::One, "Allow this?") };
    let rules = question.rules.join(", ");
    // The widest comes last, so that the number of "No" does not depend on it.
    let (similar, exact): (Vec<Span>, Vec<Span>) =
        question.choices.iter().partition(|it| **it == Span::Similar);
    let offer = |menu: Form, span: &Span| match span {
        Span::Once => menu.with("Yes, once", ""),
        Span::Session => menu.with("Yes, for this session", &rules),
        Span::Always => menu.with("Yes, always in this project", &rules),
        Span::Similar if question.declared.command.is_none() => {
            menu.with("Yes, all edits in this session", "")
        }
        Span::Similar => {
            menu.with("Yes, with any arguments in this session", question.similar.join(", "))
        }
    };
    menu = exact.iter().fold(menu, offer).with("No", "").with("No, and say why", "");
    let picked = user.choose(similar.iter().fold(menu, offer)).await?;
    Some(match picked.checked_sub(exact.len()) {
        None => Answer::Allow(exact[picked]),
        Some(0) => Answer::Reject(None),
        Some(1) => {
            let why = user.enter(follow_up("What should the agent know?")).await;
            Answer::Reject(why.filter(|why| !why.is_empty()))
        }
        Some(_) => Answer::Allow(Span::Similar),
    })
}

/// The exact call, each line behind a bar so that none can pass for our own words.
fn describe(question: &ApprovalPrompt, is_delegated: bool, own_cwd: &Path) -> Vec<Para> {
    let exact = |text: &str| Vec::from_iter(text.split('\n').map(|line| Para::new(line, PLAIN)));
    let arguments = || exact(&format!("{:#}", question.arguments));
    let (wish, body) = match (&question.action, &question.diff) {
        (Action::Run { command, cwd }, _) => {
            let elsewhere = cwd.as_ref().filter(|cwd| *cwd != own_cwd);
            let place = elsewhere.map(|cwd| format!(" in {}", cwd.display())).unwrap_or_default();
            (format!("run a command{place}"), exact(command))
        }
        (Action::Write { path }, diff) => {
            let lines = |diff| numbered(hunks(diff), &path.to_string_lossy());
            (format!("write {}", path.display()), diff.as_deref().map_or_else(arguments, lines))
        }
        (Action::Read { path }, _) => (format!("read {}", path.display()), Vec::new()),
        (Action::Connect { host }, _) => {
            (format!("connect to {host}"), exact(question.declared.subject(&question.arguments)))
        }
        (Action::Other, Some(diff)) => ("change these files".into(), coloured(diff).collect()),
        (Action::Other, None) => (format!("call {}", question.tool), arguments()),
    };
    let who = if is_delegated { "A subagent" } else { "The agent" };
    let outside = if question.sandbox == Some(seam_sandbox::Mode::DangerFullAccess.to_string()) {
        ", outside the sandbox"
    } else {
        ""
    };
    let mut paras =
        vec![Para::new(format!("{who} wants to {wish}{outside}"), BOLD).led_by("? ", NOTICE)];
    paras.extend(body.into_iter().map(|line| line.led_by("  │ ", NOTICE).fit(Fit::Exact)));

    let style = if question.sandbox.is_some() { NOTICE } else { DIM };
    paras.push(Para::new(&question.reason, style).led_by("  ", PLAIN));
    paras
}

async fn reply(user: &User, question: &Question, is_expected: bool) -> Option<UserAnswer> {
    let kind = if question.multi_select { Kind::Many } else { Kind::One };
    let mut menu =
        form(if question.options.is_empty() { Kind::Text } else { kind }, &question.question);
    menu.is_expected = is_expected;
    menu.preface = question.detail.as_deref().map(markdown).unwrap_or_default();
    let mut reply = UserAnswer { id: question.id.clone(), ..UserAnswer::default() };
    if question.options.is_empty() {
        reply.custom = Some(user.enter(menu).await?);
    } else {
        for choice in &question.options {
            menu = menu.with(&choice.label, choice.description.as_deref().unwrap_or_default());
        }
        for picked in user.ask(menu.with("Type an answer", "")).await?.picked {
            match question.options.get(picked) {
                Some(choice) => reply.selected.push(choice.label.clone()),
                None => reply.custom = Some(user.enter(follow_up(&question.question)).await?),
            }
        }
    }
    let said = Vec::from_iter(reply.selected.iter().chain(&reply.custom).map(String::as_str));
    user.say([Para::new(&question.question, PLAIN)
        .and(format!("  {}", said.join(", ")), ACCENT)
        .led_by("? ", NOTICE)]);
    Some(reply)
}
