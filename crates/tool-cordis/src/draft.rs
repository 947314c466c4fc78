//! Tries a drafted preset in a child.

use kernel::{Band, Fault, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_prompt::Prompt;
use seam_subagent::{Brief, Subagents};
use seam_tools::{Invocation, Output, Tool, Tools};
use serde::Deserialize;

pub(crate) struct TryPreset {
    pub(crate) tools: Use<Tools>,
    pub(crate) prompt: Use<Prompt>,
    pub(crate) subagents: Use<dyn Subagents>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// The start of its system prompt.
    persona: String,
    /// The tools that it keeps, your running plugins' included.
    tools: Vec<String>,
    task: String,
}

impl Tool for TryPreset {
    const NAME: &'static str = "cordis_try_preset";
    const RETURNS: &'static str = "string";
    type Args = Args;

    fn description(&self) -> String {
        "Draft a preset, run a task on it in a subagent, and get the answer.".into()
    }

    async fn run(
        &self,
        Args { persona, tools: kept, task }: Args,
        call: &Invocation,
    ) -> Result<Output, Fault> {
        let (tools, prompt) = (self.tools.clone(), self.prompt.clone());
        let setup = move |child: &Agent| {
            let kept = kept.clone();
            prompt.section(&child.ctx().in_band(Band::First), "persona-prefix", &persona)?;
            tools.restrict(child.ctx(), move |name| kept.iter().any(|it| it == name))?;
            Ok(())
        };
        let id = self.subagents.create(&call.agent, Brief::new("spawn", "a drafted preset"))?;
        let asked = self.subagents.ask(&call.agent, &id, task, Some(Box::new(setup)));
        let answer = call.cancel().run_until_cancelled(asked).await.ok_or("cancelled")??;
        Ok(Output::new(&answer.text, answer.text.as_str().into()))
    }
}
