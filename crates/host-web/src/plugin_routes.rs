//! Paths that the UI does not have, and a plugin may.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use seam_ui::{RouteAnswer, RouteWanted};

use crate::App;
use crate::answer::respond;
use crate::request::{Req, not_found};

/// The page's own policy lets it run scripts from this server, so nothing else keeps its type.
const HARMLESS: [&str; 6] =
    ["application/json", "text/plain", "image/png", "image/jpeg", "image/gif", "image/webp"];

pub(crate) async fn answer(
    State(app): State<Arc<App>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let shown = headers
        .iter()
        .filter(|(name, _)| *name != header::COOKIE && *name != crate::guard::TOKEN_HEADER);
    let wanted = RouteWanted {
        method: method.to_string(),
        path: uri.path().into(),
        query: uri.query().map(Into::into),
        headers: shown
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())))
            .collect(),
        body: body.into(),
    };
    let lang = crate::request::language_of(&headers);
    let fault = match app.ctx.serial(wanted).await {
        Ok(Some(RouteAnswer { status, content_type, body })) => {
            let kind = HARMLESS
                .into_iter()
                .find(|it| content_type.starts_with(it))
                .unwrap_or("text/plain");
            let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
            return (status, [(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], body)
                .into_response();
        }
        outcome => outcome
            .err()
            .unwrap_or_else(|| not_found(lang.tr("There is no such page. Its plugin may be off."))),
    };
    let mut request = Request::default();
    (*request.uri_mut(), *request.headers_mut()) = (uri, headers);
    match Req::from_request(request, &app).await {
        Ok(req) => respond(&req, Err(fault)).await,
        Err(refusal) => refusal,
    }
}
