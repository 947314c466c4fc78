//! `dsh web`, over HTTP. The interop suite `browser` drives it through Chromium.

mod conversation;
mod finishing;
mod guard;
mod settings;
mod trajectory;
mod truth;

use testkit::{Model, Project, Site};

fn site(project: &Project, model: &Model) -> Site {
    Site::start(&mut project.with_model(model, &["web", "--no-open"]))
}

/// Starts a session, and waits for the end of its first turn.
fn finished(site: &Site, text: &str) -> String {
    let session = site.begin(text);
    site.follow(&session, "").until("Turn 1");
    session
}

/// The value of the first attribute `name` that has `part`.
#[track_caller]
fn attribute(html: &str, name: &str, part: &str) -> String {
    let start = format!(" {name}=\"");
    let mut values = html.split(&start).skip(1).filter_map(|rest| rest.split('"').next());
    let found = values.find(|value| value.contains(part));
    found.unwrap_or_else(|| panic!("no {name} with {part}: {html}")).replace("&amp;", "&")
}

#[track_caller]
fn assert_has(html: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(html.contains(part), "no {part:?} in {html}"));
}
