//! Scripts that direct many subagents, and rounds of fresh ones.

mod invariant;
mod journal;
mod ralph;
mod run;

use std::sync::Arc;

use async_trait::async_trait;
use journal::{Ended, Unfinished};
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Use};
use parking_lot::Mutex;
use schemars::JsonSchema;
use seam_agent::{Agent, AgentStarted};
use seam_code::Engine;
use seam_jobs::{Job, Jobs};
use seam_session::{Message, Sessions, Source};
use seam_subagent::Subagents;
use seam_tools::{Body, Declaration, Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use ralph::Ralph;

/// The arguments of `workflow`.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    script: String,
    meta: Meta,
    args: Option<Map<String, Value>>,
    #[serde(default)]
    run_in_background: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Meta {
    name: String,
    description: String,
}

/// Registers `workflow`.
#[derive(Clone)]
pub struct Workflows {
    subagents: Use<dyn Subagents>,
    engine: Use<dyn Engine>,
    jobs: Late<dyn Jobs>,
}

impl Plugin for Workflows {
    const NAME: &'static str = "tool-workflow";
    type Config = ();
    type Needs =
        (Use<Tools>, Use<dyn Sessions>, Use<dyn Subagents>, Use<dyn Engine>, Late<dyn Jobs>);

    async fn start(ctx: Ctx, needs: Self::Needs, (): ()) -> Result<(), Fault> {
        let (tools, sessions, subagents, engine, jobs) = needs;
        sessions.enforce::<Unfinished>(&ctx)?;
        tools.register(&ctx, Self { subagents, engine, jobs })?;
        ctx.on_serial(|started: Arc<AgentStarted>| {
            std::future::ready(remind(&started.0).map(|()| None))
        })?;
        Ok(())
    }
}

fn remind(agent: &Agent) -> Result<(), Fault> {
    for name in agent.session().read(Unfinished::cut_off) {
        let text = format!(
            "The workflow {name:?} was interrupted. Call it again to resume; finished agents do not run again."
        );
        agent.inject(Message::notice(Source::new("workflow"), text))?;
        agent.session().append(&Ended { name, completed: false })?;
    }
    Ok(())
}

impl Tool for Workflows {
    const NAME: &'static str = "workflow";
    const KIND: ToolKind = ToolKind::Program;
    const IMPACT: Impact = Impact::Sandboxed;
    const RETURNS: &'static str = "{agents, value}";
    type Args = Args;

    fn description(&self) -> String {
        "Run an async JavaScript body that directs many subagents, and get what it returns. Globals: \
         agent(prompt, {schema?, label?, model?}) gives text, a value that fits the JSON Schema, or \
         null on failure; parallel(thunks); pipeline(items, ...(prev, item, i) => …); phase(title); \
         log(text); args."
            .into()
    }

    fn declare(_: Args, _: &Agent, call: &mut Declaration) {
        call.body = Some(Body::Script { argument: "script".into() });
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        if !args.run_in_background {
            return self.carry_out(&call.agent, args, call.cancel()).await;
        }
        let jobs = self.jobs.get().ok_or("background jobs are turned off")?;
        let (label, cancel) = (args.meta.description.clone(), call.agent.ctx().closing());
        let work = Mutex::new(Some((self.clone(), call.agent.clone(), args)));
        let job = jobs.adopt(
            &call.agent,
            "workflow",
            &label,
            Background { work, cancel, output: Mutex::default() },
        )?;
        Ok(Output::new(format!("started background job {}", job.id), json!({ "jobId": job.id })))
    }
}

struct Background {
    work: Mutex<Option<(Workflows, Agent, Args)>>,
    cancel: CancellationToken,
    output: Mutex<String>,
}

#[async_trait]
impl Job for Background {
    async fn ended(&self) -> Result<String, String> {
        let (workflows, agent, args) = self.work.lock().take().ok_or("it has run already")?;
        let _waited_for = agent.hold();
        let outcome = workflows.carry_out(&agent, args, &self.cancel).await;
        *self.output.lock() = outcome
            .as_ref()
            .map_or_else(ToString::to_string, |it| seam_session::Block::text_of(&it.content));
        outcome.map(|_| "done".into()).map_err(|_| "the script failed".into())
    }

    fn take_output(&self) -> String {
        std::mem::take(&mut self.output.lock())
    }

    fn kill(&self) {
        self.cancel.cancel();
    }
}
