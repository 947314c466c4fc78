//! Files other than images. Each is stored where the agent can read it, and named in the prompt.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Response;
use serde_json::json;

use crate::App;
use crate::json::{json, refusal};

pub(crate) const MAX_BYTES: usize = 100 << 20;

pub(crate) async fn store(
    State(app): State<Arc<App>>,
    uri: Uri,
    headers: HeaderMap,
    file: Result<Bytes, BytesRejection>,
) -> Response {
    let lang = crate::request::language_of(&headers);
    let Ok(file) = file else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, lang.tr("A file may have at most 100 MiB."));
    };
    if seam_host::workspace_for(&app.ctx, &app.launch.cwd).is_ok_and(|it| it != app.launch.cwd) {
        return refusal(
            StatusCode::BAD_REQUEST,
            lang.tr("The agent works on another machine. Copy the file there."),
        );
    }
    let name = crate::request::query(&uri)
        .get("name")
        .replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
    let name = Some(text::tail(name.trim_start_matches('.'), 120))
        .filter(|it| it.contains(char::is_alphanumeric));
    let folder =
        app.launch.home.join("uploads").join(&uuid::Uuid::new_v4().simple().to_string()[..12]);
    let path = folder.join(name.unwrap_or("file"));
    let stored = async {
        tokio::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).await?;
        tokio::fs::write(&path, file).await
    };
    match stored.await {
        Ok(()) => json(&json!({ "done": path.to_string_lossy() })),
        Err(error) => refusal(StatusCode::BAD_REQUEST, &format!("{}: {error}", path.display())),
    }
}
