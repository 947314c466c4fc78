//! Where installed bundles keep the files that agents are given.

use std::path::PathBuf;

use kernel::Ctx;
use serde::{Deserialize, Serialize};

/// One bundle. Each place is a folder or a single file, on the user's machine.
#[derive(Debug, Clone, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bundle {
    /// Its name.
    pub name: String,
    /// Its folder.
    pub folder: PathBuf,
    /// Its skills.
    pub skills: Vec<PathBuf>,
    /// Its slash commands.
    pub commands: Vec<PathBuf>,
    /// Its definitions of subagents.
    pub agents: Vec<PathBuf>,
    /// Its presets.
    pub presets: Vec<PathBuf>,
    /// Its instruction files.
    pub instructions: Vec<PathBuf>,
}

impl Bundle {
    /// The bundles that `ctx`'s scope has, in the order in which they apply.
    pub fn all(ctx: &Ctx) -> Vec<Self> {
        let wanted = BundlesWanted(Default::default());
        ctx.emit(&wanted);
        wanted.0.into_inner()
    }
}

/// The bundles are being listed. Each listener adds its own.
pub struct BundlesWanted(parking_lot::Mutex<Vec<Bundle>>);

impl BundlesWanted {
    /// Adds one.
    pub fn add(&self, bundle: Bundle) {
        self.0.lock().push(bundle);
    }
}

impl kernel::Event for BundlesWanted {
    const NAME: &'static str = "bundles/list";
    type Mode = kernel::Emit;
    type Out = ();
}
