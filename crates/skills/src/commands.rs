//! The user's own commands: each file is a prompt, named by its path.

use std::path::Path;
use std::sync::Arc;

use kernel::{Ctx, Fault, Late, Next, Plugin};
use seam_agent::Agent;
use seam_commands::{Call, Listing, Outcome, Spec};
use seam_host::{Checkup, Finding};
use seam_tools::Tools;

use crate::arguments::Filled;
use crate::folders::{Finder, Folder, Layout, Needs, Page};
use crate::{arguments, inline};

const IN_PROJECT: [&str; 2] = [".dsh/commands", ".claude/commands"];
const LAYOUT: Layout = Layout { depth: 3, inner_name: None };
const MAX_HINT_BYTES: usize = 40;
const MAX_DESCRIPTION_BYTES: usize = 100;

/// Offers the commands.
pub struct CommandFiles(Finder);

impl Plugin for CommandFiles {
    const NAME: &'static str = "command-files";
    type Config = ();
    type Needs = (Needs, Late<Tools>);

    async fn start(ctx: Ctx, (needs, tools): Self::Needs, (): ()) -> Result<(), Fault> {
        let this = Arc::new(Self(Finder::new(&ctx, needs)));
        let (calling, checking) = (this.clone(), this.clone());
        inline::listen(&ctx, tools)?;
        ctx.around(move |checkup, next| checking.clone().report(checkup, next))?;
        ctx.around(move |menu, next| this.clone().add_to_menu(menu, next))?;
        ctx.on_serial(move |call| calling.clone().invoke(call))?;
        Ok(())
    }
}

impl CommandFiles {
    async fn folders(&self, ctx: &Ctx, workspace: &Path) -> Vec<Folder> {
        let (launch, mut folders) =
            (&self.0.launch, self.0.in_project(workspace, &IN_PROJECT).await);
        let homes =
            [Some(launch.home.clone()), launch.user_home().map(|home| home.join(".claude"))];
        folders.extend(homes.into_iter().flatten().map(|home| Folder::own(home.join("commands"))));
        folders.extend(Folder::of_bundles(ctx, |bundle| &bundle.commands));
        folders
    }

    async fn find(&self, agent: &Agent) -> Vec<FileCommand> {
        let folders = self.folders(agent.ctx(), &agent.session().workspace()).await;
        self.0.load(agent.session(), &folders, LAYOUT, command).await
    }

    async fn report(
        self: Arc<Self>,
        mut checkup: Checkup,
        next: Next<Checkup>,
    ) -> Result<Vec<Finding>, Fault> {
        let folders = self.folders(&self.0.ctx, &self.0.launch.cwd).await;
        checkup
            .findings
            .extend(self.0.survey("commands", &folders, LAYOUT, command, |it| &it.spec.name).await);
        next.run(checkup).await
    }

    async fn add_to_menu(
        self: Arc<Self>,
        mut menu: Listing,
        next: Next<Listing>,
    ) -> Result<Vec<Spec>, Fault> {
        for FileCommand { mut spec, full_name, .. } in self.find(&menu.agent).await {
            let is_taken = menu.specs.iter().any(|other| other.name == spec.name);
            spec.name = full_name.filter(|_| is_taken).unwrap_or(spec.name);
            menu.specs.push(brief(spec));
        }
        next.run(menu).await
    }

    async fn invoke(self: Arc<Self>, call: Arc<Call>) -> Result<Option<Outcome>, Fault> {
        let is_meant = |it: &FileCommand| {
            it.spec.name == call.name || it.full_name.as_ref() == Some(&call.name)
        };
        let Some(command) = self.find(&call.agent).await.into_iter().find(is_meant) else {
            return Ok(None);
        };
        let Filled { mut text, commands, is_placed } =
            arguments::fill(&command.prompt, Some(&call.arguments))?;
        if !is_placed && !call.arguments.is_empty() {
            text += &format!("\n\n{}", call.arguments);
        }
        Ok(Some(inline::prompt(&call, &text, commands)))
    }
}

struct FileCommand {
    spec: Spec,
    full_name: Option<String>,
    prompt: String,
}

/// For a page of a bundle, its name after the bundle's.
pub(crate) fn full_name(folder: &Folder, own: &str) -> Option<String> {
    name(&format!("{}:{own}", folder.bundle.as_ref()?.name.rsplit('/').next()?)).ok()
}

fn command(Page { stem, front, body, found_in, .. }: Page) -> Result<Option<FileCommand>, String> {
    let first_line = body.lines().next().ok_or("it has no prompt; write one")?;
    let description =
        front.text("description").unwrap_or(first_line.trim_matches(['#', ' ']).into());
    let name = name(&stem.to_string_lossy().replace('/', ":"))?;
    let spec = Spec::new(&name, &front.text("argument-hint").unwrap_or_default(), &description);
    Ok((name != "readme").then(|| FileCommand {
        spec,
        full_name: full_name(&found_in, &name),
        prompt: body,
    }))
}

/// A name as it is typed after the slash.
pub(crate) fn name(written: &str) -> Result<String, String> {
    let name = Vec::from_iter(written.split_whitespace()).join("-").to_lowercase();
    let fix = "use up to 64 letters, digits and hyphens";
    match seam_commands::is_name(&name) {
        true => Ok(name),
        false => Err(format!("its name `{}` cannot be typed; {fix}", text::excerpt(written, 80))),
    }
}

/// Short enough for a line of a menu.
pub(crate) fn brief(Spec { name, hint, description, .. }: Spec) -> Spec {
    let hint = text::excerpt(&hint, MAX_HINT_BYTES);
    Spec::new(&name, &hint, &text::excerpt(&description, MAX_DESCRIPTION_BYTES))
}
