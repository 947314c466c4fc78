//! Requests that are no step of the conversation, such as for a summary.

use std::sync::Arc;

use seam_session::{Failure, History, Message, Session};
use serde::{Deserialize, Serialize};

use crate::{CallConfig, Header, Request};

/// All that a side request adds to the log's own account. Neither it nor its reply joins the
/// history.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SideRequest {
    /// What it is for.
    pub purpose: String,
    /// The model and its settings.
    pub config: CallConfig,
    /// Whether the session's system prompt, tools and history come first, as in its last
    /// request, so that the provider's cache serves them. A step whose calls still run is left out.
    pub with_history: bool,
    /// The last or only message.
    pub message: Message,
}

seam_session::log_events!(SideRequest => "request/side");

impl SideRequest {
    /// Logs and stores it, and returns the request to send.
    pub async fn log(self, session: &Session) -> Result<Request, Failure> {
        let as_of = session.append(&self)? + 1;
        let Self { purpose, config, with_history, message } = self;
        let (tools, system, history) = if with_history {
            let usual = Request::from_log(session)?;
            (usual.header.tools.clone(), usual.system, without_open_calls(usual.history))
        } else {
            (Vec::new(), None, History::default())
        };
        session.flush().await?;
        Ok(Request {
            session: session.clone(),
            as_of,
            purpose: Some(purpose),
            header: Arc::new(Header { config, tools }),
            system,
            history: history.with(Arc::new(message)),
        })
    }
}

/// No provider takes a call that has no result.
fn without_open_calls(history: History) -> History {
    let step = Vec::from_iter(
        history.newest_first().take_while(|it| it.role != seam_session::Role::Assistant),
    );
    let calls = history.newest_first().nth(step.len()).map_or(0, |reply| reply.calls().count());
    if step.iter().filter(|it| it.tool_call_id.is_some()).count() >= calls {
        return history;
    }
    history.messages().into_iter().take(history.len() - step.len() - 1).cloned().collect()
}
