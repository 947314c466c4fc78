//! The shapes in which servers answer, as remarks.

use std::path::{Path, PathBuf};

use seam_lsp::{Location, Remark};
use serde_json::Value;
use url::Url;

pub(crate) fn path(uri: &Value) -> Option<PathBuf> {
    let uri = Url::parse(uri.as_str()?).ok()?;
    Some(uri.to_file_path().unwrap_or_else(|()| uri.as_str().into()))
}

fn start(path: PathBuf, range: &Value) -> Option<Location> {
    let counted = |name: &str| range["start"][name].as_u64().map(|n| n.saturating_add(1));
    Some(Location { path, line: counted("line")?, character: counted("character")? })
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(crate) fn places(answer: &Value) -> Vec<Remark> {
    let place = |one: &Value| match one.get("targetUri") {
        Some(uri) => start(path(uri)?, &one["targetSelectionRange"]),
        None => start(path(&one["uri"])?, &one["range"]),
    };
    let places = one_or_many(answer).iter().filter_map(place);
    places.map(|at| Remark { at: Some(at), text: String::new(), is_error: false }).collect()
}

pub(crate) fn hover(contents: &Value) -> Vec<Remark> {
    let texts =
        one_or_many(contents).iter().filter_map(|one| one.as_str().or(one["value"].as_str()));
    texts.map(|text| Remark { at: None, text: text.trim().into(), is_error: false }).collect()
}

pub(crate) fn problems(path: &Path, items: &Value) -> Vec<Remark> {
    let problem = |one: &Value| {
        let severity = match one["severity"].as_u64() {
            Some(2) => "warning",
            Some(3 | 4) => "note",
            _ => "error",
        };
        let text = format!("{severity}: {}", one["message"].as_str()?);
        Some(Remark {
            at: start(path.into(), &one["range"]),
            text,
            is_error: !matches!(one["severity"].as_u64(), Some(2..=4)),
        })
    };
    one_or_many(items).iter().filter_map(problem).collect()
}
