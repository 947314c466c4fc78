//! `read`, `read_image`, `write`, `edit` and `apply_patch`; and as plugins of their own, the search
//! tools and `str_replace_editor`.

mod change;
mod edit;
mod editor;
mod grep;
mod invariant;
mod lossless;
mod near_miss;
mod nearest;
mod overwrite;
mod patch;
mod read;
mod read_image;
mod replace;
mod search;

pub use patch::patched;
pub use search::SearchTools;

use std::num::NonZeroUsize;

use kernel::{Ctx, Fault, Late, Plugin, Use};
use seam_attachments::Attachments;
use seam_fs::Files;
use seam_sandbox::SandboxPolicy;
use seam_tools::Tools;

pub use editor::Editor;

/// Registers the tools.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct FileTools {
    /// Whether `read` is offered.
    read: bool,
    /// Whether `read_image` is offered.
    read_image: bool,
    /// Whether `write` is offered.
    write: bool,
    /// Whether `edit` is offered, or `apply_patch` to a model that has been trained on that.
    edit: bool,
    /// The most lines of one read.
    read_limit: NonZeroUsize,
    /// The number of characters at which a line is cut.
    read_max_line_length: usize,
    /// The most bytes of one read.
    read_max_bytes: usize,
}

impl Default for FileTools {
    fn default() -> Self {
        let read_limit = const { NonZeroUsize::new(2000).unwrap() };
        Self {
            read: true,
            read_image: true,
            write: true,
            edit: true,
            read_limit,
            read_max_line_length: 2000,
            read_max_bytes: 51_200,
        }
    }
}

impl Plugin for FileTools {
    const NAME: &'static str = "tool-fs";
    type Config = Self;
    type Needs =
        (Use<Tools>, Use<dyn Files>, Use<dyn SandboxPolicy>, Late<dyn Attachments>, patch::Models);

    async fn start(
        ctx: Ctx,
        (tools, files, policy, attachments, models): Self::Needs,
        config: Self,
    ) -> Result<(), Fault> {
        near_miss::listen(&ctx, files.clone())?;
        if config.write {
            tools.register(&ctx, change::Write { files: files.clone(), policy: policy.clone() })?;
        }
        if config.edit {
            tools.register(&ctx, edit::Edit { files: files.clone(), policy: policy.clone() })?;
            patch::register(
                &ctx,
                patch::ApplyPatch { files: files.clone(), policy, tools: tools.clone() },
                models,
            )?;
        }
        if config.read_image {
            tools.register(&ctx, read_image::ReadImage { files: files.clone(), attachments })?;
        }
        if config.read {
            tools.register(&ctx, read::Read { files, limits: config })?;
        }
        Ok(())
    }
}

fn envelope(path: &std::path::Path, content: &str) -> String {
    format!("<path>{}</path>\n<type>file</type>\n<content>\n{content}\n</content>", path.display())
}
