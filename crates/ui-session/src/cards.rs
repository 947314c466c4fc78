//! The card of any call, from what its tool declares.

use std::sync::Arc;

use kernel::{Band, Ctx, Fault, Plugin};
use maud::{Markup, html};
use seam_session::{Body, ToolKind};
use seam_ui::{Card, ToolUse};
use ui_kit::Icon;

/// A longer change starts folded.
const MAX_OPEN_LINES: usize = 24;

/// Draws each call that no other plugin has a card for.
pub struct Cards;

impl Plugin for Cards {
    const NAME: &'static str = "ui-cards";
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        ctx.in_band(Band::Last)
            .on_serial(|call: Arc<ToolUse>| std::future::ready(Ok(Some(card(&call)))))?;
        Ok(())
    }
}

fn card(call: &ToolUse) -> Card {
    let (declared, arguments) = (&call.declared, &call.arguments);
    let (mut summary, mut is_open) = (declared.subject(arguments), false);
    let text = |name: &String| arguments[name].as_str().unwrap_or_default();
    let result = html! { @if let Some(text) = &call.result { (ui_kit::plain(text)) } };
    let body = match (&declared.body, &declared.command, declared.kind) {
        _ if let Some(change) = &call.change => {
            is_open = change.diff.lines().count() <= MAX_OPEN_LINES;
            ui_kit::diff(&change.diff)
        }
        (Some(Body::Change { old, new }), ..) => {
            let (old, new) = (old.as_ref().map_or("", text), text(new));
            let is_short = old.lines().count() + new.lines().count() <= MAX_OPEN_LINES;
            is_open = is_short && call.result.is_some() && !call.is_error;
            html! { (ui_kit::diff_between(old, new)) @if call.is_error { (result) } }
        }
        (Some(Body::Patch { argument }), ..) => html! { (ui_kit::diff(text(argument))) (result) },
        (Some(Body::Script { argument }), ..) => {
            html! { (ui_kit::code(text(argument), "ts")) (result) }
        }
        (Some(Body::Markdown { argument }), ..) => {
            html! { (ui_kit::markdown(text(argument))) (result) }
        }
        (Some(Body::Checklist { argument }), ..) => {
            summary = call.result.as_deref().unwrap_or_default();
            checklist(&arguments[argument])
        }
        (None, Some(command), _) => {
            html! { (ui_kit::code(&format!("$ {command}"), "sh")) (result) }
        }
        (None, None, ToolKind::Read | ToolKind::Search | ToolKind::Fetch) => result,
        (None, None, _) => html! { (ui_kit::json(arguments)) (result) },
    };
    let counts = call.change.as_ref().map(|change| format!("  {}", change.counts()));
    let mut card = Card::new(&format!("{summary}{}", counts.unwrap_or_default()), body)
        .with_icon(icon(declared.kind));
    card.is_open = is_open;
    card
}

fn icon(kind: ToolKind) -> Icon {
    match kind {
        ToolKind::Read => Icon::File,
        ToolKind::Search => Icon::Search,
        ToolKind::Edit => Icon::Edit,
        ToolKind::Run => Icon::Terminal,
        ToolKind::Fetch => Icon::Globe,
        ToolKind::Program => Icon::Code,
        ToolKind::Delegate | ToolKind::Ask => Icon::Agent,
        ToolKind::Checklist => Icon::List,
        ToolKind::Other => Icon::Plug,
    }
}

fn checklist(todos: &serde_json::Value) -> Markup {
    html! {
        ul.todos {
            @for todo in todos.as_array().into_iter().flatten() {
                li data-status=[todo["status"].as_str()] {
                    (if todo["status"] == "completed" { Icon::Check } else { Icon::Circle })
                    (todo["content"].as_str().unwrap_or_default())
                }
            }
        }
    }
}
