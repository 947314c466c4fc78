//! `/context`: the same table, for a session's history as it is now.

use kernel::{Ctx, Fault, Plugin, Use};
use seam_commands::{Call, Outcome, Spec};
use seam_context::Part;
use seam_llm::{Llm, Request};
use seam_prompt::Prompt;
use seam_tools::Tools;

/// Registers the command.
pub struct ContextInSession;

impl Plugin for ContextInSession {
    const NAME: &'static str = "command-context";
    type Config = ();
    type Needs = (Use<dyn Llm>, Use<Prompt>, Use<Tools>);

    async fn start(ctx: Ctx, (llm, prompt, tools): Self::Needs, (): ()) -> Result<(), Fault> {
        let spec = Spec::new("context", "", "Show what fills the model's window");
        let run = move |call: &Call| show(call, &*llm, &prompt, &*tools);
        Ok(seam_commands::register(&ctx, spec, move |call| std::future::ready(run(&call)))?)
    }
}

fn show(call: &Call, llm: &dyn Llm, prompt: &Prompt, tools: &Tools) -> Result<Outcome, Fault> {
    let Ok(request) = Request::from_log(call.agent.session()) else {
        return Ok(Outcome::Show("Nothing is sent yet; `dsh context` shows what will be.".into()));
    };
    let (ctx, config) = (call.agent.ctx(), &request.header.config);
    let mut sums = Vec::<Part>::new();
    for part in seam_context::makeup(ctx, &request, prompt, tools) {
        match sums.iter_mut().find(|sum| (sum.kind, &sum.name) == (part.kind, &part.name)) {
            Some(sum) => {
                (sum.bytes, sum.tokens) = (sum.bytes + part.bytes, sum.tokens + part.tokens)
            }
            None => sums.push(part),
        }
    }
    let model = format!("{}/{}", config.provider, config.model);
    Ok(Outcome::Show(crate::context::table(&sums, &model, llm.model(ctx, config)?.context_window)))
}
