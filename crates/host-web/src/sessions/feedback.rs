//! The user's opinion of a reply. It goes into the session's log, and nowhere else.

use kernel::Fault;
use maud::html;
use seam_client::{Change, Feedback};
use seam_ui::PageUpdate;
use serde::Deserialize;

use crate::request::Req;

pub(crate) async fn dialog(req: Req) -> Result<PageUpdate, Fault> {
    let lang = req.lang;
    let form = html! {
        form.stack method="post" action=(req.uri) {
            label.field {
                span { (lang.tr("Note (optional)")) }
                textarea name="note" rows="3" autofocus {}
                small { (lang.tr("It stays in this session's log. Nothing is sent, and the model does not see it.")) }
            }
            .buttons { button.primary { (lang.tr("Save")) } }
        }
    };
    Ok(PageUpdate::Dialog(lang.tr("Feedback").into(), form))
}

pub(crate) async fn give(req: Req) -> Result<PageUpdate, Fault> {
    #[derive(Deserialize, PartialEq)]
    #[serde(rename_all = "lowercase")]
    enum Rating {
        Up,
        Down,
    }
    #[derive(Deserialize)]
    struct Form {
        rating: Rating,
        #[serde(default)]
        note: String,
    }
    let Form { rating, note } = req.params.read()?;
    let feedback = Feedback::new(req.params.parse("seq"), Some(rating == Rating::Up), &note);
    req.app.client.change(req.id()?, Change::Feedback(feedback)).await?;
    Ok(PageUpdate::Done(String::new()))
}
