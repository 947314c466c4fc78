//! What the user says to an agent: messages, commands, choices and the queue.

use std::path::PathBuf;

use kernel::Fault;
use maud::html;
use seam_agent::{Inbox, ModelSelected, Target};
use seam_client::{Change, Closing, Delivery, Input, Open, Part, SessionFlags, Stop, Submitted};
use seam_session::{MessageId, SessionId};
use seam_ui::{PageUpdate, session_url};
use serde::Deserialize;

use crate::images;
use crate::request::Req;

/// A command's answer that is longer gets a dialog.
const MAX_TOAST_BYTES: usize = 120;

/// What the composer posts. Its images repeat one name, so they are read apart from these.
#[derive(Deserialize)]
struct Draft {
    text: String,
    steer: Option<String>,
    nonce: Option<String>,
}

/// The choices of the first page.
#[derive(Deserialize)]
struct Setup {
    #[serde(default)]
    workspace: PathBuf,
    model: Option<String>,
    effort: Option<String>,
    permission: Option<String>,
    /// The permission that the picker had when it was drawn.
    shown: Option<String>,
    preset: Option<String>,
    plan: Option<String>,
}

fn done() -> Result<PageUpdate, Fault> {
    Ok(PageUpdate::Done(String::new()))
}

fn words(text: &str) -> Option<String> {
    Some(text.replace("\r\n", "\n").trim_end().to_owned()).filter(|it| !it.is_empty())
}

fn empty(req: &Req) -> &'static str {
    req.lang.tr("Type a message first.")
}

fn input(req: &Req, draft: &Draft) -> Result<Input, Fault> {
    let mut input = Input {
        parts: Vec::from_iter(words(&draft.text).map(Part::Text)),
        is_typed: true,
        ..Input::default()
    };
    for image in req.params.all("image") {
        input.parts.push(Part::StoredImage(images::stored(req, image)?.0));
        input.check_size()?;
    }
    if draft.steer.is_some() {
        input.delivery = Delivery::Steer;
    } else if req.activity().is_none_or(|it| !it.is_running) {
        // After Stop, a correction must not wait behind what was queued before it.
        input.delivery = Delivery::First;
    }
    if input.parts.is_empty() { Err(empty(req).into()) } else { Ok(input) }
}

pub(crate) async fn start(req: Req) -> Result<PageUpdate, Fault> {
    let draft: Draft = req.params.read()?;
    req.app.sent.once(draft.nonce.as_deref(), begin(&req, &draft)).await
}

/// Makes a session for its first message.
async fn begin(req: &Req, draft: &Draft) -> Result<PageUpdate, Fault> {
    let (app, input, setup): (_, _, Setup) = (&req.app, input(req, draft)?, req.params.read()?);
    let has_images = req.params.all("image").next().is_some();
    let folder = crate::workspaces::folder(req, &setup.workspace)?;
    // What is left as it was keeps following the settings.
    let chosen =
        |value: Option<String>, usual: &str| value.filter(|it| !it.is_empty() && it != usual);
    let (usual, mut flags) = (app.client.state(None).await?, SessionFlags::default());
    flags.model = chosen(setup.model, &usual.model.name());
    flags.effort =
        chosen(setup.effort, usual.model.reasoning_effort.as_deref().unwrap_or_default());
    flags.permission =
        chosen(setup.permission, usual.terms.permission.as_deref().unwrap_or_default());
    // A picker that was not touched shows an earlier default, and the narrower of the two holds.
    if flags.permission.is_some() && flags.permission == setup.shown {
        let names = app.client.choices().await?.permissions;
        flags.permission = names
            .into_iter()
            .find(|it| [&flags.permission, &usual.terms.permission].contains(&&Some(it.clone())));
    }
    flags.preset = chosen(setup.preset, "");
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
        if setup.plan.as_deref() == Some("on") {
            app.client.submit(&id, Input::typed("/plan")).await?;
        }
        give(req, &id, input, draft).await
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
    let draft: Draft = req.params.read()?;
    let (input, mut flags) = (input(&req, &draft)?, SessionFlags::default());
    // A session whose preset has been deleted opens only with another.
    let command = seam_commands::parse(&draft.text);
    flags.preset = command
        .filter(|(name, preset)| name == "preset" && !preset.is_empty())
        .map(|(_, preset)| preset.into());
    flags.preset.take_if(|_| req.activity().is_some());
    let send = async { give(&req, req.open_with(flags).await?, input, &draft).await };
    req.app.sent.once(draft.nonce.as_deref(), send).await
}

/// Stops the turn. A reason reaches the model in a turn of its own.
pub(crate) async fn refuse_plan(req: Req) -> Result<PageUpdate, Fault> {
    #[derive(Deserialize)]
    struct Refusal {
        #[serde(rename = "words-0")]
        reason: String,
    }
    let (Refusal { reason }, client, id) = (req.params.read()?, &req.app.client, req.id()?);
    client.stop(id, Stop::Turn { cause: "user".into(), keeps_queue: true }).await?;
    if let Some(reason) = words(reason.trim_start()) {
        let parts = vec![Part::Text(format!("{} {reason}", req.lang.tr("I refuse this plan.")))];
        client.wait(id).await?;
        client.submit(id, Input { parts, delivery: Delivery::First, ..Input::default() }).await?;
    }
    done()
}

async fn give(req: &Req, id: &SessionId, input: Input, draft: &Draft) -> Result<PageUpdate, Fault> {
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
            PageUpdate::Dialog(words(&draft.text).unwrap_or_default(), body)
        }
    })
}

/// What is queued stays, for the user to send or delete.
pub(crate) async fn stop(req: Req) -> Result<PageUpdate, Fault> {
    req.app.client.stop(req.id()?, Stop::Turn { cause: "user".into(), keeps_queue: true }).await?;
    done()
}

pub(crate) async fn choose(req: Req) -> Result<PageUpdate, Fault> {
    #[derive(Deserialize)]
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
    #[derive(Deserialize)]
    struct Which {
        message: MessageId,
    }
    let Which { message } = req.params.read()?;
    let (inbox, lang): (Inbox, _) = (req.app.client.read(req.id()?, 0).await?.fold(), req.lang);
    let mut queued =
        [Target::NextTurn, Target::NextStep].into_iter().flat_map(|it| inbox.queue(it));
    let message = queued.find(|it| it.id == message);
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
    #[derive(Deserialize)]
    #[serde(tag = "do", rename_all = "lowercase")]
    enum Wish {
        Edit { message: MessageId, text: String },
        Steer { message: MessageId },
        Delete { message: MessageId },
    }
    let change = match req.params.read()? {
        Wish::Edit { message, text } => Change::Reword(message, words(&text).ok_or(empty(&req))?),
        Wish::Steer { message } => Change::Requeue { message, delivery: Some(Delivery::Steer) },
        Wish::Delete { message } => Change::Requeue { message, delivery: None },
    };
    req.app.client.change(req.open().await?, change).await?;
    done()
}
