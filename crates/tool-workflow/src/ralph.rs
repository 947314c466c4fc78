//! `ralph`: rounds of fresh agents, with only the workspace and a short note between them.

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_subagent::{Brief, Subagents};
use seam_tools::{Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;
use serde_json::json;

const MAX_ROUNDS: u32 = 256;
const MAX_HANDOVER_CHARS: usize = 8000;

/// The arguments of `ralph`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    objective: String,
    #[schemars(range(min = 1, max = 256))]
    max_rounds: Option<u32>,
}

/// Registers the tool.
pub struct Ralph(Use<dyn Subagents>);

impl Plugin for Ralph {
    const NAME: &'static str = "tool-ralph";
    type Config = ();
    type Needs = (Use<Tools>, Use<dyn Subagents>);

    async fn start(ctx: Ctx, (tools, subagents): Self::Needs, (): ()) -> Result<(), Fault> {
        tools.register(&ctx, Self(subagents))?;
        Ok(())
    }
}

impl Tool for Ralph {
    const NAME: &'static str = "ralph";
    const KIND: ToolKind = ToolKind::Delegate;
    const RETURNS: &'static str = "{status, rounds, handover}";
    type Args = Args;

    fn description(&self) -> String {
        "Work on a long objective in rounds of fresh agents, until one reports it complete or blocked.".into()
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let properties = json!({
            "status": { "enum": ["continue", "complete", "blocked"] },
            "handover": { "type": "string", "maxLength": MAX_HANDOVER_CHARS },
        });
        let schema = json!({ "type": "object", "properties": properties, "required": ["status", "handover"] });
        let (mut status, mut handover, mut rounds) =
            ("continue".to_owned(), "Nothing yet.".to_owned(), 0);
        while status == "continue" && rounds < args.max_rounds.unwrap_or(MAX_ROUNDS) {
            rounds += 1;
            let mut brief = Brief::new("spawn", &format!("ralph, round {rounds}"));
            brief.schema = Some(schema.clone());
            let prompt = format!(
                "Objective: {}\n\nThis is round {rounds}. Look at the workspace, make real progress and check it. \
                 The next round sees only the workspace and your handover.\n\nThe last handover:\n{handover}",
                args.objective
            );
            let id = self.0.create(&call.agent, brief)?;
            let asked =
                call.cancel().run_until_cancelled(self.0.ask(&call.agent, &id, prompt, None));
            let failed = |cause: String| {
                format!("round {rounds} failed: {cause}\nThe last handover:\n{handover}")
            };
            let answer = asked
                .await
                .ok_or_else(|| failed("cancelled".into()))?
                .map_err(|it| failed(it.to_string()))?;
            let report = answer.value.unwrap_or_default();
            [status, handover] = ["status", "handover"]
                .map(|field| report[field].as_str().unwrap_or_default().to_owned());
        }
        let status = if status == "continue" { "out of rounds" } else { &status };
        let text = format!("{status} after {rounds} rounds:\n{handover}");
        Ok(Output::new(text, json!({ "status": status, "rounds": rounds, "handover": handover })))
    }
}
