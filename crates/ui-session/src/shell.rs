//! The user's own commands, in the session's folder and on its machine.

use std::sync::Arc;

use kernel::Fault;
use maud::html;
use seam_client::{Open, Stop, Which};
use seam_ui::{PageUpdate, Visit, route_url};

use crate::Panels;

#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Wish {
    Run { command: String, share: Option<String> },
    Stop {},
}

pub(crate) async fn panel(_: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, url) =
        (visit.lang, route_url("shell", visit.session.as_ref().ok_or("name a `session`")?, &[]));
    Ok(PageUpdate::Html(html! {
        form.stack method="post" action=(url) data-clear {
            label.field {
                span { (lang.tr("Command")) }
                input.mono name="command" required autocomplete="off" spellcheck="false";
                small { (lang.tr("It runs outside the sandbox, and gets no input.")) }
            }
            label.choice { input type="checkbox" name="share" value="yes"; span { (lang.tr("Show it to the model")) } }
            .buttons { button.primary { (lang.tr("Run")) } button type="button" data-post=(url) { (lang.tr("Stop it")) } }
        }
    }))
}

pub(crate) async fn run(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (client, id) =
        (this.client.get().await?, visit.session.as_ref().ok_or("name a `session`")?);
    let Wish::Run { command, share } = visit.params.read()? else {
        client.stop(id, Stop::Command).await?;
        return Ok(PageUpdate::Done(String::new()));
    };
    let is_open = client.activity().await.contains_key(id);
    if !is_open {
        client
            .open(Open {
                which: Which::Stored(id.clone()),
                options: visit.options.clone(),
                ..Open::default()
            })
            .await?;
    }
    let output = client.run_shell(id, &command, share.is_some()).await?;
    Ok(PageUpdate::Dialog(
        format!("$ {}", text::excerpt(&command, 200)),
        ui_kit::plain(&output.text),
    ))
}
