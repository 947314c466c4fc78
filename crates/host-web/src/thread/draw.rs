//! The items of a conversation, other than calls.

use std::path::Path;

use maud::{Markup, Render, html};
use seam_llm::RetryScheduled;
use seam_session::{
    AssistantMessage, Block, Entry, Forked, Message, Seq, SessionId, SurfaceOp, TurnEnd,
    TurnEndReason, UserMessage,
};
use ui_kit::{Icon, Lang, Tone};

use super::data;
use crate::urls::action_url;
use seam_client::{Draft, Feedback};

const OUTPUT_LINES: usize = 12;

pub(super) fn settled(entry: &Entry, id: &SessionId, lang: Lang) -> Option<Markup> {
    let (class, body) = if let Some(UserMessage(message)) = entry.read() {
        match (entry.surface_op(), &*message.source.kind) {
            (Some(SurfaceOp::Append), "user") => ("said", said(&message, lang)),
            (Some(SurfaceOp::Append), kind) => {
                let label = html! { (lang.tr("Context")) " · " (kind) };
                ("aside", aside(Icon::Layers, label, &message.text()))
            }
            (_, "compact-checkpoint") => {
                let label = lang.tr("Earlier history was compacted");
                ("aside", aside(Icon::Layers, label, &message.text()))
            }
            _ => return None,
        }
    } else if let Some(AssistantMessage { message, .. }) = entry.read() {
        ("reply", reply(&message, entry.seq(), id, lang)?)
    } else {
        ("aside", note(entry, lang)?)
    };
    Some(html! { div class={ "item " (class) } id={ "e" (entry.seq()) } { (body) } })
}

fn aside(icon: Icon, label: impl Render, text: &str) -> Markup {
    html! { details { summary { (icon) span { (label) } } .aside-text { (text) } } }
}

fn note(entry: &Entry, lang: Lang) -> Option<Markup> {
    let (icon, text) = if let Some(RetryScheduled { retry, delay_ms, failure, .. }) = entry.read() {
        let wait = ui_kit::duration(delay_ms);
        let text = lang.tr_with(
            "Retry {retry} in {wait}: {failure}",
            &[("retry", &retry), ("wait", &wait), ("failure", &failure)],
        );
        (Icon::Alert, text)
    } else if let Some(feedback) = entry.read::<Feedback>() {
        opinion(&feedback, lang)
    } else if entry.kind() == "workspace/rewind" {
        let turn = data(entry)["turn"].as_u64()?;
        (
            Icon::Rewind,
            lang.tr_with("The files went back to before turn {turn}", &[("turn", &turn)]),
        )
    } else {
        let text = lang.tr("Forked from another session here. Both share the files, which stay as the later turns left them unless they were rewound.");
        Forked::marks(entry).then(|| (Icon::Fork, text.into()))?
    };
    Some(html! { p.note { (icon) span { (text) } } })
}

pub(crate) fn images(message: &Message, lang: Lang) -> Markup {
    html! {
        @for block in &message.content {
            @if let Block::Image { attachment } = block {
                (crate::images::thumbnail(attachment, lang))
            }
        }
    }
}

fn copy(text: &str, lang: Lang) -> Markup {
    let label = lang.tr("Copy");
    html! {
        button.icon-button type="button" data-copy=(text) data-done=(lang.tr("Copied"))
            aria-label=(label) title=(label) { (Icon::Copy) }
    }
}

/// A user's message as they typed it.
pub(crate) fn typed(message: &Message) -> String {
    let command = message.source.details.get("command").and_then(|line| line.as_str());
    command.map_or_else(|| message.text(), Into::into)
}

/// What a running command has printed lately.
pub(crate) fn output(text: &str) -> Markup {
    let lines =
        Vec::from_iter(text.lines().filter_map(|line| line.rsplit('\r').find(|it| !it.is_empty())));
    html! { #output { @if !lines.is_empty() { (ui_kit::plain(&lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n"))) } } }
}

fn said(message: &Message, lang: Lang) -> Markup {
    let text = typed(message);
    html! {
        .tools { (copy(&text, lang)) }
        .bubble { (images(message, lang)) p { (text) } }
    }
}

fn thinking(text: &str, lang: Lang) -> Markup {
    html! { @if !text.is_empty() { .aside { (aside(Icon::Spark, lang.tr("Thinking"), text)) } } }
}

fn reply(message: &Message, seq: Seq, id: &SessionId, lang: Lang) -> Option<Markup> {
    let (text, reasoning) = (message.text(), message.reasoning().collect::<String>());
    let ratings =
        [("up", Icon::Like, lang.tr("Good reply")), ("down", Icon::Dislike, lang.tr("Bad reply"))];
    (!text.trim().is_empty() || !reasoning.is_empty()).then(|| html! {
        (thinking(&reasoning, lang))
        @if !text.trim().is_empty() { (ui_kit::markdown(&text)) }
        @if message.calls().next().is_none() { .tools {
            (copy(&text, lang))
            @for (rating, icon, label) in ratings {
                a.icon-button.act data-fetch aria-label=(label) title=(label)
                    href={ (action_url(id, "feedback")) "?seq=" (seq) "&rating=" (rating) } { (icon) }
            }
        } }
    })
}

pub(crate) fn draft(draft: Option<&Draft>, lang: Lang) -> Markup {
    html! {
        #draft.reply { @if let Some(Draft { reasoning, text, .. }) = draft {
            (thinking(reasoning, lang))
            @if !text.is_empty() { (ui_kit::markdown(text)) }
        } }
    }
}

fn stopped(reason: TurnEndReason, lang: Lang) -> Option<Markup> {
    let (tone, text) = match reason {
        TurnEndReason::Completed => return None,
        TurnEndReason::Error { error } => (Tone::Bad, format!("{}: {error}", error.code)),
        TurnEndReason::Blocked { message } => (Tone::Warn, message),
        TurnEndReason::MaxTokens => (Tone::Warn, lang.tr("The output limit cut a reply.").into()),
        TurnEndReason::MaxSteps => (Tone::Warn, lang.tr("The step budget ran out.").into()),
        TurnEndReason::Interrupted => {
            (Tone::Plain, lang.tr("Interrupted: dsh ended during this turn.").into())
        }
        _ => (Tone::Plain, lang.tr("The turn was stopped.").into()),
    };
    Some(ui_kit::callout(tone, text))
}

pub(super) fn end(
    entry: &Entry,
    took: Option<u64>,
    files: &[String],
    id: &SessionId,
    lang: Lang,
) -> Option<Markup> {
    let TurnEnd { turn, reason } = entry.read()?;
    let failure =
        if let TurnEndReason::Error { error } = &reason { Some(error.code.clone()) } else { None };
    Some(html! {
        .item.end id={ "e" (entry.seq()) } {
            @if let Some(cause) = stopped(reason, lang) { (cause) }
            @if let Some(code) = failure {
                form.buttons.retry.act method="post" action=(seam_ui::session_url(id)) {
                    button name="text" value=(lang.tr("Try again.")) { (lang.tr("Try again")) }
                    @if [seam_llm::code::MISSING_CREDENTIAL, seam_llm::code::AUTH].contains(&&*code) {
                        a.button href="/settings/models" { (Icon::Key) (lang.tr("Set a key")) }
                    }
                }
            }
            @if !files.is_empty() { .chips { @for path in files {
                a.chip data-fetch href=(seam_ui::route_url("file", id, &[("path", path)])) {
                    (Icon::File) (Path::new(path).file_name().unwrap_or_default().display())
                }
            } } }
            form.turn-line method="post" action={ (action_url(id, "fork")) "?turn=" (turn) } {
                span { (lang.turn(turn)) @if let Some(ms) = took { " · " (ui_kit::duration(ms)) } }
                button.quiet.act title=(lang.tr("Go on from here in a copy")) {
                    (Icon::Fork) (lang.tr("Fork"))
                }
                a.button.quiet.act data-fetch href={ (action_url(id, "rewind")) "?turn=" (turn) }
                    title=(lang.tr("Go back to before this turn")) {
                    (Icon::Rewind) (lang.tr("Rewind"))
                }
            }
        }
    })
}

/// The way to what comes before the entry `first`.
pub(crate) fn earlier(id: &SessionId, first: Seq, lang: Lang) -> Markup {
    html! {
        @if first > 0 { .earlier id={ "before" (first) } {
            a.button data-fetch href={ (action_url(id, "earlier")) "?before=" (first) } {
                (lang.tr("Show earlier steps"))
            }
        } }
    }
}

fn opinion(feedback: &Feedback, lang: Lang) -> (Icon, String) {
    let (icon, label) = match feedback.liked {
        Some(true) => (Icon::Like, lang.tr("You liked a reply")),
        Some(false) => (Icon::Dislike, lang.tr("You disliked a reply")),
        None => (Icon::Edit, lang.tr("Your note")),
    };
    let colon = if feedback.note.is_empty() { "" } else { ": " };
    (icon, format!("{label}{colon}{}", feedback.note))
}
