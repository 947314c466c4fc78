//! What the user says to an agent: messages, commands, choices and the queue.

use std::path::Path;

use kernel::Fault;
use maud::html;
use seam_agent::{Inbox, ModelSelected, Target};
use seam_client::{Change, Closing, Delivery, Input, Open, Part, SessionFlags, Stop, Submitted};
use seam_session::SessionId;
use seam_ui::{PageUpdate, session_url};

use crate::images;
use crate::request::Req;

/// A command's answer that is longer gets a dialog.
const MAX_TOAST_BYTES: usize = 120;

fn done() -> Result<PageUpdate, Fault> {
    Ok(PageUpdate::Done(String::new()))
}

fn words(req: &Req) -> Option<String> {
    Some(req.params.get("text").replace("\r\n", "\n").trim_end().to_owned())
        .filter(|it| !it.is_empty())
}

fn empty(req: &Req) -> &'static str {
    req.lang.t("Type a message first.", "请先输入消息。")
}

fn input(req: &Req) -> Result<Input, Fault> {
    let mut input = Input {
        parts: Vec::from_iter(words(req).map(Part::Text)),
        is_typed: true,
        ..Input::default()
    };
    for image in req.params.all("image") {
        input.parts.push(Part::StoredImage(images::stored(&req.app, image)?.0));
        input.check_size()?;
    }
    if !req.params.get("steer").is_empty() {
        input.delivery = Delivery::Steer;
    }
    if input.parts.is_empty() { Err(empty(req).into()) } else { Ok(input) }
}

/// Makes a session for its first message.
pub(crate) async fn start(req: Req) -> Result<PageUpdate, Fault> {
    let (app, input) = (&req.app, input(&req)?);
    let folder = app.launch.path(Path::new(req.params.get("workspace"))).canonicalize().ok();
    let folder = folder.filter(|folder| folder.is_dir()).ok_or("the workspace is not a folder")?;
    // What is left as it was keeps following the settings.
    let chosen = |name, usual: &str| {
        Some(req.params.get(name)).filter(|it| !it.is_empty() && *it != usual).map(String::from)
    };
    let (usual, mut flags) = (app.client.state(None).await?, SessionFlags::default());
    flags.model = chosen("model", &usual.model.name());
    flags.effort = chosen("effort", usual.model.reasoning_effort.as_deref().unwrap_or_default());
    flags.permission = chosen("permission", usual.terms.permission.as_deref().unwrap_or_default());
    flags.preset = chosen("preset", "");
    let id = app
        .client
        .open(Open { flags, folder: Some(folder), options: app.options.clone(), ..Open::default() })
        .await?
        .id;
    let outcome = async {
        if req.params.get("plan") == "on" {
            app.client.submit(&id, Input::typed("/plan")).await?;
        }
        give(&req, &id, input).await
    };
    match outcome.await {
        Ok(PageUpdate::Done(_)) => Ok(PageUpdate::Go(session_url(&id))),
        other => {
            app.client.close(&id, Closing::DiscardIfUnused).await.map_err(Fault::from).and(other)
        }
    }
}

pub(crate) async fn say(req: Req) -> Result<PageUpdate, Fault> {
    let input = input(&req)?;
    give(&req, req.open().await?, input).await
}

async fn give(req: &Req, id: &SessionId, input: Input) -> Result<PageUpdate, Fault> {
    Ok(match req.app.client.submit(id, input).await? {
        Submitted::Sent(_) => PageUpdate::Done(String::new()),
        Submitted::Switched { session, .. } => PageUpdate::Go(session_url(&session)),
        Submitted::Answered { text, offers, .. }
            if offers.is_empty() && text.len() <= MAX_TOAST_BYTES && !text.contains('\n') =>
        {
            PageUpdate::Done(text)
        }
        Submitted::Answered { text, offers, .. } => {
            let body = html! {
                (ui_kit::plain(&text))
                @if !offers.is_empty() {
                    .buttons { @for offer in offers {
                            button.mono data-say=(offer.line) title=(offer.note) { (offer.line) }
                        } }
                }
            };
            PageUpdate::Dialog(words(req).unwrap_or_default(), body)
        }
    })
}

/// What is queued stays, for the user to send or delete.
pub(crate) async fn stop(req: Req) -> Result<PageUpdate, Fault> {
    req.app.client.stop(req.id()?, Stop::Turn { cause: "user".into(), keeps_queue: true }).await?;
    done()
}

pub(crate) async fn choose(req: Req) -> Result<PageUpdate, Fault> {
    let (client, id, value) = (&req.app.client, req.open().await?, req.params.get("value"));
    let change = match req.params.get("name") {
        "model" => Change::Model(ModelSelected::named(value)),
        "effort" => Change::Model(ModelSelected {
            reasoning_effort: Some(value.into()),
            ..ModelSelected::default()
        }),
        "permission" => Change::Permission(value.into()),
        "plan" => {
            client
                .submit(id, Input::typed(if value == "on" { "/plan" } else { "/plan off" }))
                .await?;
            return done();
        }
        _ => return Err("choose a model, an effort, a permission or plan mode".into()),
    };
    client.change(id, change).await?;
    done()
}

pub(crate) async fn edit_queued(req: Req) -> Result<PageUpdate, Fault> {
    let (inbox, lang): (Inbox, _) = (req.app.client.read(req.id()?, 0).await?.fold(), req.lang);
    let mut queued =
        [Target::NextTurn, Target::NextStep].into_iter().flat_map(|it| inbox.queue(it));
    let message = queued.find(|it| it.id.as_str() == req.params.get("message"));
    let text =
        message.ok_or(lang.t("That message has left the queue.", "该消息已不在队列中。"))?.text();
    let form = html! {
        form.stack method="post" action=(req.uri) {
            textarea name="text" rows="6" required autofocus aria-label=(lang.t("Message", "消息")) { (text) }
            .buttons { button.primary name="do" value="edit" { (lang.t("Save", "保存")) } }
        }
    };
    Ok(PageUpdate::Dialog(lang.t("Edit the queued message", "编辑排队的消息").into(), form))
}

pub(crate) async fn change_queued(req: Req) -> Result<PageUpdate, Fault> {
    let (text, delivery) = match req.params.get("do") {
        "edit" => (Some(words(&req).ok_or(empty(&req))?), Some(Delivery::Queue)),
        "steer" => (None, Some(Delivery::Steer)),
        "delete" => (None, None),
        _ => return Err("`do` is edit, steer or delete".into()),
    };
    let message = req.params.get("message").into();
    req.app.client.change(req.open().await?, Change::Requeue { message, text, delivery }).await?;
    done()
}
