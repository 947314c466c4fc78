//! Subagents in this process.

mod invariant;
mod supervisor;
mod worktree;

pub use supervisor::Supervisor;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Late, Plugin, Use};
use seam_agent::{
    Agent, Agents, AnswerAccepted, ModelChoice, ModelSelected, PresetSelected, StructuredAnswers,
};
use seam_process::Processes;
use seam_sandbox::SandboxPolicy;
use seam_session::{
    AssistantMessage, DirectoryChange, Message, Session, SessionError, Sessions, TurnEnd,
    TurnEndReason, WorkspaceChange,
};
use seam_subagent::{Activation, Answer, Provider, Subagents};

const GO_ON: &str = "You were interrupted. Check what is done, and finish the task.";

/// Registers `spawn` and `fork`.
#[derive(Clone)]
pub struct LocalSubagents {
    forks: bool,
    sessions: Use<dyn Sessions>,
    agents: Use<Agents>,
    choice: Late<dyn ModelChoice>,
    answers: Late<dyn StructuredAnswers>,
    processes: Late<dyn Processes>,
    policy: Late<dyn SandboxPolicy>,
}

impl Plugin for LocalSubagents {
    const NAME: &'static str = "subagent-local";
    type Config = ();
    type Needs = (
        Use<dyn Subagents>,
        Use<dyn Sessions>,
        Use<Agents>,
        Late<dyn ModelChoice>,
        Late<dyn StructuredAnswers>,
        Late<dyn Processes>,
        Late<dyn SandboxPolicy>,
    );

    async fn start(ctx: Ctx, needs: Self::Needs, (): ()) -> Result<(), Fault> {
        let (subagents, sessions, agents, choice, answers, processes, policy) = needs;
        let spawn = Self { forks: false, sessions, agents, choice, answers, processes, policy };
        subagents.register(&ctx, "fork", Self { forks: true, ..spawn.clone() })?;
        subagents.register(&ctx, "spawn", spawn)?;
        Ok(())
    }
}

#[async_trait]
impl Provider for LocalSubagents {
    async fn run(&self, child: &mut Activation) -> Result<Answer, Fault> {
        let session = match self.sessions.resume_child(child.parent.session(), &child.id).await {
            Err(SessionError::NotFound(_)) => self.create(child).await?,
            session => session?,
        };
        let has_begun = child.is_retry && session.step().turn > 0;
        let agent = self.agents.launch_below(&child.parent, session).await?;
        let worked = match answer(agent.session()) {
            Ok(_) if has_begun => Ok(()),
            _ => {
                self.work(
                    &agent,
                    child,
                    if has_begun { GO_ON.into() } else { child.prompt.clone() },
                )
                .await
            }
        };
        let answer = worked.and_then(|()| answer(agent.session()));
        agent.close().await?;
        let mut answer = answer?;
        if child.brief.worktree {
            let (branch, folder) = (worktree::name(child), agent.session().workspace());
            answer.text +=
                &format!("\n[worked on the branch dsh/{branch}, in {}]", folder.display());
        }
        Ok(answer)
    }

    fn takes_messages(&self) -> bool {
        true
    }
}

impl LocalSubagents {
    async fn create(&self, child: &Activation) -> Result<Session, Fault> {
        let (parent, brief) = (child.parent.session(), &child.brief);
        let missing = "a worktree needs the process and sandbox rows";
        let worktree = match (brief.worktree, self.processes.get(), self.policy.get()) {
            (false, ..) => None,
            (_, Some(processes), Some(policy)) => {
                Some(worktree::add(&*processes, &*policy, child).await?)
            }
            _ => return Err(missing.into()),
        };
        let session = self.sessions.create_child(parent, child.id.clone(), self.forks).await?;
        if let Some(root) = worktree.clone() {
            session.append(&WorkspaceChange { root })?;
        }
        let cwd = worktree.or(brief.cwd.clone()).unwrap_or_else(|| parent.cwd());
        if cwd != session.cwd() {
            session.append(&DirectoryChange { cwd })?;
        }
        if let Some(inherited) = self.choice.get().map(|choice| choice.current(parent)) {
            let (provider, model) = (Some(inherited.provider), Some(inherited.model));
            let reasoning_effort =
                inherited.reasoning_effort.filter(|_| brief.model.model.is_none());
            session.append(&ModelSelected { provider, model, reasoning_effort })?;
        }
        if brief.model != ModelSelected::default() {
            session.append(&brief.model)?;
        }
        let inherited = || parent.latest().map(|PresetSelected { preset }| preset);
        session.append(&PresetSelected {
            preset: brief.preset.clone().or_else(inherited).unwrap_or("standard".into()),
        })?;
        Ok(session)
    }

    async fn work(
        &self,
        agent: &Agent,
        child: &mut Activation,
        prompt: String,
    ) -> Result<(), Fault> {
        child.setup.iter().try_for_each(|setup| setup(agent))?;
        if let Some(schema) = &child.brief.schema {
            self.answers
                .get()
                .ok_or("a schema needs the row structured-output")?
                .require(agent, schema)?;
        }
        agent.followup(Message::user(prompt))?;
        loop {
            tokio::select! {
                biased;
                () = child.cancel.cancelled() => break,
                Some(text) = child.messages.recv() => agent.steer(Message::user(text))?,
                () = agent.quiet() => return Ok(()),
            }
        }
        agent.cancel("parent")?;
        agent.quiet().await;
        Err("it was stopped".into())
    }
}

fn answer(session: &Session) -> Result<Answer, Fault> {
    match session.latest().map(|TurnEnd { reason, .. }| reason) {
        Some(TurnEndReason::Completed | TurnEndReason::MaxTokens) => Ok(Answer {
            text: session
                .latest()
                .map(|AssistantMessage { message, .. }| message.text())
                .unwrap_or_default(),
            value: session.latest().map(|AnswerAccepted { value }| value),
        }),
        Some(TurnEndReason::Error { error }) => Err(error.into()),
        Some(TurnEndReason::Blocked { message }) => Err(message.into()),
        Some(TurnEndReason::MaxSteps) => Err("it ran out of steps".into()),
        _ => Err("it was stopped".into()),
    }
}
