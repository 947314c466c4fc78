//! The Trajectory view. All that it shows is projected from the log, so it works alike on a
//! session that runs, one that has ended, and one from another machine.

mod cache;
mod chart;
mod compare;
mod inspector;
mod invariant;
mod masks;
mod messages;
mod query;
mod request;
mod timeline;
mod trace;
mod usage;

use std::sync::Arc;

use kernel::{Ctx, Fault, Plugin, Use};
use maud::{Markup, html};
use seam_llm::Spend;
use seam_session::{Recording, Sessions};
use seam_ui::{PageUpdate, Place, Spec, Visit};
use ui_kit::{Icon, Lang, count};

use query::Query;
use trace::Trace;

/// Registers the tab.
pub struct Trajectory;

impl Plugin for Trajectory {
    const NAME: &'static str = "ui-trajectory";
    type Config = ();
    type Needs = Use<dyn Sessions>;

    async fn start(ctx: Ctx, sessions: Self::Needs, (): ()) -> Result<(), Fault> {
        let (tab, for_tab) = (Spec::new(Place::Tab, "trajectory"), sessions.clone());
        let [english, chinese] = ui_kit::Lang::both("Trajectory");
        seam_ui::register(&ctx, tab.titled(english, chinese), move |visit| {
            draw(for_tab.clone(), visit)
        })?;
        seam_ui::register(&ctx, Spec::new(Place::Route, "request"), move |visit| {
            request::download(sessions.clone(), visit)
        })?;
        Ok(())
    }
}

async fn draw(sessions: Use<dyn Sessions>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (log, query, lang) = (visit.log(&*sessions).await?, Query::of(&visit), visit.lang);
    let trace = Trace::of(&log);
    if trace.steps.is_empty() {
        let text = lang.tr("The trajectory starts with the first step.");
        return Ok(PageUpdate::Html(ui_kit::empty(Icon::Layers, text)));
    }
    let misses = cache::misses(&trace);
    let body = match query.mode {
        "cache" => cache::draw(&misses, &query),
        "compaction" => masks::draw(&log, &query),
        "usage" => usage::draw(&log, &trace, lang),
        "compare" => compare::draw(&*sessions, &log, &query).await?,
        _ => timeline::draw(&trace, &query),
    };
    // Closing the inspector must not turn the page.
    let page =
        if query.mode.is_empty() { Some(timeline::paged(&trace, &query).1) } else { query.page };
    let modes = [
        ("", lang.tr("Timeline"), 0),
        ("cache", lang.tr("Cache misses"), misses.len()),
        ("compaction", lang.tr("Compaction"), trace.compactions()),
        ("usage", lang.tr("Time and tokens"), 0),
        ("compare", lang.tr("Compare"), 0),
    ];
    Ok(PageUpdate::Html(html! {
        .trajectory {
            .scroller #trace { .wide {
                (totals(&log, &trace, lang))
                (chart::draw(&trace, &misses, &query))
                nav.tabs.modes aria-label=(lang.tr("Views of the trajectory")) {
                    @for (mode, label, number) in modes {
                        a href=(Query { mode, at: None, page: None, ..query }.url())
                            aria-current=[(mode == query.mode).then_some("true")] {
                            (label) @if number > 0 { span.count { (number) } }
                        }
                    }
                }
                (body)
            } }
            @if let Some((step, row)) = query.at.and_then(|seq| trace.find(seq)) {
                (inspector::draw(&log, &trace.steps[step], row, &Query { page, ..query }))
            }
        }
    }))
}

fn totals(log: &Recording, trace: &Trace, lang: Lang) -> Markup {
    let total = log.fold::<Spend>().session;
    let input = total.input_tokens.saturating_add(total.cached_tokens);
    let busy = trace.steps.iter().map(trace::Step::took).fold(0, u64::saturating_add);
    let figures = [
        (lang.tr("Turns"), trace.steps.last().map_or(0, |last| last.at.turn).to_string()),
        (lang.tr("Steps"), trace.steps.len().to_string()),
        (lang.tr("Time"), ui_kit::duration(busy)),
        (lang.tr("Tokens in"), count(input)),
        (lang.tr("Tokens out"), count(total.output_tokens)),
        (lang.tr("Cached"), ui_kit::percent(total.cached_tokens, input)),
        (lang.tr("Cost"), ui_kit::money(total.usd)),
    ];
    html! { dl.totals { @for (label, value) in figures { div { dt { (label) } dd { (value) } } } } }
}
