//! The standard loop: ask the model, run its calls, and repeat until it has nothing more to do.

mod ask;
mod invariant;

use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Current, Fault, Plugin, Service, Use};
use seam_agent::{AgentLoop, ModelChoice, PreStep, StepDecision, Turn, TurnStopping};
use seam_llm::Llm;
use seam_prompt::Prompt;
use seam_session::{Cut, Failure, Message, Sessions, Step, StepEnd, StepStart, TurnEndReason};
use seam_tools::{Batch, Tools};

const CUT_CALL: &str = "your reply hit the output limit, so none of its tool calls ran; \
                        send them again, in smaller pieces";

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// How many read-only calls of one reply can overlap.
    max_parallel_tool_calls: NonZeroUsize,
    /// The most steps of one turn; by default there is no limit.
    max_steps: Option<NonZeroU32>,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_parallel_tool_calls: const { NonZeroUsize::new(10).unwrap() }, max_steps: None }
    }
}

/// Provides the loop.
pub struct StandardLoop {
    config: Config,
    llm: Use<dyn Llm>,
    tools: Use<Tools>,
    prompt: Use<Prompt>,
    model: Current<dyn ModelChoice>,
}

impl Plugin for StandardLoop {
    const NAME: &'static str = "agent-loop";
    const PROVIDES: &'static [&'static str] = &[<dyn AgentLoop>::KEY];
    type Config = Config;
    type Needs =
        (Use<dyn Llm>, Use<Tools>, Use<Prompt>, Current<dyn ModelChoice>, Use<dyn Sessions>);

    async fn start(ctx: Ctx, needs: Self::Needs, config: Config) -> Result<(), Fault> {
        let (llm, tools, prompt, model, sessions) = needs;
        sessions.enforce::<invariant::OneReplyPerStep>(&ctx)?;
        ctx.provide::<dyn AgentLoop>(Arc::new(Self { config, llm, tools, prompt, model }))?;
        Ok(())
    }
}

struct StepOutcome {
    was_cut: bool,
    results_await_reply: bool,
}

#[async_trait]
impl AgentLoop for StandardLoop {
    async fn run(&self, mut turn: Turn) -> Result<TurnEndReason, Failure> {
        let (agent, cancel) = (turn.agent.clone(), turn.cancel.clone());
        let (mut claimed, mut was_cut) = (std::mem::take(&mut turn.input), false);
        for step in 1.. {
            turn.steady().await?;
            let pre_step = PreStep { agent: agent.clone(), input: claimed, cancel: cancel.clone() };
            let proceed = |pre_step: PreStep| async { Ok(StepDecision::Proceed(pre_step.input)) };
            let input = match agent.ctx().waterfall(pre_step, proceed).await? {
                StepDecision::Reject(reason) => return Ok(reason),
                StepDecision::Proceed(input) if input.is_empty() && step == 1 => break,
                StepDecision::Proceed(input) => input,
            };
            let outcome = self.step(&turn, Step { turn: turn.number, step }, input).await?;
            was_cut |= outcome.was_cut;
            if cancel.is_cancelled() {
                break;
            }
            if !outcome.results_await_reply && !agent.has_step_input() {
                let stopping = TurnStopping { agent: agent.clone(), cancel: cancel.clone() };
                match agent.ctx().serial(stopping).await? {
                    Some(reason) => return Ok(reason),
                    None if !agent.has_step_input() => break,
                    None => {}
                }
            }
            if self.config.max_steps.is_some_and(|budget| step >= budget.get()) {
                return Ok(TurnEndReason::MaxSteps);
            }
            claimed = agent.claim_step_input()?;
        }
        Ok(if was_cut { TurnEndReason::MaxTokens } else { TurnEndReason::Completed })
    }
}

impl StandardLoop {
    /// On a failure the step stays open, and the driver closes it with the turn.
    async fn step(
        &self,
        turn: &Turn,
        at: Step,
        input: Vec<Message>,
    ) -> Result<StepOutcome, Failure> {
        let session = turn.agent.session();
        session.append(&StepStart(at))?;
        let (reply, calls) = self.ask(turn, input).await?;
        session.append(&reply)?;

        let (was_cut, has_calls) = (reply.cut == Some(Cut::MaxTokens), !calls.is_empty());
        drop(reply);
        let batch = Batch {
            agent: turn.agent.clone(),
            calls,
            cancel: turn.cancel.clone(),
            width: self.config.max_parallel_tool_calls,
            refusal: was_cut.then(|| Failure::new("MAX_TOKENS", CUT_CALL)),
        };
        let end = self.tools.run(batch).await?;
        session.append(&StepEnd(at))?;
        Ok(StepOutcome { was_cut, results_await_reply: has_calls && !end.concludes_turn })
    }
}
