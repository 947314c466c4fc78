//! `dsh mcp`.

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_host::Host;
use seam_mcp::Mcp;
use serde_json::{Map, Value, json};

use crate::{AnyLeftOut, files, has_failed, table};

const EXAMPLES: &str = "\
Examples:
  dsh mcp add notes --env 'TOKEN=${NOTES_TOKEN}' -- notes-server --quiet
  dsh mcp add tracker https://example.com/mcp
  dsh mcp login tracker";

/// Add, list and remove MCP servers.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Args {
    #[command(subcommand)]
    action: Action,
    /// The folder to work in
    #[arg(long = "cwd", value_name = "DIR")]
    _cwd: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a server, by its URL or by a command after `--`
    Add(Addition),
    /// Start each server and say how it does; exits with 1 if any fails
    List,
    /// Remove a server
    Remove {
        name: String,
        /// From the project's .mcp.json
        #[arg(long)]
        project: bool,
    },
    /// Sign in to a server, in a browser
    Login { name: String },
    /// Forget a server's tokens
    Logout { name: String },
}

#[derive(clap::Args)]
struct Addition {
    /// What its tools' names start with
    name: String,
    #[arg(required = true, value_name = "URL_OR_COMMAND")]
    target: Vec<String>,
    /// A variable for the command; can be repeated
    #[arg(long, short, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for the URL; can be repeated
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// To the project's .mcp.json, in place of your own mcp.json
    #[arg(long)]
    project: bool,
}

kernel::needs! {
    /// Provides the host.
    pub struct McpCommand {
        ctx: Ctx,
        launch: Use<Launch>,
        mcp: Use<dyn Mcp>,
    }
}

impl Plugin for McpCommand {
    const NAME: &'static str = "host-mcp";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

#[async_trait]
impl Host for McpCommand {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        match console::parse_args::<Args>(&self.launch) {
            Ok(None) => 0,
            Err(cause) => console::fail("USAGE", cause),
            Ok(Some(args)) => match stop.run_until_cancelled(self.carry_out(args.action)).await {
                Some(outcome) => outcome.unwrap_or_else(|fault| console::fail("MCP", fault)),
                None => 1,
            },
        }
    }
}

impl McpCommand {
    async fn carry_out(&self, action: Action) -> Result<u8, Fault> {
        let report = match action {
            Action::List => {
                let statuses = self.mcp.survey(&self.ctx).await;
                console::out(&table(&statuses))?;
                let is_partial = self.ctx.bail(&AnyLeftOut)?.is_some();
                return Ok((is_partial || statuses.iter().any(has_failed)).into());
            }
            Action::Add(addition) => self.add(&addition)?,
            Action::Remove { name, project } => self.remove(&name, project)?,
            Action::Login { name } => {
                let show =
                    |page: &str| console::note(&format!("Open this page to sign in:\n{page}"));
                self.mcp.log_in(&self.ctx, &name, show).await?;
                format!("Signed in to {name}.")
            }
            Action::Logout { name } => {
                self.mcp.log_out(&self.ctx, &name).await?;
                format!("Signed out of {name}.")
            }
        };
        Ok(console::out(&report).map(|()| 0)?)
    }

    fn add(&self, addition: &Addition) -> Result<String, String> {
        let (name, entry) = (&addition.name, addition.entry()?);
        let file = files::change(&self.launch, addition.project, |servers| {
            match servers.insert(name.clone(), entry) {
                Some(_) => Err(format!("it has `{name}` already; remove that first")),
                None => Ok(()),
            }
        })?;
        Ok(format!("Added {name} to {}. Try it with `dsh mcp list`.", file.display()))
    }

    fn remove(&self, name: &str, is_shared: bool) -> Result<String, String> {
        let file = files::change(&self.launch, is_shared, |servers| {
            let others = "--project is for .mcp.json, and a row is removed from its patch";
            servers.shift_remove(name).map(drop).ok_or(format!("it has no `{name}`; {others}"))
        })?;
        Ok(format!("Removed {name} from {}.", file.display()))
    }
}

impl Addition {
    fn entry(&self) -> Result<Value, String> {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if !(1..=64).contains(&self.name.len()) || !self.name.chars().all(is_legal) {
            return Err("start with a name of up to 64 letters, digits, `-` and `_`".into());
        }
        let is_url = |word: &str| word.starts_with("http://") || word.starts_with("https://");
        match &self.target[..] {
            [url] if is_url(url) && self.env.is_empty() => {
                Ok(json!({ "type": "http", "url": url, "headers": pairs(&self.header, ':')? }))
            }
            [program, args @ ..] if !is_url(program) && self.header.is_empty() => {
                Ok(json!({ "command": program, "args": args, "env": pairs(&self.env, '=')? }))
            }
            _ => Err("give a URL with any --header, or a command with any --env".into()),
        }
    }
}

fn pairs(words: &[String], separator: char) -> Result<Map<String, Value>, String> {
    let pair = |word: &String| {
        let (name, value) = word.split_once(separator).filter(|(name, _)| !name.is_empty())?;
        Some((name.trim().into(), value.trim_start().into()))
    };
    words.iter().map(pair).collect::<Option<_>>().ok_or(format!("write NAME{separator}VALUE"))
}
