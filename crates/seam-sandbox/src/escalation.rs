//! How the model asks for more, and how a denial tells it so.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Confinement, Mode};

/// The parameters by which one call asks for more. Flatten it into a tool's arguments.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Escalation {
    /// Only after a sandbox denial: asks the user to approve wider access for this call.
    #[schemars(with = "Option<String>", extend("enum" = ["workspace-write", "danger-full-access"]))]
    pub sandbox_permissions: Option<Mode>,
    /// The same, narrower: asks to write in just this folder too.
    pub sandbox_folder: Option<String>,
    /// Why that access is needed.
    pub justification: Option<String>,
}

impl Confinement {
    /// What the model is told when a write, or a command's access to a file, has been refused.
    pub fn denial(&self) -> String {
        let wider = match self.mode {
            Mode::ReadOnly => {
                "\"workspace-write\" (or \"danger-full-access\" outside the workspace)"
            }
            _ => "\"danger-full-access\"",
        };
        let scratch = self
            .temp
            .as_ref()
            .map(|temp| format!(" Scratch files can go in $TMPDIR, which is {}.", temp.display()));
        let narrower = match self.mode {
            Mode::WorkspaceWrite => {
                " If one more folder is enough, name it in sandbox_folder instead."
            }
            _ => "",
        };
        format!("{}{} {}{narrower}", self.marker("file"), scratch.unwrap_or_default(), retry(wider))
    }

    /// What the model is told when it has asked to read a secret.
    pub fn secret_denial(&self) -> String {
        format!("{} It may hold secrets. If the task needs it, ask the user.", self.marker("file"))
    }

    /// What the model is told when a command has found the network closed.
    pub fn network_denial(&self) -> String {
        format!(
            "{} {} The user can also type /network listed.",
            self.marker("network"),
            retry("\"danger-full-access\"")
        )
    }

    /// What the model is told when a command could not signal a process.
    pub fn process_denial(&self) -> String {
        format!(
            "{} A command can signal only processes that were started in the sandbox. {}",
            self.marker("process"),
            retry("\"danger-full-access\"")
        )
    }

    fn marker(&self, what: &str) -> String {
        format!("[sandbox: {what} access denied under {} mode]", self.mode)
    }
}

fn retry(wider: &str) -> String {
    format!(
        "If the task needs this access, repeat the call with sandbox_permissions {wider} and a \
         justification."
    )
}
