//! A `bash` tool whose shell lasts from call to call.

mod confinement;
mod shell;

use std::time::Duration;

use confinement::ConfinedAsAsked;
use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_process::{Exit, Processes};
use seam_sandbox::{Ran, Remedy, SandboxPolicy};
use seam_session::CallStatus;
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;
use shell::{Clipped, Ending, Shell};

use crate::report::add_line;

/// Settings.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// A command that takes longer is killed, with its shell.
    timeout_ms: u64,
    /// The bytes of output that are kept, half from each end.
    max_output_chars: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { timeout_ms: 300_000, max_output_chars: 16_000 }
    }
}

/// The arguments of `bash`.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    command: String,
}

/// Registers the tool.
pub struct PersistentBash {
    config: Config,
    processes: Use<dyn Processes>,
    policy: Use<dyn SandboxPolicy>,
}

impl Plugin for PersistentBash {
    const NAME: &'static str = "tool-bash-persistent";
    type Config = Config;
    type Needs = (Use<Tools>, Use<dyn Processes>, Use<dyn SandboxPolicy>);

    async fn start(ctx: Ctx, needs: Self::Needs, config: Config) -> Result<(), Fault> {
        let (tools, processes, policy) = needs;
        tools.register(&ctx, Self { config, processes, policy })?;
        Ok(())
    }
}

impl Tool for PersistentBash {
    const NAME: &'static str = "bash";
    const KIND: ToolKind = ToolKind::Run;
    const IMPACT: Impact = Impact::Sandboxed;
    type Args = Args;

    fn description(&self) -> String {
        format!(
            "Run a command in a bash shell that keeps its directory and variables between calls. \
             It has no input, and is killed after {}s; start servers with &.",
            self.config.timeout_ms / 1000
        )
    }

    fn declare(args: Args, _: &Agent, call: &mut Declaration) {
        call.command = Some(args.command);
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        if args.command.contains('\0') {
            return Err("a command cannot contain a NUL character".into());
        }
        let within = self.policy.confinement(call).await?;
        let kept = call.agent.session().local::<tokio::sync::Mutex<Option<Shell>>>();
        let (mut kept, mut text) = (kept.lock().await, String::new());
        if let Some(Err(why)) = kept.as_ref().map(|it| ConfinedAsAsked::check(&it.within, &within))
        {
            (*kept, text) = (None, format!("[this is a new shell: {why}]\n"));
        }
        let mut shell = match kept.take() {
            Some(shell) => shell,
            None => Shell::start(&*self.processes, call, within.clone()).await?,
        };
        let (mut output, limit) =
            (Clipped::new(self.config.max_output_chars), self.config.timeout_ms);
        let running = shell.run(&args.command, call.agent.session().cwd(), &mut output);
        let running = tokio::time::timeout(Duration::from_millis(limit), running);
        let ended = |how: String| format!("[{how}; the next call gets a new shell]");
        let ending = call.cancel().run_until_cancelled(running).await;
        let outcome = match &ending {
            Some(Ok(Ending::Finished(code))) if code == "0" => CallStatus::Completed,
            Some(Ok(Ending::Exited(Exit::Code(0)))) => CallStatus::Completed,
            Some(_) => CallStatus::Failed,
            None => CallStatus::Cancelled,
        };
        let code = match &ending {
            Some(Ok(Ending::Finished(code))) => code.parse().ok(),
            _ => None,
        };
        let status = match ending {
            Some(Ok(Ending::Finished(code))) => {
                *kept = Some(shell);
                format!("[Command finished with exit code {code}]")
            }
            Some(Ok(Ending::Exited(Exit::Code(code)))) => format!("[shell exited: code {code}]"),
            Some(Ok(Ending::Exited(Exit::Lost))) => return Err(Exit::Lost.to_string().into()),
            Some(Ok(Ending::Exited(exit))) => ended(exit.to_string()),
            Some(Err(_)) => ended(format!("timed out after {limit}ms")),
            None => ended("cancelled".into()),
        };
        let output = text::Folded::whole(&output.text());
        let has_failed = outcome == CallStatus::Failed;
        let ran = Ran { command: &args.command, output: &output, has_failed, code };
        text += &output;
        for line in within.hint(&ran, Remedy::Elsewhere).into_iter().chain([status]) {
            add_line(&mut text, &line);
        }
        Ok(Output::new(&text, text.as_str().into()).with_status(outcome))
    }
}
