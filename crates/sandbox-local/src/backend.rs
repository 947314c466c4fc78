//! The ways to enforce rules, and the choice among them.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use kernel::{Ctx, Fault};
use launch::Launch;
use seam_sandbox::{Confined, Rules};

use crate::bubblewrap::Bubblewrap;
use crate::seatbelt::Seatbelt;

/// How a backend reaches the rest of dsh while a command runs.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct Contact {
    pub(crate) ctx: Ctx,
    pub(crate) notes: seam_sandbox::Notes,
}

pub(crate) trait Backend: Send + Sync {
    fn confine(
        &self,
        program: &Path,
        cwd: &Path,
        rules: &Arc<Rules>,
        contact: Option<Contact>,
    ) -> Result<Confined, Fault>;

    /// Why it cannot hold commands to a list of hosts, if it cannot.
    fn lacks_list(&self) -> Option<String> {
        Some("only the backend `namespaces` can".into())
    }

    fn has_private_tmp(&self) -> bool {
        false
    }

    /// Whether commands can signal only each other.
    fn contains_signals(&self) -> bool {
        false
    }

    /// See [`seam_sandbox::Confiner::protect_running`].
    fn protect_running(&self, _temp: &Path, _: &dyn Fn() -> Result<Rules, Fault>, _: &Ctx) {}

    /// Ends all that commands have left running, or what has this folder as its `/tmp`. Returns
    /// how many processes that was.
    fn end_daemons(&self, _tmp: Option<&Path>) -> usize {
        0
    }

    /// What else does not work under it on this machine.
    fn flaw(&self) -> Option<&'static str> {
        None
    }

    /// Whether it can protect a path inside a writable folder.
    fn protects_inside(&self) -> bool {
        true
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Choice {
    #[default]
    Auto,
    Namespaces,
    Bubblewrap,
    Landlock,
    Seatbelt,
}

pub(crate) struct Chosen {
    pub(crate) name: String,
    pub(crate) backend: Box<dyn Backend>,
    /// Why no stronger one is used, ready to be appended to a sentence.
    pub(crate) passed_over: String,
}

impl Choice {
    /// The first backend that can run a command and keep it from writing.
    pub(crate) fn probe(self, launch: &Launch) -> Result<Chosen, String> {
        let candidates = match self {
            Self::Auto if cfg!(target_os = "macos") => &[Self::Seatbelt][..],
            Self::Auto => &[Self::Namespaces, Self::Bubblewrap, Self::Landlock],
            _ => &[self],
        };
        let mut passed_over = String::new();
        for candidate in candidates {
            let name = format!("{candidate:?}").to_lowercase();
            match candidate.open(launch).and_then(|backend| try_out(&*backend).map(|()| backend)) {
                Ok(backend) => return Ok(Chosen { name, backend, passed_over }),
                Err(cause) => passed_over += &format!("; {name}: {cause}"),
            }
        }
        Err(passed_over.trim_start_matches("; ").into())
    }

    fn open(self, launch: &Launch) -> Result<Box<dyn Backend>, Fault> {
        Ok(match self {
            #[cfg(target_os = "linux")]
            Self::Namespaces => Box::new(crate::linux::Namespaces::open()?),
            #[cfg(target_os = "linux")]
            Self::Landlock => Box::new(crate::linux::LandlockAlone::open()?),
            Self::Bubblewrap => Box::new(Bubblewrap::find(launch)?),
            Self::Seatbelt => Box::new(Seatbelt),
            _ => return Err("it needs Linux".into()),
        })
    }
}

fn try_out(backend: &dyn Backend) -> Result<(), Fault> {
    let (canary, shell) = (tempfile::NamedTempFile::new(), Path::new("/bin/sh"));
    let mut command =
        backend.confine(shell, "/".as_ref(), &Arc::default(), None)?.into_command(shell);
    // With nowhere to put the canary, this shows only that a command can start.
    command.args(["-c", "(echo escaped >\"$1\"); true", "sh"]);
    command.args(canary.iter().map(tempfile::NamedTempFile::path));
    let ran = command.env_clear().stdin(Stdio::null()).output()?;
    if !ran.status.success() {
        return Err(text::excerpt(&String::from_utf8_lossy(&ran.stderr), 200).into());
    }
    let written = canary.and_then(|canary| canary.as_file().metadata()).map_or(0, |it| it.len());
    // A backend can succeed and enforce nothing.
    if written == 0 { Ok(()) } else { Err("a trial command could write".into()) }
}
