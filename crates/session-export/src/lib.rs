//! Transcripts to share. Every word from the log is masked first, and then kept as plain text.

mod atif;
mod command;
mod html;
mod invariant;
mod markdown;
mod mask;

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_credentials::Credentials;
use seam_history::{Format, Passage, SessionExport, Voice, transcript};
use seam_llm::Llm;
use seam_session::{Recording, Titled};

use mask::Mask;

const MAX_TITLE_BYTES: usize = 80;

kernel::needs! {
    /// Provides the export.
    pub struct Exporter {
        ctx: Ctx,
        launch: Use<Launch>,
        credentials: Late<dyn Credentials>,
        llm: Late<dyn Llm>,
    }
}

impl Plugin for Exporter {
    const NAME: &'static str = "session-export";
    const PROVIDES: &'static [&'static str] = &[<dyn SessionExport>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        let this = Arc::new(this);
        ctx.provide::<dyn SessionExport>(this.clone())?;
        command::register(&ctx, this)
    }
}

impl Exporter {
    /// The secret variables, the stored credentials, and each provider's key wherever that is.
    async fn secrets(&self) -> Result<Vec<String>, Fault> {
        let mut secrets = mask::in_environment(&self.launch);
        let Some(credentials) = self.credentials.get() else { return Ok(secrets) };
        let mut names = credentials.stored().await?;
        if let Some(llm) = self.llm.get() {
            names.extend(
                llm.offers(&self.ctx).await.into_iter().filter_map(|(_, offer)| offer.key_name),
            );
        }
        for name in names {
            secrets.extend(credentials.get(&name).await?.map(|found| found.value));
        }
        Ok(secrets)
    }
}

#[async_trait]
impl SessionExport for Exporter {
    async fn export(&self, log: &Recording, format: Format) -> Result<String, Fault> {
        let mask = Mask::new(self.secrets().await?)?;
        let mut passages = transcript(log);
        for Passage { name, text, .. } in &mut passages {
            (*name, *text) = (mask.apply(name), mask.apply(text));
        }
        // The listed title will not do: its cut may fall inside a secret.
        let task = passages
            .iter()
            .find(|passage| passage.voice == Voice::User)
            .map(|task| task.text.clone());
        let title = log.events().next_back().map(|Titled { title }| mask.apply(&title)).or(task);
        let title = text::excerpt(title.as_deref().unwrap_or("Session").trim(), MAX_TITLE_BYTES);
        let turns: Vec<_> = passages.chunk_by(|a, b| a.turn == b.turn).collect();
        Ok(match format {
            Format::Markdown => markdown::document(&title, &turns),
            Format::Html => html::document(&title, &turns),
            Format::Atif => format!("{:#}", atif::trajectory(log, &mask)),
        })
    }
}
