//! The tools by which the model extends itself.

mod defined;
mod draft;
mod invariant;
mod tools;

use kernel::{Ctx, Fault, Plugin, Use};
use seam_agent::PreStep;
use seam_code::ScriptPlugins;
use seam_prompt::Prompt;
use seam_session::{Message, Sessions, Source};
use seam_subagent::Subagents;
use seam_tools::Tools;

/// Registers the tools.
#[derive(Clone)]
pub struct SelfExtension(Use<dyn ScriptPlugins>);

impl Plugin for SelfExtension {
    const NAME: &'static str = "tool-cordis";
    type Config = ();
    type Needs =
        (Use<Tools>, Use<dyn Sessions>, Use<dyn ScriptPlugins>, Use<Prompt>, Use<dyn Subagents>);

    async fn start(ctx: Ctx, needs: Self::Needs, (): ()) -> Result<(), Fault> {
        let (tools, sessions, scripts, prompt, subagents) = needs;
        let this = Self(scripts);
        sessions.enforce::<defined::Definitions>(&ctx)?;
        tools.register(&ctx, tools::Inspect)?;
        tools.register(&ctx, tools::Define(this.clone()))?;
        tools.register(&ctx, tools::Run(this.clone()))?;
        tools.register(&ctx, tools::Stop(this.clone()))?;
        tools.register(&ctx, tools::Undefine(this.clone()))?;
        tools.register(&ctx, draft::TryPreset { tools: tools.clone(), prompt, subagents })?;
        ctx.around(move |mut step: PreStep, next| {
            let this = this.clone();
            async move {
                if let Err(fault) = defined::sync(&step.agent, &*this.0).await {
                    step.input.push(Message::notice(Source::new("plugin"), fault.to_string()));
                }
                next.run(step).await
            }
        })?;
        Ok(())
    }
}
