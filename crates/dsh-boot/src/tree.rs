//! The whole command line as one tree, from which the help, completions and the man page are made.

use std::path::PathBuf;

use clap::{CommandFactory, Parser};
use kernel::{Fault, Plugin, Service};
use launch::Launch;
use seam_host::Host;

use crate::{Product, Setup};

const EXAMPLES: &str = "\
Examples:
  dsh              Work with the agent in this terminal
  dsh --continue   The same, in this folder's latest session
  dsh demo
  DEEPSEEK_API_KEY=... dsh headless \"make the tests pass\"

Settings, keys and sessions are kept in $DSH_HOME, by default ~/.dsh.";

/// A coding agent.
#[derive(Parser)]
#[command(
    name = "dsh",
    args_override_self = true,
    disable_help_flag = true,
    disable_help_subcommand = true
)]
pub(crate) struct Flags {
    /// The profile, if it is not the first word
    #[arg(long)]
    pub(crate) profile: Option<String>,
    /// Apply a patch after the others; can be repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) patch: Vec<PathBuf>,
    /// Work in this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) cwd: Option<String>,
    /// Use the profile through that shipped one: tui, web, acp, headless or sdk
    #[arg(long, value_name = "SHIPPED")]
    pub(crate) face: Option<String>,
    /// Work in a git worktree, on the branch dsh/NAME
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    pub(crate) worktree: Option<String>,
    /// First start the profile over, as that shipped one
    #[arg(long, value_name = "SHIPPED")]
    pub(crate) from_default_profile: Option<String>,
    /// Treat a patch's warnings as errors
    #[arg(long)]
    pub(crate) strict: bool,
    /// Write a debug log to stderr
    #[arg(long)]
    pub(crate) debug: bool,
    /// Print the rows, and the layers that set each
    #[arg(long)]
    pub(crate) dump_config: bool,
    /// The same, without your patches
    #[arg(long)]
    pub(crate) dump_default_config: bool,
    /// Print the JSON Schema of patches
    #[arg(long)]
    pub(crate) dump_config_schema: bool,
    /// Print the version
    #[arg(long, short = 'V')]
    pub(crate) version: bool,
}

/// What one host takes on the command line.
#[derive(Clone, Copy)]
pub struct HostArguments {
    plugin: &'static str,
    arguments: fn(&str) -> clap::Command,
}

impl HostArguments {
    /// Those of `H`.
    pub fn of<H: Plugin + Host>() -> Self {
        Self { plugin: H::NAME, arguments: H::arguments }
    }
}

impl Product {
    fn arguments(&self, plugin: &str, name: &str) -> clap::Command {
        let host = self.hosts.iter().find(|host| host.plugin == plugin);
        host.map(|host| (host.arguments)(name)).unwrap_or_default()
    }

    /// Those of a profile's host; none if the profile is broken.
    fn arguments_of_profile(&self, launch: &Launch, name: &str) -> clap::Command {
        let mut launch = launch.clone();
        (launch.profile, launch.command) = (name.into(), None);
        let plan = self
            .to_profiles()
            .compose(&launch, None)
            .ok()
            .and_then(|tree| tree.plan(&self.catalog, &launch).ok());
        let host = plan
            .into_iter()
            .flat_map(|plan| plan.rows)
            .find(|row| row.plugin.provides.contains(&<dyn Host>::KEY));
        host.map(|row| self.arguments(row.plugin.name, name)).unwrap_or_default()
    }

    /// Every profile, the user's too, and every command, each with all its flags.
    pub(crate) fn command_line(&self, launch: &Launch) -> clap::Command {
        let names = self.to_profiles().profile_names(&launch.home);
        let flags = Flags::command().mut_arg("profile", |flag| flag.value_parser(names.clone()));
        let with_flags = |command: clap::Command, name: &str| {
            let is_own = |flag: &&clap::Arg| {
                command.get_arguments().any(|own| own.get_long() == flag.get_long())
            };
            let lacking =
                Vec::from_iter(flags.get_arguments().filter(|flag| !is_own(flag)).cloned());
            command.name(name.to_owned()).args(
                lacking.into_iter().map(|flag| flag.hide_long_help(true).hide_short_help(true)),
            )
        };
        let interactive = self.arguments_of_profile(launch, self.interactive);
        let is_new = |it: &&clap::Arg| {
            !it.is_positional() && flags.get_arguments().all(|own| own.get_long() != it.get_long())
        };
        let mut tree = (flags.clone().args(interactive.get_arguments().filter(is_new)))
            .subcommands(
                names.iter().map(|name| with_flags(self.arguments_of_profile(launch, name), name)),
            )
            .subcommands(Setup::ALL.map(|it| with_flags(it.describe().1, it.name())));
        for command in &self.commands {
            let arguments = self.arguments(command.host, command.name);
            tree = match command.name.split_once(' ') {
                Some((first, _)) if tree.find_subcommand(first).is_none() => tree,
                Some((first, second)) => {
                    tree.mut_subcommand(first, |it| it.subcommand(with_flags(arguments, second)))
                }
                None => tree.subcommand(with_flags(arguments, command.name)),
            };
        }
        tree
    }

    pub(crate) fn help(&self) -> Result<String, Fault> {
        let (line, profiles) =
            (|name: &str, about: &str| format!("  {name:15} {about}\n"), self.to_profiles());
        let mut lists = String::from("Profiles:\n");
        for (name, _) in &self.profiles {
            lists += &line(name, &profiles.shipped(name)?.description);
        }
        let own = Setup::ALL.into_iter().map(|it| (it.name(), it.describe().0));
        let mut commands =
            Vec::from_iter(own.chain(self.commands.iter().map(|it| (it.name, it.description))));
        commands.sort_unstable();
        lists += "\nCommands, which take --profile, and --help for their own:\n";
        lists.extend(commands.into_iter().map(|(name, about)| line(name, about)));
        let flags = Flags::command().help_template("{options}").render_help();
        let usage = "A coding agent.\n\nUsage: dsh [[--profile] <PROFILE>] [FLAGS] [ARGS]";
        Ok(format!("{usage}\n\n{lists}\nFlags for every profile:\n{flags}\n{EXAMPLES}\n"))
    }
}
