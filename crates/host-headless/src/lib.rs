//! Runs one task to its end. The answer alone goes to stdout, and all else to stderr.

mod activity;
mod args;
mod command;
mod images;
mod invariant;
mod json;
mod open;
mod schema;
mod view;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::{Agent, Agents, ModelChoice, StructuredAnswers};
use seam_attachments::Attachments;
use seam_desk::Desk;
use seam_host::Host;
use seam_llm::Llm;
use seam_session::{Failure, Message, Sessions};

use args::Args;
use command::Job;
use view::View;

const COUNTDOWN_TICK: Duration = Duration::from_secs(1);

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Whether stderr shows each tool call; by default, if it is a terminal.
    show_activity: Option<bool>,
}

/// Provides the host.
pub struct Headless {
    ctx: Ctx,
    config: Config,
    launch: Use<Launch>,
    sessions: Use<dyn Sessions>,
    agents: Use<Agents>,
    llm: Use<dyn Llm>,
    desk: Use<Desk>,
    answers: Late<dyn StructuredAnswers>,
    goals: Late<dyn seam_agent::Goals>,
    attachments: Late<dyn Attachments>,
    choice: Late<dyn ModelChoice>,
}

impl Plugin for Headless {
    const NAME: &'static str = "headless";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = Config;
    type Needs = (
        Use<Launch>,
        Use<dyn Sessions>,
        Use<Agents>,
        Use<dyn Llm>,
        Use<Desk>,
        (Late<dyn StructuredAnswers>, Late<dyn seam_agent::Goals>),
        Late<dyn Attachments>,
        Late<dyn ModelChoice>,
    );

    async fn start(ctx: Ctx, needs: Self::Needs, config: Config) -> Result<(), Fault> {
        let (launch, sessions, agents, llm, desk, (answers, goals), attachments, choice) = needs;
        ctx.provide::<dyn Host>(Arc::new(Self {
            ctx: ctx.clone(),
            config,
            launch,
            sessions,
            agents,
            llm,
            desk,
            answers,
            goals,
            attachments,
            choice,
        }))?;
        Ok(())
    }
}

#[async_trait]
impl Host for Headless {
    async fn run(&self, stop: CancellationToken) -> u8 {
        let args: Args = match console::parse_args(&self.launch) {
            Ok(Some(args)) => args,
            Ok(None) => return 0,
            Err(cause) => {
                return view::refuse(
                    &args::usage(cause),
                    self.launch.args.iter().any(|arg| arg == "--json"),
                );
            }
        };
        let opened = async {
            let mut task = Message::user(args.task().await?);
            task.content.extend(self.images(&args.image).await?);
            Ok::<_, Failure>((task, self.open(&args).await?))
        };
        match stop.run_until_cancelled(opened).await {
            Some(Ok((task, agent))) => {
                let job = match args.may_be_command() {
                    true => command::interpret(&agent, task, &stop).await,
                    false => Job::Converse(task),
                };
                let task = match job {
                    Job::Converse(task) => task,
                    Job::Report(answer) => return self.report(&agent, answer, args.json).await,
                };
                if let Err(failure) = self.set_goal(&agent, &task, &args) {
                    return view::refuse(&failure, args.json);
                }
                let mut view = View::begin(agent.session(), args.json, self.config.show_activity);
                let outcome = converse(&agent, task, &mut view, &stop).await;
                view.end(outcome)
            }
            Some(Err(failure)) => view::refuse(&failure, args.json),
            None => 1,
        }
    }
}

/// Runs the task, shows each entry as it is logged, and closes the agent.
async fn converse(
    agent: &Agent,
    task: Message,
    view: &mut View,
    stop: &CancellationToken,
) -> Result<(), Failure> {
    let mut entries = agent.session().follow(agent.session().next_seq());
    let receipt = agent.followup(task)?;
    let work = async {
        if stop.run_until_cancelled(agent.quiet()).await.is_none() {
            agent.cancel("signal")?;
        }
        let reason = receipt.ended().await;
        agent.close().await?;
        Ok::<_, Failure>(reason)
    };
    let mut work = std::pin::pin!(work);
    let reason = loop {
        tokio::select! {
            biased;
            reason = &mut work => break reason,
            Some(entry) = entries.next() => view.show(&entry),
            () = tokio::time::sleep(COUNTDOWN_TICK), if view.is_counting_down() => view.tick(),
        }
        if view.is_broken() {
            agent.interrupt("stdout is closed");
        }
    };
    std::iter::from_fn(|| entries.try_next()).for_each(|entry| view.show(&entry));
    match reason? {
        Some(seam_session::TurnEndReason::Error { error }) => Err(error),
        _ => Ok(()),
    }
}
