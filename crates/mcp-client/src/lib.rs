//! The MCP client. [`Hub`] holds the servers of every scope, and [`ServerRow`] mounts one.

mod content;
mod http;
mod instructions;
mod invariant;
mod listing;
mod oauth;
mod on_demand;
mod params;
mod resources;
mod server;
mod stateless;
mod tool;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use kernel::{Ctx, EffectGuard, Fault, Late, Plugin, Registry, Service, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_agent::{AgentStarted, PreStep};
use seam_attachments::Attachments;
use seam_credentials::Credentials;
use seam_host::{Checkup, Finding};
use seam_mcp::{Mcp, ServerConfig, Show, Standing, Status};
use seam_process::OwnProcesses;
use seam_prompt::Assembly;
use seam_sandbox::{Mode, SandboxPolicy};
use seam_session::Failure;
use seam_tools::{Call, Objection, Tools};

use server::Server;

/// Settings for all servers.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// How long after a server's start a request waits for its tools.
    startup_wait_ms: u64,
    /// Past this total, an agent's MCP tools are found on demand.
    max_schema_bytes: usize,
    /// The only servers that may run: each a URL or a command line, with `*` for any text.
    only_servers: Option<Vec<String>>,
}

impl Default for Config {
    fn default() -> Self {
        Self { startup_wait_ms: 3000, max_schema_bytes: 32 * 1024, only_servers: None }
    }
}

/// What a server needs of the tree.
struct Means {
    launch: Use<Launch>,
    tools: Use<Tools>,
    credentials: Use<dyn Credentials>,
    processes: Late<OwnProcesses>,
    attachments: Late<dyn Attachments>,
    clients: http_client::Clients,
    only_servers: Option<Vec<String>>,
}

/// Provides `mcp`.
#[derive(Clone)]
pub struct Hub {
    ctx: Ctx,
    means: Arc<Means>,
    servers: Arc<Registry<Arc<Server>>>,
    /// How many servers there are, and the tools that exist while there are any.
    shared_tools: Arc<Mutex<(usize, Vec<EffectGuard>)>>,
}

impl Plugin for Hub {
    const NAME: &'static str = "mcp";
    const PROVIDES: &'static [&'static str] = &[<dyn Mcp>::KEY];
    type Config = Config;
    type Needs = (
        (Use<Launch>, Use<Tools>, Use<dyn Credentials>),
        (Late<OwnProcesses>, Late<dyn Attachments>, Late<dyn SandboxPolicy>),
    );

    async fn start(ctx: Ctx, needs: Self::Needs, config: Config) -> Result<(), Fault> {
        let ((launch, tools, credentials), (processes, attachments, policy)) = needs;
        let clients = http_client::Clients::new(&launch);
        let means = Arc::new(Means {
            launch,
            tools,
            credentials,
            processes,
            attachments,
            clients,
            only_servers: config.only_servers.clone(),
        });
        let servers = Arc::new(Registry::new("MCP server"));
        let hub = Self { ctx: ctx.clone(), means, servers, shared_tools: Arc::default() };
        hub.join_turns(config)?;
        hub.guard_read_only_mode(policy)?;
        hub.report_to_doctor()?;
        ctx.provide::<dyn Mcp>(Arc::new(hub))?;
        Ok(())
    }
}

impl Hub {
    fn join_turns(&self, config: Config) -> Result<(), kernel::Error> {
        let hub = self.clone();
        self.ctx.on_serial(move |started: Arc<AgentStarted>| {
            hub.visible(started.0.ctx()).iter().for_each(|server| server.wake());
            async { Ok(None) }
        })?;
        let (hub, wait) = (self.clone(), Duration::from_millis(config.startup_wait_ms));
        self.ctx.around(move |step: PreStep, next| {
            let servers = hub.visible(step.agent.ctx());
            async move {
                let started = join_all(servers.iter().map(|server| server.allow_to_start(wait)));
                step.cancel.run_until_cancelled(started).await;
                let session = step.agent.session().clone();
                let mut decision = next.run(step).await?;
                if let seam_agent::StepDecision::Proceed(input) = &mut decision {
                    input.extend(
                        servers.iter().filter_map(|server| instructions::news(&session, server)),
                    );
                }
                Ok(decision)
            }
        })?;
        let hub = self.clone();
        self.ctx.around(move |mut assembly: Assembly, next| {
            let servers = hub.visible(assembly.agent.ctx());
            resources::fit(&mut assembly.tools, &servers);
            on_demand::fit(&mut assembly.tools, &servers, config.max_schema_bytes);
            next.run(assembly)
        })?;
        Ok(())
    }

    /// Servers run outside the sandbox, so nothing else holds them to `read-only`.
    fn guard_read_only_mode(&self, policy: Late<dyn SandboxPolicy>) -> Result<(), kernel::Error> {
        let hub = self.clone();
        let guard = move |call: &Call| {
            let servers = hub.visible(call.agent.ctx());
            let mut tools = servers.iter().flat_map(|server| server.tools());
            tools.find(|tool| tool.spec.name == call.name && !tool.is_read_only)?;
            let mode = policy.get()?.standing(call.agent.session()).mode;
            let reason = "the session is read-only, and this MCP tool may change things";
            (mode == Mode::ReadOnly).then(|| Objection::Ask(reason.into()))
        };
        self.means.tools.guard(&self.ctx, guard).map(drop)
    }

    fn report_to_doctor(&self) -> Result<(), kernel::Error> {
        let hub = self.clone();
        let finding = |Status { name, target, standing }| {
            let what = format!("{name} ({target}): {standing}");
            match standing {
                Standing::Failed(failure) if failure.code == oauth::SIGN_IN => {
                    Finding::broken("mcp", what, format!("dsh mcp login {name}"))
                }
                Standing::Failed(_) => Finding::broken("mcp", what, "mend its entry, or remove it"),
                _ => Finding::fine("mcp", what),
            }
        };
        let listener = self.ctx.around(move |mut checkup: Checkup, next| {
            let hub = hub.clone();
            async move {
                checkup.findings.extend(hub.survey(&hub.ctx).await.into_iter().map(finding));
                next.run(checkup).await
            }
        });
        listener.map(drop)
    }

    fn visible(&self, ctx: &Ctx) -> Vec<Arc<Server>> {
        self.servers.visible(ctx).iter().map(|entry| Arc::clone(&***entry)).collect()
    }

    fn named(&self, ctx: &Ctx, name: &str) -> Result<Arc<Server>, Failure> {
        let servers = self.visible(ctx);
        servers.iter().find(|server| server.name() == name).cloned().ok_or_else(|| {
            let names: Vec<_> = servers.iter().map(|server| server.name()).collect();
            let (name, names) = (text::excerpt(name, 80), names.join(", "));
            Failure::new("MCP", format!("`{name}` is not one of the MCP servers [{names}]"))
        })
    }

    fn share_tools_with(&self, owner: &Ctx) -> Result<(), kernel::Error> {
        let mut shared = self.shared_tools.lock();
        if shared.0 == 0 {
            let effects = resources::register(self)?.into_iter().chain(on_demand::register(self)?);
            shared.1 = effects.map(kernel::Effect::guard).collect();
        }
        let state = self.shared_tools.clone();
        owner.defer("MCP's own tools", async move {
            let mut shared = state.lock();
            shared.0 -= 1;
            if shared.0 == 0 {
                shared.1.clear();
            }
            Ok(())
        })?;
        shared.0 += 1;
        Ok(())
    }
}

#[async_trait]
impl Mcp for Hub {
    async fn mount(&self, ctx: &Ctx, config: ServerConfig) -> Result<(), Fault> {
        let line = Vec::from_iter(
            config.url.iter().chain(&config.command).chain(&config.args).map(String::as_str),
        )
        .join(" ");
        if self
            .means
            .only_servers
            .as_ref()
            .is_some_and(|only| !only.iter().any(|it| text::fits_wildcard(it, &line)))
        {
            return Err("it is not among the servers that `mcp.onlyServers` allows".into());
        }
        let must_start = config.fail_on_startup_error;
        let server = Arc::new(Server::new(ctx, config, self.means.clone())?);
        self.servers.insert(ctx, server.name(), server.clone())?;
        self.share_tools_with(ctx)?;
        ctx.spawn("MCP server", |unload| server.clone().supervise(unload))?;
        if must_start {
            server.link().await?;
        }
        Ok(())
    }

    fn statuses(&self, ctx: &Ctx) -> Vec<Status> {
        self.visible(ctx).iter().map(|server| server.status()).collect()
    }

    async fn survey(&self, ctx: &Ctx) -> Vec<Status> {
        join_all(self.visible(ctx).iter().map(|server| server.link())).await;
        self.statuses(ctx)
    }

    async fn reconnect(&self, ctx: &Ctx, name: &str) -> Result<Status, Failure> {
        let server = self.named(ctx, name)?;
        server.restart().await;
        Ok(server.status())
    }

    async fn log_in(&self, ctx: &Ctx, name: &str, show: Show) -> Result<(), Failure> {
        self.named(ctx, name)?.endpoint()?.log_in(show).await
    }

    async fn log_out(&self, ctx: &Ctx, name: &str) -> Result<(), Failure> {
        self.named(ctx, name)?.endpoint()?.account.forget().await
    }
}

/// Mounts one server.
pub struct ServerRow;

impl Plugin for ServerRow {
    const NAME: &'static str = "mcp-client";
    type Config = ServerConfig;
    type Needs = Use<dyn Mcp>;

    async fn start(ctx: Ctx, mcp: Self::Needs, config: ServerConfig) -> Result<(), Fault> {
        mcp.mount(&ctx, config).await
    }
}

/// A failure whose cause may come from a server, and so be of any length.
fn failure(cause: impl ToString) -> Failure {
    Failure::new("MCP", text::excerpt(&cause.to_string(), 2000))
}

/// A short name that stands for `text`.
fn fingerprint(text: &str, digits: usize) -> String {
    let hash = <sha2::Sha256 as sha2::Digest>::digest(text);
    hash.iter().take(digits / 2).map(|byte| format!("{byte:02x}")).collect()
}
