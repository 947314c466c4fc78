//! What the web UI shows of a session's work: a card for each of the standard tools, and the
//! panels beside the conversation.

mod agents;
mod cards;
mod changes;
mod files;
mod invariant;
mod jobs;
mod shell;
mod terminal;

use std::sync::Arc;

use kernel::{Ctx, Current, Fault, Late, Plugin, Use};
use seam_fs::{FileSystem, Search};
use seam_history::Rewind;
use seam_sandbox::SandboxPolicy;
use seam_session::Sessions;
use seam_ui::{PageUpdate, Place, Spec, Visit};

pub use cards::Cards;

kernel::needs! {
    /// Registers the panels.
    pub struct Panels {
        sessions: Use<dyn Sessions>,
        policy: Current<dyn SandboxPolicy>,
        rewind: Late<dyn Rewind>,
        fs: Late<dyn FileSystem>,
        search: Late<dyn Search>,
        processes: Late<dyn seam_process::Processes>,
        credentials: Late<dyn seam_credentials::Credentials>,
        desk: Late<seam_desk::Desk>,
        client: Current<dyn seam_client::Client>,
    }
}

impl Plugin for Panels {
    const NAME: &'static str = "ui-panels";
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        let this = Arc::new(this);
        let panel = |name, [english, chinese]: [_; 2]| {
            Spec::new(Place::Panel, name).titled(english, chinese)
        };
        this.add(&ctx, panel("changes", ui_kit::Lang::both("Changes")), changes::panel)?;
        this.add(&ctx, panel("files", ui_kit::Lang::both("Files")), files::panel)?;
        this.add(&ctx, panel("agents", ui_kit::Lang::both("Agents")), agents::panel)?;
        this.add(&ctx, panel("jobs", ui_kit::Lang::both("Jobs")), jobs::panel)?;
        this.add(&ctx, panel("shell", ui_kit::Lang::both("Shell")), shell::panel)?;
        this.add(&ctx, Spec::new(Place::Action, "shell"), shell::act)?;
        this.add(&ctx, Spec::new(Place::Action, "stop-agent"), agents::stop)?;
        this.add(&ctx, Spec::new(Place::Route, "file"), files::preview)?;
        this.add(&ctx, Spec::new(Place::Action, "kill-job"), jobs::kill)
    }
}

impl Panels {
    fn add<F: Future<Output = Result<PageUpdate, Fault>> + Send + 'static>(
        self: &Arc<Self>,
        ctx: &Ctx,
        spec: Spec,
        answer: fn(Arc<Self>, Arc<Visit>) -> F,
    ) -> Result<(), Fault> {
        let this = self.clone();
        seam_ui::register(ctx, spec, move |visit| answer(this.clone(), visit)).map(drop)
    }
}
