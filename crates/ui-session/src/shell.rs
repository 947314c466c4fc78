//! The panel for the user's own terminal.

use std::sync::Arc;

use kernel::Fault;
use maud::html;
use seam_agent::Agent;
use seam_client::{Open, Which};
use seam_session::{Message, Source};
use seam_ui::{PageUpdate, Visit, route_url};

use crate::Panels;
use crate::terminal::Terminal;

/// How much of the end of the screen the model is shown.
const SHARED_BYTES: usize = 8 * 1024;

#[derive(serde::Deserialize)]
#[serde(tag = "do", rename_all = "lowercase")]
enum Wish {
    Start,
    Type { line: String },
    Interrupt,
    Finish,
    Share,
    Close,
}

pub(crate) async fn panel(_: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, id) = (visit.lang, visit.session.as_ref().ok_or("name a `session`")?);
    let url = |wish| route_url("shell", id, &[("do", wish)]);
    let terminal = visit.agent.as_ref().and_then(Terminal::of);
    let (is_running, label) =
        (terminal.as_ref().is_some_and(|it| it.is_running()), lang.tr("A line for the terminal"));
    Ok(PageUpdate::Html(html! {
        .stack data-live[is_running] {
            p.muted { (lang.tr("A shell on the session's machine, outside the sandbox. The model does not see it.")) }
            @if let Some(terminal) = &terminal { #screen { (ui_kit::plain(&terminal.screen())) } }
            @if is_running {
                form.inline #typing method="post" action=(url("type")) {
                    input.mono name="line" autocomplete="off" autocapitalize="off" spellcheck="false" aria-label=(label);
                    button.primary { (lang.tr("Send")) }
                }
                form.buttons method="post" action=(url("interrupt")) {
                    button { "Ctrl-C" }
                    button formaction=(url("finish")) { "Ctrl-D" }
                    button formaction=(url("share")) { (lang.tr("Show it to the model")) }
                    button formaction=(url("close")) { (lang.tr("Close")) }
                }
            } @else {
                form.buttons method="post" action=(url("start")) { button.primary { (lang.tr("Start a terminal")) } }
            }
        }
    }))
}

pub(crate) async fn act(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (wish, agent) = (visit.params.read()?, agent(&this, &visit).await?);
    let terminal = Terminal::of(&agent).filter(|it| it.is_running());
    match (wish, terminal) {
        (Wish::Start, None) => Terminal::start(&this, &agent).await?,
        (Wish::Start, Some(_)) => {}
        (_, None) => return Err(visit.lang.tr("The terminal has ended.").into()),
        (Wish::Type { line }, Some(terminal)) => terminal.type_in(line + "\n", visit.lang).await?,
        (Wish::Interrupt, Some(terminal)) => terminal.type_in("\x03".into(), visit.lang).await?,
        (Wish::Finish, Some(terminal)) => terminal.type_in("\x04".into(), visit.lang).await?,
        (Wish::Close, Some(terminal)) => terminal.close(),
        (Wish::Share, Some(terminal)) => {
            let screen = terminal.screen();
            let news = format!(
                "The user shows you their terminal.\n{}",
                text::tail(&screen, SHARED_BYTES)
            );
            agent.inject(Message::notice(Source::new("user-shell"), news))?;
            return Ok(PageUpdate::Done(
                visit.lang.tr("The model will read it with your next message.").into(),
            ));
        }
    }
    Ok(PageUpdate::Done(String::new()))
}

/// The session's agent, which is started if it has none.
async fn agent(this: &Panels, visit: &Visit) -> Result<Agent, Fault> {
    let (client, id) =
        (this.client.get().await?, visit.session.as_ref().ok_or("name a `session`")?);
    if !client.activity().await.contains_key(id) {
        let (which, options) = (Which::Stored(id.clone()), visit.options.clone());
        client.open(Open { which, options, ..Open::default() }).await?;
    }
    let agent = this.desk.get().and_then(|desk| desk.agent(id));
    Ok(agent
        .ok_or_else(|| visit.lang.tr("Another dsh has this session open. Use its terminal."))?)
}
