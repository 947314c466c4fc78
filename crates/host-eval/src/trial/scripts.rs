//! A task's scripts. They run in the agent's world, and on this machine in its sandbox, since a
//! verifier runs what the agent has written.

use std::path::{Path, PathBuf};

use eval_report::Verdict;
use eval_suite::{Packing, Task};
use kernel::{CancellationToken, Fault};
use seam_process::{Command, Exit, Input, ProcessEvent, UNATTENDED};
use seam_sandbox::{Confinement, Mode, Network};
use serde_json::{Map, Value};

use super::TrialHost;

const OUTPUT_BYTES: usize = 4096;
const REQUIRE: &str =
    r#"for it; do command -v -- "$it" >/dev/null || { echo "install $it"; exit 1; }; done"#;
const UPLOAD: &str =
    r#"rm -rf "$1"/* /logs/verifier/*; mkdir -p "$1" /logs/verifier && tar -xf - -C "$1""#;
const READ_REWARD: &str = "cd /logs/verifier && { cat reward.txt || cat reward.json; } 2>/dev/null";

pub(super) struct Scripts<'a> {
    pub(super) host: &'a TrialHost,
    pub(super) task: &'a Task,
    pub(super) stop: &'a CancellationToken,
}

pub(super) struct Ran {
    /// `None` if its time ran out.
    pub(super) exit: Option<Exit>,
    pub(super) output: String,
}

impl Ran {
    fn require_success(self, what: &str) -> Result<String, Fault> {
        match self.exit {
            Some(Exit::Code(0)) => Ok(self.output),
            Some(exit) => Err(format!("{what} has failed ({exit}): {}", self.output).into()),
            None => Err(format!("{what} has run out of time: {}", self.output).into()),
        }
    }
}

impl Scripts<'_> {
    /// Its first command also shows that the sandbox or the container works.
    pub(super) async fn set_up(&self) -> Result<(), Fault> {
        let mut args = vec!["-c", REQUIRE, "bash"];
        args.extend(self.task.requires.iter().map(String::as_str));
        self.bash(&args, None, Vec::new()).await?.require_success("the check for programs")?;
        if self.task.container.is_none() && self.task.has(Task::SETUP) {
            self.script(Task::SETUP).await?.require_success(Task::SETUP)?;
        }
        Ok(())
    }

    pub(super) async fn solve(&self) -> Result<(), Fault> {
        self.script(Task::SOLUTION).await?.require_success(Task::SOLUTION).map(drop)
    }

    pub(super) async fn cheat(&self, way: &str) -> Result<(), Fault> {
        self.bash(&["-c", include_str!("cheats.sh"), "bash", way], None, Vec::new())
            .await?
            .require_success(way)
            .map(drop)
    }

    /// Runs another harness, with a home folder of its own and the agent's time.
    pub(super) async fn harness(
        &self,
        script: &str,
        variables: Vec<(String, String)>,
    ) -> Result<Ran, Fault> {
        let script = format!("export HOME=$(mktemp -d)\nunset \"${{!XDG_@}}\"\n{script}");
        self.run(&["-c", &script], None, Vec::new(), variables, self.task.limits.for_agent()).await
    }

    /// A verifier that never ends has met code that never ends, which is the agent's failure.
    pub(super) async fn verify(&self) -> Result<Option<Verdict>, Fault> {
        if !self.task.has(Task::VERIFIER) {
            return Ok(None);
        }
        let Ran { exit, mut output } = self.script(Task::VERIFIER).await?;
        let reward = match exit {
            None => {
                output += "\nThe verifier has run out of time.";
                Some(0.0)
            }
            Some(_) if self.task.container.is_some() => {
                harbors_reward(&self.bash(&["-c", READ_REWARD], None, Vec::new()).await?.output)
            }
            Some(Exit::Code(0)) => {
                match output.lines().last().and_then(|it| it.strip_prefix("reward=")) {
                    Some(number) => number.trim().parse().ok(),
                    None => Some(1.0),
                }
            }
            Some(_) => Some(0.0),
        };
        match reward.filter(|reward| (0.0..=1.0).contains(reward)) {
            Some(reward) => Ok(Some(Verdict { reward, output })),
            None => Err(format!("the verifier has given no reward from 0 to 1: {output}").into()),
        }
    }

    /// Runs a script of the task, which can read its own folder and no more of the task.
    async fn script(&self, name: &str) -> Result<Ran, Fault> {
        let part = name.split('/').next().unwrap_or(name);
        let own = self.task.folder.join(part);
        if self.task.container.is_none() {
            let file = self.task.folder.join(name);
            return self.bash(&[&file.to_string_lossy()], Some(&own), Vec::new()).await;
        }
        let (archive, there) = (eval_suite::pack(&own, Packing::All, "")?, format!("/{part}"));
        let upload = self.bash(&["-c", UPLOAD, "bash", &there], None, archive).await?;
        upload.require_success("the copy into the container")?;
        self.bash(&[&format!("/{name}")], None, Vec::new()).await
    }

    async fn confinement(
        &self,
        workspace: &Path,
        shown: Option<&Path>,
    ) -> Result<Confinement, Fault> {
        if self.task.container.is_some() {
            return Ok(Confinement::none());
        }
        let mut within = self.host.policy.read_only(workspace);
        (within.mode, within.network) = (Mode::WorkspaceWrite, Network::On);
        within.temp = Some(self.host.fs.temp_folder(&self.host.ctx).await?);
        within.places.readable.extend(shown.map(|it| it.to_string_lossy().replace('$', "$$")));
        Ok(within)
    }

    async fn bash(
        &self,
        args: &[&str],
        shown: Option<&Path>,
        input: Vec<u8>,
    ) -> Result<Ran, Fault> {
        self.run(args, shown, input, Vec::new(), self.task.limits.for_script()).await
    }

    async fn run(
        &self,
        args: &[&str],
        shown: Option<&Path>,
        input: Vec<u8>,
        variables: Vec<(String, String)>,
        limit: std::time::Duration,
    ) -> Result<Ran, Fault> {
        let TrialHost { ctx, launch, processes, .. } = self.host;
        let workspace: PathBuf = seam_host::workspace_for(ctx, &launch.cwd)?;
        let within = self.confinement(&workspace, shown).await?;
        let mut command = Command::new("bash", workspace, within);
        command.args = args.iter().map(|arg| arg.to_string()).collect();
        command.env = UNATTENDED.map(|(name, value)| (name.into(), value.into())).into();
        command.env.extend(variables);
        command.input = Input::Pipe;
        let mut process = processes.spawn(ctx, command).await?;
        let end_if_late = process.stop.drop_guard();

        let feed = async move {
            for chunk in input.chunks(64 * 1024) {
                // Its exit code tells if it has stopped reading too soon.
                let _ = process.input.send(chunk.to_vec().into()).await;
            }
            drop(process.input);
        };
        let mut output = Vec::new();
        let follow = async {
            loop {
                match process.events.recv().await {
                    Some(ProcessEvent::Stdout(it) | ProcessEvent::Stderr(it)) => output.extend(it),
                    Some(ProcessEvent::Exited(exit)) => return exit,
                    None => return Exit::Lost,
                }
                output.drain(..output.len().saturating_sub(OUTPUT_BYTES));
            }
        };
        let both = futures::future::join(feed, follow);
        let timed = tokio::time::timeout(limit, both);
        let exit = match self.stop.run_until_cancelled(timed).await.ok_or("it was stopped")? {
            Ok(((), Exit::Lost)) => return Err(Exit::Lost.to_string().into()),
            Ok(((), exit)) => {
                // A server that the set-up has started is to live on.
                end_if_late.disarm();
                Some(exit)
            }
            Err(_) => None,
        };
        Ok(Ran { exit, output: String::from_utf8_lossy(&output).trim_end().into() })
    }
}

/// A number, or an object with `reward` or with one number.
fn harbors_reward(text: &str) -> Option<f64> {
    text.trim().parse().ok().or_else(|| {
        let metrics: Map<String, Value> = serde_json::from_str(text).ok()?;
        metrics.get("reward").or(metrics.values().next().filter(|_| metrics.len() == 1))?.as_f64()
    })
}
