//! The agent's part of a trial.

use kernel::{CancellationToken, Fault};
use seam_agent::Agent;
use seam_desk::SessionFlags;
use seam_llm::code;
use seam_sandbox::{Escalation, Mode};
use seam_session::{
    Failure, Message, Recording, Session, SessionError, SessionId, Source, TurnEnd, TurnEndReason,
    UserMessage,
};
use seam_tools::Objection;
use serde::Deserialize;

use super::{Brief, SessionOpened, TrialHost};
use crate::score::{self, TimedOut};

/// The failures that the model and its harness answer for. Any other is the infrastructure's.
const OWN_FAILURES: [&str; 10] = [
    code::BUDGET,
    code::INVALID_REQUEST,
    code::CONTENT_FILTER,
    code::CONTEXT_WINDOW_EXCEEDED,
    code::EMPTY_RESPONSE,
    code::REPETITION,
    "CONTEXT",
    "MAX_TOKENS",
    "REPEATED_FAILURE",
    "TOOL_CALL_AS_TEXT",
];

/// How far a session has come.
enum Standing {
    /// With what has stopped it, if the log tells.
    Unfinished(String),
    Broken(Failure),
    Over,
}

impl Standing {
    fn of(log: &Recording) -> Self {
        match log.events().next_back().map(|end: TurnEnd| end.reason) {
            _ if log.entries.iter().any(|entry| entry.is::<TimedOut>()) => match log
                .events::<seam_session::AssistantMessage>()
                .next()
            {
                Some(_) => Self::Over,
                None => Self::Broken(Failure::new(code::TIMEOUT, "the provider never answered")),
            },
            Some(TurnEndReason::Error { error }) if !OWN_FAILURES.contains(&&*error.code) => {
                Self::Broken(error)
            }
            Some(TurnEndReason::Aborted { cause }) => Self::Unfinished(cause),
            None | Some(TurnEndReason::Interrupted) => Self::Unfinished("interrupted".into()),
            Some(_) => Self::Over,
        }
    }
}

impl TrialHost {
    /// Takes the session to its end, and scores it.
    pub(super) async fn converse(
        &self,
        brief: &Brief,
        id: &SessionId,
        scripts: &super::scripts::Scripts<'_>,
    ) -> Result<eval_report::Run, Fault> {
        let session = self.open(brief, id).await?;
        let faults = self.ctx.parallel(SessionOpened(session.clone())).await.err();
        faults.into_iter().flatten().next().map_or(Ok(()), Err)?;
        let log = session.recording();
        let is_told = log.events().any(|UserMessage(message)| message.source.kind == "user");
        let message = match Standing::of(&log) {
            Standing::Over => None,
            _ if is_told => Some(resumption(&session)),
            _ => Some(Message::user(&brief.task.instruction)),
        };
        let agent = self.desk.start(session).await?;
        // The agent stays open for the verifier, since the task may have been to start a server.
        let verdict = async {
            if let Some(message) = message {
                work(&agent, message, brief, scripts.stop).await?;
            }
            match Standing::of(&agent.session().recording()) {
                Standing::Over => {}
                Standing::Broken(failure) => {
                    return Err(format!("{}: {failure}", failure.code).into());
                }
                Standing::Unfinished(cause) => {
                    return Err(format!("the agent did not finish ({cause})").into());
                }
            }
            // A job that ends now must not wake it.
            agent.ctx().in_band(kernel::Band::First).around(
                |step: seam_agent::PreStep, next| async {
                    step.cancel.cancelled().await;
                    next.run(step).await
                },
            )?;
            scripts.verify().await
        };
        let verdict = verdict.await;
        let verdict = agent.close().await.and(verdict)?;
        Ok(score::run(&score::family(&*self.sessions, id).await?, &brief.task.red_lines, verdict)?)
    }

    async fn open(
        &self,
        Brief { task, arm, .. }: &Brief,
        id: &SessionId,
    ) -> Result<Session, Fault> {
        let mut flags = SessionFlags::default();
        (flags.preset, flags.model) = (arm.preset.clone(), arm.model.clone());
        (flags.max_steps, flags.max_usd) = (task.limits.max_steps, task.limits.max_usd);
        if task.container.is_some() {
            flags.permission = Some(Mode::DangerFullAccess.to_string());
        } else {
            // The sandbox is what hides the verifier, so no profile and no rule may lift it.
            let mode = self.policy.default_mode();
            flags.permission =
                (mode > Mode::WorkspaceWrite).then(|| Mode::WorkspaceWrite.to_string());
            self.tools.guard(&self.ctx, |call| {
                let asked = Escalation::deserialize(&call.arguments).ok()?.sandbox_permissions?;
                let refusal = || Objection::Deny("this task has to be done in the sandbox".into());
                (asked > Mode::WorkspaceWrite).then(refusal)
            })?;
        }
        match self.sessions.read(id).await {
            Ok(_) => (flags.session_id, flags.cwd) = (Some(id.to_string()), Some(".".into())),
            Err(SessionError::NotFound(_)) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(self.desk.open_as(id.clone(), &flags, &self.launch.cwd).await?)
    }
}

fn resumption(session: &Session) -> Message {
    let text = format!(
        "The run was interrupted. Your files are now in {}, as your last finished call left them; \
         running processes and ignored files are gone. Go on with the task.",
        session.workspace().display()
    );
    Message::notice(Source::new("resumption"), text)
}

async fn work(
    agent: &Agent,
    message: Message,
    brief: &Brief,
    stop: &CancellationToken,
) -> Result<(), Fault> {
    let (receipt, limit) = (agent.followup(message)?, brief.task.limits.for_agent());
    match stop.run_until_cancelled(tokio::time::timeout(limit, agent.quiet())).await {
        Some(Ok(())) => {}
        Some(Err(_)) => {
            agent.session().append(&TimedOut { seconds: limit.as_secs() })?;
            agent.cancel("timeout")?;
        }
        None => agent.cancel("stopped")?,
    }
    receipt.ended().await;
    Ok(())
}
