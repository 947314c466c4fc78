//! Messages, as the model is given them.

use std::sync::Arc;

use maud::{Markup, html};
use seam_context::Weigh;
use seam_session::{Block, Message, Role};
use ui_kit::{Lang, count};

/// Of a longer list, the newest are shown.
pub(crate) const MAX_SHOWN: usize = 120;

/// Its words, or else what it calls.
pub(crate) fn gist(message: &Message) -> String {
    let calls: Vec<_> = message.calls().map(|call| &*call.name).collect();
    match message.text() {
        text if text.trim().is_empty() && !calls.is_empty() => format!("→ {}", calls.join(", ")),
        text => text,
    }
}

pub(crate) fn blocks(message: &Message, lang: Lang) -> Markup {
    html! {
        @for block in &message.content {
            @match block {
                Block::Text { text } => (ui_kit::plain(text)),
                Block::Reasoning { text, .. } => { h4 { (lang.tr("Thinking")) } (ui_kit::plain(text)) },
                Block::ToolCall(call) => { h4 { "→ " (call.name) } (ui_kit::code(&call.arguments, "json")) },
                other => (ui_kit::json(&serde_json::json!(other))),
            }
        }
    }
}

pub(crate) fn list(messages: &[Arc<Message>], class: &str, lang: Lang) -> Markup {
    newest(messages, MAX_SHOWN, class, lang)
}

pub(crate) fn newest(messages: &[Arc<Message>], most: usize, class: &str, lang: Lang) -> Markup {
    let left_out = messages.len().saturating_sub(most);
    html! {
        div class={ "messages " (class) } {
            @if left_out > 0 { p.muted { (lang.counted("{number} earlier message(s)", left_out)) } }
            @for message in &messages[left_out..] { (folded(message, lang)) }
        }
    }
}

fn folded(message: &Message, lang: Lang) -> Markup {
    let source = match message.role {
        Role::Assistant => "model",
        Role::Tool => "tool",
        Role::User if message.source.kind == "user" => "user",
        _ => "context",
    };
    let summary = html! {
        span.dot data-source=(source) {}
        b { (message.source.kind) }
        span.summary { (text::excerpt(&gist(message), 160)) }
        span.figure { "≈" (count(message.weight())) }
    };
    ui_kit::fold(summary, false, blocks(message, lang))
}
