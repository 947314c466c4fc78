//! Goals that keep a session going until they are met.

mod command;
mod invariant;
mod state;
mod tools;

use std::sync::Arc;
use std::time::Duration;

use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use seam_agent::{Agent, Goals, TurnStopping};
use seam_context::CarryOver;
use seam_fs::FileSystem;
use seam_sandbox::SandboxPolicy;
use seam_session::{Message, Sessions, Source, TurnEndReason};
use seam_shell::{Exit, Shell};

use state::{Checked, Goal, Phase};
pub use tools::GoalTools;

const CHECK_OUTPUT_BYTES: usize = 3000;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The round limit, and the most that the model can ask for.
    default_max_goal_rounds: u32,
    /// A check that takes longer has failed.
    check_timeout_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self { default_max_goal_rounds: 256, check_timeout_ms: 600_000 }
    }
}

/// Drives goals.
pub struct GoalDriver {
    config: Config,
    shell: Late<dyn Shell>,
    policy: Late<dyn SandboxPolicy>,
    fs: Late<dyn FileSystem>,
}

impl Service for GoalDriver {
    const KEY: &'static str = "goalDriver";
}

impl Plugin for GoalDriver {
    const NAME: &'static str = "goal";
    const PROVIDES: &'static [&'static str] = &[Self::KEY, <dyn Goals>::KEY];
    type Config = Config;
    type Needs =
        (Use<dyn Sessions>, Late<dyn Shell>, Late<dyn SandboxPolicy>, Late<dyn FileSystem>);

    async fn start(
        ctx: Ctx,
        (sessions, shell, policy, fs): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        sessions.enforce::<invariant::CompleteMeansChecked>(&ctx)?;
        let this = Arc::new(Self { config, shell, policy, fs });
        ctx.provide::<dyn Goals>(this.clone())?;
        ctx.provide(this.clone())?;
        command::register(&ctx, this.clone())?;
        ctx.on_serial(move |stopping| this.clone().next_round(stopping))?;
        ctx.around(|mut carried: CarryOver, next| {
            let open = Goal::of(carried.agent.session()).filter(|goal| goal.phase == Phase::Active);
            carried
                .notes
                .extend(open.map(|goal| format!("Your goal ({}): {}", goal.id, goal.objective)));
            next.run(carried)
        })?;
        Ok(())
    }
}

impl Goals for GoalDriver {
    fn set(&self, agent: &Agent, objective: &str, check: Option<&str>) -> Result<(), Fault> {
        let (session, rounds) = (agent.session(), self.config.default_max_goal_rounds);
        Goal::new(session, objective.into(), check.map(Into::into), rounds)
            .log(session, "create")
            .map(drop)
    }
}

impl GoalDriver {
    async fn next_round(
        self: Arc<Self>,
        stopping: Arc<TurnStopping>,
    ) -> Result<Option<TurnEndReason>, Fault> {
        let (agent, session) = (&stopping.agent, stopping.agent.session());
        // Whatever the agent is waiting for will wake it.
        let is_due = !agent.has_step_input() && !agent.is_held();
        let Some(mut goal) = Goal::armed(session).filter(|_| is_due) else { return Ok(None) };
        if goal.phase == Phase::Active {
            let unmet = match self.check(agent, &goal, &stopping.cancel).await? {
                Some(Ok(())) => {
                    return goal
                        .moved_to(Phase::Complete, None)
                        .log(session, "complete")
                        .map(|_| None);
                }
                Some(Err(output)) => output,
                None => "If it is met, or you cannot go on, say so with update_goal.".into(),
            };
            if goal.rounds_started < goal.max_goal_rounds {
                goal.rounds_started += 1;
                let Goal { id, revision, objective, rounds_started, max_goal_rounds, .. } =
                    goal.log(session, "round")?;
                let text = format!(
                    "Go on with {id} (revision {revision}, round {rounds_started} of {max_goal_rounds}): {}\n{unmet}",
                    text::head(&objective, 2000)
                );
                return Ok(agent
                    .steer(Message::notice(Source::new("goal"), text))
                    .map(|()| None)?);
            }
            let reason = format!("its {} rounds are used up", goal.max_goal_rounds);
            goal = goal.moved_to(Phase::Blocked, Some(reason)).log(session, "blocked")?;
        }
        // It is said once: the user's next turn is about whatever they ask.
        let Some(reason) = goal.blocked_reason.take() else { return Ok(None) };
        goal.log(session, "reported")?;
        Ok(Some(TurnEndReason::Blocked { message: format!("the goal is not met: {reason}") }))
    }

    /// `None` if the goal has no check; an `Err` inside says how it has failed.
    async fn check(
        &self,
        agent: &Agent,
        goal: &Goal,
        cancel: &CancellationToken,
    ) -> Result<Option<Result<(), String>>, Fault> {
        let Some(command) = &goal.check else { return Ok(None) };
        let missing = "a goal's check needs the shell, file and sandbox rows";
        let ((shell, policy), fs) =
            self.shell.get().zip(self.policy.get()).zip(self.fs.get()).ok_or(missing)?;
        let mut within = policy.standing(agent.session());
        within.temp = Some(fs.temp_folder(agent.ctx()).await?);
        let run = shell.start(agent, command, agent.session().workspace(), within).await?;
        let limit = Duration::from_millis(self.config.check_timeout_ms);
        if !matches!(
            cancel.run_until_cancelled(tokio::time::timeout(limit, run.exited())).await,
            Some(Ok(_))
        ) {
            run.stop();
        }
        let exit = run.exited().await;
        agent.session().append(&Checked { passed: exit == Exit::Code(0) })?;
        let output = run
            .take_output()
            .map(|stream| text::tail(&stream.text, CHECK_OUTPUT_BYTES).to_owned())
            .concat();
        Ok(Some(if exit == Exit::Code(0) {
            Ok(())
        } else {
            Err(format!("The check `{command}` fails ({exit}):\n{output}"))
        }))
    }
}
