//! The launcher's flags. They can stand anywhere before `--`; all else is left for the host.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;

use kernel::Fault;
use launch::Launch;

use clap::{CommandFactory, Parser};

use crate::tree::Flags;
use crate::{Product, Setup};

/// What the launcher is asked to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Boot the profile and run its host.
    Run,
    /// Run a command that needs no tree.
    Setup(Setup),
    /// Print the rows.
    DumpConfig,
    /// Print the rows of the bundles alone.
    DumpDefaultConfig,
    /// Print the schema of patches.
    DumpConfigSchema,
    /// Print the version.
    Version,
    /// Print the launcher's help.
    Help,
}

/// A parsed command line, with the environment that it was given in.
#[non_exhaustive]
pub struct Invocation {
    /// What to do.
    pub action: Action,
    /// The snapshot that the plugins get.
    pub launch: Launch,
    /// The `--patch` files.
    pub patches: Vec<PathBuf>,
    /// The shipped profile that the named one is first to start over as.
    pub reset_to: Option<String>,
    /// Whether warnings are errors.
    pub strict: bool,
    /// Whether to write a debug log.
    pub debug: bool,
    /// The worktree to work in; an empty name asks for a new one.
    pub worktree: Option<String>,
}

impl Invocation {
    /// Reads this process's arguments, environment and folder.
    pub(crate) fn of_process(product: &Product) -> Result<Self, Fault> {
        let launch = Launch::new("", PathBuf::new(), PathBuf::new());
        let mut this = Self {
            action: Action::Run,
            launch,
            patches: Vec::new(),
            reset_to: None,
            strict: false,
            debug: false,
            worktree: None,
        };
        let as_text = |arg: OsString| {
            arg.into_string().map_err(|arg| format!("the argument {arg:?} is not UTF-8"))
        };
        this.read_flags(
            product,
            (product.respell)(std::env::args_os().skip(1).map(as_text).collect::<Result<_, _>>()?)?,
        )?;
        this.launch.env = std::env::vars_os().collect();
        if !matches!(this.action, Action::Help | Action::Version) {
            (this.launch.home, this.launch.cwd) = (home(&this.launch)?, cwd(&this.launch)?);
        }
        Ok(this)
    }

    fn read_flags(&mut self, product: &Product, args: Vec<String>) -> Result<(), Fault> {
        let (own, mut rest) = self.split(product, args);
        let flags = Flags::try_parse_from(own).map_err(|error| {
            error
                .to_string()
                .lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .to_owned()
        })?;
        self.launch.profile = flags.profile.unwrap_or_default();
        (self.patches, self.reset_to) = (flags.patch, flags.from_default_profile);
        (self.launch.face, self.worktree) = (flags.face, flags.worktree);
        (self.strict, self.debug) = (flags.strict, flags.debug);
        self.action = match () {
            () if flags.version => Action::Version,
            () if flags.dump_config_schema => Action::DumpConfigSchema,
            () if flags.dump_default_config => Action::DumpDefaultConfig,
            () if flags.dump_config => Action::DumpConfig,
            () => self.action,
        };
        if self.launch.profile.is_empty() && self.launch.command.is_none() {
            let is_watched = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
            match (rest.first().map(String::as_str), self.action) {
                (Some("-h" | "--help" | "help"), _) => self.action = Action::Help,
                // No profile's name has a space, so such a word is a prompt.
                (first, Action::Run)
                    if is_watched
                        && first.is_none_or(|it| it.starts_with('-') || it.contains(' ')) =>
                {
                    self.launch.profile = product.interactive.into();
                }
                (Some(flag), _) if flag.starts_with('-') => {
                    return Err(format!(
                        "`{flag}` is not a flag of dsh itself; name a profile before it"
                    )
                    .into());
                }
                (Some(_), _) => self.launch.profile = rest.remove(0),
                (None, Action::Run) => {
                    return Err(
                        "name a profile, as in `dsh headless \"task\"`; see `dsh --help`".into()
                    );
                }
                (None, _) => {}
            }
        }
        self.launch.args =
            flags.cwd.map(|cwd| format!("--cwd={cwd}")).into_iter().chain(rest).collect();
        Ok(())
    }

    /// Takes the command's name out of `args`, and parts the launcher's flags from the host's.
    fn split(&mut self, product: &Product, args: Vec<String>) -> (Vec<String>, Vec<String>) {
        let (flags, mut args, mut own, mut rest) =
            (Flags::command(), args.into_iter(), vec!["dsh".to_owned()], Vec::new());
        let is_command = |name: &str| product.commands.iter().any(|command| command.name == name);
        while let Some(arg) = args.next() {
            let names_profile = own.iter().any(|flag| flag.starts_with("--profile"));
            let is_first_word = rest.is_empty() && !names_profile && self.launch.command.is_none();
            let both = args.as_slice().first().map(|second| format!("{arg} {second}"));
            let (name, has_value) =
                arg.split_once('=').map_or((&*arg, false), |(name, _)| (name, true));
            let is_meant = |flag: &&clap::Arg| {
                name.strip_prefix("--").is_some_and(|it| flag.get_long() == Some(it))
                    || flag.get_short().is_some_and(|it| name == format!("-{it}"))
            };
            if let Some(flag) = flags.get_arguments().find(is_meant) {
                let value = (flag.get_action().takes_values()
                    && !has_value
                    && !flag.is_require_equals_set())
                .then(|| args.next())
                .flatten();
                own.push(value.map_or(arg.clone(), |value| format!("{arg}={value}")));
            } else if arg == "--" {
                rest.extend(std::iter::once(arg).chain(&mut args));
            } else if is_first_word && both.as_deref().is_some_and(is_command) {
                (self.launch.command, _) = (both, args.next());
            } else if let Some(setup) =
                Setup::ALL.into_iter().find(|it| is_first_word && it.name() == arg)
            {
                (self.action, self.launch.command) = (Action::Setup(setup), Some(arg));
            } else if is_first_word && is_command(&arg) {
                self.launch.command = Some(arg);
            } else {
                rest.push(arg);
            }
        }
        (own, rest)
    }
}

fn home(launch: &Launch) -> Result<PathBuf, Fault> {
    let named = launch.var("DSH_HOME").map(|home| launch.path(home.as_ref()));
    let home = named.or_else(|| Some(std::env::home_dir()?.join(".dsh")));
    Ok(std::path::absolute(home.ok_or("set DSH_HOME to a folder for dsh's own files")?)?)
}

fn cwd(launch: &Launch) -> Result<PathBuf, Fault> {
    let named = launch.arg("cwd").unwrap_or(".");
    let folder = launch
        .path(named.as_ref())
        .canonicalize()
        .map_err(|error| format!("cannot work in `{named}`: {error}"))?;
    match (folder.is_dir(), folder.to_str()) {
        (true, Some(_)) => Ok(folder),
        (true, None) => Err(format!("cannot work in {folder:?}: its path is not UTF-8").into()),
        (false, _) => Err(format!("cannot work in `{named}`: it is not a folder").into()),
    }
}
