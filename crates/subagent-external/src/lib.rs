//! Other agents as subagents.

mod acp;
mod cli;
mod invariant;

use std::collections::BTreeMap;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Late, Plugin, Use};
use seam_approval::Approval;
use seam_credentials::Credentials;
use seam_fs::FileSystem;
use seam_process::{Command, Input, Processes, Stdio};
use seam_sandbox::SandboxPolicy;
use seam_subagent::{Activation, Answer, ChildProgress, Provider, Subagents};

const MAX_LINE_BYTES: usize = 32 * 1024 * 1024;
const MAX_PROGRESS_BYTES: usize = 2000;

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The name that a `tool-subagent` row gives as `provider`.
    provider_name: Option<String>,
    /// The program.
    command: Option<String>,
    /// More arguments.
    args: Vec<String>,
    /// More variables.
    env: BTreeMap<String, String>,
    /// The keys that it gets, by name.
    credentials: Vec<String>,
}

#[derive(Clone, Copy)]
enum Kind {
    Acp,
    Cli(&'static cli::Dialect),
}

type Needs = (
    Use<dyn Subagents>,
    Use<dyn Processes>,
    Use<dyn FileSystem>,
    Use<dyn SandboxPolicy>,
    Use<dyn Credentials>,
    Late<dyn Approval>,
);

struct External {
    kind: Kind,
    config: Config,
    needs: Needs,
}

macro_rules! plugin {
    ($(#[$doc:meta])* $plugin:ident, $name:literal, $kind:expr) => {
        $(#[$doc])*
        pub struct $plugin;

        impl Plugin for $plugin {
            const NAME: &'static str = concat!("subagent-", $name);
            type Config = Config;
            type Needs = Needs;

            async fn start(ctx: Ctx, needs: Needs, config: Config) -> Result<(), Fault> {
                let name = config.provider_name.clone().unwrap_or($name.into());
                needs.0.clone().register(&ctx, &name, External { kind: $kind, config, needs })?;
                Ok(())
            }
        }
    };
}

plugin!(
    /// Any agent that speaks the Agent Client Protocol.
    AcpAgent, "acp", Kind::Acp
);
plugin!(
    /// The Claude Code command line.
    ClaudeCode, "claude-code", Kind::Cli(&cli::CLAUDE_CODE)
);
plugin!(
    /// The Codex command line.
    Codex, "codex", Kind::Cli(&cli::CODEX)
);

#[async_trait]
impl Provider for External {
    async fn run(&self, child: &mut Activation) -> Result<Answer, Fault> {
        let (brief, child) = (&child.brief, &*child);
        if brief.worktree
            || brief.preset.is_some()
            || brief.schema.is_some()
            || brief.model.model.is_some()
        {
            return Err("this kind of subagent takes no model, preset, worktree or schema".into());
        }
        log(child, "prompt", &child.prompt)?;
        child.parent.session().flush().await?;
        let cwd = brief.cwd.clone().unwrap_or_else(|| child.parent.session().cwd());
        let stdio = self.start(child, cwd.clone()).await?;
        let _end_with_the_run = stdio.stop.clone().drop_guard();
        let conversation = async {
            match self.kind {
                Kind::Acp => acp::converse(child, stdio, &cwd, self.needs.5.get()).await,
                Kind::Cli(dialect) => dialect.converse(child, stdio).await,
            }
        };
        let text =
            child.cancel.run_until_cancelled(conversation).await.ok_or("it was stopped")??;
        Ok(Answer { text, value: None })
    }

    fn takes_messages(&self) -> bool {
        false
    }
}

impl External {
    async fn start(&self, child: &Activation, cwd: std::path::PathBuf) -> Result<Stdio, Fault> {
        let (_, processes, fs, policy, credentials, _) = &self.needs;
        let (mut within, temp) =
            (policy.standing(child.parent.session()), fs.temp_folder(child.parent.ctx()).await?);
        within.temp = Some(temp.clone());
        let dialect = match self.kind {
            Kind::Cli(dialect) => Some(dialect),
            Kind::Acp => None,
        };
        let program = self.config.command.as_deref().or(dialect.map(|it| it.program));
        let mut command = Command::new(program.ok_or("its row needs a `command`")?, cwd, within);
        if let Some(dialect) = dialect {
            command.args.extend(dialect.args.iter().map(|arg| (*arg).into()));
            command.env.push((dialect.home_variable.into(), temp.to_string_lossy().into()));
            command
                .confinement
                .hosts
                .allowed
                .extend(dialect.hosts.iter().map(|host| (*host).into()));
            command.env.push(("IS_SANDBOX".into(), "1".into()));
        }
        command.args.extend(self.config.args.clone());
        command.env.extend(self.config.env.clone());
        for name in &self.config.credentials {
            command.env.push((name.clone(), credentials.require(name).await?));
        }
        command.input = Input::Pipe;
        Ok(processes.spawn(child.parent.ctx(), command).await?.into_stdio())
    }
}

fn log(child: &Activation, kind: &str, text: &str) -> Result<(), Fault> {
    let text = if kind == "prompt" { text } else { text::head(text, MAX_PROGRESS_BYTES) }.into();
    let progress =
        ChildProgress { child_id: child.id.clone(), kind: text::excerpt(kind, 40), text };
    Ok(child.parent.session().append(&progress).map(drop)?)
}
