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

kernel::needs! {
    /// What a child is made with.
    pub struct Services {
        subagents: Use<dyn Subagents>,
        sessions: Use<dyn Sessions>,
        agents: Use<Agents>,
        launch: Use<launch::Launch>,
        choice: Late<dyn ModelChoice>,
        answers: Late<dyn StructuredAnswers>,
        processes: Late<dyn Processes>,
        policy: Late<dyn SandboxPolicy>,
        jobs: Late<dyn seam_jobs::Jobs>,
    }
}

/// Registers `spawn` and `fork`.
pub struct LocalSubagents {
    forks: bool,
    with: std::sync::Arc<Services>,
}

impl Plugin for LocalSubagents {
    const NAME: &'static str = "subagent-local";
    type Config = ();
    type Needs = Services;

    async fn start(ctx: Ctx, with: Services, (): ()) -> Result<(), Fault> {
        let with = std::sync::Arc::new(with);
        with.subagents.register(&ctx, "fork", Self { forks: true, with: with.clone() })?;
        with.subagents.register(&ctx, "spawn", Self { forks: false, with: with.clone() })?;
        Ok(())
    }
}

#[async_trait]
impl Provider for LocalSubagents {
    async fn run(&self, child: &mut Activation) -> Result<Answer, Fault> {
        let session = match self.with.sessions.resume_child(child.parent.session(), &child.id).await
        {
            Err(SessionError::NotFound(_)) => self.create(child).await?,
            session => session?,
        };
        let has_begun = child.is_retry && session.step().turn > 0;
        let agent = self.with.agents.launch_below(&child.parent, session).await?;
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
        let jobs = self.with.jobs.get().into_iter().flat_map(|jobs| jobs.list(&agent));
        let running = jobs.filter(|job| !job.state().status.is_over());
        let killed = running.map(|job| {
            format!(
                "\n[its job `{}` was still running, and has been killed]",
                text::excerpt(&job.label, 200)
            )
        });
        let mut notes = String::from_iter(killed);
        agent.close().await?;
        if let (true, Some(processes), Some(policy)) =
            (child.brief.worktree, self.with.processes.get(), self.with.policy.get())
        {
            let worktrees = worktree::Worktrees { processes: &*processes, policy: &*policy, child };
            notes += &format!("\n{}", worktrees.commit(agent.session()).await);
        }
        match answer {
            Ok(answer) => Ok(Answer { text: answer.text + &notes, ..answer }),
            Err(fault) => {
                let mut failure = seam_session::Failure::from_fault(fault, "SUBAGENT_FAILED");
                failure.message += &notes;
                Err(failure.into())
            }
        }
    }

    fn takes_messages(&self) -> bool {
        true
    }
}

impl LocalSubagents {
    async fn create(&self, child: &Activation) -> Result<Session, Fault> {
        let (parent, brief) = (child.parent.session(), &child.brief);
        let missing = "a worktree needs the process and sandbox rows";
        let worktree = match (brief.worktree, self.with.processes.get(), self.with.policy.get()) {
            (false, ..) => None,
            (_, Some(processes), Some(policy)) => Some(
                worktree::Worktrees { processes: &*processes, policy: &*policy, child }
                    .add(&self.with.launch.home)
                    .await?,
            ),
            _ => return Err(missing.into()),
        };
        let session = self.with.sessions.create_child(parent, child.id.clone(), self.forks).await?;
        if let Some(root) = worktree.clone() {
            session.append(&WorkspaceChange { root })?;
        }
        let cwd = worktree.or(brief.cwd.clone()).unwrap_or_else(|| parent.cwd());
        if cwd != session.cwd() {
            session.append(&DirectoryChange { cwd })?;
        }
        if let Some(inherited) = self.with.choice.get().map(|choice| choice.current(parent)) {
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
            self.with
                .answers
                .get()
                .ok_or("a schema needs the row structured-output")?
                .require(agent, schema)?;
        }
        agent.followup(Message::user(prompt))?;
        let jobs = self.with.jobs.get();
        let mut done = std::pin::pin!(async {
            match &jobs {
                Some(jobs) => jobs.settle(agent).await,
                None => agent.quiet().await,
            }
        });
        loop {
            tokio::select! {
                biased;
                () = child.cancel.cancelled() => break,
                Some(text) = child.messages.recv() => agent.steer(Message::user(text))?,
                                () = &mut done => return Ok(()),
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
