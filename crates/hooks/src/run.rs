//! Runs one hook's command.

use std::path::Path;
use std::time::Duration;

use kernel::Fault;
use seam_agent::Agent;
use seam_process::{Command, Exit, Input, Process, ProcessEvent};
use seam_sandbox::Confinement;
use seam_session::CallId;
use tokio::io::AsyncReadExt;

use crate::Runner;
use crate::file::Script;

const MAX_OUTPUT_BYTES: usize = 1024 * 1024;
const MAX_VARIABLES_BYTES: usize = 64 * 1024;

pub(crate) struct Job {
    pub(crate) script: Script,
    pub(crate) input: String,
    pub(crate) is_confined: bool,
    /// Whether it gets a `CLAUDE_ENV_FILE`.
    pub(crate) sets_variables: bool,
}

pub(crate) struct Ended {
    pub(crate) exit: Exit,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Runner {
    /// Dropping this ends the command.
    pub(crate) async fn run(
        &self,
        agent: &Agent,
        job: &Job,
        project: &Path,
    ) -> Result<Ended, Fault> {
        let default = Duration::from_millis(self.config.default_timeout_ms.get());
        let limit = job.script.timeout.unwrap_or(default);
        let variables = match job.sets_variables {
            true => Some(
                self.fs.temp_folder(agent.ctx()).await?.join(format!("hook-{}", CallId::random())),
            ),
            false => None,
        };
        let process = self.spawn(agent, job, project, variables.as_deref()).await?;
        let ended = tokio::time::timeout(limit, converse(process, job.input.clone())).await;
        let ended = ended.map_err(|_| format!("it took over {limit:?}; raise its `timeout`"))??;
        if let Some(file) = variables {
            self.keep_variables(agent, &file).await?;
        }
        Ok(ended)
    }

    /// They are kept in memory, since the agent can write where the file is.
    async fn keep_variables(&self, agent: &Agent, file: &Path) -> Result<(), Fault> {
        let (reader, mut lines) = match self.fs.open(file, &Confinement::none()).await {
            Err(seam_fs::FsError::NotFound(_)) => return Ok(()),
            opened => (opened?.reader, String::new()),
        };
        reader.take(MAX_VARIABLES_BYTES as u64 + 1).read_to_string(&mut lines).await?;
        let preamble = agent.session().root().local::<seam_shell::Preamble>();
        let mut preamble = preamble.0.lock();
        if !preamble.ends_with(&format!("{lines}\n")) {
            if preamble.len() + lines.len() > MAX_VARIABLES_BYTES {
                return Err(format!(
                    "CLAUDE_ENV_FILE may have at most {MAX_VARIABLES_BYTES} bytes"
                )
                .into());
            }
            *preamble += &(lines + "\n");
        }
        Ok(())
    }

    async fn spawn(
        &self,
        agent: &Agent,
        job: &Job,
        project: &Path,
        variables: Option<&Path>,
    ) -> Result<Process, Fault> {
        // Its relative paths must not depend on where the agent has gone.
        let workspace = agent.session().workspace();
        let folder = if job.is_confined && workspace.starts_with(project) {
            project.into()
        } else {
            workspace
        };
        let mut command = Command::new("bash", folder, Confinement::none());
        (command.args, command.input) =
            (vec!["-c".into(), job.script.command.clone()], Input::Pipe);
        let path = |path: &Path| self.launch.path(path).display().to_string();
        let project = self.config.project_dir.as_deref().unwrap_or(project);
        command.env.push(("CLAUDE_PROJECT_DIR".into(), path(project)));
        command.env.extend(variables.map(|file| ("CLAUDE_ENV_FILE".into(), path(file))));
        let root = self.config.plugin_root.as_deref();
        command.env.extend(root.map(|root| ("CLAUDE_PLUGIN_ROOT".into(), path(root))));
        let data = root.and_then(|root| self.launch.data_of_bundle(root).ok());
        command.env.extend(data.map(|data| ("CLAUDE_PLUGIN_DATA".into(), path(&data))));
        if job.is_confined {
            // It may run more of the project than trust pins, and the agent can edit that.
            command.confinement = self.sandbox.standing(agent.session());
            let temp = self.fs.temp_folder(agent.ctx()).await?;
            command.env.push(("TMPDIR".into(), temp.display().to_string()));
            command.confinement.temp = Some(temp);
            return self.world.spawn(agent.ctx(), command).await;
        }
        // In a remote world, the folder is not here.
        if !command.cwd.is_dir() {
            command.cwd = self.launch.home.clone();
        }
        self.own.spawn(agent.ctx(), command).await
    }
}

async fn converse(process: Process, text: String) -> Result<Ended, Fault> {
    let Process { mut events, input, stop, .. } = process;
    let ending = stop.drop_guard();
    // The channel has room for this, and a hook need not read it.
    let _ = input.send(text.into()).await;
    drop(input);
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    while stdout.len() + stderr.len() <= MAX_OUTPUT_BYTES {
        match events.recv().await.ok_or("it was ended")? {
            ProcessEvent::Stdout(bytes) => stdout.extend(bytes),
            ProcessEvent::Stderr(bytes) => stderr.extend(bytes),
            ProcessEvent::Exited(exit) => {
                ending.disarm();
                let [stdout, stderr] = [stdout, stderr]
                    .map(|bytes| text::without_bom(&String::from_utf8_lossy(&bytes)).trim().into());
                return Ok(Ended { exit, stdout, stderr });
            }
        }
    }
    Err(format!("it printed over {MAX_OUTPUT_BYTES} bytes").into())
}
