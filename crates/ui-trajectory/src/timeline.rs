//! Turns, steps and rows, with a bar for when each ran.

use maud::{Markup, html};
use seam_session::AssistantMessage;
use ui_kit::{Tone, badge, count, duration, money};

use crate::query::Query;
use crate::trace::{Row, Source, Step, Trace};

const STEPS_PER_PAGE: usize = 50;
const MAX_ROWS_PER_STEP: usize = 300;

/// The steps that the filter leaves, and the page of them that is shown.
pub(crate) fn paged<'a>(trace: &'a Trace, query: &Query) -> (Vec<&'a Step>, usize) {
    let steps = Vec::from_iter(
        trace.steps.iter().filter(|step| step.rows.iter().any(|row| is_shown(row, query))),
    );
    let inspected = query.at.and_then(|seq| trace.find(seq)).map(|(at, _)| {
        steps.partition_point(|it| it.seq < trace.steps[at].seq) / STEPS_PER_PAGE + 1
    });
    let pages = steps.len().div_ceil(STEPS_PER_PAGE).max(1);
    (steps, query.page.or(inspected).unwrap_or(pages).clamp(1, pages))
}

pub(crate) fn draw(trace: &Trace, query: &Query) -> Markup {
    let (lang, (all, page)) = (query.lang, paged(trace, query));
    let (pages, steps) = (
        all.len().div_ceil(STEPS_PER_PAGE),
        all.chunks(STEPS_PER_PAGE).nth(page - 1).unwrap_or_default(),
    );
    let to_page = |page| Query { page: Some(page), ..*query }.url();
    html! {
        (filter(query))
        .timeline {
            .event.columns aria-hidden="true" {
                span {} span {} span {}
                span.figure { (lang.tr("Time")) }
                span.figure { (lang.tr("In / out")) }
                span.figure { (lang.tr("Cost")) }
            }
            @for steps in steps.chunk_by(|a, b| a.at.turn == b.at.turn) { (turn(trace, steps, query)) }
        }
        @if pages > 1 { nav.pager aria-label=(lang.tr("Pages of steps")) {
            @if page > 1 { a.button href=(to_page(page - 1)) { (lang.tr("Earlier")) } }
            span.figure { (page) " / " (pages) }
            @if page < pages { a.button href=(to_page(page + 1)) { (lang.tr("Later")) } }
        } }
    }
}

fn filter(query: &Query) -> Markup {
    let (lang, current) = (query.lang, |name| (name == query.source).then_some("true"));
    let link = |source| Query { source, page: None, ..*query }.url();
    html! {
        nav.chips aria-label=(lang.tr("Filter by source")) {
            a.chip href=(link("")) aria-current=[current("")] { (lang.tr("Overview")) }
            @for source in Source::ALL {
                a.chip href=(link(source.name())) aria-current=[current(source.name())] {
                    span.dot data-source=(source.name()) {} (source.title(lang))
                }
            }
            a.chip href=(link("all")) aria-current=[current("all")] { (lang.tr("Everything")) }
        }
    }
}

fn is_shown(row: &Row, query: &Query) -> bool {
    match query.source {
        "" => row.source != Source::Log,
        chosen => chosen == "all" || chosen == row.source.name(),
    }
}

/// `steps` are those of the turn on this page; the figures are of all of it.
fn turn(trace: &Trace, steps: &[&Step], query: &Query) -> Markup {
    let (number, span) = (steps[0].at.turn, (steps[0].start, steps[steps.len() - 1].end));
    let all: Vec<_> = trace.steps.iter().filter(|step| step.at.turn == number).collect();
    let sum = |of: fn(&Step) -> u64| all.iter().map(|step| of(step)).fold(0, u64::saturating_add);
    let others = all.iter().flat_map(|step| &step.rows).filter_map(|row| row.cost.as_ref()?.usd);
    let usd = all.iter().filter_map(|step| step.usd).chain(others).reduce(|a, b| a + b);
    html! {
        section.turn {
            .event.of-turn {
                h2 { (query.lang.turn(number)) }
                span.summary { (query.lang.counted("{number} step(s)", all.len())) }
                span.track {}
                span.figure { (duration(sum(Step::took))) }
                span.figure { (count(sum(Step::input))) " / " (count(sum(|it| it.usage.output_tokens))) }
                span.figure { (money(usd)) }
            }
            @for step in steps {
                (self::step(step, span, query))
            }
        }
    }
}

fn step(step: &Step, span: (u64, u64), query: &Query) -> Markup {
    let (lang, number) = (query.lang, step.at.step);
    let rows: Vec<_> = step.rows.iter().filter(|row| is_shown(row, query)).collect();
    html! {
        .step {
            a.event.of-step href=(query.inspecting(step.seq, "request")) {
                b { (lang.tr_with("Step {number}", &[("number", &number)])) }
                span.summary {
                    @if !step.causes.is_empty() { (badge(Tone::Bad, lang.tr("Cache miss"))) }
                    @if step.is_compacted { (badge(Tone::Warn, lang.tr("Compacted"))) }
                }
                span.track {}
                span.figure { (duration(step.took())) }
            }
            @for row in rows.iter().take(MAX_ROWS_PER_STEP) { (self::row(row, step, span, query)) }
            @if rows.len() > MAX_ROWS_PER_STEP {
                p.muted { (lang.counted("{number} more row(s)", rows.len() - MAX_ROWS_PER_STEP)) }
            }
        }
    }
}

fn row(row: &Row, step: &Step, span: (u64, u64), query: &Query) -> Markup {
    let ((name, gist), seq) = (row.words(), row.entry.seq());
    let is_reply = seq == step.seq && row.entry.is::<AssistantMessage>();
    html! {
        a.event id={ "row" (seq) } href=(query.inspecting(seq, "")) data-source=(row.source.name())
            aria-current=[(query.at == Some(seq)).then_some("true")] {
            span.name { span.dot {} span.summary { (text::excerpt(&name, 64)) } }
            span.summary {
                @if row.has_failed() { (badge(Tone::Bad, query.lang.tr("Failed"))) }
                (text::excerpt(&gist, 200))
            }
            (bar(row, span))
            span.figure {
                @if is_reply || row.result.is_some() { (duration(row.end.saturating_sub(row.start))) }
            }
            @if is_reply {
                span.figure { (count(step.input())) " / " (count(step.usage.output_tokens)) }
                span.figure { (money(step.usd)) }
            } @else if let Some(cost) = &row.cost {
                span.figure { (count(cost.usage.all_input())) " / " (count(cost.usage.output_tokens)) }
                span.figure { (money(cost.usd)) }
            }
        }
    }
}

/// A picture, since the content security policy allows no style of an element's own.
fn bar(row: &Row, (from, to): (u64, u64)) -> Markup {
    let length = to.saturating_sub(from).max(1) as f64;
    let share = |time: u64| (time.saturating_sub(from) as f64 * 100.0 / length).min(100.0);
    let left = share(row.start).min(98.5);
    let width = (share(row.end) - left).max(1.5);
    html! {
        svg.track aria-hidden="true" {
            rect x=(format!("{left:.1}%")) width=(format!("{width:.1}%")) height="100%" rx="2" {}
        }
    }
}
