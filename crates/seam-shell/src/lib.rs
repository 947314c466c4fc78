//! Shell commands whose output is safe to show to a model, however much there is.

mod invariant;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kernel::Fault;
use seam_agent::Agent;
pub use seam_process::Exit;
use seam_sandbox::Confinement;

/// Runs each script in a fresh shell.
#[async_trait]
pub trait Shell: Send + Sync + 'static {
    /// How long to wait for a command, given what the caller asks for.
    fn timeout(&self, asked: Option<Duration>) -> Duration;

    /// Starts `script` in `cwd`. It ends with `agent` at the latest.
    async fn start(
        &self,
        agent: &Agent,
        script: &str,
        cwd: PathBuf,
        within: Confinement,
    ) -> Result<Arc<dyn Running>, Fault>;
}

impl kernel::Service for dyn Shell {
    const KEY: &'static str = "shell";
}

/// Shell code that runs before each command of a session and its subagents, such as the `export`
/// lines of a hook. It is local to the root session.
#[derive(Default)]
pub struct Preamble(pub parking_lot::Mutex<String>);

/// A command has written to either of its streams. It is for display, and is not logged.
#[non_exhaustive]
pub struct Printed {
    /// The command.
    pub script: Arc<str>,
    /// What it wrote, which may end inside a character.
    pub bytes: Vec<u8>,
}

impl Printed {
    /// See the fields.
    pub fn new(script: Arc<str>, bytes: Vec<u8>) -> Self {
        Self { script, bytes }
    }
}

impl kernel::Event for Printed {
    const NAME: &'static str = "shell/printed";
    type Mode = kernel::Emit;
    type Out = ();
}

/// A command that has been started.
#[async_trait]
pub trait Running: Send + Sync + 'static {
    /// Waits for the shell to exit, not for children that it leaves behind. Safe to cancel.
    async fn exited(&self) -> Exit;

    /// Standard output and standard error since the last call.
    fn take_output(&self) -> [Captured; 2];

    /// Whether the output that has not been taken yet has `text`.
    fn has_printed(&self, text: &str) -> bool;

    /// The end of both streams, for a person. It takes nothing away.
    fn recent_output(&self) -> String {
        String::new()
    }

    /// Ends the command and its children.
    fn stop(&self);
}

/// One stream's output.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Captured {
    /// Its start and its end as a terminal would show them, for the model.
    pub shown: text::Ends,
    /// How many bytes of both streams the model should get.
    pub room: usize,
    /// Its end as it was written, with invalid bytes replaced.
    pub text: String,
    /// How many bytes before it were left out.
    pub omitted: u64,
    /// Where the stream is saved from its start, if it is long and could be.
    pub spill: Option<Spilled>,
}

/// A file that holds a stream's output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spilled {
    /// The file.
    pub path: PathBuf,
    /// Whether it has all of it, rather than only the start.
    pub whole: bool,
}
