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

pub(super) fn settled(entry: &Entry, id: &SessionId, lang: Lang) -> Option<Markup> {
    let (class, body) = if let Some(UserMessage(message)) = entry.read() {
        match (entry.surface_op(), &*message.source.kind) {
            (Some(SurfaceOp::Append), "user") => ("said", said(&message, lang)),
            (Some(SurfaceOp::Append), kind) => {
                let label = html! { (lang.t("Context", "上下文")) " · " (kind) };
                ("aside", aside(Icon::Layers, label, &message.text()))
            }
            (_, "compact-checkpoint") => {
                let label = lang.t("Earlier history was compacted", "较早的历史已压缩");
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
        let english = format!("Retry {retry} in {wait}: {failure}");
        (Icon::Alert, lang.t(english, format!("{wait} 后第 {retry} 次重试：{failure}")))
    } else if let Some(feedback) = entry.read::<Feedback>() {
        opinion(&feedback, lang)
    } else if entry.kind() == "workspace/rewind" {
        let turn = data(entry)["turn"].as_u64()?;
        let english = format!("The files went back to before turn {turn}");
        (Icon::Rewind, lang.t(english, format!("文件已回退到第 {turn} 轮之前")))
    } else {
        let text = lang.t("Forked from another session here", "从另一个会话在此分叉");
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
    let label = lang.t("Copy", "复制");
    html! {
        button.icon-button type="button" data-copy=(text) data-done=(lang.t("Copied", "已复制"))
            aria-label=(label) title=(label) { (Icon::Copy) }
    }
}

fn said(message: &Message, lang: Lang) -> Markup {
    let typed = message.source.details.get("command").and_then(|line| line.as_str());
    let text = typed.map_or_else(|| message.text(), Into::into);
    html! {
        .tools { (copy(&text, lang)) }
        .bubble { (images(message, lang)) p { (text) } }
    }
}

fn thinking(text: &str, lang: Lang) -> Markup {
    html! { @if !text.is_empty() { .aside { (aside(Icon::Spark, lang.t("Thinking", "思考"), text)) } } }
}

fn reply(message: &Message, seq: Seq, id: &SessionId, lang: Lang) -> Option<Markup> {
    let (text, reasoning) = (message.text(), message.reasoning().collect::<String>());
    let ratings = [
        ("up", Icon::Like, lang.t("Good reply", "有帮助")),
        ("down", Icon::Dislike, lang.t("Bad reply", "没有帮助")),
    ];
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
        TurnEndReason::MaxTokens => {
            (Tone::Warn, lang.t("The output limit cut a reply.", "回复被输出上限截断。").into())
        }
        TurnEndReason::MaxSteps => {
            (Tone::Warn, lang.t("The step budget ran out.", "步数预算已用完。").into())
        }
        _ => (Tone::Plain, lang.t("The turn was stopped.", "本轮已停止。").into()),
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
    Some(html! {
        .item.end id={ "e" (entry.seq()) } {
            @if let Some(cause) = stopped(reason, lang) { (cause) }
            @if !files.is_empty() { .chips { @for path in files {
                a.chip data-fetch href=(seam_ui::route_url("file", id, &[("path", path)])) {
                    (Icon::File) (Path::new(path).file_name().unwrap_or_default().display())
                }
            } } }
            form.turn-line method="post" action={ (action_url(id, "fork")) "?turn=" (turn) } {
                span { (lang.turn(turn)) @if let Some(ms) = took { " · " (ui_kit::duration(ms)) } }
                button.quiet.act title=(lang.t("Go on from here in a copy", "在副本中从此处继续")) {
                    (Icon::Fork) (lang.t("Fork", "分叉"))
                }
                a.button.quiet.act data-fetch href={ (action_url(id, "rewind")) "?turn=" (turn) }
                    title=(lang.t("Go back to before this turn", "回到本轮之前")) {
                    (Icon::Rewind) (lang.t("Rewind", "回退"))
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
                (lang.t("Show earlier steps", "显示更早的步骤"))
            }
        } }
    }
}

fn opinion(feedback: &Feedback, lang: Lang) -> (Icon, String) {
    let (icon, label) = match feedback.liked {
        Some(true) => (Icon::Like, lang.t("You liked a reply", "你赞了一条回复")),
        Some(false) => (Icon::Dislike, lang.t("You disliked a reply", "你踩了一条回复")),
        None => (Icon::Edit, lang.t("Your note", "你的备注")),
    };
    let colon = if feedback.note.is_empty() { "" } else { ": " };
    (icon, format!("{label}{colon}{}", feedback.note))
}
