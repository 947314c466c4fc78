//! The `bash` tool.

mod invariant;
mod persistent;
mod report;

pub use persistent::PersistentBash;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use kernel::{Ctx, Fault, Late, Plugin, Use};
use report::Report;
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_jobs::{Job, Jobs};
use seam_sandbox::{Confinement, Escalation, SandboxPolicy};
use seam_session::CallStatus;
use seam_shell::{Exit, Running, Shell};
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;
use serde_json::json;

/// Settings.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Whether commands can run as background jobs.
    enable_run_in_background: bool,
    /// Whether a command that outlasts its timeout becomes a job, rather than being killed.
    promote_on_timeout: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { enable_run_in_background: true, promote_on_timeout: true }
    }
}

/// The arguments of `bash`.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// What the command does, in a few words.
    #[expect(dead_code, reason = "UIs read it from the logged call")]
    description: Option<String>,
    command: String,
    /// How long to wait for it.
    #[serde(rename = "timeoutMs")]
    #[schemars(range(min = 1))]
    timeout_ms: Option<u64>,
    /// Where to run it, if not in the working directory.
    workdir: Option<String>,
    /// Start it as a job and return at once; for servers and watchers.
    #[serde(default)]
    run_in_background: bool,
    #[serde(flatten)]
    _escalation: Escalation,
}

/// Registers the tool.
pub struct BashTool {
    config: Config,
    shell: Use<dyn Shell>,
    policy: Use<dyn SandboxPolicy>,
    jobs: Late<dyn Jobs>,
}

impl Plugin for BashTool {
    const NAME: &'static str = "tool-bash";
    type Config = Config;
    type Needs = (Use<Tools>, Use<dyn Shell>, Use<dyn SandboxPolicy>, Late<dyn Jobs>);

    async fn start(
        ctx: Ctx,
        (tools, shell, policy, jobs): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        tools.register(&ctx, Self { config, shell, policy, jobs })?;
        Ok(())
    }
}

impl Tool for BashTool {
    const NAME: &'static str = "bash";
    const KIND: ToolKind = ToolKind::Run;
    const IMPACT: Impact = Impact::Sandboxed;
    const RETURNS: &'static str = "{exitCode, stdout: {text}, stderr: {text}} | {jobId}";
    type Args = Args;

    fn description(&self) -> String {
        let promotes = self.config.enable_run_in_background && self.config.promote_on_timeout;
        format!(
            "Run a command in a fresh bash, with no input; cd and variables do not carry over. Returns its \
             output and any non-zero exit code. After {}s it {}.",
            self.shell.timeout(None).as_secs(),
            if promotes { "goes on as a background job" } else { "is killed" },
        )
    }

    fn hidden_parameters(&self) -> &[&str] {
        if self.config.enable_run_in_background { &[] } else { &["run_in_background"] }
    }

    fn declare(args: Args, agent: &Agent, call: &mut Declaration) {
        call.cwd = Some(seam_fs::locate(agent, args.workdir.as_deref().unwrap_or(".")));
        call.command = Some(args.command);
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let jobs = self.jobs.get().filter(|_| self.config.enable_run_in_background);
        if args.run_in_background {
            jobs.as_ref().ok_or("background jobs are turned off")?.check_room(&call.agent)?;
        }
        let (cwd, within) = (
            seam_fs::locate(&call.agent, args.workdir.as_deref().unwrap_or(".")),
            self.policy.confinement(call).await?,
        );
        let run = Run {
            shell: self
                .shell
                .start(&call.agent, &args.command, cwd.clone(), within.clone())
                .await?,
            within,
            command: args.command.as_str().into(),
            is_overdue: !args.run_in_background && args.timeout_ms.is_none(),
        };
        let to_job =
            |jobs: Arc<dyn Jobs>| jobs.adopt(&call.agent, "bash", &args.command, run.clone());

        if let Some(jobs) = jobs.clone().filter(|_| args.run_in_background) {
            let id = &to_job(jobs).inspect_err(|_| run.kill())?.id;
            return Ok(Output::new(
                format!("started background job {id}"),
                json!({ "kind": "background", "jobId": id, "cwd": cwd }),
            )
            .with_status(CallStatus::Background));
        }
        let timeout = self.shell.timeout(args.timeout_ms.map(Duration::from_millis));
        let waited = call.cancel().run_until_cancelled(run.wait(&call.agent, timeout)).await;
        let (timed_out, aborted) = (matches!(waited, Some(Err(_))), waited.is_none());
        if timed_out
            && let Some(Ok(job)) = jobs.filter(|_| self.config.promote_on_timeout).map(to_job)
        {
            return Ok(run.report().promoted(&job.id, &cwd, timeout));
        }
        if timed_out || aborted {
            run.kill();
        }
        let exit = run.shell.exited().await;
        Ok(run.report().finished(&report::Ending { exit, timed_out, aborted, timeout }, &cwd))
    }
}

#[derive(Clone)]
struct Run {
    shell: Arc<dyn Running>,
    within: Confinement,
    command: Arc<str>,
    is_overdue: bool,
}

impl Run {
    /// The time does not run out while the user is being asked about one of its connections.
    async fn wait(
        &self,
        agent: &Agent,
        limit: Duration,
    ) -> Result<Exit, tokio::time::error::Elapsed> {
        loop {
            let outcome = tokio::time::timeout(limit, self.shell.exited()).await;
            if outcome.is_ok() || !seam_sandbox::HostQuestions::are_open(agent.session()) {
                return outcome;
            }
        }
    }

    fn report(&self) -> Report<'_> {
        let [stdout, stderr] = self.shell.take_output();
        Report { stdout, stderr, within: &self.within, command: &self.command }
    }
}

#[async_trait]
impl Job for Run {
    async fn ended(&self) -> Result<String, String> {
        match self.shell.exited().await {
            Exit::Code(0) => Ok(Exit::Code(0).to_string()),
            exit => Err(exit.to_string()),
        }
    }

    fn take_output(&self) -> String {
        let exit = self.shell.exited().now_or_never();
        self.report().text(exit)
    }

    fn recent_output(&self) -> String {
        self.shell.recent_output()
    }

    fn has_printed(&self, text: &str) -> bool {
        self.shell.has_printed(text)
    }

    fn is_overdue(&self) -> bool {
        self.is_overdue
    }

    fn kill(&self) {
        self.shell.stop();
    }
}
