//! The seam of the web UI. A plugin [registers](register) a part of it, or the
//! [card](register_card) of a tool. Both are listeners, so they come and go with their row, and
//! do nothing in a profile that has no such UI.

mod card;
mod invariant;
mod piece;
mod route;
mod visit;

use std::collections::HashSet;
use std::sync::Arc;

use kernel::{Ctx, Effect, Event, Fault, Waterfall};
use serde::Deserialize;
use ui_kit::Lang;

pub use card::{Card, ToolUse, register_card};
pub use piece::Piece;
pub use route::{RouteAnswer, RouteWanted};
pub use visit::{FieldError, PageUpdate, Params, Visit, route_url, session_url};

/// Where a part appears.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    /// Beside a session's conversation, in its place.
    Tab,
    /// In a session's right column.
    Panel,
    /// As a page of the settings.
    Settings,
    /// On the first page, above the input.
    Welcome,
    /// At `GET /x/NAME`. It must change nothing.
    Route,
    /// At `POST /x/NAME`.
    Action,
}

/// What a menu says of a part.
#[derive(Debug, Clone)]
pub struct Spec {
    /// Where it appears.
    pub place: Place,
    /// Its name in URLs.
    pub name: String,
    titles: [String; 2],
}

impl Spec {
    /// A part that goes by its name.
    pub fn new(place: Place, name: &str) -> Self {
        Self { place, name: name.into(), titles: [name.into(), name.into()] }
    }

    /// The same part with a title.
    pub fn titled(self, english: &str, chinese: &str) -> Self {
        Self { titles: [english.into(), chinese.into()], ..self }
    }

    /// Its title.
    pub fn title(&self, lang: Lang) -> &str {
        lang.t(&self.titles[0], &self.titles[1])
    }
}

/// The host wants the parts. Each listener adds its own, and passes the event on.
pub struct PartsWanted(Vec<Spec>);

impl Event for PartsWanted {
    const NAME: &'static str = "ui/list";
    type Mode = Waterfall;
    type Out = Vec<Spec>;
}

/// Adds a part. Of two with one place and name, the earlier row's is used.
pub fn register<F: Future<Output = Result<PageUpdate, Fault>> + Send + 'static>(
    ctx: &Ctx,
    spec: Spec,
    answer: impl Fn(Arc<Visit>) -> F + Send + Sync + 'static,
) -> Result<[Effect; 2], Fault> {
    let (place, name) = (spec.place, spec.name.clone());
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
        return Err("name a part of the UI with up to 64 small letters, digits and `-`".into());
    }
    let listed = ctx.around(move |mut wanted: PartsWanted, next| {
        wanted.0.push(spec.clone());
        next.run(wanted)
    })?;
    let answered = ctx.on_serial(move |visit: Arc<Visit>| {
        if_started((visit.place == place && visit.name == name).then(|| answer(visit)))
    })?;
    Ok([listed, answered])
}

/// The parts that there are now in `place`, in the order of their rows.
pub async fn list(ctx: &Ctx, place: Place) -> Result<Vec<Spec>, Fault> {
    let mut specs = ctx.waterfall(PartsWanted(Vec::new()), |all| async { Ok(all.0) }).await?;
    let mut names = HashSet::new();
    specs.retain(|spec| spec.place == place && names.insert(spec.name.clone()));
    Ok(specs)
}

async fn if_started<T>(
    work: Option<impl Future<Output = Result<T, Fault>>>,
) -> Result<Option<T>, Fault> {
    match work {
        Some(work) => work.await.map(Some),
        None => Ok(None),
    }
}
