//! MCP servers from the user's and the project's files, and the commands that manage them.

mod command;
mod entry;
mod files;
mod invariant;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kernel::{Bail, Ctx, Event, Fault, Late, Plugin, Use};
use launch::Launch;
use seam_agent::{Agent, AgentStarted};
use seam_commands::{Call, Outcome, Spec};
use seam_credentials::Credentials;
use seam_host::{Checkup, Finding};
use seam_mcp::{Mcp, Standing, Status};
use seam_tools::Tools;
use trust::Project;

use crate::files::Listed;

pub use command::McpCommand;

const HINT: &str = "[reconnect NAME]";

/// `dsh mcp list` asks whether a file or an entry could not be used.
struct AnyLeftOut;

impl Event for AnyLeftOut {
    const NAME: &'static str = "mcp/left-out";
    type Mode = Bail;
    type Out = ();
}

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The one file to read, in place of the user's and the project's.
    file: Option<PathBuf>,
    /// The folder of the bundle that has that file, where its paths start.
    bundle: Option<PathBuf>,
}

kernel::needs! {
    /// Mounts the servers of the files, and adds `/mcp`.
    pub struct McpFiles {
        ctx: Ctx,
        launch: Use<Launch>,
        mcp: Use<dyn Mcp>,
        credentials: Use<dyn Credentials>,
    }
}

impl McpFiles {
    /// Returns what has become of each entry.
    async fn mount(
        &self,
        ctx: &Ctx,
        Listed { entries, mut problems }: Listed,
    ) -> (Vec<Finding>, Vec<String>) {
        let mut findings = Vec::new();
        for (name, entry) in entries {
            let (place, mut unused) = (
                format!("{}: server `{}`", entry.file.display(), text::excerpt(&name, 80)),
                Vec::new(),
            );
            let mounted =
                match entry.config(&name, &self.launch, &*self.credentials, &mut unused).await {
                    Ok(Some(config)) => self.mcp.mount(ctx, config).await.map(|()| "is listed"),
                    other => other.map(|_| "is turned off"),
                };
            let unused = if unused.is_empty() {
                String::new()
            } else {
                format!("; not used: {}", unused.join(", "))
            };
            match mounted {
                Ok(fate) => findings.push(Finding::fine("mcp", format!("{place} {fate}{unused}"))),
                Err(cause) => problems.push(format!("{place}: {cause}")),
            }
        }
        if matches!(self.launch.command.as_deref(), None | Some("mcp")) {
            problems.iter().for_each(|problem| self.ctx.warn(problem));
        }
        (findings, problems)
    }

    /// An editor or a browser can open a session in another project than dsh was started in. It gets
    /// that project's servers, and not those of `ours`, the one in which dsh was started.
    async fn follow(
        &self,
        agent: &Agent,
        ours: &Path,
        own_servers: &[String],
        tools: Option<Arc<Tools>>,
    ) -> Result<(), Fault> {
        let workspace = agent.session().root().workspace();
        if workspace == seam_host::workspace_for(&self.ctx, &self.launch.cwd)? {
            return Ok(());
        }
        let project = Project::around(&workspace, &self.launch.home);
        if project.folder() != ours {
            let listed = Listed::default().with_projects(&project);
            let prefixes = Vec::from_iter(
                own_servers
                    .iter()
                    .filter(|it| !listed.entries.contains_key(*it))
                    .map(|it| format!("mcp__{it}__")),
            );
            tools
                .map(|tools| {
                    tools.restrict(agent.ctx(), move |name| {
                        !prefixes.iter().any(|it| name.starts_with(it))
                    })
                })
                .transpose()?;
            self.mount(agent.ctx(), listed).await;
        }
        Ok(())
    }
}

impl Plugin for McpFiles {
    const NAME: &'static str = "mcp-files";
    type Config = Config;
    type Needs = (Self, Late<Tools>);

    async fn start(ctx: Ctx, (this, tools): Self::Needs, config: Config) -> Result<(), Fault> {
        let (launch, mcp, mut listed) = (this.launch.clone(), this.mcp.clone(), Listed::default());
        let project = Project::around(&launch.cwd, &launch.home);
        let worktree = launch
            .cwd
            .ancestors()
            .find(|it| it.join(".git").exists())
            .filter(|_| !launch.cwd.starts_with(project.folder()));
        match config.file.as_ref().map(|file| launch.path(file)) {
            Some(file) => listed.add(
                &file,
                file.metadata().and_then(|_| user_file::read(&file)),
                worktree.unwrap_or(project.folder()),
                config.bundle.as_deref(),
            ),
            None => listed = listed.with_users(&launch).with_projects(&project),
        }
        let own_servers = Arc::<[_]>::from_iter(
            listed
                .entries
                .iter()
                .filter(|(_, it)| !it.file.starts_with(&launch.home))
                .map(|(name, _)| name.clone()),
        );
        // Trust covers the scripts there, and not the agent's copies of them.
        if worktree.is_some() && config.file.is_none() && !own_servers.is_empty() {
            ctx.warn(format!(
                "the project's MCP servers run in {}, and not in the worktree",
                project.folder().display()
            ));
        }
        let (findings, problems) = this.mount(&ctx, listed).await;
        if !problems.is_empty() {
            ctx.on_bail(|_: &AnyLeftOut| Ok(Some(())))?;
        }
        ctx.around(move |mut checkup: Checkup, next| {
            let fix = "do as it says; until then, that is left out";
            checkup.findings.extend(
                findings
                    .iter()
                    .cloned()
                    .chain(problems.iter().map(|it| Finding::broken("mcp", it, fix))),
            );
            next.run(checkup)
        })?;
        if config.file.is_some() {
            return Ok(());
        }
        let (this, ours) = (Arc::new(this), Arc::<Path>::from(project.folder()));
        ctx.on_serial(move |started: Arc<AgentStarted>| {
            let (this, ours, own_servers, tools) =
                (this.clone(), ours.clone(), own_servers.clone(), tools.get());
            async move { this.follow(&started.0, &ours, &own_servers, tools).await.map(|()| None) }
        })?;
        let spec = Spec::new("mcp", HINT, "Show the MCP servers, or reconnect one");
        Ok(seam_commands::register(&ctx, spec, move |call| slash(mcp.clone(), call))?)
    }
}

async fn slash(mcp: Use<dyn Mcp>, call: Arc<Call>) -> Result<Outcome, Fault> {
    let ctx = call.agent.ctx();
    if let Some(name) = call.arguments.strip_prefix("reconnect ") {
        let status = call.cancel.run_until_cancelled(mcp.reconnect(ctx, name.trim())).await;
        return Ok(Outcome::Show(table(&[status.ok_or("stopped waiting")??])));
    } else if !call.arguments.is_empty() {
        return Err(call.misuse(HINT));
    }
    let statuses = mcp.statuses(ctx);
    let lines: Vec<_> = (statuses.iter().filter(|status| has_failed(status)))
        .map(|status| {
            seam_commands::NextCommand::new(
                format!("/mcp reconnect {}", status.name),
                "start it again",
            )
        })
        .collect();
    let text = table(&statuses);
    Ok(if lines.is_empty() { Outcome::Show(text) } else { Outcome::Offer { text, lines } })
}

fn has_failed(status: &Status) -> bool {
    matches!(status.standing, Standing::Failed(_))
}

fn table(statuses: &[Status]) -> String {
    if statuses.is_empty() {
        return "There are no MCP servers. Add one with `dsh mcp add`.".into();
    }
    let row = |it: &Status| vec![it.name.clone(), it.target.clone(), it.standing.to_string()];
    console::table(&statuses.iter().map(row).collect::<Vec<_>>())
}
