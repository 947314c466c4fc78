//! Owns the sessions that this process has open, for every host.

mod asks;
mod changes;
mod follow;
mod idle;
mod input;
mod invariant;
mod live;
mod opening;
mod service;
mod slots;
mod state;
mod terms;

use std::sync::{Arc, Weak};

use kernel::{Ctx, Current, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::{Agents, Goals, ModelChoice, Presets, StructuredAnswers};
use seam_attachments::Attachments;
use seam_client::{Client, LocalSessions};
use seam_credentials::Credentials;
use seam_desk::Desk;
use seam_fs::{FileSystem, Files};
use seam_history::{Retention, Rewind};
use seam_jobs::Jobs;
use seam_llm::Llm;
use seam_mcp::Mcp;
use seam_sandbox::Permissions;
use seam_session::{Failure, Sessions};
use seam_shell::Shell;
use seam_subagent::Subagents;
use seam_tools::Tools;

kernel::needs! {
    /// Most is looked up at each use, so that a change of settings never ends a session.
    pub struct Services {
        ctx: Ctx,
        launch: Use<Launch>,
        sessions: Use<dyn Sessions>,
        agents: Use<Agents>,
        llm: Use<dyn Llm>,
        choice: Current<dyn ModelChoice>,
        answers: Late<dyn StructuredAnswers>,
        attachments: Late<dyn Attachments>,
        credentials: Late<dyn Credentials>,
        files: Late<dyn Files>,
        fs: Late<dyn FileSystem>,
        goals: Late<dyn Goals>,
        jobs: Late<dyn Jobs>,
        mcp: Late<dyn Mcp>,
        permissions: Late<dyn Permissions>,
        presets: Late<dyn Presets>,
        retention: Late<dyn Retention>,
        rewind: Late<dyn Rewind>,
        sandbox: Late<dyn seam_sandbox::SandboxPolicy>,
        shell: Late<dyn Shell>,
        subagents: Late<dyn Subagents>,
        tools: Late<Tools>,
    }
}

/// Provides the sessions of this process, and the desk.
pub struct LocalClient {
    with: Services,
    this: Weak<Self>,
    slots: slots::Slots,
    running: Arc<live::Running>,
}

impl Plugin for LocalClient {
    const NAME: &'static str = "desk";
    const PROVIDES: &'static [&'static str] = &[LocalSessions::KEY, Desk::KEY];
    type Config = ();
    type Needs = Services;

    async fn start(ctx: Ctx, with: Services, (): ()) -> Result<(), Fault> {
        with.sessions.keep_in_forks(&ctx, |entry, _| terms::is_term(entry))?;
        let running = live::Running::listening(&ctx)?;
        let client = Arc::new_cyclic(|this| Self {
            with,
            this: this.clone(),
            slots: Default::default(),
            running,
        });
        ctx.provide(Arc::new(LocalSessions(client.clone())))?;
        ctx.provide::<Desk>(client)?;
        Ok(())
    }
}

/// Provides the client of a process that shares its sessions with no other.
pub struct Unshared;

impl Plugin for Unshared {
    const NAME: &'static str = "client-local";
    const PROVIDES: &'static [&'static str] = &[<dyn Client>::KEY];
    type Config = ();
    type Needs = Use<LocalSessions>;

    async fn start(ctx: Ctx, local: Self::Needs, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Client>(local.0.clone())?;
        Ok(())
    }
}

fn usage(cause: impl ToString) -> Failure {
    Failure::new("USAGE", cause)
}

fn present<S: Service + ?Sized>(service: &Late<S>) -> Result<Arc<S>, Failure> {
    service.get().ok_or_else(|| usage(format!("no row provides `{}`; see --dump-config", S::KEY)))
}
