//! Images as files in `$DSH_HOME/attachments`, each named by the SHA-256 of its bytes.

mod digest;
mod invariant;
mod prepare;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_attachments::Attachments;
use seam_history::FilesNeeded;
use seam_session::{Attachment, Block, Failure};

use digest::NamedByContent;

const ID_PREFIX: &str = "sha256:";

/// Provides the attachments.
pub struct LocalAttachments {
    folder: PathBuf,
}

impl Plugin for LocalAttachments {
    const NAME: &'static str = "attachment-local";
    const PROVIDES: &'static [&'static str] = &[<dyn Attachments>::KEY];
    type Config = ();
    type Needs = Use<Launch>;

    async fn start(ctx: Ctx, launch: Self::Needs, (): ()) -> Result<(), Fault> {
        let this = Arc::new(Self { folder: launch.home.join("attachments") });
        ctx.provide::<dyn Attachments>(this.clone())?;
        ctx.on_serial(move |asked: Arc<FilesNeeded>| {
            this.name_needs(&asked);
            std::future::ready(Ok(None))
        })?;
        Ok(())
    }
}

impl LocalAttachments {
    fn name_needs(&self, asked: &FilesNeeded) {
        let messages = asked.log.entries.iter().filter_map(|entry| entry.message());
        for block in messages.flat_map(|message| message.content) {
            if let Block::Image { attachment } = block
                && let Some(name) = file_name(&attachment)
            {
                asked.add(self.folder.join(name), name);
            }
        }
    }
}

#[async_trait]
impl Attachments for LocalAttachments {
    async fn store(&self, file: Vec<u8>) -> Result<Attachment, Failure> {
        let folder = self.folder.clone();
        let work = tokio::task::spawn_blocking(move || {
            let image =
                prepare::for_models(&file).map_err(|cause| Failure::new("INVALID_IMAGE", cause))?;
            let name = NamedByContent::name(&image.bytes);
            save(&folder, &name, &image.bytes).map_err(|error| {
                Failure::new("STORAGE", format!("cannot store it in {}: {error}", folder.display()))
            })?;
            Ok(Attachment {
                attachment_id: format!("{ID_PREFIX}{name}"),
                media_type: image.media_type.into(),
                width: image.width,
                height: image.height,
                bytes: image.bytes.len() as u64,
            })
        });
        work.await.unwrap_or_else(|_| Err(Failure::new("INVALID_IMAGE", "it cannot be decoded")))
    }

    fn load(&self, attachment: &Attachment) -> Option<Vec<u8>> {
        let name = file_name(attachment)?;
        let imported = self.folder.join("v1/objects").join(name.get(..2)?).join(name);
        let bytes = fs::read(self.folder.join(name)).or_else(|_| fs::read(imported)).ok()?;
        NamedByContent::check(name, &bytes).ok().map(|()| bytes)
    }
}

/// The id comes from a log, and must lead neither out of the folder nor to the folder itself.
fn file_name(attachment: &Attachment) -> Option<&str> {
    let is_hash = |name: &&str| name.len() == 64 && name.bytes().all(|c| c.is_ascii_hexdigit());
    attachment.attachment_id.strip_prefix(ID_PREFIX).filter(is_hash)
}

/// An image that is there already is written again, which mends it and renews its age.
fn save(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    draft.persist(folder.join(name))?;
    Ok(())
}
