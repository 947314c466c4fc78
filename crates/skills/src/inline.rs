//! Runs the commands that a text has as `` !`command` ``, and puts their output in their place. Each
//! is a call of `bash`, so the sandbox, the rules and the hooks apply.

use kernel::{Ctx, Fault, Late};
use seam_agent::{PreStep, StepDecision};
use seam_commands::{Call, Outcome};
use seam_session::Block;
use seam_tools::{Output, Tools};
use serde_json::json;

/// The detail of a message's source that lists its commands, until they have run.
const WAITING: &str = "inlineCommands";
const MAX_COMMANDS: usize = 50;

/// `text` as the user's message. Its `commands` run when its turn starts.
pub(crate) fn prompt(call: &Call, text: &str, commands: Vec<String>) -> Outcome {
    match call.prompt(text) {
        Outcome::Prompt(mut message) if !commands.is_empty() => {
            message.source = message.source.with(WAITING, commands);
            Outcome::Prompt(message)
        }
        plain => plain,
    }
}

/// `text` with what `run` gives for the arguments of each command.
pub(crate) async fn expand<F: Future<Output = Output>>(
    ctx: &Ctx,
    text: &str,
    commands: &[String],
    run: impl Fn(String) -> F,
) -> Result<String, Fault> {
    if commands.len() > MAX_COMMANDS {
        return Err(format!("a command or a skill may run at most {MAX_COMMANDS} commands").into());
    }
    let (mut expanded, mut rest) = (String::new(), text);
    for command in commands {
        let Some((before, after)) = rest.split_once(&format!("!`{command}`")) else { continue };
        let output = run(json!({ "command": command }).to_string()).await;
        if let Some(failure) = &output.failure {
            ctx.warn(format!("`{}` did not run: {failure}", text::excerpt(command, 80)));
        }
        expanded += before;
        expanded += Block::text_of(&output.content).trim_end();
        rest = after;
    }
    Ok(expanded + rest)
}

pub(crate) fn listen(ctx: &Ctx, tools: Late<Tools>) -> Result<(), Fault> {
    ctx.around(move |step: PreStep, next| {
        let (tools, agent, cancel) = (tools.get(), step.agent.clone(), step.cancel.clone());
        async move {
            let mut decision = next.run(step).await?;
            let (StepDecision::Proceed(input), Some(tools)) = (&mut decision, tools) else {
                return Ok(decision);
            };
            for message in input {
                let Some(commands) = message.source.details.remove(WAITING) else { continue };
                let commands: Vec<String> = serde_json::from_value(commands)?;
                if let Some(Block::Text { text }) = message.content.first_mut() {
                    *text = expand(agent.ctx(), text, &commands, |it| {
                        tools.call_for_prompt(&agent, "bash", it, &cancel)
                    })
                    .await?;
                }
            }
            Ok(decision)
        }
    })?;
    Ok(())
}
