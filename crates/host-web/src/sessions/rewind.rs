//! Going back to before a turn, once the user has seen what that would do.

use kernel::Fault;
use maud::html;
use seam_history::{OnConflict, RewindTo};
use seam_ui::{PageUpdate, session_url};
use ui_kit::Tone;

use crate::request::Req;

const NO_ROW: &str = "this needs the row rewind";

fn turn(req: &Req) -> Result<u32, &'static str> {
    req.params.parse("turn").ok_or("give the `turn` as a number")
}

pub(crate) async fn dialog(req: Req) -> Result<PageUpdate, Fault> {
    let (lang, turn, log) = (req.lang, turn(&req)?, super::log(&req).await?);
    let changes = req.app.rewind.get().ok_or(NO_ROW)?.preview(&log, RewindTo::before(turn)).await?;
    let choices = [
        ("both", lang.t("The conversation and the files", "对话和文件")),
        ("conversation", lang.t("Only the conversation", "仅对话")),
        ("files", lang.t("Only the files", "仅文件")),
    ];
    let body = html! {
        p.muted { (lang.t(
            "Nothing is lost: the conversation goes on in a fork, and /rewind undo brings the files back.",
            "不会丢失任何内容：对话将在分叉中继续，/rewind undo 可恢复文件。",
        )) }
        @for file in &changes.files {
            (ui_kit::fold(html! { span.mono { (file.path) } }, changes.files.len() <= 3, ui_kit::diff(&file.diff)))
            @if let Some(conflict) = &file.conflict { (ui_kit::callout(Tone::Warn, conflict)) }
        }
        @if changes.files.is_empty() { p { (lang.t("No file has to change.", "没有文件需要更改。")) } }
        @for caveat in changes.caveats().lines() { (ui_kit::callout(Tone::Warn, caveat)) }
        form.stack method="post" action=(req.uri) {
            fieldset.stack {
                legend { (lang.t("Take back", "回退范围")) }
                @for (value, label) in choices {
                    label.choice {
                        input type="radio" name="what" value=(value) checked[value == "both"];
                        span { (label) }
                    }
                }
            }
            .buttons {
                button.primary { (lang.t("Rewind", "回退")) }
                @if changes.has_conflict() {
                    button.danger name="overwrite" value="yes" {
                        (lang.t("Rewind the files in conflict too", "连同冲突文件一起回退"))
                    }
                }
            }
        }
    };
    let title = lang.t(format!("Rewind to before turn {turn}"), format!("回退到第 {turn} 轮之前"));
    Ok(PageUpdate::Dialog(title, body))
}

pub(crate) async fn carry_out(req: Req) -> Result<PageUpdate, Fault> {
    let (mut to, what) = (RewindTo::before(turn(&req)?), req.params.get("what"));
    (to.conversation, to.files) = (what != "files", what != "conversation");
    let overwrites = req.params.get("overwrite") == "yes";
    to.on_conflict = if overwrites { OnConflict::Overwrite } else { OnConflict::Keep };
    let rewound = req.app.client.rewind(req.open().await?, to).await?;
    Ok(match rewound.fork {
        Some(fork) => PageUpdate::Go(session_url(&fork)),
        None => PageUpdate::Done(req.lang.t("The files are rewound.", "文件已回退。").into()),
    })
}
