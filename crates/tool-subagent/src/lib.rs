//! The tools that start, message and stop subagents.

mod control;
mod invariant;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Use};
use seam_agent::{Agent, ModelSelected};
use seam_llm::ToolSpec;
use seam_session::CallStatus;
use seam_subagent::{Brief, Subagents};
use seam_tools::{Body, Declaration, DynTool, Impact, Invocation, Output, ToolKind, Tools};
use serde::Deserialize;
use serde_json::{Value, json};

pub use control::ControlTools;

/// Settings.
#[derive(Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// `spawn`, `fork`, or the name of an external provider.
    provider: String,
    /// The tool's name; by default `subagent`.
    tool_name: Option<String>,
    /// What the model is told of the tool.
    description: Option<String>,
    /// The child's `provider`, `model` and `reasoningEffort`; by default the parent's.
    #[serde(default)]
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    agent_options: ModelSelected,
}

#[derive(Deserialize)]
struct Args {
    description: String,
    prompt: String,
    cwd: Option<String>,
    model: Option<String>,
    preset: Option<String>,
    #[serde(default)]
    worktree: bool,
}

/// Registers a tool that starts one kind of child.
pub struct SubagentTool {
    config: Config,
    subagents: Use<dyn Subagents>,
}

impl Plugin for SubagentTool {
    const NAME: &'static str = "tool-subagent";
    type Config = Config;
    type Needs = (Use<Tools>, Use<dyn Subagents>);

    async fn start(ctx: Ctx, (tools, subagents): Self::Needs, config: Config) -> Result<(), Fault> {
        tools.register(&ctx, Self { config, subagents })?;
        Ok(())
    }
}

#[async_trait]
impl DynTool for SubagentTool {
    fn spec(&self) -> ToolSpec {
        let (text, provider) = (json!({ "type": "string" }), &*self.config.provider);
        let mut properties = json!({ "description": text, "prompt": text, "cwd": text });
        if provider == "spawn" {
            properties["model"] = text.clone();
            properties["preset"] = text;
            properties["worktree"] =
                json!({ "type": "boolean", "description": "Work on a git branch of its own." });
        }
        let description = self.config.description.clone().unwrap_or_else(|| match provider {
            "spawn" => "Give a task to a new agent that sees only your prompt. It runs in the background; its answer comes as a message, so end your turn to wait.".into(),
            "fork" => "Like subagent, but it starts with your finished turns.".into(),
            other => format!("Give a task to {other}, which sees only your prompt. Its answer comes as a message."),
        });
        ToolSpec {
            name: self.config.tool_name.clone().unwrap_or("subagent".into()),
            description,
            parameters: json!({ "type": "object", "properties": properties, "required": ["description", "prompt"] }),
        }
    }

    fn declaration(&self, arguments: &Value, _: &Agent) -> Declaration {
        // A child in this process is under its parent's sandbox, but a worktree is made outside it.
        let is_confined =
            matches!(&*self.config.provider, "spawn" | "fork") && arguments["worktree"] != true;
        let impact = if is_confined { Impact::Sandboxed } else { Impact::Unknown };
        let body = Some(Body::Markdown { argument: "prompt".into() });
        Declaration { body, ..Declaration::new(ToolKind::Delegate, impact) }
    }

    fn time_limit(&self) -> Option<std::time::Duration> {
        None
    }

    fn returns(&self) -> &'static str {
        "{subagentId}"
    }

    async fn call(&self, call: &Invocation) -> Result<Output, Fault> {
        let args = Args::deserialize(&call.arguments)?;
        let mut brief = Brief::new(&self.config.provider, &args.description);
        brief.cwd = args.cwd.map(|cwd| seam_fs::locate(&call.agent, &cwd));
        brief.model = args
            .model
            .map_or(self.config.agent_options.clone(), |name| ModelSelected::named(&name));
        (brief.preset, brief.worktree) = (args.preset, args.worktree);
        self.subagents.check_room(&call.agent)?;
        let id = self.subagents.create(&call.agent, brief)?;
        self.subagents.tell(&call.agent, &id, args.prompt)?;
        Ok(Output::new(
            format!("started subagent {id}"),
            json!({ "kind": "activation", "subagentId": id }),
        )
        .with_status(CallStatus::Background))
    }
}
