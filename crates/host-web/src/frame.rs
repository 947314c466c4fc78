//! What every page has around its content.

use maud::{DOCTYPE, Markup, html};
use seam_session::Summary;
use seam_ui::{Place, Spec, session_url};
use ui_kit::Icon;

use crate::request::Req;
use crate::sidebar;

#[derive(Default)]
pub(crate) struct Frame {
    pub(crate) title: String,
    /// The tab or page of settings; empty for the conversation.
    pub(crate) view: String,
    /// Where the stream goes on from.
    pub(crate) cursor: String,
    pub(crate) header: Markup,
    pub(crate) content: Markup,
    pub(crate) sessions: Vec<Summary>,
}

async fn parts(req: &Req, place: Place) -> Vec<Spec> {
    seam_ui::list(&req.app.ctx, place).await.unwrap_or_default()
}

/// The menus that plugins fill, by their ids: the tabs, and then any panels.
pub(crate) async fn menus(req: &Req, view: &str) -> Vec<(&'static str, Markup)> {
    let (lang, current) = (req.lang, |name: &str| (name == view).then_some("page"));
    let Some(url) = req.session.as_ref().map(session_url) else {
        let pages = parts(req, Place::Settings).await;
        let tabs = html! {
            nav #tabs.tabs aria-label=(lang.tr("Pages of settings")) { @for page in &pages {
                a href={ "/settings/" (page.name) } aria-current=[current(&page.name)] {
                    (page.title(lang))
                }
            } }
        };
        return vec![("tabs", tabs)];
    };
    let (tabs, panels) = (parts(req, Place::Tab).await, parts(req, Place::Panel).await);
    let tabs = html! {
        nav #tabs.tabs aria-label=(lang.tr("Views")) {
            a href=(url) aria-current=[current("")] { (lang.tr("Conversation")) }
            @for tab in &tabs {
                a href={ (url) "/" (tab.name) } aria-current=[current(&tab.name)] { (tab.title(lang)) }
            }
        }
    };
    let panels = html! {
        nav #panels.tabs aria-label=(lang.tr("Panels")) { @for panel in &panels {
            a href={ (url) "/panel/" (panel.name) } data-panel=(panel.name) { (panel.title(lang)) }
        } }
    };
    vec![("tabs", tabs), ("panels", panels)]
}

fn grip(side: &str, label: &str) -> Markup {
    html! {
        .grip role="separator" tabindex="0" aria-orientation="vertical" aria-label=(label)
            aria-valuemin="200" aria-valuemax="720" aria-valuenow="272" data-resize=(side) {}
    }
}

impl Frame {
    /// A page that is only a title and some content.
    pub(crate) async fn plain(req: &Req, title: &str, content: Markup) -> Markup {
        let frame = Self {
            title: title.into(),
            header: html! { h1 { (title) } },
            content: html! { .scroller { .page { (content) } } },
            sessions: req.app.client.list().await.unwrap_or_default(),
            ..Self::default()
        };
        frame.draw(&Req { session: None, ..req.clone() }).await
    }

    pub(crate) async fn draw(self, req: &Req) -> Markup {
        let (lang, session) = (req.lang, req.session.as_ref().map_or("", |id| id.as_str()));
        let events = ui_kit::url("/events", &[("session", session), ("view", &self.view)]);
        let sidebar = sidebar::draw(req, &self.sessions).await;
        let panels = menus(req, &self.view).await.into_iter().nth(1);
        html! {
            (DOCTYPE)
            html lang=(lang.code()) data-theme=(req.preferences.get("theme")) {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content";
                    title { (self.title) " · dsh" }
                    link rel="icon" href="/assets/icon.svg";
                    link rel="stylesheet" href="/assets/app.css";

                }
                body.loading data-events=(events) data-cursor=(self.cursor) {
                    a.skip href="#main" { (lang.tr("Skip to the content")) }
                    nav #sidebar aria-label=(lang.tr("Sessions")) {
                        (sidebar)
                        (grip("sidebar", lang.tr("Width of the sidebar")))
                    }
                    .scrim data-toggle="sidebar" {}
                    main #main tabindex="-1" {
                        header.top {
                            button.icon-button data-toggle="sidebar" aria-controls="sidebar"
                                aria-label=(lang.tr("Sidebar")) { (Icon::Menu) }
                            (self.header)
                        }
                        p #offline role="status" hidden {
                            (lang.tr("Not connected. If dsh has restarted, open the address that it printed."))
                        }
                        (self.content)
                    }
                    @if let Some((_, panels)) = panels { (details(req, panels)) }
                    dialog #dialog aria-labelledby="dialog-title" {}
                    #toast popover="manual" role="status" {}
                }
            }
        }
    }
}

fn details(req: &Req, panels: Markup) -> Markup {
    let lang = req.lang;
    html! {
        aside #details aria-label=(lang.tr("Details")) {
            (grip("details", lang.tr("Width of the details")))
            .top {
                (panels)
                button.icon-button data-toggle="details"
                    aria-label=(lang.tr("Close the details")) { (Icon::Close) }
            }
            #panel {}
        }
    }
}
