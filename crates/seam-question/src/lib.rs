//! Questions from the agent to its user. A UI answers by listening for [`Asked`].

mod invariant;

use kernel::{CancellationToken, Event, Fault, Serial};
use schemars::JsonSchema;
use seam_agent::Agent;
use serde::{Deserialize, Serialize};

/// One question. A model wrote it, so show it as text.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the model would read them in every request")]
pub struct Question {
    pub id: String,
    pub question: String,
    pub header: Option<String>,
    /// Markdown to show with it.
    pub detail: Option<String>,
    #[serde(default)]
    pub options: Vec<Choice>,
    #[serde(default)]
    pub multi_select: bool,
}

/// One answer on offer.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
#[expect(missing_docs, reason = "the model would read them in every request")]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

/// What the user has said to one question.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UserAnswer {
    /// The question.
    pub id: String,
    /// The labels that they chose.
    pub selected: Vec<String>,
    /// What they typed.
    pub custom: Option<String>,
}

/// Questions wait for the user. The first listener to answer decides.
#[non_exhaustive]
pub struct Asked {
    /// Who asks.
    pub agent: Agent,
    /// What.
    pub questions: Vec<Question>,
}

impl Event for Asked {
    const NAME: &'static str = "user/question";
    type Mode = Serial;
    type Out = Vec<UserAnswer>;
}

/// Asks `agent`'s user. At a cancel, the listener's future is dropped.
pub async fn ask(
    agent: &Agent,
    questions: Vec<Question>,
    cancel: &CancellationToken,
) -> Result<Vec<UserAnswer>, Fault> {
    let asked = agent.ctx().serial(Asked { agent: agent.clone(), questions });
    let replies = cancel.run_until_cancelled(asked).await.ok_or("the question was cancelled")??;
    Ok(replies.ok_or("nobody is available to answer; say what you need in your reply")?)
}
