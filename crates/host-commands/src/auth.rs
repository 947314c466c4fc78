//! `dsh auth`. It never prints a key, nor an argument that could be one.

mod key;
mod login;

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_credentials::Credentials;
use seam_host::Host;
use seam_llm::Llm;
use seam_session::Failure;

/// Store, list and remove API keys.
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  dsh auth set anthropic\n  dsh auth login openrouter\n  dsh auth list"
)]
enum Args {
    /// Store a key, typed without echo or piped to stdin
    Set {
        /// A provider, such as openai, or a variable, such as OPENAI_API_KEY
        name: String,
        /// Caught so that the parser does not repeat it
        #[arg(hide = true)]
        key: Vec<String>,
    },
    /// Get a key by signing in through the browser, and store it
    Login {
        /// A provider that has a sign-in, such as openrouter
        provider: String,
    },
    /// List the keys that are found, and where
    List,
    /// Remove a stored key
    Remove {
        /// A provider or a variable
        name: String,
    },
}

kernel::needs! {
    /// Provides the host.
    pub struct AuthCommand {
        ctx: Ctx,
        launch: Use<Launch>,
        llm: Use<dyn Llm>,
        credentials: Use<dyn Credentials>,
    }
}

impl Plugin for AuthCommand {
    const NAME: &'static str = "host-auth";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

#[async_trait]
impl Host for AuthCommand {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        match stop.run_until_cancelled(self.carry_out()).await {
            Some(Ok(())) => 0,
            Some(Err(failure)) => console::fail(&failure.code, &failure),
            None => 1,
        }
    }
}

fn usage(cause: impl ToString) -> Failure {
    Failure::new("USAGE", cause)
}

impl AuthCommand {
    async fn carry_out(&self) -> Result<(), Failure> {
        let report = match console::parse_args(&self.launch).map_err(usage)? {
            None => return Ok(()),
            Some(Args::Set { name, key }) if key.is_empty() => {
                let name = self.resolve(&name).await?;
                self.set(&name, &key::read(&name).await.map_err(usage)?).await?
            }
            Some(Args::Login { provider }) => self.log_in(&provider).await?,
            Some(Args::Set { .. }) => {
                return Err(usage(
                    "other users can see arguments; leave the key out and type it when asked, or pipe it in",
                ));
            }
            Some(Args::List) => self.list().await?,
            Some(Args::Remove { name }) => self.remove(&self.resolve(&name).await?).await?,
        };
        console::out(&report).map_err(|error| Failure::new("OUTPUT", error))
    }

    async fn log_in(&self, provider: &str) -> Result<String, Failure> {
        let offer = self.llm.offer(&self.ctx, &provider.to_lowercase()).await.unwrap_or_default();
        let none =
            || usage("that provider has no sign-in; store its key with `dsh auth set PROVIDER`");
        let (sign_in, name) = offer.sign_in.zip(offer.key_name).ok_or_else(none)?;
        let key = login::key(&self.launch, &sign_in)
            .await
            .map_err(|fault| Failure::new(seam_llm::code::AUTH, fault))?;
        self.set(&name, &key).await
    }

    async fn set(&self, name: &str, key: &str) -> Result<String, Failure> {
        self.credentials.set(name, Some(key)).await?;
        if let Some(other) = self.credentials.get(name).await?.filter(|found| found.value != key) {
            console::warn(format!("the {name} in {} is used first", other.source));
        }
        Ok(format!("Stored {name}."))
    }

    async fn remove(&self, name: &str) -> Result<String, Failure> {
        let was_stored = self.credentials.stored().await?.iter().any(|stored| stored == name);
        if was_stored {
            self.credentials.set(name, None).await?;
        }
        let elsewhere = self
            .credentials
            .get(name)
            .await?
            .map(|found| format!("; it is set in {}", found.source));
        match (was_stored, elsewhere.unwrap_or_default()) {
            (true, elsewhere) => Ok(format!("Removed the stored {name}{elsewhere}.")),
            (false, elsewhere) => Err(usage(format!("{name} is not stored{elsewhere}"))),
        }
    }

    async fn list(&self) -> Result<String, Failure> {
        let mut names = BTreeSet::from_iter(self.credentials.stored().await?);
        names.extend(self.key_names().await.into_iter().map(|(_, name)| name));
        let mut lines = Vec::new();
        for name in names {
            lines.extend(
                self.credentials
                    .get(&name)
                    .await?
                    .map(|found| format!("{name:22} {}", found.source)),
            );
        }
        Ok(if lines.is_empty() {
            "No key is set. Store one with `dsh auth set PROVIDER`.".into()
        } else {
            lines.join("\n")
        })
    }

    /// Each provider that reads a key, and the key's name.
    async fn key_names(&self) -> Vec<(String, String)> {
        let offers = self.llm.offers(&self.ctx).await;
        offers
            .into_iter()
            .filter_map(|(provider, offer)| Some((provider, offer.key_name?)))
            .collect()
    }

    async fn resolve(&self, word: &str) -> Result<String, Failure> {
        let known = self.key_names().await;
        let is_named = |(provider, name): &&(String, String)| {
            provider == word
                || name.eq_ignore_ascii_case(word)
                || name.eq_ignore_ascii_case(&format!("{word}_API_KEY"))
        };
        if let Some((_, name)) = known.iter().find(is_named) {
            return Ok(name.clone());
        }
        let is_variable = word.starts_with(|c: char| c.is_ascii_uppercase())
            && word.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
        is_variable.then(|| word.into()).ok_or_else(|| {
            let hint = text::did_you_mean(word, known.iter().map(|(provider, _)| &**provider));
            usage(format!("name a variable in capitals, or a provider from `dsh models`{hint}"))
        })
    }
}
