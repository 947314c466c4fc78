//! The tree of subagents, and the progress of workflows.

use std::sync::Arc;

use kernel::Fault;
use maud::{Markup, html};
use seam_session::{Recording, SessionId, Sessions};
use seam_subagent::{ChildCreated, ChildProgress, ChildSettled};
use seam_ui::{PageUpdate, Visit};
use serde_json::Value;
use ui_kit::{Icon, Lang, Tone, badge};

use crate::Panels;

const MAX_SHOWN: usize = 100;

struct Child {
    created: ChildCreated,
    depth: usize,
    /// Whether it has succeeded, once it has stopped.
    outcome: Option<bool>,
    /// What one that keeps no log here has last done.
    progress: String,
    has_log: bool,
}

fn children(log: &Recording, depth: usize) -> Vec<Child> {
    let mut all = Vec::<Child>::new();
    let find = |all: &[Child], id: SessionId| all.iter().rposition(|it| it.created.child_id == id);
    for entry in log.own_entries() {
        if let Some(created) = entry.read() {
            all.push(Child {
                created,
                depth,
                outcome: None,
                progress: String::new(),
                has_log: false,
            });
        } else if let Some(ChildSettled { child_id, outcome }) = entry.read()
            && let Some(at) = find(&all, child_id)
        {
            all[at].outcome = Some(outcome.is_ok());
        } else if let Some(ChildProgress { child_id, text, .. }) = entry.read()
            && let Some(at) = find(&all, child_id)
        {
            all[at].progress = text;
        }
    }
    all
}

/// Newest first, each before its own children.
async fn descendants(sessions: &dyn Sessions, log: &Recording) -> Vec<Child> {
    let (mut waiting, mut found) = (children(log, 0), Vec::new());
    while let Some(mut child) = waiting.pop().filter(|_| found.len() < MAX_SHOWN) {
        if let Ok(own) = sessions.read(&child.created.child_id).await {
            waiting.extend(children(&own, child.depth + 1));
            child.has_log = true;
        }
        found.push(child);
    }
    found
}

pub(crate) async fn panel(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (log, lang) = (visit.log(&*this.sessions).await?, visit.lang);
    let all = descendants(&*this.sessions, &log).await;
    Ok(PageUpdate::Html(html! {
        .stack {
            (workflows(&log, lang))
            @if all.is_empty() {
                (ui_kit::empty(Icon::Agent, lang.t("This session has started no subagent.", "本会话尚未启动子智能体。")))
            }
            .tree { @for child in &all {
                a href=[child.has_log.then(|| seam_ui::session_url(&child.created.child_id))] {
                    @for _ in 0..child.depth { span.indent {} }
                    (Icon::Agent)
                    span.summary { (child.created.brief.label) " " span.muted { (text::excerpt(&child.progress, 120)) } }
                    (state(child.outcome, visit.agent.is_some(), lang))
                }
            } }
        }
    }))
}

fn state(outcome: Option<bool>, is_open: bool, lang: Lang) -> Markup {
    match outcome {
        Some(true) => badge(Tone::Good, lang.t("Done", "完成")),
        Some(false) => badge(Tone::Bad, lang.t("Failed", "失败")),
        None if is_open => badge(Tone::Busy, lang.t("Running", "运行中")),
        None => badge(Tone::Plain, lang.t("Interrupted", "已中断")),
    }
}

fn workflows(log: &Recording, lang: Lang) -> Markup {
    let entries = log.own_entries().iter().filter(|entry| entry.kind().starts_with("workflow/"));
    let events: Vec<Value> =
        entries.filter_map(|it| serde_json::from_str(it.data()).ok()).collect();
    html! {
        @for run in events.chunk_by(|a, b| a["name"] == b["name"]).rev().take(MAX_SHOWN) {
            section.card {
                .card-head {
                    h2 { (run[0]["name"].as_str().unwrap_or_default()) }
                    span.summary {
                        (lang.counted(run.iter().filter(|it| it["childId"].is_string()).count(), "agent", "个子智能体"))
                    }
                    @if let Some(is_completed) = run[run.len() - 1]["completed"].as_bool() {
                        (state(Some(is_completed), false, lang))
                    }
                }
                ol.phases { @for title in run.iter().filter_map(|it| it["title"].as_str()) { li { (title) } } }
            }
        }
    }
}
