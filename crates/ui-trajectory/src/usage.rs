//! Where a session's time has gone, and what fills its context.

use std::collections::HashMap;

use maud::{Markup, html};
use seam_context::Weigh;
use seam_llm::HeaderLogged;
use seam_session::{AssistantMessage, CallStarted, Recording, Role, Surface};
use ui_kit::Lang;

use crate::trace::Trace;

/// By the source, which gives the colour, and the name.
type Sums = HashMap<(&'static str, String), u64>;

pub(crate) fn draw(log: &Recording, trace: &Trace, lang: Lang) -> Markup {
    html! {
        .sides {
            (bars(lang.tr("Time"), time(trace, lang), ui_kit::duration))
            (bars(lang.tr("The context now, in estimated tokens"), context(log, lang), ui_kit::count))
        }
    }
}

fn time(trace: &Trace, lang: Lang) -> Sums {
    let mut sums = Sums::new();
    for row in trace.steps.iter().flat_map(|step| &step.rows) {
        let model = row.entry.is::<AssistantMessage>().then(|| ("model", lang.tr("Model").into()));
        if let Some(key) =
            model.or_else(|| row.entry.read().map(|call: CallStarted| ("tool", call.name)))
        {
            *sums.entry(key).or_default() += row.end.saturating_sub(row.start);
        }
    }
    sums
}

fn context(log: &Recording, lang: Lang) -> Sums {
    let (surface, mut sums, mut tools) = (log.fold::<Surface>(), Sums::new(), HashMap::new());
    let header = log.events::<HeaderLogged>().next_back().map(|logged| logged.header);
    sums.insert(
        ("request", lang.tr("Tools' definitions").into()),
        header.iter().flat_map(|it| &it.tools).map(|tool| tool.weight()).sum(),
    );
    for message in surface.system().into_iter().chain(surface.history().messages()) {
        tools.extend(message.calls().map(|call| (&call.id, &call.name)));
        let key = match (message.role, message.tool_call_id.as_ref().and_then(|id| tools.get(id))) {
            (_, Some(tool)) => ("tool", (*tool).clone()),
            (Role::System, _) => ("request", lang.tr("System prompt").into()),
            (Role::Assistant, _) => ("model", lang.tr("Model").into()),
            _ if message.source.kind == "user" => ("user", lang.tr("User").into()),
            _ => ("context", message.source.kind.clone()),
        };
        *sums.entry(key).or_default() += message.weight();
    }
    sums
}

fn bars(title: &str, sums: Sums, spell: fn(u64) -> String) -> Markup {
    let (whole, mut sums) = (sums.values().sum::<u64>().max(1), Vec::from_iter(sums));
    sums.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
    html! {
        section.card {
            h2 { (title) }
            @for ((source, name), sum) in sums {
                .share data-source=(source) {
                    span.summary { (name) }
                    svg.track aria-hidden="true" { rect width=(format!("{:.1}%", sum as f64 * 100.0 / whole as f64)) height="100%" rx="2" {} }
                    span.figure { (spell(sum)) " · " (ui_kit::percent(sum, whole)) }
                }
            }
        }
    }
}
