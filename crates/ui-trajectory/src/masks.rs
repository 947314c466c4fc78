//! What compaction has taken out of the model's sight.

use std::sync::Arc;

use maud::{Markup, html};
use seam_context::Weigh;
use seam_session::{Message, Progress, Projection, Recording, Seq, Step, Surface, SurfaceOp};
use ui_kit::{Icon, count};

use crate::messages;
use crate::query::Query;

const MAX_SHOWN: usize = 20;

/// The replacements of one step.
#[derive(Default)]
struct Mask {
    /// The first of their entries.
    seq: Seq,
    at: Step,
    hidden: Vec<Arc<Message>>,
    instead: Vec<Arc<Message>>,
}

fn masks(log: &Recording) -> Vec<Mask> {
    let (mut surface, mut progress, mut masks) =
        (Surface::default(), Progress::default(), Vec::new());
    for entry in &log.entries {
        progress.apply(entry);
        if let Some(SurfaceOp::Replace(run)) = entry.surface_op() {
            let position = |seq| surface.items().iter().position(|item| item.0 == seq);
            let ends = position(run.start_seq).zip(position(run.end_seq));
            let hidden = ends.and_then(|(start, end)| surface.items().get(start..=end));
            let earlier = masks.pop_if(|mask: &mut Mask| mask.at == progress.at());
            let mut mask =
                earlier.unwrap_or(Mask { seq: entry.seq(), at: progress.at(), ..Mask::default() });
            mask.hidden.extend(hidden.into_iter().flatten().map(|item| item.1.clone()));
            mask.instead.extend(entry.message().map(Arc::new));
            masks.push(mask);
        }
        surface.apply(entry);
    }
    masks
}

pub(crate) fn draw(log: &Recording, query: &Query) -> Markup {
    let (lang, masks) = (query.lang, masks(log));
    let weight = |all: &[Arc<Message>]| count(all.iter().map(|message| message.weight()).sum());
    html! {
        @if masks.is_empty() {
            (ui_kit::empty(Icon::Layers, lang.tr("Nothing has been masked: the model sees the whole history.")))
        }
        (query.pager(masks.len(), MAX_SHOWN))
        .stack {
            @for Mask { seq, at: Step { turn, step }, hidden, instead } in masks.iter().rev().skip(query.skipped(MAX_SHOWN)).take(MAX_SHOWN) {
            @let most = if query.whole == Some(*seq) { usize::MAX } else { messages::MAX_SHOWN };
            section.card {
                .card-head {
                    h2 { (lang.tr_with("Turn {turn}, step {step}", &[("turn", &turn), ("step", &step)])) }
                    span.summary { "≈ " (weight(hidden)) " → " (weight(instead)) " tokens" }
                    @if hidden.len().max(instead.len()) > most {
                        a href=(Query { whole: Some(*seq), ..*query }.url()) { (lang.tr("Show every message")) }
                    }
                }
                .sides {
                    div { h3 { (lang.tr("Masked")) } (messages::newest(hidden, most, "removed", lang)) }
                    div { h3 { (lang.tr("Seen instead")) } (messages::newest(instead, most, "added", lang)) }
                }
            }
        } }
    }
}
