//! The processes of the agent's world, which need not be this machine.

mod invariant;
mod stdio;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use kernel::{CancellationToken, Ctx, Fault, Service};
use seam_sandbox::Confinement;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

pub use stdio::{Epitaph, Stdio};

/// Variables for a shell, so that git waits for no person. Any for other programs could change what
/// a project's tests do.
pub const UNATTENDED: [(&str, &str); 4] = [
    ("DSH_SHELL", "1"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// A program to run. It gets the world's environment less its secrets.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Command {
    /// A name to find on `PATH`, or a path.
    pub program: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// The folder to run in.
    pub cwd: PathBuf,
    /// Variables to add.
    pub env: Vec<(String, String)>,
    /// What it reads from.
    pub input: Input,
    /// What it may touch.
    pub confinement: Confinement,
    /// The time between asking it to stop and killing it.
    pub grace: Duration,
}

impl Command {
    /// `program` with no arguments and an empty input.
    pub fn new(program: &str, cwd: PathBuf, confinement: Confinement) -> Self {
        let (program, grace, input) = (program.into(), Duration::from_secs(3), Input::Empty);
        Self { program, args: Vec::new(), cwd, env: Vec::new(), input, confinement, grace }
    }
}

/// A process's standard input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    /// Nothing.
    Empty,
    /// A pipe.
    Pipe,
    /// A terminal of its own. All its output is then [`ProcessEvent::Stdout`].
    Terminal {
        /// The width.
        columns: u16,
        /// The height.
        rows: u16,
    },
}

/// What can be sent to a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    /// `SIGINT`.
    Interrupt,
    /// `SIGTERM`.
    Terminate,
    /// `SIGKILL`.
    Kill,
    /// `SIGTSTP`.
    Suspend,
    /// `SIGHUP`.
    HangUp,
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// By itself, with this status.
    Code(i32),
    /// By this signal.
    Signal(i32),
    /// The link to its machine broke, which ends it.
    Lost,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code: {code}"),
            Self::Signal(signal) => write!(f, "killed by signal: {signal}"),
            Self::Lost => f.write_str("the link to the remote machine was lost"),
        }
    }
}

/// What a process does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ProcessEvent {
    /// It wrote to its standard output.
    Stdout(Bytes),
    /// It wrote to its standard error.
    Stderr(Bytes),
    /// It has ended, and all that it wrote has been delivered. Always the last event.
    Exited(Exit),
}

/// A running process.
pub struct Process {
    /// Its id on its machine.
    pub id: u32,
    /// Its output and its end. A process whose events are not read is made to wait.
    pub events: mpsc::Receiver<ProcessEvent>,
    /// Its input. Dropping this closes a pipe.
    pub input: mpsc::Sender<Bytes>,
    /// Signals for it and its children; on a terminal, for the job in the foreground.
    pub signals: mpsc::Sender<Signal>,
    /// Cancel this to end the process and its children.
    pub stop: CancellationToken,
}

/// Starts processes.
#[async_trait]
pub trait Processes: Send + Sync + 'static {
    /// Starts `command`. Children that it leaves running live on until `owner` unloads.
    async fn spawn(&self, owner: &Ctx, command: Command) -> Result<Process, Fault>;
}

impl Service for dyn Processes {
    const KEY: &'static str = "process";
}

/// Processes on the user's own machine, wherever the agent's world is: for programs that the user
/// has configured, such as hooks.
pub struct OwnProcesses(pub Arc<dyn Processes>);

impl Service for OwnProcesses {
    const KEY: &'static str = "ownProcess";
}

impl Deref for OwnProcesses {
    type Target = dyn Processes;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}
