//! How a local command comes under its rules.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use kernel::{Fault, Service};

use crate::Rules;

/// Makes the operating system enforce rules on a local command.
pub trait Confiner: Send + Sync + 'static {
    /// The way to run `program` in `cwd`, and all its descendants, under `rules` or not at all.
    fn confine(
        &self,
        program: &Path,
        cwd: &Path,
        rules: &Rules,
        notes: Notes,
    ) -> Result<Confined, Fault>;

    /// Whether it can give a command a `/tmp` of its own.
    fn has_private_tmp(&self) -> bool;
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
    /// Either way as a command.
    pub fn into_command(self, program: &Path) -> Command {
        match self {
            Self::Command(command) => *command,
            Self::Entry(entry) => {
                let mut command = Command::new(program);
                #[expect(unsafe_code)]
                // SAFETY: `Entry::new` asks for all that `pre_exec` does.
                unsafe {
                    command.pre_exec(entry.0);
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
pub struct Entry(Box<dyn Fn() -> io::Result<()> + Send + Sync>);

#[expect(unsafe_code)]
impl Entry {
    /// # Safety
    ///
    /// `steps` must only make system calls: it may not allocate, lock, panic, or write to any
    /// memory but its stack.
    pub unsafe fn new(steps: impl Fn() -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self(Box::new(steps))
    }

    /// Confines the calling process for good.
    pub fn take(&self) -> io::Result<()> {
        self.0()
    }
}
