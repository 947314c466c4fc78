//! `dsh models`. It sends no request.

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
    after_help = "Examples:\n  dsh models\n  dsh --model PROVIDER/NAME            # use one\n  dsh config set model PROVIDER/NAME   # keep it"
)]
struct Args {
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
        self.list().await.map_or_else(|failure| console::fail(&failure.code, &failure), |()| 0)
    }
}

struct Row {
    name: String,
    is_default: bool,
    window: u64,
    takes_images: bool,
    offer: Offer,
}

impl ModelsCommand {
    async fn list(&self) -> Result<(), Failure> {
        let args =
            console::parse_args(&self.launch).map_err(|cause| Failure::new("USAGE", cause))?;
        let Some(Args { json }) = args else { return Ok(()) };
        let rows = self.rows().await?;
        let lines = if json {
            rows.iter().map(|row| row.json().to_string()).collect()
        } else {
            table(&rows)
        };
        console::out(&lines.join("\n")).map_err(|error| Failure::new("OUTPUT", error))
    }

    async fn rows(&self) -> Result<Vec<Row>, Failure> {
        let default = self.choice.current(&Session::in_memory::<Progress>());
        if let Err(failure) = self.llm.model(&self.ctx, &default) {
            console::warn(format!("the default model cannot be used: {failure}"));
        }
        let mut rows = Vec::new();
        for (provider, mut offer) in self.llm.offers(&self.ctx).await {
            if provider == default.provider && !offer.models.contains(&default.model) {
                offer.models.insert(0, default.model.clone());
            } else if offer.models.is_empty() {
                offer.models.push(ANY.into());
            }
            for model in &offer.models {
                let info = self.llm.model(&self.ctx, &CallConfig::new(&provider, model))?;
                rows.push(Row {
                    name: format!("{provider}/{model}"),
                    is_default: provider == default.provider && *model == default.model,
                    window: info.context_window,
                    takes_images: info.takes_images,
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
            "contextWindow": self.window,
            "images": self.takes_images,
            "url": self.place(),
            "credential": self.offer.key_name,
            "obstacle": self.offer.obstacle,
        })
    }
}

fn table(rows: &[Row]) -> Vec<String> {
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    let start =
        |row: &Row| format!("{} {:width$}", if row.is_default { '*' } else { ' ' }, row.name);
    let mut lines = vec!["Set up (* is the default; a local server has to be running):".into()];
    let mut lacking = Vec::new();
    for row in rows {
        match (&row.offer.obstacle, &row.offer.key_name) {
            (None, _) => lines.push(format!(
                "{}  {:>7} tokens  {}",
                start(row),
                row.window,
                row.place().unwrap_or_default()
            )),
            (Some(failure), Some(key)) if failure.code == code::MISSING_CREDENTIAL => {
                lacking.push(format!("{}  {key}", start(row)))
            }
            (Some(failure), _) => lacking.push(format!("{}  {failure}", start(row))),
        }
    }
    if !lacking.is_empty() {
        lines.push("\nWithout a key (set the variable, or run `dsh auth set PROVIDER`):".into());
    }
    [lines, lacking].concat()
}
