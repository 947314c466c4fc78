//! How a local command comes under its rules.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, mpsc};

use kernel::{Fault, Service};

use crate::Rules;

/// Makes the operating system enforce rules on a local command. Hold it while the command runs:
/// when it is dropped, it may end what is left.
pub trait Confiner: Send + Sync + 'static {
    /// The way to run `program` in `cwd`, and all its descendants, under `rules` or not at all.
    fn confine(
        &self,
        program: &Path,
        cwd: &Path,
        rules: &Arc<Rules>,
        notes: Notes,
    ) -> Result<Confined, Fault>;

    /// Whether it can give a command a `/tmp` of its own.
    fn has_private_tmp(&self) -> bool;

    /// Keeps whatever still runs with this [`Rules::temp`] from writing what `rules` protects, if it
    /// can mend a running command's sandbox. It calls `rules` only if there is one. This blocks.
    fn protect_running(&self, _temp: &Path, _rules: &dyn Fn() -> Result<Rules, Fault>) {}

    /// Ends whatever still runs with `folder` as its `/tmp`, which is about to go. This blocks.
    fn vacate_tmp(&self, _folder: &Path) {}
}

/// Takes lines for the command's standard error, that say what the sandbox has just refused.
pub type Notes = tokio::sync::mpsc::UnboundedSender<String>;

impl Service for dyn Confiner {
    const KEY: &'static str = "confiner";
}

/// A way into the sandbox. The caller adds the arguments and the environment.
pub enum Confined {
    /// This command runs the program.
    Command(Box<Command>),
    /// A new process takes this entry, and then becomes the program. Until then it may share the
    /// caller's memory, which is much quicker than a fork; so a confiner gives this only where
    /// none of its commands can trace another.
    Entry(Entry),
}

impl Confined {
    /// Whether the confiner follows all of the command's processes. It then stops them if they make
    /// one of [`Rules::forbidden`], and keeps the [`Notes`] open until the last has ended.
    pub fn is_watched(&self) -> bool {
        matches!(self, Self::Entry(entry) if entry.is_watched)
    }

    /// What the caller has to run when the command has exited.
    pub fn take_tidy(&mut self) -> Option<Tidy> {
        match self {
            Self::Command(_) => None,
            Self::Entry(entry) => entry.tidy.take(),
        }
    }

    /// Either way as a command.
    pub fn into_command(self, program: &Path) -> Command {
        match self {
            Self::Command(command) => *command,
            Self::Entry(entry) => {
                let mut command = Command::new(program);
                #[expect(unsafe_code)]
                // SAFETY: `Entry::new` asks for all that `pre_exec` does.
                unsafe {
                    command.pre_exec(entry.steps);
                }
                command
            }
        }
    }
}

impl From<Command> for Confined {
    fn from(command: Command) -> Self {
        Self::Command(command.into())
    }
}

/// The steps by which a new process confines itself and goes to its directory.
pub struct Entry {
    steps: Box<dyn Fn() -> io::Result<()> + Send + Sync>,
    /// Where the process is to be started, if it has to inherit a restriction from a thread.
    pub starter: Option<Starter>,
    /// See [`Confined::is_watched`].
    pub is_watched: bool,
    /// See [`Confined::take_tidy`].
    pub tidy: Option<Tidy>,
}

/// Undoes what a command was let do only for show, and gives a line on each thing. It blocks.
pub type Tidy = Box<dyn FnOnce() -> Vec<String> + Send + Sync>;

/// Takes work for the thread that starts commands.
pub type Starter = mpsc::Sender<Box<dyn FnOnce() + Send>>;

#[expect(unsafe_code)]
impl Entry {
    /// # Safety
    ///
    /// `steps` must only make system calls: it may not allocate, lock, panic, or write to any
    /// memory but its stack.
    pub unsafe fn new(steps: impl Fn() -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { steps: Box::new(steps), starter: None, is_watched: false, tidy: None }
    }

    /// Calls `start`, which starts the process, on the right thread, and waits for it.
    pub fn start<T: Send + 'static>(
        mut self,
        start: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let Some(starter) = self.starter.take() else { return start(&self) };
        let (report, outcome) = mpsc::sync_channel(1);
        // If the thread has gone, so has the sender, and the wait fails.
        let _ = starter.send(Box::new(move || drop(report.send(start(&self)))));
        outcome.recv().map_err(io::Error::other)?
    }

    /// Confines the calling process for good.
    pub fn take(&self) -> io::Result<()> {
        (self.steps)()
    }
}
