//! The `working_directory` tool.

mod invariant;

use kernel::{Ctx, Fault, Plugin, Use};
use seam_fs::{FileKind, FileSystem};
use seam_session::DirectoryChange;
use seam_tools::{Impact, Invocation, Output, Tool, Tools};

/// The arguments of `working_directory`.
#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct Args {
    /// The directory to change to.
    cd: Option<String>,
}

/// Registers the tool.
pub struct WorkingDirectory(Use<dyn FileSystem>);

impl Plugin for WorkingDirectory {
    const NAME: &'static str = "tool-working-directory";
    type Config = ();
    type Needs = (Use<Tools>, Use<dyn FileSystem>);

    async fn start(ctx: Ctx, (tools, fs): Self::Needs, (): ()) -> Result<(), Fault> {
        tools.register(&ctx, Self(fs))?;
        Ok(())
    }
}

impl Tool for WorkingDirectory {
    const NAME: &'static str = "working_directory";
    const IMPACT: Impact = Impact::Session;
    const RETURNS: &'static str = "{cwd}";
    type Args = Args;

    fn description(&self) -> String {
        "Show or change the directory that commands and relative paths start from.".into()
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let session = call.agent.session();
        if let Some(target) = args.cd {
            let found = self.0.stat(&seam_fs::locate(&call.agent, &target)).await?;
            if found.kind != FileKind::Folder {
                return Err(format!("{} is not a directory", found.real_path.display()).into());
            }
            session.append(&DirectoryChange { cwd: found.real_path })?;
        }
        let cwd = session.cwd();
        Ok(Output::new(cwd.to_string_lossy(), serde_json::json!({ "cwd": cwd })))
    }
}
