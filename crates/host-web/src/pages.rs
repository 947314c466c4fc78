//! The pages, and the parts of them that plugins draw.

use kernel::Fault;
use maud::{Markup, html};
use seam_session::{Seq, SessionHeader};
use seam_ui::{PageUpdate, Place, session_url};
use ui_kit::Icon;

use crate::arrangement::{Arrangement, folder_name};
use crate::frame::{Frame, menus};
use crate::request::Req;
use crate::thread::{self, Thread};
use crate::urls::action_url;
use crate::{asks, composer, sidebar};

async fn part(req: &Req, place: Place, name: &str) -> Result<Markup, Fault> {
    match req.visit(place, name).await? {
        PageUpdate::Html(content) => Ok(content),
        _ => Err(format!("the part `{name}` has answered with no content").into()),
    }
}

/// A part in an element that the script draws again whenever something has changed.
async fn kept_current(req: &Req, place: Place, id: &str) -> Result<Markup, Fault> {
    let content = part(req, place, &req.name).await?;
    Ok(html! { div id=(id) data-src=(req.uri) { (content) } })
}

async fn tabs(req: &Req, view: &str) -> Markup {
    menus(req, view).await.swap_remove(0).1
}

pub(crate) async fn home(req: Req) -> Result<PageUpdate, Fault> {
    let req = Req { session: None, ..req };
    let (lang, sessions) = (req.lang, req.app.client.list().await?);
    let mut welcomes = Vec::new();
    for spec in seam_ui::list(&req.app.ctx, Place::Welcome).await? {
        let welcome = part(&req, Place::Welcome, &spec.name).await;
        welcomes
            .push(welcome.unwrap_or_else(|it| ui_kit::callout(ui_kit::Tone::Bad, it.to_string())));
    }
    let workspaces = Arrangement::load(&req.app).await.workspaces(&req.app.launch.cwd, &sessions);
    let controls = composer::controls(&req, &req.app.client.state(None).await?).await?;
    let content = html! {
        .scroller { .home {
            h1 { (lang.tr("What shall we work on?")) }
            @for welcome in welcomes { (welcome) }
            (composer::form(&req, composer::setup(&req, &workspaces), controls, ""))
            p.hints {
                span { kbd { "/" } (lang.tr("commands and skills")) }
                span { kbd { "@" } (lang.tr("files and sessions")) }
                span { kbd { "Shift ↵" } (lang.tr("new line")) }
            }
        } }
    };
    let title = lang.tr("New session").into();
    Ok(PageUpdate::Html(Frame { title, content, sessions, ..Frame::default() }.draw(&req).await))
}

async fn session_frame(req: &Req, header: &SessionHeader, view: &str) -> Result<Frame, Fault> {
    let (lang, sessions) = (req.lang, req.app.client.list().await?);
    let summary = sessions.iter().find(|summary| summary.id == header.id);
    let title = sidebar::title(summary.map_or("", |summary| &summary.title), lang).to_owned();
    let workspace = summary.map_or(&header.cwd, |summary| &summary.workspace);
    let tabs = tabs(req, view).await;
    let header = html! {
        .heading {
            @if let Some(parent) = &header.parent_session {
                a.crumb href=(session_url(parent)) { (lang.tr("Parent session")) }
            } @else if let Some(source) = header.ancestors.last() {
                a.crumb href=(session_url(source)) { (lang.tr("Forked from another session")) }
            } @else {
                span.crumb title=(workspace.display()) { (folder_name(workspace)) }
            }
            h1 { (title) }
        }
        (tabs)
        a.icon-button data-fetch href=(action_url(&header.id, "manage"))
            aria-label=(lang.tr("Manage this session")) { (Icon::More) }
        button.icon-button data-toggle="details" aria-controls="details"
            aria-label=(lang.tr("Details")) { (Icon::Panel) }
    };
    Ok(Frame { title, view: view.into(), header, sessions, ..Frame::default() })
}

/// Reads only the end of the log. What needs all of it comes by the stream.
pub(crate) async fn conversation(req: Req) -> Result<PageUpdate, Fault> {
    let (id, lang) = (req.id()?, req.lang);
    let mut log = req.app.window(id, Seq::MAX).await?;
    // A search has found this entry.
    if let Some(at) = req
        .params
        .parse::<Seq>("at")
        .filter(|at| log.entries.first().is_some_and(|it| it.seq() > *at))
    {
        let start =
            req.app.window(id, at + 1).await?.entries.first().map_or(0, |first| first.seq());
        log = req.app.client.read(id, start).await?;
    }
    let draft = crate::sessions::rewind::prompt(&req, &log.header).await.unwrap_or_default();
    let mut thread = Thread::of(&log);
    let (items, is_delegated) =
        (thread.draw(&req, id, 0).await, log.header.parent_session.is_some());
    let content = html! {
        .scroller.from-end tabindex="0" role="region" aria-label=(lang.tr("Conversation")) {
            .column.read-only[is_delegated] {
                #thread {
                    (thread::earlier(id, log.entries.first().map_or(0, |first| first.seq()), lang))
                    @for item in items { (item) }
                }
                (thread::draft(None, lang))
                (thread::output(""))
                (composer::status(&req, req.holder().await))
            }
        }
        @if !is_delegated { .foot {
            (asks::region(&req))
            #dock {}
            (composer::form(&req, html! {}, html! { #controls {} }, &draft))
        } }
    };
    let frame = session_frame(&req, &log.header, "").await?;
    Ok(PageUpdate::Html(Frame { content, cursor: thread.cursor(), ..frame }.draw(&req).await))
}

pub(crate) async fn earlier(req: Req) -> Result<PageUpdate, Fault> {
    let (id, before) = (req.id()?, req.params.parse("before").ok_or("give the entry as `before`")?);
    let log = req.app.window(id, before).await?;
    let items = Thread::of(&log).draw(&req, id, 0).await;
    Ok(PageUpdate::Html(html! {
        div id={ "before" (before) } {
            (thread::earlier(id, log.entries.first().map_or(0, |first| first.seq()), req.lang))
            @for item in items { (item) }
        }
    }))
}

pub(crate) async fn tab(req: Req) -> Result<PageUpdate, Fault> {
    let log = req.app.window(req.id()?, Seq::MAX).await?;
    let content = kept_current(&req, Place::Tab, "view").await?;
    if req.wants_json() {
        return Ok(PageUpdate::Html(content));
    }
    let frame = session_frame(&req, &log.header, &req.name).await?;
    let content = html! { (content) .foot { (asks::region(&req)) } };
    Ok(PageUpdate::Html(
        Frame { content, cursor: Thread::of(&log).cursor(), ..frame }.draw(&req).await,
    ))
}

pub(crate) async fn panel(req: Req) -> Result<PageUpdate, Fault> {
    let content = kept_current(&req, Place::Panel, "panel").await?;
    Ok(if req.wants_json() {
        PageUpdate::Html(content)
    } else {
        PageUpdate::Dialog(req.name, content)
    })
}

pub(crate) async fn settings(req: Req) -> Result<PageUpdate, Fault> {
    let req = Req { session: None, ..req };
    let content = kept_current(&req, Place::Settings, "view").await?;
    if req.wants_json() {
        return Ok(PageUpdate::Html(content));
    }
    let (title, tabs) = (req.lang.tr("Settings"), tabs(&req, &req.name).await);
    let frame = Frame {
        title: title.into(),
        view: req.name.clone(),
        header: html! { .heading { h1 { (title) } } (tabs) },
        content: html! { .scroller { .page { (content) } } },
        sessions: req.app.client.list().await?,
        ..Frame::default()
    };
    Ok(PageUpdate::Html(frame.draw(&req).await))
}

async fn of_plugin(req: Req, place: Place) -> Result<PageUpdate, Fault> {
    Ok(match req.visit(place, &req.name).await? {
        PageUpdate::Html(content) => PageUpdate::Dialog(req.name, content),
        reply => reply,
    })
}

pub(crate) async fn route(req: Req) -> Result<PageUpdate, Fault> {
    of_plugin(req, Place::Route).await
}

pub(crate) async fn action(req: Req) -> Result<PageUpdate, Fault> {
    of_plugin(req, Place::Action).await
}
