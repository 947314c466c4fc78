//! Logs what the model is about to see, then asks it, until it answers or nobody can help.

use std::sync::Arc;

use futures::StreamExt;
use seam_agent::{Agent, ChunkArrived, Recovery, RequestFailed, RequestSettings, Turn};
use seam_llm::{Header, HeaderLogged, ModelInfo, Reply, Request};
use seam_session::{
    AssistantMessage, Block, Failure, Message, Role, Session, Source, Surface, SystemMessage,
    ToolCall, UserMessage,
};

use crate::StandardLoop;

impl StandardLoop {
    pub(crate) async fn ask(
        &self,
        turn: &Turn,
        input: Vec<Message>,
    ) -> Result<(AssistantMessage, Vec<ToolCall>), Failure> {
        let (agent, session) = (&turn.agent, turn.agent.session());
        turn.steady().await?;
        let mut config = self.model.get().await.map_err(kernel::Fault::from)?.current(session);
        let assembly =
            self.prompt.assemble(agent, &config.model, self.tools.specs(agent.ctx())).await?;
        log_system_prompt(session, assembly.system)?;
        input
            .into_iter()
            .try_for_each(|message| session.append(&UserMessage(message)).map(drop))?;

        let defaults = self.llm.learnt_model(agent.ctx(), &config).await?;
        config.max_tokens = config.max_tokens.or(defaults.max_tokens);
        config.reasoning_effort = config.reasoning_effort.or(defaults.reasoning_effort);
        let mut attempt = 0;
        loop {
            attempt += 1;
            let settings = RequestSettings {
                agent: agent.clone(),
                config: config.clone(),
                tools: assembly.tools.clone(),
                cancel: turn.cancel.clone(),
            };
            let config =
                agent.ctx().waterfall(settings, |settings| async { Ok(settings.config) }).await?;
            let model = self.llm.model(agent.ctx(), &config)?;
            log_header(session, Header { config: config.clone(), tools: assembly.tools.clone() })?;
            let request = Request::from_log(session)?;
            session.flush().await?;

            let mut reply = Reply::default();
            match turn.cancel.run_until_cancelled(self.receive(agent, request, &mut reply)).await {
                Some(Err(failure)) => {
                    recover(turn, failure, attempt, model).await?;
                    turn.steady().await?;
                }
                None if reply.text().is_empty() => {
                    return Err(Failure::new("ABORTED", "cancelled"));
                }
                Some(Ok(())) | None => return Ok(reply.into_event(session, &config)),
            }
        }
    }

    async fn receive(
        &self,
        agent: &Agent,
        request: Request,
        reply: &mut Reply,
    ) -> Result<(), Failure> {
        let mut chunks = self.llm.stream(agent.ctx(), request).await?;
        while let Some(chunk) = chunks.next().await {
            let arrived = ChunkArrived { agent: agent.clone(), chunk: chunk? };
            agent.ctx().emit(&arrived);
            reply.push(arrived.chunk)?;
        }
        reply.finish().map(drop)
    }
}

/// Returns if the request should be sent again.
async fn recover(
    turn: &Turn,
    failure: Failure,
    attempt: u32,
    model: ModelInfo,
) -> Result<(), Failure> {
    let failed = RequestFailed {
        agent: turn.agent.clone(),
        failure,
        attempt,
        model,
        purpose: None,
        cancel: turn.cancel.clone(),
    };
    match turn
        .agent
        .ctx()
        .waterfall(failed, |failed| async { Ok(Recovery::GiveUp(failed.failure)) })
        .await?
    {
        Recovery::Retry => Ok(()),
        Recovery::GiveUp(failure) => Err(failure),
    }
}

fn log_system_prompt(session: &Session, prompt: String) -> Result<(), Failure> {
    let logged = session.read(|surface: &Surface| surface.system().map(|message| message.text()));
    if logged.unwrap_or_default() != prompt {
        let message =
            Message::new(Role::System, Source::new("system-prompt"), vec![Block::text(prompt)]);
        session.append(&SystemMessage { at: session.step(), message })?;
    }
    Ok(())
}

fn log_header(session: &Session, header: Header) -> Result<(), Failure> {
    let reason = match session.latest_of_this_run::<HeaderLogged>() {
        Some(logged) if *logged.header == header => return Ok(()),
        Some(_) => "change",
        None if session.latest::<HeaderLogged>().is_some() => "resume",
        None => "initial",
    };
    session.append(&HeaderLogged { header: Arc::new(header), reason: reason.into() })?;
    Ok(())
}
