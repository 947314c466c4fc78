//! A step's request, and how it differs from the one before.

use std::sync::Arc;

use kernel::{Fault, Use};
use maud::{Markup, html};
use seam_context::Weigh;
use seam_history::{RecordedRequest, requests};
use seam_llm::ToolSpec;
use seam_session::{Message, Recording, Sessions};
use seam_ui::{PageUpdate, Visit};
use serde_json::json;
use ui_kit::{Icon, Lang, count, fold};

use crate::query::Query;
use crate::trace::Step;
use crate::{cache, messages};

#[derive(Default)]
struct Parts {
    config: serde_json::Value,
    system: String,
    tools: Vec<Arc<ToolSpec>>,
    messages: Vec<Arc<Message>>,
}

impl From<RecordedRequest> for Parts {
    fn from(RecordedRequest { header, system, history, .. }: RecordedRequest) -> Self {
        Self {
            config: json!(header.as_ref().map(|header| &header.config)),
            system: system.map(|system| system.text()).unwrap_or_default(),
            tools: header.map(|header| header.tools.clone()).unwrap_or_default(),
            messages: history.messages().into_iter().cloned().collect(),
        }
    }
}

/// The request before that of the step `at`, and its own.
fn find(log: &Recording, at: seam_session::Step) -> Option<(Parts, Parts)> {
    let mut before = None;
    for request in requests(log) {
        if request.at == at {
            return Some((before.map(Parts::from).unwrap_or_default(), request.into()));
        }
        before = Some(request);
    }
    None
}

fn unfinished(lang: Lang) -> Markup {
    ui_kit::empty(Icon::Layers, lang.tr("This step is waiting for its reply."))
}

pub(crate) fn exact(log: &Recording, step: &Step, lang: Lang) -> Markup {
    let Some((_, Parts { config, system, tools, messages })) = find(log, step.at) else {
        return unfinished(lang);
    };
    let (turn, number) = (step.at.turn.to_string(), step.at.step.to_string());
    let file = seam_ui::route_url("request", &log.header.id, &[("turn", &turn), ("step", &number)]);
    let sized = |label: String, tokens| html! { span.summary { b { (label) } } span.figure { "≈" (count(tokens)) } };
    let of_tools = tools.iter().map(|tool| tool.weight()).sum();
    html! {
        (ui_kit::json(&config))
        .messages {
            (fold(sized(lang.tr("System prompt").into(), system.weight()), false, ui_kit::plain(&system)))
            (fold(sized(lang.counted("{number} tool(s)", tools.len()), of_tools), false, html! {
                @for tool in &tools { (fold(sized(tool.name.clone(), tool.weight()), false, ui_kit::json(&json!(tool)))) }
            }))
        }
        h3 { (lang.counted("{number} message(s)", messages.len())) }
        (messages::list(&messages, "", lang))
        .buttons { a.button download href=(file) { (Icon::Download) (lang.tr("All of it as JSON")) } }
    }
}

pub(crate) fn difference(log: &Recording, step: &Step, query: &Query) -> Markup {
    let lang = query.lang;
    let Some((old, new)) = find(log, step.at) else { return unfinished(lang) };
    if old.config.is_null() {
        return ui_kit::empty(Icon::Layers, lang.tr("This is the first request."));
    }
    let kept = old.messages.iter().zip(&new.messages).take_while(|(a, b)| a == b).count();
    let after_the_fork = |of: &Parts, other: &Parts| -> Vec<_> {
        let others: std::collections::HashSet<_> = other.messages.iter().map(Arc::as_ptr).collect();
        of.messages[kept..]
            .iter()
            .filter(|it| !others.contains(&Arc::as_ptr(it)))
            .cloned()
            .collect()
    };
    let (removed, added) = (after_the_fork(&old, &new), after_the_fork(&new, &old));
    let texts = [
        (lang.tr("Settings"), [&old, &new].map(|it| format!("{:#}", it.config))),
        (lang.tr("System prompt"), [&old, &new].map(|it| it.system.clone())),
        (lang.tr("Tools"), [&old, &new].map(|it| format!("{:#}", json!(it.tools)))),
    ];
    let is_extension = removed.is_empty() && texts.iter().all(|(_, [old, new])| old == new);
    html! {
        @if is_extension {
            p.verdict { (Icon::Check) (lang.tr("It only adds to the request before.")) }
        }
        (cache::causes(&step.causes, query))
        @for (title, [old, new]) in texts.iter().filter(|(_, [old, new])| old != new) {
            h3 { (title) } (ui_kit::diff_between(old, new))
        }
        p.muted { (lang.counted("{number} message(s)", kept)) (lang.tr(" in common at the start")) }
        @for (title, class, list) in [(lang.tr("Removed"), "removed", removed), (lang.tr("Added"), "added", added)] {
            @if !list.is_empty() { h3 { (title) } (messages::list(&list, class, lang)) }
        }
    }
}

pub(crate) async fn download(
    sessions: Use<dyn Sessions>,
    visit: Arc<Visit>,
) -> Result<PageUpdate, Fault> {
    let [turn, step] = ["turn", "step"].map(|name| visit.params.parse(name).unwrap_or(0));
    let found = find(&visit.log(&*sessions).await?, seam_session::Step { turn, step });
    let (_, Parts { config, system, tools, messages }) = found.ok_or("that step has no request")?;
    let request =
        json!({ "config": config, "system": system, "tools": tools, "messages": messages });
    Ok(PageUpdate::Download(format!("request-{turn}-{step}.json"), format!("{request:#}\n").into()))
}
