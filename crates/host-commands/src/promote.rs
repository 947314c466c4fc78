//! `dsh plugin promote` and `dsh plugin test`.

mod reviewed;
mod trial;

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use reviewed::AsReviewed;
use seam_code::{PluginDefined, ScriptPlugins};
use seam_desk::Desk;
use seam_host::Host;
use seam_session::{CallResult, CallStarted, Entry, Sessions};
use seam_tools::Tools;
use serde::{Deserialize, Serialize};
use trial::Recorded;

const VERSION: u32 = 1;
const TESTS: &str = "tests.json";
const CALLS_KEPT: usize = 20;

/// Turn a plugin that the model has written into a bundle, after showing you its source.
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  dsh plugin promote 4c01 word-count")]
struct Promote {
    /// The session's id, or the start of it
    session: String,
    /// The plugin
    name: String,
    /// Without a terminal: agree to the source that was shown with this digest
    #[arg(long, value_name = "DIGEST")]
    agree: Option<String>,
}

/// Repeat the calls that were recorded with a promoted plugin.
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  dsh plugin test ~/.dsh/bundles/word-count")]
struct Test {
    /// The bundle's folder
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Tests {
    version: u32,
    plugin: String,
    calls: Vec<Recorded>,
}

kernel::needs! {
    /// Provides the host.
    pub struct Promoter {
        launch: Use<Launch>,
        sessions: Use<dyn Sessions>,
        desk: Use<Desk>,
        tools: Use<Tools>,
        scripts: Use<dyn ScriptPlugins>,
    }
}

impl Plugin for Promoter {
    const NAME: &'static str = "host-promote";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

#[async_trait]
impl Host for Promoter {
    fn arguments(command: &str) -> clap::Command {
        if command == "plugin test" {
            <Test as clap::CommandFactory>::command()
        } else {
            <Promote as clap::CommandFactory>::command()
        }
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        let work = async {
            if self.launch.command.as_deref() == Some("plugin test") {
                let Some(args) = console::parse_args(&self.launch)? else { return Ok(()) };
                return self.test(args).await;
            }
            let Some(args) = console::parse_args(&self.launch)? else { return Ok(()) };
            self.promote(args).await
        };
        stop.run_until_cancelled(work)
            .await
            .map_or(1, |done| done.map_or_else(|fault| console::fail("PLUGIN", fault), |()| 0))
    }
}

impl Promoter {
    async fn promote(&self, Promote { session, name, agree }: Promote) -> Result<(), Fault> {
        if self.launch.var("DSH_SHELL").is_some() {
            return Err("only a person can promote; run this in your own terminal".into());
        }
        let log = self.sessions.read(&self.sessions.find(&session).await?).await?;
        let defines =
            |entry: &Arc<Entry>| entry.read::<PluginDefined>().filter(|it| it.name == name)?.code;
        let found = log
            .entries
            .iter()
            .enumerate()
            .rev()
            .find_map(|(at, entry)| Some((at, defines(entry)?)));
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let (since, code) = found
            .filter(|_| is_plain)
            .ok_or(format!("that session has defined no plugin `{name}`"))?;
        let folder = self.launch.home.join("bundles").join(&name);
        if folder.exists() {
            return Err(format!("{} exists; move it away first", folder.display()).into());
        }
        AsReviewed::check(&code, &agree.map_or_else(|| review(&code), Ok)?)?;

        let agent = self.mount(&name, &code).await?;
        let mut calls = recorded(&log.entries[since..]);
        calls.retain(|call| self.tools.row_of(agent.ctx(), &call.tool).as_ref() == Some(&name));
        calls.drain(..calls.len().saturating_sub(CALLS_KEPT));
        let (count, tests) = (calls.len(), Tests { version: VERSION, plugin: name.clone(), calls });
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(format!("{name}.ts")), code)?;
        std::fs::write(folder.join(TESTS), serde_json::to_string_pretty(&tests)?)?;
        std::fs::write(
            folder.join("cordis.patch.yml"),
            format!("- insert:\n    - {{ id: {name:?}, name: ./{name}.ts }}\n"),
        )?;
        let folder = folder.display();
        Ok(console::out(&format!(
            "Saved, with {count} recorded calls. To check it and use it:\n  dsh plugin test {folder}\n  dsh plugin --profile headless add {folder}"
        ))?)
    }

    async fn test(&self, Test { folder }: Test) -> Result<(), Fault> {
        let read = |name: &str| {
            let path = self.launch.path(&folder).join(name);
            std::fs::metadata(&path)
                .and_then(|_| user_file::read(&path))
                .map_err(|error| format!("{}: {error}", path.display()))
        };
        let tests: Tests = serde_json::from_str(text::without_bom(&read(TESTS)?))
            .map_err(|error| format!("{TESTS}: {error}"))?;
        if tests.version != VERSION {
            return Err(format!("{TESTS} has version {}; upgrade dsh", tests.version).into());
        }
        let agent = self.mount(&tests.plugin, &read(&format!("{}.ts", tests.plugin))?).await?;
        let mut results = trial::repeat(&agent, &tests.calls).await?.into_iter();
        for Recorded { tool, arguments, result } in &tests.calls {
            let now = results.next().unwrap_or("(it did not run)".into());
            if now != *result {
                return Err(format!("{tool} {arguments} gave {now:?}, not {result:?}").into());
            }
        }
        Ok(console::out(&format!("{} calls gave what was recorded.", tests.calls.len()))?)
    }
}

/// Shows `code`, and returns its digest if a person at a terminal agrees.
fn review(code: &str) -> Result<String, Fault> {
    text::printable(code).lines().try_for_each(|line| console::out(&format!("  | {line}")))?;
    let digest = AsReviewed::digest(code);
    if !io::stdin().is_terminal() {
        return Err(
            format!("nothing is saved; if you agree to that source, add --agree {digest}").into()
        );
    }
    console::note(
        "Once installed, it sees every conversation and can read files and run commands. Save it? [y/N]",
    );
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes")
        .then_some(digest)
        .ok_or("nothing is saved")?)
}

fn recorded(entries: &[Arc<Entry>]) -> Vec<Recorded> {
    let (mut started, mut calls) = (HashMap::new(), Vec::new());
    for entry in entries {
        started.extend(entry.read::<CallStarted>().map(|call| (call.call_id.clone(), call)));
        if let Some(CallResult { message, error: None, .. }) = entry.read()
            && let Some(call) = message.tool_call_id.as_ref().and_then(|id| started.remove(id))
            && let Ok(arguments) = serde_json::from_str(&call.arguments)
        {
            calls.push(Recorded { tool: call.name, arguments, result: message.text() });
        }
    }
    calls
}
