//! The size of each request, and how much of it came from the cache.

use maud::{Markup, html};
use ui_kit::count;

use crate::cache::Miss;
use crate::query::Query;
use crate::trace::{Step, Trace};

/// With more steps, a bar stands for several.
const MAX_BARS: usize = 160;
const MIN_SLOTS: usize = 24;
/// In a picture 100 high, which leaves room for the marks above.
const TALLEST: f64 = 86.0;

pub(crate) fn draw(trace: &Trace, misses: &[Miss], query: &Query) -> Markup {
    let (lang, per_bar) = (query.lang, trace.steps.len().div_ceil(MAX_BARS));
    let most = trace.steps.iter().map(Step::input).max().unwrap_or(0).max(1);
    let slots = trace.steps.len().div_ceil(per_bar).max(MIN_SLOTS);
    let inspected = query.at.and_then(|seq| trace.find(seq)).map(|(step, _)| step / per_bar);
    let is_miss = |step: &&Step| misses.binary_search_by_key(&step.seq, |it| it.step.seq).is_ok();
    let legend = [
        ("cached", lang.tr("From the cache")),
        ("fresh", lang.tr("Not cached")),
        ("miss", lang.tr("Cache miss")),
        ("compacted", lang.tr("Compaction")),
    ];
    html! {
        figure.chart {
            figcaption {
                b { (lang.tr("Context by step")) }
                @for (class, label) in legend { span { span class={ "dot " (class) } {} (label) } }
            }
            .axis { span { (count(most)) } span { (count(most / 2)) } span { "0" } }
            // The timeline has the same figures and links, for the keyboard and screen readers.
            svg viewBox={ "0 0 " (slots * 10) " 100" } preserveAspectRatio="none" aria-hidden="true" {
                @for y in [100.0 - TALLEST, 100.0 - TALLEST / 2.0, 100.0] {
                    line x1="0" x2=(slots * 10) y1=(y) y2=(y) {}
                }
                @for (slot, steps) in trace.steps.chunks(per_bar).enumerate() {
                    @let missed = steps.iter().find(is_miss);
                    @let step = missed.unwrap_or(&steps[steps.len() - 1]);
                    a href=(query.inspecting(step.seq, "difference")) tabindex="-1" {
                        title { (caption(step, query)) }
                        rect.slot.chosen[inspected == Some(slot)] x=(slot * 10) width="10" height="100" {}
                        (bar("fresh", slot, step.input(), most))
                        (bar("cached", slot, step.usage.cache_read_tokens, most))
                        @if missed.is_some() { (mark("miss", slot, 1)) }
                        @if steps.iter().any(|step| step.is_compacted) { (mark("compacted", slot, 7)) }
                    }
                }
            }
        }
    }
}

fn caption(step: &Step, query: &Query) -> String {
    let share = ui_kit::percent(step.usage.cache_read_tokens, step.input());
    let cached = query.lang.tr("cached");
    format!("{}: {}, {share} {cached}", step.title(query.lang), count(step.input()))
}

fn bar(class: &str, slot: usize, tokens: u64, most: u64) -> Markup {
    let height = (tokens as f64 / most as f64 * TALLEST * 10.0).round() / 10.0;
    let top = format!("{:.1}", 100.0 - height);
    html! { rect class=(class) x=(slot * 10 + 1) y=(top) width="8" height=(height) {} }
}

fn mark(class: &str, slot: usize, y: u8) -> Markup {
    html! { rect class=(class) x=(slot * 10 + 1) y=(y) width="8" height="4" {} }
}
