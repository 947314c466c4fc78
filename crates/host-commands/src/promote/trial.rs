//! Runs a plugin in a throwaway session, in which a list of calls stands in for the model.

use std::sync::Arc;

use futures::{StreamExt, stream};
use kernel::{Band, Fault};
use parking_lot::Mutex;
use seam_agent::Agent;
use seam_llm::{Chunk, Finish, LlmStream};
use seam_sandbox::Mode;
use seam_session::{Block, Message, ToolCall};
use seam_tools::ResultReady;
use serde::{Deserialize, Serialize};

use crate::promote::Promoter;

#[derive(Serialize, Deserialize)]
pub(crate) struct Recorded {
    pub(crate) tool: String,
    pub(crate) arguments: serde_json::Value,
    pub(crate) result: String,
}

impl Promoter {
    /// A `read-only` agent that has the plugin.
    pub(crate) async fn mount(&self, name: &str, code: &str) -> Result<Agent, Fault> {
        let agent = self.desk.scratch_agent(&self.launch.cwd, Some(Mode::ReadOnly)).await?;
        let fiber = agent.ctx().mount_blueprint(self.scripts.blueprint(name, code).row(name))?;
        agent.ctx().settled().await;
        fiber
            .failure()
            .map_or(Ok(agent), |failure| Err(format!("`{name}` does not start: {failure}").into()))
    }
}

/// What each of `calls` gives now.
pub(crate) async fn repeat(agent: &Agent, calls: &[Recorded]) -> Result<Vec<String>, Fault> {
    let call = |it: &Recorded| {
        Chunk::ToolCall(ToolCall {
            id: "".into(),
            name: it.tool.clone(),
            arguments: it.arguments.to_string(),
        })
    };
    let (replies, results) = (
        Mutex::new(Vec::from_iter(calls.iter().map(call)).into_iter()),
        Arc::new(Mutex::new(Vec::new())),
    );
    agent.ctx().in_band(Band::First).around(move |_: LlmStream, _| {
        let reply = replies.lock().next().unwrap_or(Chunk::Text("done".into()));
        std::future::ready(Ok(stream::iter([reply, Chunk::Finish(Finish::Stop)]).map(Ok).boxed()))
    })?;
    let heard = results.clone();
    agent.ctx().on(move |ready: &ResultReady| {
        heard.lock().push(Block::text_of(&ready.output.content));
        Ok(())
    })?;
    agent.followup(Message::user("test"))?.ended().await;
    Ok(std::mem::take(&mut results.lock()))
}
