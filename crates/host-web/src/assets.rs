//! The styles and scripts, which are in the binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::request::{Req, header_text};

macro_rules! scripts {
    ($($name:literal),*) => {
        [$(($name, "text/javascript", include_str!(concat!("../js/", $name)))),*]
    };
}

const SCRIPTS: [(&str, &str, &str); 10] = scripts!(
    "actions.js",
    "composer.js",
    "dom.js",
    "door.js",
    "layout.js",
    "live.js",
    "main.js",
    "menu.js",
    "place.js",
    "server.js"
);
const STYLES: &str = concat!(
    include_str!("../css/base.css"),
    include_str!("../css/widgets.css"),
    include_str!("../css/text.css"),
    include_str!("../css/frame.css"),
    include_str!("../css/thread.css"),
    include_str!("../css/composer.css"),
    include_str!("../css/trajectory.css"),
    include_str!("../css/settings.css"),
);
const OTHERS: [(&str, &str, &str); 3] = [
    ("idiomorph.js", "text/javascript", include_str!("../vendor/idiomorph.js")),
    ("app.css", "text/css", STYLES),
    ("icon.svg", "image/svg+xml", include_str!("../icon.svg")),
];

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    (SCRIPTS, OTHERS).hash(&mut hasher);
    format!("\"{:x}\"", hasher.finish())
});

pub(crate) async fn serve(req: Req) -> Response {
    let Some((_, kind, text)) = SCRIPTS.into_iter().chain(OTHERS).find(|it| it.0 == req.name)
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let headers = [
        (header::CONTENT_TYPE, format!("{kind}; charset=utf-8")),
        (header::CACHE_CONTROL, "no-cache".into()),
        (header::ETAG, VERSION.clone()),
    ];
    match header_text(&req.headers, "if-none-match") == *VERSION {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, text).into_response(),
    }
}

/// Whether `path` is one of these files, which hold no secret.
pub(crate) fn has(path: &str) -> bool {
    let name = path.strip_prefix("/assets/").or(path.strip_prefix("/vendor/"));
    SCRIPTS.into_iter().chain(OTHERS).any(|it| Some(it.0) == name)
}
