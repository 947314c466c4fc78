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

#[derive(Clone, Copy)]
enum Ending {
    Done,
    Failed,
    Stopped,
    Interrupted,
}

struct Child {
    created: ChildCreated,
    depth: usize,
    parent: SessionId,
    /// By the logs; only the client knows whether it is running.
    ending: Ending,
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
                parent: log.header.id.clone(),
                ending: Ending::Interrupted,
                progress: String::new(),
                has_log: false,
            });
        } else if let Some(ChildSettled { child_id, outcome }) = entry.read()
            && let Some(at) = find(&all, child_id)
        {
            all[at].ending = match outcome {
                Ok(_) => Ending::Done,
                Err(failure) if failure.code == "ABORTED" => Ending::Stopped,
                Err(_) => Ending::Failed,
            };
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
            let turns =
                own.events::<seam_session::TurnStart>().next_back().map_or(0, |last| last.turn);
            match own.events::<seam_session::TurnEnd>().next_back().map(|end| end.reason) {
                _ if own.ended_turns() < turns => child.ending = Ending::Interrupted,
                Some(seam_session::TurnEndReason::Aborted { .. }) => child.ending = Ending::Stopped,
                _ => {}
            }
        }
        found.push(child);
    }
    found
}

pub(crate) async fn panel(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (log, lang) = (visit.log(&*this.sessions).await?, visit.lang);
    let (all, client, mut running) =
        (descendants(&*this.sessions, &log).await, this.client.get().await?, Vec::new());
    let activity = client.activity().await;
    for parent in std::collections::HashSet::<_>::from_iter(
        all.iter().map(|it| &it.parent).filter(|id| activity.contains_key(id)),
    ) {
        running
            .extend(client.state(Some(parent)).await?.children.into_iter().map(|child| child.id));
    }
    Ok(PageUpdate::Html(html! {
        .stack {
            (workflows(&log, lang))
            @if all.is_empty() {
                (ui_kit::empty(Icon::Agent, lang.tr("This session has started no subagent.")))
            }
            .tree { @for child in &all { .agent {
                    @let id = &child.created.child_id;
                    a href=[child.has_log.then(|| seam_ui::session_url(&child.created.child_id))] {
                    @for _ in 0..child.depth { span.indent {} }
                    (Icon::Agent)
                    span.summary { (child.created.brief.label) " " span.muted { (text::excerpt(&child.progress, 120)) } }
                    @if running.contains(id) { (badge(Tone::Busy, lang.tr("Running"))) } @else { (state(child.ending, lang)) }
                    }
                    @if running.contains(id) {
                        button data-live data-post=(seam_ui::route_url("stop-agent", &child.parent, &[("child", id.as_str())])) { (lang.tr("Stop")) }
                    }
                } }
            }
            @if all.len() == MAX_SHOWN { p.muted { (lang.tr("These are the latest 100.")) } }
        }
    }))
}

pub(crate) async fn stop(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    #[derive(serde::Deserialize)]
    struct Form {
        session: SessionId,
        child: SessionId,
    }
    let Form { session, child } = visit.params.read()?;
    this.client.get().await?.stop(&session, seam_client::Stop::Subagent(child)).await?;
    Ok(PageUpdate::Done(String::new()))
}

fn state(ending: Ending, lang: Lang) -> Markup {
    match ending {
        Ending::Done => badge(Tone::Good, lang.tr("Done")),
        Ending::Failed => badge(Tone::Bad, lang.tr("Failed")),
        Ending::Stopped => badge(Tone::Plain, lang.tr("Stopped")),
        Ending::Interrupted => badge(Tone::Plain, lang.tr("Interrupted")),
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
                        (lang.counted("{number} agent(s)", run.iter().filter(|it| it["childId"].is_string()).count()))
                    }
                    @if let Some(is_completed) = run[run.len() - 1]["completed"].as_bool() {
                        (state(if is_completed { Ending::Done } else { Ending::Failed }, lang))
                    }
                }
                ol.phases { @for title in run.iter().filter_map(|it| it["title"].as_str()) { li { (title) } } }
            }
        }
    }
}
