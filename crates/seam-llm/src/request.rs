//! A request, and the parts of it that are logged.

use std::sync::Arc;

use parking_lot::Mutex;
use seam_session::{Failure, History, Message, Seq, Session, Surface};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::code;

/// Which model to ask, and how.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CallConfig {
    /// The provider's id.
    pub provider: String,
    /// The model's id at that provider.
    pub model: String,
    /// The most output tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// How hard to think, such as `off`, `low`, `high` or `max`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    /// The sampling temperature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
}

impl CallConfig {
    /// A model with its default settings.
    pub fn new(provider: &str, model: &str) -> Self {
        let (provider, model) = (provider.into(), model.into());
        Self { provider, model, max_tokens: None, reasoning_effort: None, temperature: None }
    }

    /// The model as `PROVIDER/NAME`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }
}

/// A tool, as the model sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// Its name.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// All of a request but its messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The model and its settings.
    pub config: CallConfig,
    /// The tools on offer.
    #[serde(default, deserialize_with = "shared_tools")]
    pub tools: Vec<Arc<ToolSpec>>,
}

/// Parsed schemas would be half of a session's memory, and most sessions have the same ones.
fn shared_tools<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Arc<ToolSpec>>, D::Error> {
    static LAST: Mutex<Vec<Arc<ToolSpec>>> = Mutex::new(Vec::new());
    let (mut tools, mut last) = (Vec::<Arc<ToolSpec>>::deserialize(input)?, LAST.lock());
    // As text, since the model sees the order of keys, which values do not compare.
    let text = |tool: &ToolSpec| serde_json::to_vec(tool).ok();
    for (tool, known) in
        tools.iter_mut().zip(&*last).filter(|(tool, known)| text(tool) == text(known))
    {
        *tool = known.clone();
    }
    last.clone_from(&tools);
    Ok(tools)
}

/// The header from here on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HeaderLogged {
    /// The header.
    pub header: Arc<Header>,
    /// `initial`, `resume` or `change`.
    pub reason: String,
}

seam_session::log_events!(HeaderLogged => "request/header");

/// One request to a model. Cheap to clone.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// The session whose log it comes from.
    pub session: Session,
    /// It follows from the entries before this one.
    pub as_of: Seq,
    /// For a side request, such as a summary, what it is for. A step's own request has none.
    pub purpose: Option<String>,
    /// The model, its settings and the tools.
    pub header: Arc<Header>,
    /// The system prompt.
    pub system: Option<Arc<Message>>,
    /// The conversation.
    pub history: History,
}

impl Request {
    /// The request that the log describes now.
    pub fn from_log(session: &Session) -> Result<Self, Failure> {
        let unlogged = || Failure::new(code::REQUEST_MISMATCH, "no request header is logged");
        let header = session.latest::<HeaderLogged>().ok_or_else(unlogged)?.header;
        let (system, history) =
            session.read(|now: &Surface| (now.system().cloned(), now.history().clone()));
        Ok(Self {
            session: session.clone(),
            as_of: session.next_seq(),
            purpose: None,
            header,
            system,
            history,
        })
    }

    /// The system prompt's text, unless it is empty.
    pub fn system_text(&self) -> Option<String> {
        self.system.as_ref().map(|message| message.text()).filter(|text| !text.is_empty())
    }
}

/// Proves that a request is what its log says. It runs after all middleware.
pub trait RequestCheck: Send + Sync + 'static {
    /// Fails with [`code::REQUEST_MISMATCH`] if `request` must not be sent.
    fn check(&self, request: &Request) -> Result<(), Failure>;
}

impl kernel::Service for dyn RequestCheck {
    const KEY: &'static str = "requestCheck";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_share_only_tools_that_read_the_same() {
        let tool = |parameters: &str| {
            let tools = format!(r#"[{{"name":"t","description":"d","parameters":{parameters}}}]"#);
            let header = format!(r#"{{"config":{{"provider":"p","model":"m"}},"tools":{tools}}}"#);
            serde_json::from_str::<Header>(&header).unwrap().tools.remove(0)
        };
        let [first, same, turned] =
            [r#"{"a":1,"b":2}"#, r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#].map(tool);
        assert!(Arc::ptr_eq(&first, &same));
        assert_eq!(turned.parameters.to_string(), r#"{"b":2,"a":1}"#);
    }
}
