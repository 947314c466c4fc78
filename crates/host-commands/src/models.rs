//! `dsh models`. It asks no server but a local one that is set up or named.

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_agent::ModelChoice;
use seam_host::Host;
use seam_llm::{CallConfig, Llm, Offer, code};
use seam_session::{Failure, Progress, Session};
use serde_json::{Value, json};

/// Stands for the models that a provider does not list.
const ANY: &str = "<name>";

/// List the models that are set up, and the providers that lack a key.
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  dsh models\n  dsh models sonnet                    # search the catalog\n  dsh models ollama                    # ask a local server\n  dsh --model PROVIDER/NAME            # use one\n  dsh config set model PROVIDER/NAME   # keep it"
)]
struct Args {
    /// Show the models of any provider that have all these words in their name
    words: Vec<String>,
    /// Print one JSON object per model, set up or not
    #[arg(long)]
    json: bool,
}

kernel::needs! {
    /// Provides the host.
    pub struct ModelsCommand {
        ctx: Ctx,
        launch: Use<Launch>,
        llm: Use<dyn Llm>,
        choice: Use<dyn ModelChoice>,
    }
}

impl Plugin for ModelsCommand {
    const NAME: &'static str = "host-models";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

#[async_trait]
impl Host for ModelsCommand {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, _: CancellationToken) -> u8 {
        self.list().await.unwrap_or_else(|failure| console::fail(&failure.code, &failure))
    }
}

struct Row {
    name: String,
    is_default: bool,
    info: seam_llm::ModelInfo,
    offer: Arc<Offer>,
}

impl ModelsCommand {
    async fn list(&self) -> Result<u8, Failure> {
        let args =
            console::parse_args(&self.launch).map_err(|cause| Failure::new("USAGE", cause))?;
        let Some(Args { words, json }) = args else { return Ok(0) };
        let words = Vec::from_iter(words.iter().map(|word| word.to_lowercase()));
        let mut rows = self.rows(&words, json).await?;
        let names = Vec::from_iter(rows.iter().map(|row| row.name.clone()));
        rows.retain(|row| words.iter().all(|word| row.name.to_lowercase().contains(word)));
        rows.sort_by_key(|row| !row.name.to_lowercase().contains(&words.join("-")));
        if rows.is_empty() {
            let hint = text::did_you_mean(
                &words.join("-"),
                names.iter().flat_map(|name| [name, name.rsplit('/').next().unwrap_or(name)]),
            );
            return Err(Failure::new(
                "NO_MATCH",
                format!("no model has all these words in its name{hint}"),
            ));
        }
        let lines = if json {
            rows.iter().map(|row| row.json().to_string()).collect()
        } else {
            table(&rows)
        };
        Ok(console::answer(&lines.join("\n")))
    }

    async fn rows(&self, words: &[String], wants_all: bool) -> Result<Vec<Row>, Failure> {
        let default = self.choice.current(&Session::in_memory::<Progress>());
        if let Err(failure) = self.llm.model(&self.ctx, &default) {
            console::warn(format!("the default model cannot be used: {failure}"));
        }
        let named = Vec::from_iter(
            words.iter().filter_map(|word| word.split('/').next()).chain([&*default.provider]),
        );
        for provider in &named {
            self.llm.learn(&self.ctx, provider, None).await;
        }
        let mut rows = Vec::new();
        for (provider, offer) in self.llm.learnt_offers(&self.ctx).await {
            let mut models = offer.models.clone();
            if wants_all || !words.is_empty() || offer.obstacle.is_none() {
                models.extend(offer.catalog.iter().cloned());
            }
            if offer.is_local
                && offer.catalog.is_empty()
                && offer.models.is_empty()
                && named.contains(&&*provider)
            {
                console::warn(format!("{provider} has named no model; check that its server runs"));
            }
            if provider == default.provider && !models.contains(&default.model) {
                models.insert(0, default.model.clone());
            } else if models.is_empty() {
                models.push(ANY.into());
            }
            let offer = Arc::new(offer);
            for model in &models {
                let config = CallConfig::new(&provider, model);
                let info = self.llm.model(&self.ctx, &config)?;
                rows.push(Row {
                    name: config.name(),
                    is_default: config.name() == default.name(),
                    info,
                    offer: offer.clone(),
                });
            }
        }
        Ok(rows)
    }
}

impl Row {
    /// The URL without a password or query, which may be secret.
    fn place(&self) -> Option<String> {
        let url = url::Url::parse(self.offer.url.as_ref()?).ok()?;
        Some(url.origin().ascii_serialization() + url.path().trim_end_matches('/'))
    }

    fn json(&self) -> Value {
        json!({
            "model": self.name,
            "default": self.is_default,
            "contextWindow": self.info.context_window, "maxTokens": self.info.max_tokens, "price": self.info.price, "images": self.info.takes_images,
            "url": self.place(),
            "credential": self.offer.key_name,
            "obstacle": self.offer.obstacle,
        })
    }
}

fn table(rows: &[Row]) -> Vec<String> {
    let (mut ready, mut lacking) = (Vec::new(), Vec::new());
    for row in rows {
        let name = format!("{} {}", if row.is_default { '*' } else { ' ' }, row.name);
        let summary = if row.name.ends_with(ANY) { String::new() } else { row.info.summary() };
        match (&row.offer.obstacle, &row.offer.key_name) {
            (None, _) => ready.push(vec![name, summary, row.place().unwrap_or_default()]),
            (Some(failure), Some(key))
                if failure.code == code::MISSING_CREDENTIAL && row.offer.url.is_some() =>
            {
                lacking.push(vec![name, summary, key.clone()]);
            }
            (Some(failure), _) => lacking.push(vec![name, summary, failure.to_string()]),
        }
    }
    let parts = [
        ("Set up (* is the default; a local server has to be running):", ready),
        ("Without a key (set the variable, or run `dsh auth set PROVIDER`):", lacking),
    ];
    let parts = parts.iter().filter(|(_, rows)| !rows.is_empty());
    let mut lines = Vec::from_iter(
        parts.map(|(title, rows)| format!("{title}\n{}\n", console::table(rows).trim_end())),
    );
    lines.push("Each model has its window in tokens, and its price for a million. `dsh models WORDS` searches all.".into());
    lines
}
