//! The page that a browser gets at every address. Its script fetches the real one, with the token.

use axum::http::HeaderMap;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, html};

use crate::request::{language, preferences};

/// `token` is for a browser that has just come in by the printed address.
pub(crate) fn page(headers: &HeaderMap, token: Option<&str>) -> Response {
    let preferences = preferences(headers);
    let lang = language(&preferences, headers);
    let page = html! {
        (DOCTYPE)
        html lang=(lang.code()) data-theme=(preferences.get("theme")) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content";
                title { "dsh" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/app.css";
                script type="module" src="/assets/door.js" {}
            }
            body data-token=[token] {
                main #locked.home hidden {
                    h1 { "dsh" }
                    p { (ui_kit::sentence(lang.tr("Open the address that `dsh web` has printed."))) }
                }
            }
        }
    };
    Html(page.0).into_response()
}
