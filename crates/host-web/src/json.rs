//! Responses for the page's script.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub(crate) fn json(value: &Value) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], value.to_string()).into_response()
}

pub(crate) fn refusal(status: StatusCode, cause: &str) -> Response {
    (status, json(&json!({ "error": cause }))).into_response()
}
