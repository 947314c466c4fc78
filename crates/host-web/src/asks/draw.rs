//! The forms for an approval, a question and a plan.

use maud::{Markup, html};
use seam_approval::{Action, Span};
use seam_question::Question;
use seam_session::SessionId;
use ui_kit::{Icon, Lang, Tone};

use crate::urls::action_url;
use seam_client::{Ask, Subject};

pub(super) fn is_plan(questions: &[Question]) -> bool {
    matches!(questions, [only] if only.id == "plan" && only.detail.is_some())
}

pub(super) fn ask(ask: &Ask, session: &SessionId, lang: Lang) -> Markup {
    let url = ui_kit::url(&action_url(session, "answer"), &[("ask", ask.id.as_str())]);
    let (icon, title, body) = match &ask.subject {
        Subject::Approval(call) => (Icon::Shield, title(call, lang), approval(call, &url, lang)),
        Subject::Questions(all) if is_plan(all) => {
            let title = lang.tr("Go ahead with this plan?");
            (Icon::List, title.into(), plan(&all[0], &url, session, lang))
        }
        Subject::Questions(all) => {
            (Icon::Agent, lang.tr("The agent asks").into(), questions(all, &url, lang))
        }
    };
    html! {
        section.ask id={ "ask-" (ask.id) } aria-label=(title) {
            h2 {
                (icon) (title)
                @if ask.asker != *session { (ui_kit::badge(Tone::Plain, lang.tr("Subagent"))) }
            }
            (body)
        }
    }
}

fn title(call: &seam_approval::ApprovalPrompt, lang: Lang) -> String {
    match &call.action {
        Action::Run { .. } => lang.tr("Run this command?").into(),
        Action::Read { .. } => lang.tr("Read this path?").into(),
        Action::Write { .. } => lang.tr("Change this file?").into(),
        Action::Connect { host } => lang.tr_with("Connect to {host}?", &[("host", &host)]),
        Action::Other if call.diff.is_some() => lang.tr("Change these files?").into(),
        Action::Other => lang.tr_with("Call {tool}?", &[("tool", &call.tool)]),
    }
}

fn approval(call: &seam_approval::ApprovalPrompt, url: &str, lang: Lang) -> Markup {
    let choice = |span: &Span| match span {
        Span::Once => ("once", lang.tr("Allow once")),
        Span::Session => ("session", lang.tr("For this session")),
        Span::Similar if call.declared.command.is_none() => {
            ("similar", lang.tr("All edits in this session"))
        }
        Span::Similar => ("similar", lang.tr("Similar ones in this session")),
        Span::Always => ("always", lang.tr("Always")),
    };
    let why_not = lang.tr("Tell the agent why not (optional)");
    html! {
        .ask-body tabindex="0" {
            @match &call.action {
                Action::Run { command, .. } => (ui_kit::whole(command)),
                Action::Read { path } => (ui_kit::whole(&path.to_string_lossy())),
                Action::Write { path } => {
                    p.mono { (path.display()) }
                    (call.diff.as_deref().map_or_else(|| ui_kit::json(&call.arguments), ui_kit::diff))
                },
                Action::Connect { .. } => (ui_kit::whole(call.declared.subject(&call.arguments))),
                Action::Other => (ui_kit::whole(&call.diff.clone().unwrap_or_else(|| format!("{:#}", call.arguments)))),
            }
            dl.facts {
                dt { (lang.tr("Why")) } dd { (call.reason) }
                @if let Action::Run { cwd: Some(cwd), .. } = &call.action {
                    dt { (lang.tr("Folder")) } dd.mono { (cwd.display()) }
                }
                @if let Some(mode) = &call.sandbox {
                    dt { (lang.tr("Sandbox")) } dd { (ui_kit::badge(Tone::Warn, mode)) }
                }
                @if !call.similar.is_empty() {
                    dt { (lang.tr("Similar")) } dd.mono { (call.similar.join(", ")) }
                }
                @if !call.rules.is_empty() {
                    dt { (lang.tr("If kept")) } dd.mono { (call.rules.join(", ")) }
                }
            }
        }
        // Two forms, so that Enter in the field can only reject.
        .ask-answers {
            form.buttons method="post" action=(url) {
                @for (value, label) in call.choices.iter().map(choice) {
                    button.primary[value == "once"] name="allow" value=(value) { (label) }
                }
            }
            form.inline method="post" action=(url) {
                input name="reason" placeholder=(why_not) aria-label=(why_not) autocomplete="off";
                button { (lang.tr("Reject")) }
            }
        }
    }
}

fn plan(plan: &Question, url: &str, session: &SessionId, lang: Lang) -> Markup {
    let hint = lang.tr("What should change? (optional)");
    html! {
        .ask-body tabindex="0" { (ui_kit::markdown(plan.detail.as_deref().unwrap_or_default())) }
        form.stack method="post" action=(url) {
            textarea name="words-0" rows="1" placeholder=(hint) aria-label=(hint) {}
            .buttons {
                button.primary name="choice-0" value="0" { (lang.tr("Approve")) }
                button name="choice-0" value="1" { (lang.tr("Keep planning")) }
                button formaction=(action_url(session, "refuse")) { (lang.tr("Refuse")) }
            }
        }
    }
}

fn questions(all: &[Question], url: &str, lang: Lang) -> Markup {
    let hint = lang.tr("In your own words");
    html! {
        form.stack method="post" action=(url) {
            .ask-body { @for (number, question) in all.iter().enumerate() {
                fieldset.stack {
                    legend {
                        @if let Some(header) = &question.header { span.muted { (header) " · " } }
                        (question.question)
                    }
                    @if let Some(detail) = &question.detail { (ui_kit::markdown(detail)) }
                    @for (at, option) in question.options.iter().enumerate() {
                        label.choice {
                            input type=(if question.multi_select { "checkbox" } else { "radio" })
                                name={ "choice-" (number) } value=(at);
                            span { (option.label) }
                            @if let Some(more) = &option.description { small { (more) } }
                        }
                    }
                    input name={ "words-" (number) } placeholder=(hint) aria-label=(hint)
                        autocomplete="off";
                }
            } }
            .buttons { button.primary { (lang.tr("Answer")) } }
        }
    }
}
