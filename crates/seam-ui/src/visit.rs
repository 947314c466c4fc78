//! One request to a part, and its answer.

use std::str::FromStr;

use kernel::{Event, Fault, Serial};
use maud::Markup;
use seam_agent::Agent;
use seam_session::{Recording, SessionId, Sessions};
use ui_kit::Lang;

use crate::Place;

/// The fields of a query or a form.
#[derive(Debug, Clone, Default)]
pub struct Params(pub Vec<(String, String)>);

impl Params {
    /// The first value of a field; empty if there is none.
    pub fn get(&self, name: &str) -> &str {
        self.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    /// The fields as a `T` whose own are text or enums. One that is missing or wrong is named.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> Result<T, FieldError> {
        let fields = self
            .0
            .iter()
            .rev()
            .map(|(name, value)| (name.clone(), serde_json::Value::from(value.as_str())));
        serde_path_to_error::deserialize(serde_json::Value::Object(fields.collect()))
            .map_err(|error| FieldError::new(&error.path().to_string(), error.inner()))
    }

    /// Every value of a field.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |(key, _)| *key == name).map(|(_, value)| value)
    }

    /// A field, if it is a `T`.
    pub fn parse<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name).parse().ok()
    }

    /// Each name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

/// An action's error that the page shows at one field of the form.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct FieldError {
    /// The field's name.
    pub field: String,
    /// What is wrong, and how to mend it.
    pub cause: String,
}

impl FieldError {
    /// See the fields.
    pub fn new(field: &str, cause: impl ToString) -> Self {
        Self { field: field.into(), cause: cause.to_string() }
    }
}

/// A browser that has the token asks for a part. The listener that owns it answers.
pub struct Visit {
    /// The part's place.
    pub place: Place,
    /// Its name.
    pub name: String,
    /// The user's language.
    pub lang: Lang,
    /// The query, and for an action the form.
    pub params: Params,
    /// What this browser remembers: `theme`, `lang` and `preset`.
    pub preferences: Params,
    /// The session that is shown, or that the field `session` names.
    pub session: Option<SessionId>,
    /// Its agent, if it has one now.
    pub agent: Option<Agent>,
    /// What the host opens a session with, for a part that has to open one.
    pub options: seam_client::HostOptions,
}

impl Event for Visit {
    const NAME: &'static str = "ui/visit";
    type Mode = Serial;
    type Out = PageUpdate;
}

impl Visit {
    /// The session's whole log.
    pub async fn log(&self, sessions: &dyn Sessions) -> Result<Recording, Fault> {
        match &self.agent {
            Some(agent) => Ok(agent.session().recording()),
            None => Ok(sessions.read(self.session.as_ref().ok_or("name a `session`")?).await?),
        }
    }
}

/// What the browser does next.
pub enum PageUpdate {
    /// Shows this in the part's place. From a route or an action, it is a page or a dialog.
    Html(Markup),
    /// Opens a dialog with this title and content.
    Dialog(String, Markup),
    /// Closes any dialog, says this unless it is empty, and draws its parts again.
    Done(String),
    /// Goes to this path.
    Go(String),
    /// Saves a file of this name.
    Download(String, Vec<u8>),
}

/// The path of a session's conversation. Its tabs are below that.
pub fn session_url(id: &SessionId) -> String {
    format!("/s/{}", id.file_stem())
}

/// The address of a route or an action, for a session.
pub fn route_url(name: &str, session: &SessionId, params: &[(&str, &str)]) -> String {
    ui_kit::url(&format!("/x/{name}"), &[&[("session", session.as_str())], params].concat())
}
