//! Typing into a terminal, reading it and signalling it.

use std::sync::Arc;

use async_trait::async_trait;
use kernel::Fault;
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_jobs::Job;
use seam_sandbox::{Ran, Remedy};
use seam_terminal::{Opened, Settled};
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind};
use serde::Deserialize;
use serde_json::json;

use crate::rights::NoStaleRights;
use crate::{TerminalTools, said, status};

const LINES_READ: usize = 500;

pub(crate) struct Type(pub(crate) TerminalTools);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TypeArgs {
    #[serde(rename = "sessionId")]
    session_id: String,
    text: String,
    /// Whether to press Enter after it; by default, yes.
    submit: Option<bool>,
    /// Return at once with a job that ends at the next prompt.
    #[serde(default)]
    run_in_background: bool,
}

impl Tool for Type {
    const NAME: &'static str = "terminal_send";
    const KIND: ToolKind = ToolKind::Run;
    type Args = TypeArgs;

    fn description(&self) -> String {
        "Type into a terminal, and get its output once it prompts or falls silent.".into()
    }

    fn declare(args: TypeArgs, _: &Agent, call: &mut Declaration) {
        call.command = Some(args.text);
    }

    async fn run(&self, args: TypeArgs, call: &Invocation) -> Result<Output, Fault> {
        let opened = self.0.terminals.get(&call.agent, &args.session_id)?;
        NoStaleRights::check(&opened.within, &self.0.policy.confinement(call).await?)?;
        let jobs = args.run_in_background.then(|| self.0.jobs.get().ok_or("jobs are turned off"));
        let jobs = jobs.transpose()?;
        jobs.iter().try_for_each(|jobs| jobs.check_room(&call.agent))?;
        let enter = if args.submit.unwrap_or(true) { "\r" } else { "" };
        opened.terminal.type_in(&format!("{}{enter}", args.text)).await?;
        if let Some(jobs) = jobs {
            let job = jobs.adopt(&call.agent, "pty", &args.text, UntilPrompt(opened))?;
            return Ok(Output::new(
                format!("started background job {}", job.id),
                json!({ "jobId": job.id }),
            ));
        }
        let wait = match call.cancel().run_until_cancelled(opened.terminal.settle(true)).await {
            Some(Settled::Prompt) => "stdin_read",
            Some(Settled::Quiet) => "inferred_idle",
            Some(Settled::Timeout) => "timeout",
            Some(Settled::Exited) => "session_exit",
            None => "cancelled",
        };
        let (output, status) = (opened.terminal.take_output(), status(&opened));
        let shown = with_hint(&opened, &args.text, &output);
        let text = format!("{shown}\n[wait: {wait}]\n[session: {status}]");
        Ok(Output::new(text, json!({ "output": output, "wait": wait, "status": status })))
    }
}

/// A terminal gives no exit code, so any command may have failed.
fn with_hint(opened: &Opened, command: &str, output: &str) -> String {
    let ran = Ran { command, output, has_failed: true, code: None };
    let hint = opened.within.hint(&ran, Remedy::Elsewhere);
    hint.map_or(output.into(), |hint| format!("{output}\n{hint}"))
}

struct UntilPrompt(Arc<Opened>);

#[async_trait]
impl Job for UntilPrompt {
    async fn ended(&self) -> Result<String, String> {
        match self.0.terminal.settle(false).await {
            Settled::Exited => Err(status(&self.0)),
            _ => Ok("back at the prompt".into()),
        }
    }

    fn take_output(&self) -> String {
        with_hint(&self.0, "", &self.0.terminal.take_output())
    }

    fn kill(&self) {
        self.0.terminal.signal(seam_terminal::Signal::Interrupt);
    }
}

pub(crate) struct Read(pub(crate) TerminalTools);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReadArgs {
    session_id: String,
    /// How many of the newest lines to skip.
    offset: Option<usize>,
    /// The most lines to show.
    count: Option<usize>,
}

impl Tool for Read {
    const NAME: &'static str = "terminal_read";
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = ReadArgs;

    fn description(&self) -> String {
        "Read a terminal's latest lines, without typing.".into()
    }

    async fn run(&self, args: ReadArgs, call: &Invocation) -> Result<Output, Fault> {
        let opened = self.0.terminals.get(&call.agent, &args.session_id)?;
        let lines = opened.terminal.scrollback();
        let (total, count) = (lines.len(), args.count.unwrap_or(LINES_READ));
        let from = args.offset.unwrap_or(0).min(total);
        let to = from.saturating_add(count).min(total);
        let shown = with_hint(&opened, "", &lines[total - to..total - from].join("\n"));
        said(format!("{shown}\n[lines: {from}-{to} of {total}]"))
    }
}

pub(crate) struct Signal(pub(crate) TerminalTools);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SignalArgs {
    session_id: String,
    #[schemars(extend("enum" = ["SIGINT", "SIGTERM", "SIGKILL", "SIGTSTP", "SIGHUP"]))]
    signal: String,
}

impl Tool for Signal {
    const NAME: &'static str = "terminal_signal";
    type Args = SignalArgs;

    fn description(&self) -> String {
        "Signal the job in a terminal's foreground.".into()
    }

    async fn run(&self, args: SignalArgs, call: &Invocation) -> Result<Output, Fault> {
        use seam_terminal::Signal::{HangUp, Interrupt, Kill, Suspend, Terminate};
        let terminal = &self.0.terminals.get(&call.agent, &args.session_id)?.terminal;
        terminal.signal(match &*args.signal {
            "SIGTERM" => Terminate,
            "SIGKILL" => Kill,
            "SIGTSTP" => Suspend,
            "SIGHUP" => HangUp,
            _ => Interrupt,
        });
        // Otherwise the prompt that follows would pass for the answer to the next input.
        call.cancel().run_until_cancelled(terminal.settle(true)).await;
        said(format!("sent {}\n{}", args.signal, terminal.take_output()))
    }
}
