//! What the user says to an agent: messages, commands, choices and the queue.

use std::path::Path;

use kernel::Fault;
use maud::html;
use seam_agent::{Inbox, ModelSelected, Target};
use seam_client::{Change, Closing, Delivery, Input, Open, Part, SessionFlags, Stop, Submitted};
use seam_session::{MessageId, SessionId};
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
    req.lang.tr("Type a message first.")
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
    } else if req.activity().is_none_or(|it| !it.is_running) {
        // After Stop, a correction must not wait behind what was queued before it.
        input.delivery = Delivery::First;
    }
    if input.parts.is_empty() { Err(empty(req).into()) } else { Ok(input) }
}

pub(crate) async fn start(req: Req) -> Result<PageUpdate, Fault> {
    req.app.sent.once(req.params.all("nonce").next(), begin(&req)).await
}

/// Makes a session for its first message.
async fn begin(req: &Req) -> Result<PageUpdate, Fault> {
    let (app, input) = (&req.app, input(req)?);
    let has_images = req.params.all("image").next().is_some();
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
    // A picker that was not touched shows an earlier default, and the narrower of the two holds.
    if flags.permission.as_deref() == Some(req.params.get("shown")) {
        let names = app.client.choices().await?.permissions;
        flags.permission = names
            .into_iter()
            .find(|it| [&flags.permission, &usual.terms.permission].contains(&&Some(it.clone())));
    }
    flags.preset = chosen("preset", "");
    if crate::arrangement::Arrangement::load(app).await.removed.contains(&folder) {
        let folder = folder.clone();
        crate::arrangement::Arrangement::update(app, move |it| {
            it.removed.retain(|removed| *removed != folder)
        })
        .await?;
    }
    let id = app
        .client
        .open(Open { flags, folder: Some(folder), options: app.options.clone(), ..Open::default() })
        .await?
        .id;
    let outcome = async {
        if req.params.get("plan") == "on" {
            app.client.submit(&id, Input::typed("/plan")).await?;
        }
        give(req, &id, input).await
    };
    match outcome.await {
        Ok(PageUpdate::Done(answer)) if has_images && !answer.is_empty() => {
            Ok(PageUpdate::Go(session_url(&id) + "?unsent"))
        }
        Ok(PageUpdate::Done(_)) => Ok(PageUpdate::Go(session_url(&id))),
        other => {
            app.client.close(&id, Closing::DiscardIfUnused).await.map_err(Fault::from).and(other)
        }
    }
}

pub(crate) async fn say(req: Req) -> Result<PageUpdate, Fault> {
    let (input, mut flags) = (input(&req)?, SessionFlags::default());
    // A session whose preset has been deleted opens only with another.
    let command = seam_commands::parse(req.params.get("text"));
    flags.preset = command
        .filter(|(name, preset)| name == "preset" && !preset.is_empty())
        .map(|(_, preset)| preset.into());
    flags.preset.take_if(|_| req.activity().is_some());
    let send = async { give(&req, req.open_with(flags).await?, input).await };
    req.app.sent.once(req.params.all("nonce").next(), send).await
}

/// Stops the turn. A reason reaches the model in a turn of its own.
pub(crate) async fn refuse_plan(req: Req) -> Result<PageUpdate, Fault> {
    let (client, id, reason) =
        (&req.app.client, req.id()?, req.params.get("words-0").trim().replace("\r\n", "\n"));
    client.stop(id, Stop::Turn { cause: "user".into(), keeps_queue: true }).await?;
    if !reason.is_empty() {
        let parts = vec![Part::Text(format!("{} {reason}", req.lang.tr("I refuse this plan.")))];
        client.wait(id).await?;
        client.submit(id, Input { parts, delivery: Delivery::First, ..Input::default() }).await?;
    }
    done()
}

async fn give(req: &Req, id: &SessionId, input: Input) -> Result<PageUpdate, Fault> {
    Ok(match req.app.client.submit(id, input).await? {
        Submitted::Sent(_) => PageUpdate::Done(String::new()),
        Submitted::Switched { session, .. } if req.params.all("image").next().is_some() => {
            PageUpdate::Go(session_url(&session) + "?unsent")
        }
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
    #[derive(serde::Deserialize)]
    #[serde(tag = "name", content = "value", rename_all = "lowercase")]
    enum Choice {
        Model(String),
        Effort(String),
        Permission(String),
        Plan(String),
    }
    let (choice, client, id) = (req.params.read()?, &req.app.client, req.open().await?);
    let change = match choice {
        Choice::Model(name) => Change::Model(ModelSelected::named(&name)),
        Choice::Effort(effort) => Change::Model(ModelSelected {
            reasoning_effort: Some(effort),
            ..ModelSelected::default()
        }),
        Choice::Permission(preset) => Change::Permission(preset),
        Choice::Plan(switch) => {
            client
                .submit(id, Input::typed(if switch == "on" { "/plan" } else { "/plan off" }))
                .await?;
            return done();
        }
    };
    client.change(id, change).await?;
    done()
}

pub(crate) async fn edit_queued(req: Req) -> Result<PageUpdate, Fault> {
    let (inbox, lang): (Inbox, _) = (req.app.client.read(req.id()?, 0).await?.fold(), req.lang);
    let mut queued =
        [Target::NextTurn, Target::NextStep].into_iter().flat_map(|it| inbox.queue(it));
    let message = queued.find(|it| it.id.as_str() == req.params.get("message"));
    let text = message.ok_or(lang.tr("That message has left the queue."))?.text();
    let form = html! {
        form.stack method="post" action=(req.uri) {
            textarea name="text" rows="6" required autofocus aria-label=(lang.tr("Message")) { (text) }
            .buttons { button.primary name="do" value="edit" { (lang.tr("Save")) } }
        }
    };
    Ok(PageUpdate::Dialog(lang.tr("Edit the queued message").into(), form))
}

pub(crate) async fn change_queued(req: Req) -> Result<PageUpdate, Fault> {
    #[derive(serde::Deserialize)]
    #[serde(tag = "do", rename_all = "lowercase")]
    enum Wish {
        Edit { message: MessageId },
        Steer { message: MessageId },
        Delete { message: MessageId },
    }
    let change = match req.params.read()? {
        Wish::Edit { message } => Change::Reword(message, words(&req).ok_or(empty(&req))?),
        Wish::Steer { message } => Change::Requeue { message, delivery: Some(Delivery::Steer) },
        Wish::Delete { message } => Change::Requeue { message, delivery: None },
    };
    req.app.client.change(req.open().await?, change).await?;
    done()
}
