//! The commands that need no running tree, and so can mend a set-up that does not start.

mod completions;
mod draft;
mod fetch;
mod invariant;
mod marketplace;
mod plugins;
mod profile;
mod project;
mod review;
mod trial;
pub mod worktree;

use std::path::PathBuf;

use clap::CommandFactory;
use kernel::Fault;
use launch::Launch;
use profiles::Profiles;

pub use profile::reset;

/// One of these commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setup {
    /// Prints completions for a shell, or the man page.
    Completions,
    /// Reads or changes a setting.
    Config,
    /// Adds, removes or lists a profile's bundles.
    Plugin,
    /// Lists, makes or shows profiles.
    Profile,
    /// Trusts the project's files, or stops doing so.
    Trust,
}

/// What a command is run with.
pub struct Context<'a> {
    /// What the binary ships.
    pub profiles: &'a Profiles,
    /// How it was started.
    pub launch: &'a Launch,
    /// The `--patch` files.
    pub patches: &'a [PathBuf],
    /// Whether the user has named the profile.
    pub names_profile: bool,
    /// Builds the whole command line.
    pub command_line: &'a dyn Fn() -> clap::Command,
}

impl Setup {
    /// All of them.
    pub const ALL: [Self; 5] =
        [Self::Completions, Self::Config, Self::Plugin, Self::Profile, Self::Trust];

    /// Its word on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Completions => "completions",
            Self::Config => "config",
            Self::Plugin => "plugin",
            Self::Profile => "profile",
            Self::Trust => "trust",
        }
    }

    /// One line for the help, and its arguments.
    pub fn describe(self) -> (&'static str, clap::Command) {
        match self {
            Self::Completions => {
                ("Print completions for a shell, or the man page", completions::Args::command())
            }
            Self::Config => ("Read and change settings", settings_local::arguments()),
            Self::Plugin => {
                ("Add, check, update, remove and list bundles", plugins::Args::command())
            }
            Self::Profile => ("List, make and show profiles", profile::Args::command()),
            Self::Trust => (
                "Let this project's own patch, hooks and MCP servers apply",
                project::Args::command(),
            ),
        }
    }

    /// Runs it, and returns the exit code.
    pub fn run(
        self,
        Context { profiles, launch, patches, names_profile, command_line }: Context,
    ) -> Result<u8, Fault> {
        match self {
            Self::Completions => completions::run(command_line(), launch),
            Self::Config => settings_local::run(profiles, launch, patches, names_profile),
            Self::Plugin => {
                plugins::run(&draft::Place { profiles, launch, is_shared: !names_profile })
            }
            Self::Profile => profile::run(profiles, launch),
            Self::Trust => project::run(profiles, launch),
        }
    }
}
