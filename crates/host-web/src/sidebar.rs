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
/// The rest are on pages of their own.
const MAX_LISTED: usize = 100;
const MAX_HITS: u32 = 40;
const LEAD_BYTES: usize = 24;

pub(crate) fn title(title: &str, lang: Lang) -> &str {
    if title.is_empty() { lang.tr("New session") } else { title }
}

pub(crate) async fn draw(req: &Req, sessions: &[Summary]) -> Markup {
    let (lang, list) = (req.lang, list(req, sessions).await);
    let search = lang.tr("Search sessions");
    html! {
        .top { a.brand href="/" { (Icon::Logo) "dsh" } }
        a.button.new href="/" { (Icon::Plus) (lang.tr("New session")) }
        label.search {
            (Icon::Search)
            input #search type="search" placeholder=(search) aria-label=(search) autocomplete="off";
        }
        .lists { #hits {} (list) }
        .links {
            a data-fetch href="/workspaces/new" { (Icon::Folder) (lang.tr("Add a workspace")) }
            a href="/settings/general" { (Icon::Settings) (lang.tr("Settings")) }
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
                    summary { span.summary { (lang.tr("Archived")) } }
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
                    aria-label={ (lang.tr("Manage ")) (name) } { (Icon::More) }
                a.icon-button href=(ui_kit::url("/", &[("workspace", &path)]))
                    aria-label={ (lang.tr("Start a session in ")) (name) } { (Icon::Plus) }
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
            details.older open[older.iter().any(|it| Some(&it.id) == req.session.as_ref())] {
                summary { (req.lang.tr("Older")) }
                @for session in older { (row(req, arrangement, session)) }
                @if sessions.len() > MAX_LISTED { a.session href="/sessions" { (req.lang.tr("All sessions")) } }
            }
        }
        @if sessions.is_empty() { p.none { (req.lang.tr("No sessions yet")) } }
    }
}

fn row(req: &Req, arrangement: &Arrangement, session: &Summary) -> Markup {
    let (lang, live) = (req.lang, req.activities.get(&session.id));
    let is_shown = req.session.as_ref() == Some(&session.id);
    html! {
        a.session href=(session_url(&session.id)) aria-current=[is_shown.then_some("page")] {
            @if arrangement.pinned.contains(&session.id) { (Icon::Pin) }
            @if session.forked { (fork_mark(lang)) }
            span.summary { (title(&session.title, lang)) }
            @if let Some(need) = live.and_then(|live| crate::asks::waiting_for(live, lang)) {
                (ui_kit::badge(ui_kit::Tone::Warn, need))
            } @else if live.is_some_and(|live| live.is_running) {
                span.pulse role="img" aria-label=(lang.tr("Working")) {}
            } @else {
                span.figure { (age(session.updated_at, lang)) }
            }
        }
    }
}

/// A fork starts with its parent's title, so only this tells the two apart.
fn fork_mark(lang: Lang) -> Markup {
    html! { span role="img" aria-label=(lang.tr("Fork")) { (Icon::Fork) } }
}

/// Every session, a page at a time.
pub(crate) async fn all(req: Req) -> Result<PageUpdate, Fault> {
    let (lang, page, mut sessions) =
        (req.lang, req.params.parse("page").unwrap_or(0usize), req.app.client.list().await?);
    sessions.retain(|it| !it.delegated);
    let (mut pages, arrangement) =
        (sessions.chunks(MAX_LISTED).skip(page), Arrangement::load(&req.app).await);
    let content = html! {
        .rows { @for session in pages.next().unwrap_or_default() { (row(&req, &arrangement, session)) } }
        nav.pager aria-label=(lang.tr("Pages")) {
            @if page > 0 { a.button href={ "/sessions?page=" (page - 1) } { (lang.tr("Later")) } }
            @if pages.next().is_some() { a.button href={ "/sessions?page=" (page + 1) } { (lang.tr("Earlier")) } }
        }
    };
    Ok(PageUpdate::Html(crate::frame::Frame::plain(&req, lang.tr("All sessions"), content).await))
}

fn age(time: u64, lang: Lang) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    match now.saturating_sub(time / 1000) / 60 {
        0 => lang.tr("now").into(),
        minutes @ ..60 => format!("{minutes}{}", lang.tr("m")),
        minutes @ ..1440 => format!("{}{}", minutes / 60, lang.tr("h")),
        minutes => format!("{}{}", minutes / 1440, lang.tr("d")),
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
    let (mut found, limit) =
        (Vec::new(), req.params.parse("limit").unwrap_or(MAX_HITS).clamp(1, 100_000));
    let (word, mut has_more) = (words.split_whitespace().next().unwrap_or_default(), false);
    if let Some(index) = req.app.search.get().filter(|_| words.contains(char::is_alphanumeric)) {
        let hits = index.search(&words, None, limit).await?;
        has_more = hits.len() >= limit as usize;
        let url = |hit: &seam_history::Hit| {
            ui_kit::url(&session_url(&hit.id), &[("at", &hit.seq.to_string()), ("word", word)])
        };
        found.extend(
            hits.into_iter().map(|hit| (hit.id.clone(), url(&hit), hit.title, hit.snippet)),
        );
    }
    let sessions = req.app.client.list().await?;
    let forks = HashSet::<_>::from_iter(sessions.iter().filter(|it| it.forked).map(|it| &it.id));
    let mut titled = sessions.iter().filter(|it| it.title.to_lowercase().contains(&words));
    found.extend(
        titled
            .by_ref()
            .take(limit as usize)
            .map(|it| (it.id.clone(), session_url(&it.id), it.title.clone(), String::new())),
    );
    let more = (has_more || titled.next().is_some())
        .then(|| ui_kit::url("/search", &[("words", &words), ("limit", &(limit * 4).to_string())]));
    let mut ids = HashSet::new();
    found.retain(|(id, ..)| ids.insert(id.clone()));
    Ok(PageUpdate::Html(html! {
        #hits {
            @for (id, url, name, snippet) in &found {
                a.hit href=(url) {
                    span.summary { @if forks.contains(id) { (fork_mark(req.lang)) " " } (title(name, req.lang)) }
                    small { (marked(snippet, &words)) }
                }
            }
            @if let Some(more) = more { a.hit data-fetch href=(more) { (req.lang.tr("Show more")) } }
            @if found.is_empty() { p.none { (req.lang.tr("Nothing matches")) } }
        }
    }))
}
