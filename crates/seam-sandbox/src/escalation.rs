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

/// How the model can get more access after a denial.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// It repeats the call with an [`Escalation`].
    Repeat,
    /// It has to look elsewhere, since a shell that lasts keeps the sandbox that it began in.
    Elsewhere,
}

impl Remedy {
    /// `wider` names the modes that would do.
    pub(crate) fn advice(self, wider: &str) -> String {
        match self {
            Self::Repeat => format!(
                "If the task needs this access, repeat the call with sandbox_permissions {wider} \
                 and a justification."
            ),
            Self::Elsewhere => "This shell cannot be given more access. If the task needs it, use \
                another shell tool if one takes sandbox_permissions, or else ask the user."
                .into(),
        }
    }
}

pub(crate) const FULL_ACCESS: &str = "\"danger-full-access\"";

impl Confinement {
    /// What the model is told when a write has been refused.
    pub fn denial(&self) -> String {
        self.file_denial(Remedy::Repeat)
    }

    /// What the model is told when it has asked to read a secret.
    pub fn secret_denial(&self) -> String {
        format!("{} It may hold secrets. If the task needs it, ask the user.", self.marker("file"))
    }

    /// What the model is told when a call has found the network closed.
    pub fn network_denial(&self, remedy: Remedy) -> String {
        let advice = remedy.advice(FULL_ACCESS);
        format!("{} {advice} The user can also type /network listed.", self.marker("network"))
    }

    pub(crate) fn file_denial(&self, remedy: Remedy) -> String {
        let advice = remedy.advice(match self.mode {
            Mode::ReadOnly => {
                "\"workspace-write\" (or \"danger-full-access\" outside the workspace)"
            }
            _ => FULL_ACCESS,
        });
        let scratch = self
            .temp
            .as_ref()
            .map(|temp| format!(" Scratch files can go in $TMPDIR, which is {}.", temp.display()));
        let narrower = match (self.mode, remedy) {
            (Mode::WorkspaceWrite, Remedy::Repeat) => {
                " If one more folder is enough, name it in sandbox_folder instead."
            }
            (Mode::WorkspaceWrite, Remedy::Elsewhere) => {
                " The user can open one more folder with --add-dir or sandbox-policy.writable."
            }
            _ => "",
        };
        format!("{}{} {advice}{narrower}", self.marker("file"), scratch.unwrap_or_default())
    }

    pub(crate) fn marker(&self, what: &str) -> String {
        format!("[sandbox: {what} access denied under {} mode]", self.mode)
    }
}
