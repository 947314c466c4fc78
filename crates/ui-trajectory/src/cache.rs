//! The requests that the provider's cache did not serve, and why.

use maud::{Markup, html};
use ui_kit::{Icon, Lang, Tone, count};

use crate::query::Query;
use crate::trace::{Cause, Step, Trace};

/// Providers cache no shorter prefix than about this.
const MIN_CACHED_TOKENS: u64 = 1024;
const MAX_SHOWN: usize = 200;

pub(crate) struct Miss<'a> {
    pub(crate) step: &'a Step,
    before: &'a Step,
}

/// Those that the log explains, and those that only the provider's figures show.
pub(crate) fn misses(trace: &Trace) -> Vec<Miss<'_>> {
    let has_cache = trace.steps.iter().any(|step| step.usage.cache_read_tokens > 0);
    let is_miss = |Miss { step, before }: &Miss| {
        let expected = before.input().min(step.input());
        !step.causes.is_empty()
            || has_cache
                && expected >= MIN_CACHED_TOKENS
                && step.usage.cache_read_tokens < expected / 2
    };
    let answered = Vec::from_iter(trace.steps.iter().filter(|step| step.has_reply));
    let pairs = answered.windows(2).map(|pair| Miss { before: pair[0], step: pair[1] });
    pairs.filter(is_miss).collect()
}

pub(crate) fn draw(misses: &[Miss], query: &Query) -> Markup {
    let lang = query.lang;
    html! {
        @if misses.is_empty() {
            (ui_kit::empty(Icon::Check, lang.tr("Every request began with the one before it.")))
        }
        (query.pager(misses.len(), MAX_SHOWN))
        .stack {
            @for Miss { step, before } in misses.iter().rev().skip(query.skipped(MAX_SHOWN)).take(MAX_SHOWN) {
            section.card {
                .card-head {
                    h2 { (step.title(lang)) }
                    span.summary { (lost(step, lang)) }
                    a href=(query.inspecting(step.seq, "difference")) { (lang.tr("Difference")) }
                }
                (causes(&step.causes, query))
                @if step.causes.is_empty() { p { (unexplained(step, before, lang)) } }
            }
        } }
    }
}

fn lost(step: &Step, lang: Lang) -> String {
    let (all, cached) = (step.input(), step.usage.cache_read_tokens);
    let (fresh, all) = (count(all.saturating_sub(cached)), count(all));
    lang.tr_with("{fresh} of {all} tokens were not cached", &[("fresh", &fresh), ("all", &all)])
}

fn unexplained(step: &Step, before: &Step, lang: Lang) -> String {
    let pause = ui_kit::duration(step.start.saturating_sub(before.start));
    lang.tr_with(
        "The log shows no change. The provider did not keep the request of {pause} before.",
        &[("pause", &pause)],
    )
}

pub(crate) fn causes(causes: &[Cause], query: &Query) -> Markup {
    html! {
        @for Cause { part, change, seq, row } in causes {
            p.cause {
                (ui_kit::badge(Tone::Bad, part))
                a href=(query.inspecting(*seq, "")) { (ui_kit::sentence(change)) }
                @if let Some(row) = row {
                    a.chip href=(ui_kit::url("/settings/plugins", &[("row", row)])) { (Icon::Plug) (row) }
                }
            }
        }
    }
}
