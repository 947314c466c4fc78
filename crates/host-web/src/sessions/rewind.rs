//! Going back to before a turn, once the user has seen what that would do.

use kernel::Fault;
use maud::html;
use seam_history::{OnConflict, RewindTo};
use seam_ui::{PageUpdate, session_url};
use ui_kit::Tone;

use crate::request::Req;

fn turn(req: &Req) -> Result<u32, &'static str> {
    req.params.parse("turn").ok_or("give the `turn` as a number")
}

pub(crate) async fn dialog(req: Req) -> Result<PageUpdate, Fault> {
    let (lang, turn, log) = (req.lang, turn(&req)?, super::log(&req).await?);
    let rewind = req.app.rewind.get().ok_or_else(|| lang.needs_row("rewind"))?;
    let changes = rewind.preview(&log, RewindTo::before(turn)).await?;
    let choices = [
        ("both", lang.tr("The conversation and the files")),
        ("conversation", lang.tr("Only the conversation")),
        ("files", lang.tr("Only the files")),
    ];
    let body = html! {
        p.muted { (lang.tr("Nothing is lost: the conversation goes on in a fork, and /rewind undo brings the files back.")) }
        @for file in &changes.files {
            (ui_kit::fold(html! { span.mono { (file.path) } }, changes.files.len() <= 3, ui_kit::diff(&file.diff)))
            @if let Some(conflict) = &file.conflict { (ui_kit::callout(Tone::Warn, conflict)) }
        }
        @if changes.files.is_empty() { p { (lang.tr("No file has to change.")) } }
        @for caveat in changes.caveats().lines() { (ui_kit::callout(Tone::Warn, caveat)) }
        form.stack method="post" action=(req.uri) {
            fieldset.stack {
                legend { (lang.tr("Take back")) }
                @for (value, label) in choices {
                    label.choice {
                        input type="radio" name="what" value=(value) checked[value == "both"];
                        span { (label) }
                    }
                }
            }
            .buttons {
                button.primary { (lang.tr("Rewind")) }
                @if changes.has_conflict() {
                    button.danger name="overwrite" value="yes" {
                        (lang.tr("Rewind the files in conflict too"))
                    }
                }
            }
        }
    };
    let title = lang.tr_with("Rewind to before turn {turn}", &[("turn", &turn)]);
    Ok(PageUpdate::Dialog(title, body))
}

pub(crate) async fn carry_out(req: Req) -> Result<PageUpdate, Fault> {
    #[derive(serde::Deserialize, PartialEq)]
    #[serde(rename_all = "lowercase")]
    enum What {
        Both,
        Conversation,
        Files,
    }
    #[derive(serde::Deserialize)]
    struct Form {
        what: What,
        overwrite: Option<String>,
    }
    let (Form { what, overwrite }, turn, lang) = (req.params.read()?, turn(&req)?, req.lang);
    let mut to = RewindTo::before(turn);
    (to.conversation, to.files) = (what != What::Files, what != What::Conversation);
    to.on_conflict = if overwrite.is_some_and(|it| it == "yes") {
        OnConflict::Overwrite
    } else {
        OnConflict::Keep
    };
    let seam_history::Rewound { changes, fork } =
        req.app.client.rewind(req.open().await?, to).await?;
    let next = fork.map(|fork| format!("{}?rewound={turn}", session_url(&fork)));
    if changes.left_alone.is_empty() && changes.uncovered_turns.is_empty() {
        return Ok(
            next.map_or(PageUpdate::Done(lang.tr("The files are rewound.").into()), PageUpdate::Go)
        );
    }
    let body = html! {
        @for caveat in changes.caveats().lines() { (ui_kit::callout(Tone::Warn, caveat)) }
        @if let Some(next) = next { .buttons { a.button.primary href=(next) { (lang.tr("Go on in the fork")) } } }
    };
    Ok(PageUpdate::Dialog(lang.tr("Not every file is rewound").into(), body))
}

/// The prompt that a rewind has taken back, for the composer of the fork that it has made.
pub(crate) async fn prompt(req: &Req, fork: &seam_session::SessionHeader) -> Option<String> {
    let turn: u32 = req.params.parse("rewound")?;
    let log = req.app.client.read(fork.ancestors.last()?, 0).await.ok()?;
    let mut later = log
        .entries
        .iter()
        .skip_while(|entry| entry.read().is_none_or(|it: seam_session::TurnStart| it.turn != turn));
    let message = later.find_map(|entry| {
        entry.read().map(|seam_session::UserMessage(it)| it).filter(|it| it.source.kind == "user")
    })?;
    Some(crate::thread::typed(&message))
}
