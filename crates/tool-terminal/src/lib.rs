//! The `terminal_*` tools.

mod drive;
mod invariant;
mod manage;
mod rights;

use kernel::{Ctx, Fault, Late, Plugin, Use};
use seam_jobs::Jobs;
use seam_sandbox::SandboxPolicy;
use seam_terminal::{Opened, Terminals};
use seam_tools::{Output, Tools};

/// Registers the tools.
#[derive(Clone)]
pub struct TerminalTools {
    terminals: Use<dyn Terminals>,
    policy: Use<dyn SandboxPolicy>,
    jobs: Late<dyn Jobs>,
}

impl Plugin for TerminalTools {
    const NAME: &'static str = "tool-terminal";
    type Config = ();
    type Needs = (Use<Tools>, Use<dyn Terminals>, Use<dyn SandboxPolicy>, Late<dyn Jobs>);

    async fn start(ctx: Ctx, needs: Self::Needs, (): ()) -> Result<(), Fault> {
        let (tools, terminals, policy, jobs) = needs;
        let this = Self { terminals, policy, jobs };
        tools.register(&ctx, manage::Open(this.clone()))?;
        tools.register(&ctx, manage::List(this.clone()))?;
        tools.register(&ctx, manage::Close(this.clone()))?;
        tools.register(&ctx, drive::Type(this.clone()))?;
        tools.register(&ctx, drive::Read(this.clone()))?;
        tools.register(&ctx, drive::Signal(this))?;
        Ok(())
    }
}

fn status(opened: &Opened) -> String {
    opened.terminal.exit().map_or("running".into(), |exit| format!("exited, {exit}"))
}

fn said(text: String) -> Result<Output, Fault> {
    Ok(Output::new(&text, text.as_str().into()))
}
