//! Runs each script with a fresh `bash -c`, in whatever world the process seam leads to.

mod capture;
mod invariant;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_agent::Agent;
use seam_process::{Command, Process, ProcessEvent, Processes, UNATTENDED};
use seam_sandbox::Confinement;
use seam_shell::{Captured, Exit, Printed, Running, Shell};
use seam_spill::Spills;
use tokio::sync::SetOnce;

use capture::{Recorder, Tail};

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// How long to wait for a command that names no time.
    timeout_ms: u64,
    /// The longest wait that a command can ask for.
    max_timeout_ms: u64,
    /// How much output the model gets, half from each end.
    max_shown_bytes: usize,
    /// How much of the end of each stream is kept for programs. The model gets no more.
    max_output_bytes: usize,
    /// The time between asking a command to stop and killing it.
    grace_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            timeout_ms: 120_000,
            max_timeout_ms: 600_000,
            max_shown_bytes: 12_000,
            max_output_bytes: 64_000,
            grace_ms: 3000,
        }
    }
}

/// Provides the shell.
pub struct Bash {
    config: Config,
    launch: Use<Launch>,
    processes: Use<dyn Processes>,
    spills: Late<dyn Spills>,
    secrets: Late<dyn seam_credentials::Secrets>,
}

impl Plugin for Bash {
    const NAME: &'static str = "bash-sandbox";
    const PROVIDES: &'static [&'static str] = &[<dyn Shell>::KEY];
    type Config = Config;
    type Needs =
        (Use<Launch>, Use<dyn Processes>, Late<dyn Spills>, Late<dyn seam_credentials::Secrets>);

    async fn start(
        ctx: Ctx,
        (launch, processes, spills, secrets): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        ctx.provide::<dyn Shell>(Arc::new(Self { config, launch, processes, spills, secrets }))?;
        Ok(())
    }
}

#[async_trait]
impl Shell for Bash {
    fn timeout(&self, asked: Option<Duration>) -> Duration {
        let default = Duration::from_millis(self.config.timeout_ms);
        asked.unwrap_or(default).min(Duration::from_millis(self.config.max_timeout_ms))
    }

    async fn start(
        &self,
        agent: &Agent,
        script: &str,
        cwd: PathBuf,
        within: Confinement,
    ) -> Result<Arc<dyn Running>, Fault> {
        let mut command = Command::new("bash", cwd, within);
        // In its arguments, the script would be found by its own `pgrep -f`, or killed by `pkill -f`.
        command.args = vec!["-c".into(), "export -n DSH_SCRIPT; eval -- \"$DSH_SCRIPT\"".into()];
        command.env = self.variables(agent);
        command.env.push(("DSH_SCRIPT".into(), script.into()));
        let preamble = agent.session().root().local::<seam_shell::Preamble>().0.lock().clone();
        if !preamble.is_empty() {
            command.args[1].insert_str(0, "export -n DSH_PREAMBLE; eval -- \"$DSH_PREAMBLE\"; ");
            command.env.push(("DSH_PREAMBLE".into(), preamble));
        }
        command.grace = Duration::from_millis(self.config.grace_ms);
        let Process { mut events, stop, .. } = self.processes.spawn(agent.ctx(), command).await?;

        let recorder = |label| {
            Recorder::new(
                label,
                self.config.max_output_bytes,
                self.config.max_shown_bytes.min(self.config.max_output_bytes),
                agent.session().id(),
                self.spills.get(),
            )
        };
        let (mut stdout, mut stderr) = (recorder("stdout"), recorder("stderr"));
        let run = Arc::new(Run {
            tails: [stdout.tail(), stderr.tail()],
            recent: Mutex::default(),
            exit: SetOnce::new(),
            stop,
        });
        let (running, ctx, script) = (run.clone(), agent.ctx().clone(), Arc::<str>::from(script));
        let (secrets, session) = (self.secrets.get(), agent.session().clone());
        agent.ctx().spawn("capture", |_| async move {
            // Masked here, a secret reaches no spill, and is not cut in two with the output.
            let (mut unshown_out, mut unshown_err) = (Vec::new(), Vec::new());
            let exit = loop {
                let (stream, unshown, bytes) = match events.recv().await {
                    Some(ProcessEvent::Stdout(bytes)) => (&mut stdout, &mut unshown_out, bytes),
                    Some(ProcessEvent::Stderr(bytes)) => (&mut stderr, &mut unshown_err, bytes),
                    Some(ProcessEvent::Exited(exit)) => break exit,
                    None => break Exit::Code(-1),
                };
                unshown.extend(bytes);
                let bytes =
                    secrets.as_ref().map(|it| it.mask(&session)).unwrap_or_default().drain(unshown);
                stream.record(&bytes).await;
                run.remember(&bytes);
                ctx.emit(&Printed::new(script.clone(), bytes));
            };
            stdout.record(&unshown_out).await;
            stderr.record(&unshown_err).await;
            Ok(run.exit.set(exit)?)
        })?;
        Ok(running)
    }
}

impl Bash {
    fn variables(&self, agent: &Agent) -> Vec<(String, String)> {
        let Launch { home, profile, .. } = &*self.launch;
        let profile_folder = home.join("profiles").join(profile);
        let (home, profile_folder) = (home.to_string_lossy(), profile_folder.to_string_lossy());
        let facts = [
            ("DSH_HOME", &*home),
            ("DSH_PROFILE", profile),
            ("DSH_PROFILE_DIR", &profile_folder),
            ("DSH_SESSION_ID", agent.session().id().as_str()),
        ];
        UNATTENDED
            .into_iter()
            .chain(facts)
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }
}

struct Run {
    tails: [Arc<Mutex<Tail>>; 2],
    recent: Mutex<std::collections::VecDeque<u8>>,
    exit: SetOnce<Exit>,
    stop: CancellationToken,
}

impl Run {
    const RECENT_BYTES: usize = 32 * 1024;

    fn remember(&self, bytes: &[u8]) {
        let mut recent = self.recent.lock();
        recent.extend(&bytes[bytes.len().saturating_sub(Self::RECENT_BYTES)..]);
        let excess = recent.len().saturating_sub(Self::RECENT_BYTES);
        recent.drain(..excess);
    }
}

#[async_trait]
impl Running for Run {
    async fn exited(&self) -> Exit {
        *self.exit.wait().await
    }

    fn take_output(&self) -> [Captured; 2] {
        let is_over = self.exit.initialized();
        self.tails.each_ref().map(|tail| tail.lock().take(is_over))
    }

    fn recent_output(&self) -> String {
        String::from_utf8_lossy(self.recent.lock().make_contiguous()).into()
    }

    fn has_printed(&self, text: &str) -> bool {
        self.tails.iter().any(|tail| tail.lock().contains(text))
    }

    fn stop(&self) {
        self.stop.cancel();
    }
}
