//! `read_image`.

use kernel::{Fault, Late, Use};
use seam_agent::Agent;
use seam_attachments::{Attachments, MAX_IMAGE_BYTES};
use seam_fs::{Files, OpenFile};
use seam_session::{Attachment, Block};
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind};
use serde_json::json;
use tokio::io::AsyncReadExt;

use crate::envelope;

pub(crate) struct ReadImage {
    pub(crate) files: Use<dyn Files>,
    pub(crate) attachments: Late<dyn Attachments>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Args {
    file_path: String,
}

impl Tool for ReadImage {
    const NAME: &'static str = "read_image";
    const KIND: ToolKind = ToolKind::Read;
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = Args;

    fn description(&self) -> String {
        "Look at a PNG, JPEG, WebP or GIF file.".into()
    }

    fn declare(args: Args, agent: &Agent, call: &mut Declaration) {
        call.reads.push(seam_fs::locate(agent, &args.file_path));
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let store = self.attachments.get().ok_or("this setup has nowhere to keep images")?;
        let path = seam_fs::locate(&call.agent, &args.file_path);
        let take_in = async |file: OpenFile| {
            let mut content = Vec::new();
            file.reader.take(MAX_IMAGE_BYTES + 1).read_to_end(&mut content).await?;
            Ok(store
                .store(content)
                .await
                .map_err(|cause| format!("{}: {cause}", path.display()))?)
        };
        let attachment = self.files.read(&call.agent, &path, take_in).await?;
        let Attachment { media_type, width, height, bytes, .. } = &attachment;
        let summary = format!("{media_type} image, {width}x{height} px, {bytes} bytes");
        let mut output =
            Output::new(envelope(&path, &summary), json!({ "path": path, "image": attachment }));
        output.content.push(Block::Image { attachment });
        Ok(output)
    }
}
