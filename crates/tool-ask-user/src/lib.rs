//! `ask_user_question`.

mod invariant;

use kernel::{Ctx, Fault, Plugin, Use};
use seam_agent::Agent;
use seam_question::Question;
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind, Tools};

/// The arguments of `ask_user_question`.
#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct Args {
    #[schemars(length(min = 1, max = 8))]
    questions: Vec<Question>,
}

/// Registers the tool.
pub struct AskUser;

impl Plugin for AskUser {
    const NAME: &'static str = "tool-ask-user";
    type Config = ();
    type Needs = Use<Tools>;

    async fn start(ctx: Ctx, tools: Self::Needs, (): ()) -> Result<(), Fault> {
        tools.register(&ctx, Self)?;
        Ok(())
    }
}

impl Tool for AskUser {
    const NAME: &'static str = "ask_user_question";
    const KIND: ToolKind = ToolKind::Ask;
    const IMPACT: Impact = Impact::Session;
    const RETURNS: &'static str = "{answers: {id, selected, custom}[]}";
    type Args = Args;

    fn description(&self) -> String {
        "Ask the user for a decision or a fact that you cannot find yourself.".into()
    }

    fn declare(args: Args, _: &Agent, call: &mut Declaration) {
        call.about(args.questions.first().map_or("", |first| &first.question));
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let value = serde_json::json!({ "answers": seam_question::ask(&call.agent, args.questions, call.cancel()).await? });
        Ok(Output::new(value.to_string(), value))
    }
}
