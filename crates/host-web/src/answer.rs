//! A handler's outcome as a response: JSON for the page's script, and a page for the browser.

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use kernel::Fault;
use maud::{Markup, html};
use seam_session::Failure;
use seam_ui::PageUpdate;
use serde_json::json;
use ui_kit::{Icon, Tone};

use crate::frame::Frame;
use crate::json::{json, refusal};
use crate::request::Req;

/// For a handler whose [`PageUpdate::Html`] is a whole page, unless the script has asked for a part.
pub(crate) async fn respond(req: &Req, outcome: Result<PageUpdate, Fault>) -> Response {
    let reply = match outcome {
        Ok(reply) => reply,
        Err(ref fault)
            if let Some(seam_ui::FieldError { field, cause }) = fault.downcast_ref()
                && req.wants_json() =>
        {
            return (StatusCode::BAD_REQUEST, json(&json!({ "error": cause, "field": field })))
                .into_response();
        }
        Err(fault) => return failed(req, Failure::from_fault(fault, "USAGE")).await,
    };
    match reply {
        PageUpdate::Download(name, bytes) => download(&name, bytes),
        PageUpdate::Html(page) if !req.wants_json() => Html(page.0).into_response(),
        PageUpdate::Go(path) if !req.wants_json() => Redirect::to(&path).into_response(),
        PageUpdate::Dialog(title, body) if !req.wants_json() => {
            Html(Frame::plain(req, &title, body).await.0).into_response()
        }
        PageUpdate::Html(part) => json(&json!({ "html": part.0 })),
        PageUpdate::Go(path) => json(&json!({ "go": path })),
        PageUpdate::Dialog(title, body) => json(&json!({ "dialog": dialog(req, &title, body).0 })),
        PageUpdate::Done(message) => json(&json!({ "done": message })),
    }
}

async fn failed(req: &Req, Failure { code, message, .. }: Failure) -> Response {
    let is_missing = code.ends_with("NOT_FOUND");
    let message = match &*code {
        "SESSION_NOT_FOUND" => req.lang.tr("There is no such session.").into(),
        _ => message,
    };
    let status = if is_missing { StatusCode::NOT_FOUND } else { StatusCode::BAD_REQUEST };
    if req.wants_json() {
        return refusal(status, &message);
    }
    let title = req.lang.tr("This cannot be shown");
    let page = Frame::plain(req, title, ui_kit::callout(Tone::Bad, message)).await;
    (status, Html(page.0)).into_response()
}

fn dialog(req: &Req, title: &str, body: Markup) -> Markup {
    html! {
        .dialog-head {
            h2 #dialog-title { (title) }
            form method="dialog" {
                button.icon-button aria-label=(req.lang.tr("Close")) { (Icon::Close) }
            }
        }
        .dialog-body { (body) }
    }
}

fn download(name: &str, bytes: Vec<u8>) -> Response {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "_");
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    (headers, bytes).into_response()
}
