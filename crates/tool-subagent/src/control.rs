//! `send_message`, `interrupt_agent` and `list_agents`.

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_session::{Message, Source};
use seam_subagent::{Listed, Subagents};
use seam_tools::{Impact, Invocation, Output, Tool, Tools};
use serde::Deserialize;
use serde_json::json;

/// Registers the tools.
pub struct ControlTools;

impl Plugin for ControlTools {
    const NAME: &'static str = "tool-subagent-control";
    type Config = ();
    type Needs = (Use<Tools>, Use<dyn Subagents>);

    async fn start(ctx: Ctx, (tools, subagents): Self::Needs, (): ()) -> Result<(), Fault> {
        tools.register(&ctx, Tell(subagents.clone()))?;
        tools.register(&ctx, Interrupt(subagents.clone()))?;
        tools.register(&ctx, List(subagents))?;
        Ok(())
    }
}

struct Tell(Use<dyn Subagents>);

#[derive(Deserialize, JsonSchema)]
struct TellArgs {
    agent_id: String,
    message: String,
}

impl Tool for Tell {
    const NAME: &'static str = "send_message";
    const IMPACT: Impact = Impact::Sandboxed;
    type Args = TellArgs;

    fn description(&self) -> String {
        "Message one of your subagents, waking it if need be, or \"parent\".".into()
    }

    async fn run(
        &self,
        TellArgs { agent_id, message }: TellArgs,
        call: &Invocation,
    ) -> Result<Output, Fault> {
        let own = call.agent.session().id();
        match call
            .agent
            .parent()
            .filter(|parent| ["parent", parent.session().id().as_str()].contains(&&*agent_id))
        {
            Some(parent) => {
                let source = Source::new("subagent-message").with("childId", own.as_str());
                parent
                    .steer(Message::notice(source, format!("Subagent {own} says:\n{message}")))?;
            }
            None => self.0.tell(&call.agent, &agent_id.as_str().into(), message)?,
        }
        Ok(Output::new("delivered", json!({ "messageId": call.id })))
    }
}

struct Interrupt(Use<dyn Subagents>);

#[derive(Deserialize, JsonSchema)]
struct InterruptArgs {
    agent_id: String,
}

impl Tool for Interrupt {
    const NAME: &'static str = "interrupt_agent";
    const IMPACT: Impact = Impact::Session;
    type Args = InterruptArgs;

    fn description(&self) -> String {
        "Stop a subagent.".into()
    }

    async fn run(&self, args: InterruptArgs, call: &Invocation) -> Result<Output, Fault> {
        let accepted = self.0.interrupt(&call.agent, &args.agent_id.as_str().into())?;
        Ok(Output::new(
            if accepted { "stopping" } else { "it was not running" },
            json!({ "accepted": accepted }),
        ))
    }
}

struct List(Use<dyn Subagents>);

#[derive(Deserialize, JsonSchema)]
struct NoArgs {}

impl Tool for List {
    const NAME: &'static str = "list_agents";
    const IMPACT: Impact = Impact::ReadOnly;
    const RETURNS: &'static str = "string";
    type Args = NoArgs;

    fn description(&self) -> String {
        "List your subagents.".into()
    }

    async fn run(&self, _: NoArgs, call: &Invocation) -> Result<Output, Fault> {
        let line = |Listed { id, label, is_running, .. }| {
            format!("{id} [{}] — {label}", if is_running { "running" } else { "inactive" })
        };
        let lines = Vec::from_iter(self.0.list(&call.agent).into_iter().map(line));
        let text = if lines.is_empty() { "(no subagents)".into() } else { lines.join("\n") };
        Ok(Output::new(&text, text.as_str().into()))
    }
}
