//! Gives an agent the user's part of a recording, turn by turn.

use std::sync::Arc;

use kernel::{Band, Fault};
use seam_agent::Agent;
use seam_history::Rewind;
use seam_llm::LlmStream;
use seam_sandbox::{Mode, ModeSet};
use seam_session::{Recording, Reopening, Session, SessionHeader, TurnEndReason, UserMessage};
use seam_tools::Execute;

use crate::Replayer;
use crate::script::Cue;
use crate::understudy::Understudy;

pub(crate) struct Run<'a> {
    pub(crate) replayer: &'a Replayer,
    pub(crate) rewind: Arc<dyn Rewind>,
    pub(crate) log: &'a Recording,
    pub(crate) header: SessionHeader,
    pub(crate) understudy: Arc<Understudy>,
    pub(crate) agent: Option<Agent>,
}

impl Run<'_> {
    pub(crate) async fn play(&mut self, cues: Vec<Cue>) -> Result<(), Fault> {
        if self.log.entries.iter().any(|entry| entry.kind() == "subagent/catalog") {
            return Err(
                "a session that has started subagents cannot be replayed; replay one of them"
                    .into(),
            );
        }
        let mut previous = None;
        // A turn with no input was started by a plugin, which will do so again.
        for mut cue in cues {
            let Some(task) = cue.input.pop() else { continue };
            self.rewind
                .stage(self.log, previous.replace(cue.turn), cue.turn, &self.header.cwd)
                .await?;
            let agent = self.ready(&cue).await?;
            cue.input.into_iter().try_for_each(|said| agent.inject(said))?;
            let offset = cue.turn.wrapping_sub(agent.session().step().turn + 1);
            self.understudy.state.lock().turn_offset = offset;
            let cause = match agent.followup(task)?.ended().await {
                Some(TurnEndReason::Error { error }) => error.message,
                reason => format!("the turn ended: {}", serde_json::json!(reason)),
            };
            agent.idle().await;
            self.understudy.close(cue.turn, cause);
            if self.understudy.outcome().difference.is_some() {
                break;
            }
        }
        self.understudy.close(u32::MAX, "nothing started its turn".into());
        Ok(())
    }

    async fn ready(&mut self, cue: &Cue) -> Result<Agent, Fault> {
        let sessions = &self.replayer.sessions;
        let session = match &self.agent {
            Some(agent) if !cue.is_resumed && cue.preset.is_none() => {
                return prepare(agent.session(), cue).map(|()| agent.clone());
            }
            Some(agent) => {
                agent.close().await?;
                sessions.resume_unstored(agent.session().recording(), Reopening::Asked)?
            }
            None => sessions.create_unstored(self.header.clone()),
        };
        prepare(&session, cue)?;
        let agent = self.agent.insert(self.replayer.agents.launch(session).await?);
        let (asked, called, own) =
            (self.understudy.clone(), self.understudy.clone(), agent.clone());
        let innermost = agent.ctx().in_band(Band::Last);
        innermost.around(move |LlmStream { request, .. }, _| {
            std::future::ready(asked.answer(&own, &request))
        })?;
        innermost.around(move |call: Execute, next| {
            let called = called.clone();
            async move {
                match called.intercept(&call.0).await? {
                    Some(output) => Ok(output),
                    None => next.run(call).await,
                }
            }
        })?;
        Ok(agent.clone())
    }
}

fn prepare(session: &Session, cue: &Cue) -> Result<(), Fault> {
    session.append(&ModeSet {
        mode: if cue.is_read_only { Mode::ReadOnly } else { Mode::WorkspaceWrite },
    })?;
    // What has been sent once must not be sent again.
    session.append(&seam_sandbox::ReachSet {
        folders: Vec::new(),
        network: Some(seam_sandbox::Network::Off),
    })?;
    cue.policy.iter().try_for_each(|policy| session.append(policy).map(drop))?;
    cue.selections.iter().try_for_each(|selected| session.append(selected).map(drop))?;
    cue.preset.iter().try_for_each(|preset| session.append(preset).map(drop))?;
    cue.tools_mode.iter().try_for_each(|mode| session.append(mode).map(drop))?;
    cue.plan_mode.iter().try_for_each(|mode| session.append(mode).map(drop))?;
    cue.notices
        .iter()
        .try_for_each(|notice| session.append(&UserMessage(notice.clone())).map(drop))?;
    Ok(())
}
