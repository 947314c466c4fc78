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
        seam_ui::register(&ctx, tab.titled("Trajectory", "轨迹"), move |visit| {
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
        let text = lang.t("The trajectory starts with the first step.", "轨迹从第一步开始。");
        return Ok(PageUpdate::Html(ui_kit::empty(Icon::Layers, text)));
    }
    let misses = cache::misses(&trace);
    let body = match query.mode {
        "cache" => cache::draw(&misses, &query),
        "compaction" => masks::draw(&log, &query),
        "compare" => compare::draw(&*sessions, &log, &query).await?,
        _ => timeline::draw(&trace, &query),
    };
    let modes = [
        ("", lang.t("Timeline", "时间线"), 0),
        ("cache", lang.t("Cache misses", "缓存未命中"), misses.len()),
        ("compaction", lang.t("Compaction", "压缩"), trace.compactions()),
        ("compare", lang.t("Compare", "对比"), 0),
    ];
    Ok(PageUpdate::Html(html! {
        .trajectory {
            .scroller #trace { .wide {
                (totals(&log, &trace, lang))
                (chart::draw(&trace, &misses, &query))
                nav.tabs.modes aria-label=(lang.t("Views of the trajectory", "轨迹视图")) {
                    @for (mode, label, number) in modes {
                        a href=(Query { mode, at: None, ..query }.url())
                            aria-current=[(mode == query.mode).then_some("true")] {
                            (label) @if number > 0 { span.count { (number) } }
                        }
                    }
                }
                (body)
            } }
            @if let Some((step, row)) = query.at.and_then(|seq| trace.find(seq)) {
                (inspector::draw(&log, &trace.steps[step], row, &query))
            }
        }
    }))
}

fn totals(log: &Recording, trace: &Trace, lang: Lang) -> Markup {
    let total = log.fold::<Spend>().session;
    let input = total.input_tokens.saturating_add(total.cached_tokens);
    let busy = trace.steps.iter().map(trace::Step::took).fold(0, u64::saturating_add);
    let figures = [
        (lang.t("Turns", "轮次"), trace.steps.last().map_or(0, |last| last.at.turn).to_string()),
        (lang.t("Steps", "步数"), trace.steps.len().to_string()),
        (lang.t("Time", "用时"), ui_kit::duration(busy)),
        (lang.t("Tokens in", "输入"), count(input)),
        (lang.t("Tokens out", "输出"), count(total.output_tokens)),
        (lang.t("Cached", "缓存命中"), ui_kit::percent(total.cached_tokens, input)),
        (lang.t("Cost", "费用"), ui_kit::money(total.usd)),
    ];
    html! { dl.totals { @for (label, value) in figures { div { dt { (label) } dd { (value) } } } } }
}
