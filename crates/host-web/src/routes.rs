//! Every path. The guard wraps them all, and what matches none too.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::{self, MethodRouter};
use kernel::Fault;
use seam_attachments::MAX_IMAGE_BYTES;
use seam_ui::PageUpdate;

use crate::answer::respond;
use crate::guard::{self, Guard};
use crate::request::Req;
use crate::sessions::{self, feedback, rewind};
use crate::{
    App, appearance, asks, assets, images, input, mentions, pages, sidebar, stream, workspaces,
};

const MAX_FORM_BYTES: usize = 2 * 1024 * 1024;

pub(crate) fn router(app: Arc<App>, guard: Arc<Guard>) -> Router {
    let image_limit = DefaultBodyLimit::max(MAX_IMAGE_BYTES as usize);
    Router::new()
        .route("/", get(pages::home).merge(post(input::start)))
        .route("/assets/{name}", routing::get(assets::serve))
        .route("/vendor/{name}", routing::get(assets::serve))
        .route(
            "/uploads",
            routing::post(crate::uploads::store)
                .layer(DefaultBodyLimit::max(crate::uploads::MAX_BYTES)),
        )
        .route("/sessions", get(sidebar::all))
        .route("/s/{id}/-/delete", get(sessions::confirm_deletion).merge(post(sessions::delete)))
        .route("/s/{id}/-/refuse", post(input::refuse_plan))
        .route("/events", routing::get(stream::events))
        .route("/images", routing::get(images::show).post(images::store).layer(image_limit))
        .route("/mentions", get(mentions::menu))
        .route("/preferences", routing::post(appearance::remember))
        .route("/search", get(sidebar::search))
        .route("/settings/{name}", get(pages::settings))
        .route("/workspaces", get(workspaces::dialog).merge(post(workspaces::change)))
        .route("/workspaces/new", get(workspaces::picker))
        .route("/x/{name}", get(pages::route).merge(post(pages::action)))
        .route("/s/{id}", get(pages::conversation).merge(post(input::say)))
        .route("/s/{id}/{name}", get(pages::tab))
        .route("/s/{id}/panel/{name}", get(pages::panel))
        .route("/s/{id}/-/answer", post(asks::answer))
        .route("/s/{id}/-/choose", post(input::choose))
        .route("/s/{id}/-/download", get(sessions::download))
        .route("/s/{id}/-/earlier", get(pages::earlier))
        .route("/s/{id}/-/feedback", get(feedback::dialog).merge(post(feedback::give)))
        .route("/s/{id}/-/fork", post(sessions::fork))
        .route("/s/{id}/-/manage", get(sessions::dialog).merge(post(sessions::manage)))
        .route("/s/{id}/-/queue", get(input::edit_queued).merge(post(input::change_queued)))
        .route("/s/{id}/-/rewind", get(rewind::dialog).merge(post(rewind::carry_out)))
        .route("/s/{id}/-/stop", post(input::stop))
        .fallback(crate::plugin_routes::answer)
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(from_fn_with_state(guard, guard::check))
        .with_state(app)
}

fn get<F>(handler: fn(Req) -> F) -> MethodRouter<Arc<App>>
where
    F: Future<Output = Result<PageUpdate, Fault>> + Send + 'static,
{
    routing::get(move |req: Req| async move { respond(&req, handler(req.clone()).await).await })
}

/// A change runs to its end even if the browser leaves.
fn post<F>(handler: fn(Req) -> F) -> MethodRouter<Arc<App>>
where
    F: Future<Output = Result<PageUpdate, Fault>> + Send + 'static,
{
    routing::post(move |req: Req| async move {
        let outcome = tokio::spawn(handler(req.clone())).await;
        req.app.posted.send_replace(());
        respond(&req, outcome.unwrap_or_else(|panic| Err(panic.into()))).await
    })
}
