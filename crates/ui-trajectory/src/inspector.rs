//! One row in full, and the request of its step.

use maud::{Markup, html};
use seam_session::{CallStarted, Recording};
use ui_kit::{Icon, Lang, count};

use crate::query::Query;
use crate::trace::{Row, Step, data};
use crate::{messages, request};

pub(crate) fn draw(log: &Recording, step: &Step, row: &Row, query: &Query) -> Markup {
    let (lang, seq) = (query.lang, row.entry.seq());
    let tabs = [
        ("", lang.tr("Event")),
        ("request", lang.tr("Request")),
        ("difference", lang.tr("Difference")),
    ];
    html! {
        section.inspector aria-label=(lang.tr("Inspector")) {
            .top {
                h2 { (step.title(lang)) }
                nav.tabs aria-label=(lang.tr("What to inspect")) { @for (show, label) in tabs {
                    a href=(query.inspecting(seq, show)) aria-current=[(show == query.show).then_some("true")] {
                        (label)
                    }
                } }
                a.icon-button data-escape href=(Query { at: None, show: "", ..*query }.url())
                    aria-label=(lang.tr("Close the inspector")) { (Icon::Close) }
            }
            .scroller.stack id={ "inspected" (seq) (query.show) } tabindex="0" {
                @match query.show {
                    "request" => (request::exact(log, step, lang)),
                    "difference" => (request::difference(log, step, query)),
                    _ => (event(step, row, lang)),
                }
            }
        }
    }
}

fn event(step: &Step, row: &Row, lang: Lang) -> Markup {
    let (entry, usage) = (&row.entry, step.usage);
    let stored = [entry]
        .into_iter()
        .chain(&row.result)
        .map(|entry| ui_kit::json(&serde_json::from_str(entry.line()).unwrap_or_default()));
    html! {
        dl.facts {
            dt { (lang.tr("Entry")) } dd.mono { "#" (entry.seq()) " " (entry.kind()) }
            @if row.end > row.start {
                dt { (lang.tr("Took")) } dd { (ui_kit::duration(row.end - row.start)) }
            }
            @if entry.seq() == step.seq {
                @if let Some(ms) = step.first_token_ms {
                    dt { (lang.tr("First token")) } dd { (ui_kit::duration(ms)) }
                }
                dt { (lang.tr("Input")) }
                dd { (count(step.input())) " · " (count(usage.cache_read_tokens)) (lang.tr(" cached")) }
                @if usage.cache_write_tokens > 0 {
                    dt { (lang.tr("Written to the cache")) } dd { (count(usage.cache_write_tokens)) }
                }
                dt { (lang.tr("Output")) } dd { (count(usage.output_tokens)) }
                dt { (lang.tr("Cost")) } dd { (ui_kit::money(step.usd)) }
            }
        }
        @if let Some(CallStarted { name, arguments, .. }) = entry.read() {
            h3 { (lang.tr("Input")) " · " (name) }
            (serde_json::from_str(&arguments).map_or_else(|_| ui_kit::plain(&arguments), |it| ui_kit::json(&it)))
            @if let Some(result) = row.result.as_ref().and_then(|result| result.message()) {
                h3 { (lang.tr("Output")) }
                (messages::blocks(&result, lang))
            }
        } @else if let Some(message) = entry.message() {
            (messages::blocks(&message, lang))
        } @else {
            (ui_kit::json(&data(entry)))
        }
        (ui_kit::fold(lang.tr("As it is logged"), false, html! { @for line in stored { (line) } }))
    }
}
