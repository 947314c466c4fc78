//! The user's opinion of a reply. It goes into the session's log, and nowhere else.

use kernel::Fault;
use maud::html;
use seam_client::{Change, Feedback};
use seam_ui::PageUpdate;

use crate::request::Req;

pub(crate) async fn dialog(req: Req) -> Result<PageUpdate, Fault> {
    let lang = req.lang;
    let form = html! {
        form.stack method="post" action=(req.uri) {
            label.field {
                span { (lang.t("Note (optional)", "备注（可选）")) }
                textarea name="note" rows="3" autofocus {}
                small { (lang.t(
                    "It stays in this session's log. Nothing is sent, and the model does not see it.",
                    "仅保存在本会话的日志中，不会发送，模型也看不到。",
                )) }
            }
            .buttons { button.primary { (lang.t("Save", "保存")) } }
        }
    };
    Ok(PageUpdate::Dialog(lang.t("Feedback", "反馈").into(), form))
}

pub(crate) async fn give(req: Req) -> Result<PageUpdate, Fault> {
    let params = &req.params;
    let feedback =
        Feedback::new(params.parse("seq"), Some(params.get("rating") == "up"), params.get("note"));
    req.app.client.change(req.id()?, Change::Feedback(feedback)).await?;
    Ok(PageUpdate::Done(String::new()))
}
