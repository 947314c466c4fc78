//! Runs each command in a session and process group of its own, so that it cannot read the
//! user's terminal and can be ended whole.

mod child;
mod environment;
mod forbidden;
mod group;
mod invariant;
mod streams;
mod supervise;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_process::{Command, OwnProcesses, Process, Processes};
use seam_sandbox::{Confined, Confiner, Resolver};

use child::{Child, Program};
use environment::Environment;
use forbidden::Forbidden;
use supervise::Sandbox;

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Variables that commands get although their names suggest a secret.
    keep_env: Vec<String>,
}

type Needs = (Use<Launch>, Late<dyn Resolver>, Late<dyn Confiner>);

/// Makes this machine the world of the agent's processes.
pub struct LocalProcesses {
    environment: Environment,
    resolver: Late<dyn Resolver>,
    confiner: Late<dyn Confiner>,
}

impl Plugin for LocalProcesses {
    const NAME: &'static str = "subprocess-local";
    const PROVIDES: &'static [&'static str] = &[<dyn Processes>::KEY];
    type Config = Config;
    type Needs = Needs;

    async fn start(ctx: Ctx, needs: Needs, config: Config) -> Result<(), Fault> {
        ctx.provide::<dyn Processes>(Self::new(needs, &config))?;
        Ok(())
    }
}

/// Provides the processes that stay here when the agent's world is elsewhere.
pub struct ProcessesHere;

impl Plugin for ProcessesHere {
    const NAME: &'static str = "own-processes";
    const PROVIDES: &'static [&'static str] = &[OwnProcesses::KEY];
    type Config = Config;
    type Needs = Needs;

    async fn start(ctx: Ctx, needs: Needs, config: Config) -> Result<(), Fault> {
        ctx.provide(Arc::new(OwnProcesses(LocalProcesses::new(needs, &config))))?;
        Ok(())
    }
}

#[async_trait]
impl Processes for LocalProcesses {
    async fn spawn(&self, owner: &Ctx, command: Command) -> Result<Process, Fault> {
        let resolver = self.resolver.get();
        if !resolver
            .as_ref()
            .map_or(command.cwd.clone(), |it| it.locate(&command.confinement, &command.cwd))
            .is_dir()
        {
            return Err(format!("the directory {} does not exist", command.cwd.display()).into());
        }
        let file = self.environment.find(&command.program, &command.cwd)?;
        let (notes, noted) = tokio::sync::mpsc::unbounded_channel();
        let running = resolver.map(|it| it.begin_change(&command.confinement));
        let (confined, mut sandbox) = self.confine(&command, &file, notes).await?;
        sandbox.running = running;
        let (streams, stdio) = streams::connect(command.input)?;
        let has_terminal = streams.terminal.is_some();
        let (name, args, env) = (&command.program, &command.args, self.variables(&command));
        let child = Child::start(Program { file, name, args, env, stdio, has_terminal }, confined);
        let child = child.map_err(|error| match error.kind() {
            ErrorKind::ArgumentListTooLong => {
                "the command is too long; put it in a file and run that".into()
            }
            _ => format!("cannot start {name}: {error}"),
        })?;
        supervise::start(owner, child, streams, command.grace, sandbox, noted)
    }
}

impl LocalProcesses {
    fn new((launch, resolver, confiner): Needs, config: &Config) -> Arc<Self> {
        Arc::new(Self {
            environment: Environment::of(&launch, &config.keep_env),
            resolver,
            confiner,
        })
    }

    /// The way to start `file`, and what it needs for as long as it runs.
    async fn confine(
        &self,
        command: &Command,
        file: &Path,
        notes: seam_sandbox::Notes,
    ) -> Result<(Confined, Sandbox), Fault> {
        if !command.confinement.is_confined() {
            let mut plain = std::process::Command::new(file);
            plain.current_dir(&command.cwd);
            return Ok((plain.into(), Sandbox::default()));
        }
        let missing = "the command did not run: no sandbox row is active to confine it";
        let resolver = self.resolver.awaited().await.ok_or(missing)?;
        let confiner = self.confiner.awaited().await.ok_or(missing)?;
        let words = self
            .variables(command)
            .into_values()
            .chain([file.as_os_str()])
            .filter_map(OsStr::to_str);
        let words = Vec::from_iter(words.chain(command.args.iter().map(String::as_str)));
        let rules = resolver.for_command(&command.confinement, &words)?;
        let mut confined = confiner.confine(file, &command.cwd, &rules, notes.clone())?;
        let forbidden =
            Forbidden { files: rules.forbidden.clone(), is_watched: confined.is_watched() };
        let (tidy, notes, _confiner) = (confined.take_tidy(), Some(notes), Some(confiner));
        Ok((confined, Sandbox { forbidden, tidy, notes, _confiner, running: None }))
    }

    fn variables<'a>(&'a self, command: &'a Command) -> BTreeMap<&'a OsStr, &'a OsStr> {
        let within = &command.confinement;
        let mut variables = BTreeMap::from_iter(self.environment.variables(&within.withheld));
        variables.insert("PWD".as_ref(), command.cwd.as_ref());
        variables.extend(within.temp.iter().map(|temp| ("TMPDIR".as_ref(), temp.as_os_str())));
        variables
            .extend(command.env.iter().map(|(name, value)| (OsStr::new(name), value.as_ref())));
        variables
    }
}
