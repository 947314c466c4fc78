//! The seam for secrets. A config names a credential, and never holds one.

mod invariant;
mod mask;

pub use mask::{LABEL_START, Mask, Secrets, is_secret_name};

use async_trait::async_trait;
use seam_session::Failure;

/// A secret that was found. It has no `Debug`.
pub struct Credential {
    /// The secret, with no space around it.
    pub value: String,
    /// Where it was found, in words for the user.
    pub source: String,
}

/// Finds and keeps secrets. No failure contains one.
#[async_trait]
pub trait Credentials: Send + Sync + 'static {
    /// The secret called `name`. Ask at each use: it can change while a session runs.
    async fn get(&self, name: &str) -> Result<Option<Credential>, Failure>;

    /// The names that [`Credentials::set`] has stored.
    async fn stored(&self) -> Result<Vec<String>, Failure>;

    /// Stores a secret, or with `None` removes the stored one. Another source may outrank it.
    async fn set(&self, name: &str, value: Option<&str>) -> Result<(), Failure>;

    /// Where its secrets lie, for the sandbox to hide.
    fn footprint(&self) -> Footprint {
        Footprint::default()
    }
}

/// The places on this machine that hold secrets.
#[derive(Default)]
pub struct Footprint {
    /// Files.
    pub files: Vec<std::path::PathBuf>,
    /// Environment variables.
    pub variables: Vec<String>,
}

impl dyn Credentials {
    /// The secret called `name`, or a failure that says how to provide it.
    pub async fn require(&self, name: &str) -> Result<String, Failure> {
        let missing = || {
            Failure::new(
                "MISSING_CREDENTIAL",
                format!("set {name} to your API key, or store it with `dsh auth set {name}`"),
            )
        };
        Ok(self.get(name).await?.ok_or_else(missing)?.value)
    }
}

impl kernel::Service for dyn Credentials {
    const KEY: &'static str = "credentials";
}
