//! Changes settings in the user's patch, and brings a running tree up to date with its patches.

mod command;
mod edit;
mod invariant;
mod live;
mod reload;

use std::path::PathBuf;

use kernel::Fault;
use launch::Launch;
use profiles::Profiles;

pub use live::LiveSettings;
pub use reload::{LiveTree, Recipe};

/// The arguments of `dsh config`.
pub fn arguments() -> clap::Command {
    <command::Args as clap::CommandFactory>::command()
}

/// Runs `dsh config` on the home patch, or with `in_profile` on the profile's.
pub fn run(
    profiles: &Profiles,
    launch: &Launch,
    patches: &[PathBuf],
    in_profile: bool,
) -> Result<u8, Fault> {
    profiles.profile(launch)?;
    let [of_profile, of_home] = profiles::layers::standing(launch);
    command::Settings {
        profiles,
        launch,
        patches,
        file: if in_profile { of_profile } else { of_home },
    }
    .run()
}
