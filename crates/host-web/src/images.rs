//! Images, on their way in and out.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use kernel::Fault;
use maud::{Markup, html};
use seam_session::Attachment;
use serde_json::json;
use ui_kit::{Icon, Lang};

use crate::request::{Req, not_found};
use crate::{App, answer};

/// None of these can hold a script.
const FORMATS: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// The image that a form or an address describes, with its bytes.
pub(crate) fn stored(req: &Req, description: &str) -> Result<(Attachment, Vec<u8>), Fault> {
    let missing = || not_found(req.lang.tr("There is no such image."));
    let image: Attachment = serde_json::from_str(description).map_err(|_| missing())?;
    let store = req.app.attachments.get().filter(|_| FORMATS.contains(&&*image.media_type));
    let bytes = store.and_then(|store| store.load(&image)).ok_or_else(missing)?;
    Ok((image, bytes))
}

pub(crate) fn thumbnail(image: &Attachment, lang: Lang) -> Markup {
    let url = ui_kit::url(
        "/images",
        &[("image", &json!(image).to_string()), ("pass", &crate::guard::IMAGE_PASS)],
    );
    html! {
        a.thumbnail href={ (url) "&large=yes" } data-fetch {
            img src=(url) alt=(lang.tr("Attached image"))
                width=(image.width) height=(image.height);
        }
    }
}

pub(crate) async fn show(req: Req) -> Response {
    let description = req.params.get("image");
    if !req.params.get("large").is_empty() && req.wants_json() {
        let (title, url) = (
            req.lang.tr("Image"),
            ui_kit::url("/images", &[("image", description), ("pass", &crate::guard::IMAGE_PASS)]),
        );
        let large = html! { img.lightbox src=(url) alt=(title); };
        return answer::respond(&req, Ok(seam_ui::PageUpdate::Dialog(title.into(), large))).await;
    }
    match stored(&req, description) {
        Ok((image, bytes)) => ([(header::CONTENT_TYPE, image.media_type)], bytes).into_response(),
        Err(fault) => crate::json::refusal(StatusCode::NOT_FOUND, &fault.to_string()),
    }
}

/// Answers with the chip that carries the image in the form.
pub(crate) async fn store(
    State(app): State<Arc<App>>,
    headers: axum::http::HeaderMap,
    file: Result<Bytes, BytesRejection>,
) -> Response {
    let lang = crate::request::language_of(&headers);
    let Ok(file) = file else {
        return crate::json::refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            lang.tr("An image may have at most 20 MiB."),
        );
    };
    let Some(store) = app.attachments.get() else {
        return crate::json::refusal(StatusCode::BAD_REQUEST, &lang.needs_row("attachment-local"));
    };
    let image = match store.store(file.into()).await {
        Ok(image) => image,
        Err(failure) => return crate::json::refusal(StatusCode::BAD_REQUEST, &failure.message),
    };
    let chip = html! {
        span.attached {
            (thumbnail(&image, lang))
            (ui_kit::hidden("image", json!(image)))
            button.icon-button type="button" data-remove
                aria-label=(lang.tr("Remove the image")) { (Icon::Close) }
        }
    };
    crate::json::json(&json!({ "html": chip.0 }))
}
