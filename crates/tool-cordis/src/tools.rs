//! Inspecting, defining, running, stopping and forgetting.

use std::fmt::Write;

use kernel::Fault;
use schemars::JsonSchema;
use seam_code::PluginDefined;
use seam_session::LogEvent;
use seam_tools::{Impact, Invocation, Output, Tool};
use serde::Deserialize;

use crate::SelfExtension;
use crate::defined::{self, Definitions, Switched};

const MAX_PLUGINS: usize = 32;

impl SelfExtension {
    async fn apply(
        &self,
        call: &Invocation,
        change: &(impl LogEvent + Sync),
        done: &str,
    ) -> Result<Output, Fault> {
        call.agent.session().append(change)?;
        defined::sync(&call.agent, &*self.0).await?;
        Ok(Output::new(done, done.into()))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct NoArgs {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Named {
    name: String,
}

impl Named {
    fn known(self, call: &Invocation) -> Result<String, &'static str> {
        let is_known = call.agent.session().read(|Definitions(all)| all.contains_key(&self.name));
        is_known.then_some(self.name).ok_or("no plugin of that name is defined")
    }
}

pub(crate) struct Inspect;

impl Tool for Inspect {
    const NAME: &'static str = "cordis_inspect";
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = NoArgs;

    fn description(&self) -> String {
        "Show the plugins that you run on, and how to write one. Call it before cordis_define."
            .into()
    }

    async fn run(&self, _: NoArgs, call: &Invocation) -> Result<Output, Fault> {
        let mut text = format!("{}\nRows, with their tools:\n", include_str!("guide.txt"));
        // Other sessions' rows are none of this one's business, and the host differs in a replay.
        let is_shown = |it: &&kernel::FiberDump| {
            it.depth == 1 && !it.effects.iter().any(|it| it == "service host")
        };
        for fiber in call.agent.ctx().dump().fibers.iter().filter(is_shown) {
            let tools = fiber
                .effects
                .iter()
                .filter_map(|label| label.strip_prefix("tool "))
                .filter(|it| *it != "guard");
            let tools = Vec::from_iter(tools).join(" ");
            let state =
                (fiber.state != kernel::State::Active).then(|| format!(" [{:?}]", fiber.state));
            write!(
                text,
                "{}{}{}, ",
                fiber.row,
                state.unwrap_or_default(),
                if tools.is_empty() { tools } else { format!(" ({tools})") }
            )?;
        }
        text += "\n\nYour plugins:";
        for (name, (_, is_running)) in call.agent.session().read(Definitions::clone).0 {
            write!(text, "\n{name} [{}]", if is_running { "running" } else { "stopped" })?;
        }
        Ok(Output::new(&text, text.as_str().into()))
    }
}

pub(crate) struct Define(pub(crate) SelfExtension);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct DefineArgs {
    #[schemars(regex(pattern = "^[a-z][a-z0-9_-]{0,39}$"))]
    name: String,
    #[schemars(length(max = 65536))]
    code: String,
}

impl Tool for Define {
    const NAME: &'static str = "cordis_define";
    type Args = DefineArgs;

    fn description(&self) -> String {
        "Save a plugin for this session, stopping and replacing any of that name.".into()
    }

    async fn run(
        &self,
        DefineArgs { name, code }: DefineArgs,
        call: &Invocation,
    ) -> Result<Output, Fault> {
        if call
            .agent
            .session()
            .read(|Definitions(all)| all.len() >= MAX_PLUGINS && !all.contains_key(&name))
        {
            return Err(format!("a session may have {MAX_PLUGINS} plugins; undefine one").into());
        }
        self.0
            .apply(call, &PluginDefined { name, code: Some(code) }, "defined; cordis_run starts it")
            .await
    }
}

pub(crate) struct Run(pub(crate) SelfExtension);

impl Tool for Run {
    const NAME: &'static str = "cordis_run";
    type Args = Named;

    fn description(&self) -> String {
        "Start a plugin that you have defined.".into()
    }

    async fn run(&self, args: Named, call: &Invocation) -> Result<Output, Fault> {
        self.0.apply(call, &Switched { name: args.known(call)?, running: true }, "running").await
    }
}

pub(crate) struct Stop(pub(crate) SelfExtension);

impl Tool for Stop {
    const NAME: &'static str = "cordis_stop";
    type Args = Named;

    fn description(&self) -> String {
        "Stop one of your plugins, and undo all that it registered.".into()
    }

    async fn run(&self, args: Named, call: &Invocation) -> Result<Output, Fault> {
        self.0.apply(call, &Switched { name: args.known(call)?, running: false }, "stopped").await
    }
}

pub(crate) struct Undefine(pub(crate) SelfExtension);

impl Tool for Undefine {
    const NAME: &'static str = "cordis_undefine";
    type Args = Named;

    fn description(&self) -> String {
        "Stop and forget one of your plugins.".into()
    }

    async fn run(&self, args: Named, call: &Invocation) -> Result<Output, Fault> {
        self.0
            .apply(call, &PluginDefined { name: args.known(call)?, code: None }, "forgotten")
            .await
    }
}
