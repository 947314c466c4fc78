//! The workspaces and their sessions, and the search through them.

use std::collections::HashSet;
use std::time::SystemTime;

use kernel::Fault;
use maud::{Markup, html};
use seam_session::{SessionId, Summary};
use seam_ui::{PageUpdate, session_url};
use ui_kit::{Icon, Lang};

use crate::arrangement::{Arrangement, Workspace};
use crate::request::Req;

const RECENT: usize = 12;
/// Search finds the rest.
const MAX_LISTED: usize = 100;
const MAX_HITS: u32 = 40;
const LEAD_BYTES: usize = 24;

pub(crate) fn title(title: &str, lang: Lang) -> &str {
    if title.is_empty() { lang.t("New session", "新会话") } else { title }
}

pub(crate) async fn draw(req: &Req, sessions: &[Summary]) -> Markup {
    let (lang, list) = (req.lang, list(req, sessions).await);
    let search = lang.t("Search sessions", "搜索会话");
    html! {
        .top { a.brand href="/" { (Icon::Logo) "dsh" } }
        a.button.new href="/" { (Icon::Plus) (lang.t("New session", "新会话")) }
        label.search {
            (Icon::Search)
            input #search type="search" placeholder=(search) aria-label=(search) autocomplete="off";
        }
        .lists { #hits {} (list) }
        .links {
            a data-fetch href="/workspaces/new" { (Icon::Folder) (lang.t("Add a workspace", "添加工作区")) }
            a href="/settings/general" { (Icon::Settings) (lang.t("Settings", "设置")) }
        }
    }
}

pub(crate) async fn list(req: &Req, sessions: &[Summary]) -> Markup {
    let (lang, arrangement) = (req.lang, Arrangement::load(&req.app).await);
    let own =
        sessions.iter().filter(|it| !it.delegated && !arrangement.removed.contains(&it.workspace));
    let (archived, mut current): (Vec<_>, Vec<_>) =
        own.partition(|it| arrangement.archived.contains(&it.id));
    current.sort_by_key(|it| !arrangement.pinned.contains(&it.id));
    html! {
        #sessions {
            @if req.preferences.get("list") == "flat" {
                (rows(req, &arrangement, &current))
            } @else {
                @for workspace in arrangement.workspaces(&req.app.launch.cwd, sessions) {
                    @let its = Vec::from_iter(current.iter().copied().filter(|it| it.workspace == workspace.path));
                    (group(&workspace, rows(req, &arrangement, &its), lang))
                }
            }
            @if !archived.is_empty() {
                details.group #archived {
                    summary { span.summary { (lang.t("Archived", "已归档")) } }
                    (rows(req, &arrangement, &archived))
                }
            }
        }
    }
}

fn group(workspace: &Workspace, rows: Markup, lang: Lang) -> Markup {
    let (path, name) = (workspace.path.to_string_lossy(), workspace.title());
    html! {
        .workspace id={ "workspace" (SessionId::from(&*path).file_stem()) } {
            details.group open { summary title=(path) { span.summary { (name) } } (rows) }
            .tools {
                a.icon-button data-fetch href=(ui_kit::url("/workspaces", &[("path", &path)]))
                    aria-label={ (lang.t("Manage ", "管理 ")) (name) } { (Icon::More) }
                a.icon-button href=(ui_kit::url("/", &[("workspace", &path)]))
                    aria-label={ (lang.t("Start a session in ", "新建会话于 ")) (name) } { (Icon::Plus) }
            }
        }
    }
}

fn rows(req: &Req, arrangement: &Arrangement, sessions: &[&Summary]) -> Markup {
    let (recent, older) =
        sessions[..sessions.len().min(MAX_LISTED)].split_at(sessions.len().min(RECENT));
    html! {
        @for session in recent { (row(req, arrangement, session)) }
        @if !older.is_empty() {
            details.older {
                summary { (req.lang.t("Older", "更早")) }
                @for session in older { (row(req, arrangement, session)) }
            }
        }
        @if sessions.is_empty() { p.none { (req.lang.t("No sessions yet", "暂无会话")) } }
    }
}

fn row(req: &Req, arrangement: &Arrangement, session: &Summary) -> Markup {
    let (lang, live) = (req.lang, req.activities.get(&session.id));
    let is_shown = req.session.as_ref() == Some(&session.id);
    html! {
        a.session href=(session_url(&session.id)) aria-current=[is_shown.then_some("page")] {
            @if arrangement.pinned.contains(&session.id) { (Icon::Pin) }
            span.summary { (title(&session.title, lang)) }
            @if let Some(need) = live.and_then(|live| crate::asks::waiting_for(live, lang)) {
                (ui_kit::badge(ui_kit::Tone::Warn, need))
            } @else if live.is_some_and(|live| live.is_running) {
                span.pulse role="img" aria-label=(lang.t("Working", "工作中")) {}
            } @else {
                span.figure { (age(session.updated_at, lang)) }
            }
        }
    }
}

fn age(time: u64, lang: Lang) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    match now.saturating_sub(time / 1000) / 60 {
        0 => lang.t("now", "刚刚").into(),
        minutes @ ..60 => format!("{minutes}{}", lang.t("m", "分")),
        minutes @ ..1440 => format!("{}{}", minutes / 60, lang.t("h", "时")),
        minutes => format!("{}{}", minutes / 1440, lang.t("d", "天")),
    }
}

/// `snippet` from just before the first of the `words`, which is marked.
fn marked(snippet: &str, words: &str) -> Markup {
    let word = words.split_whitespace().next().unwrap_or_default();
    // Lowering only ASCII keeps the offsets.
    let Some(start) = snippet.to_ascii_lowercase().find(word) else { return html! { (snippet) } };
    let (from, end) =
        (snippet.ceil_char_boundary(start.saturating_sub(LEAD_BYTES)), start + word.len());
    html! { @if from > 0 { "…" } (snippet[from..start]) mark { (snippet[start..end]) } (snippet[end..]) }
}

pub(crate) async fn search(req: Req) -> Result<PageUpdate, Fault> {
    let words = text::head(req.params.get("words"), 500).trim().to_lowercase();
    if words.is_empty() {
        return Ok(PageUpdate::Html(html! { #hits {} }));
    }
    let mut found = Vec::new();
    if let Some(index) = req.app.search.get().filter(|_| words.contains(char::is_alphanumeric)) {
        let hits = index.search(&words, None, MAX_HITS).await?.into_iter();
        found.extend(hits.map(|hit| (hit.id, hit.title, hit.snippet)));
    }
    let titled = req.app.client.list().await?.into_iter();
    let titled = titled.filter(|it| it.title.to_lowercase().contains(&words)).take(MAX_LISTED);
    found.extend(titled.map(|it| (it.id, it.title, String::new())));
    let mut ids = HashSet::new();
    found.retain(|(id, ..)| ids.insert(id.clone()));
    Ok(PageUpdate::Html(html! {
        #hits {
            @for (id, name, snippet) in &found {
                a.hit href=(session_url(id)) { span.summary { (title(name, req.lang)) } small { (marked(snippet, &words)) } }
            }
            @if found.is_empty() { p.none { (req.lang.t("Nothing matches", "没有匹配项")) } }
        }
    }))
}
