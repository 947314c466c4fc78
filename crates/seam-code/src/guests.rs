//! Programs that hold the plugins of several rows, and speak the plugin protocol for them all.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Service};
use seam_process::Stdio;
use seam_session::Failure;
use serde_json::Value;

/// Speaks the plugin protocol for a program that another plugin has started.
#[async_trait]
pub trait Guests: Send + Sync + 'static {
    /// Initializes the program at `stdio` with `config`. It is shut down with `ctx`.
    async fn admit(
        &self,
        ctx: Ctx,
        stdio: Stdio,
        config: Value,
    ) -> Result<Arc<dyn SharedGuest>, Fault>;
}

impl Service for dyn Guests {
    const KEY: &'static str = "guests";
}

/// A running program. If it dies, what it has registered to check calls stays, and denies.
#[async_trait]
pub trait SharedGuest: Send + Sync + 'static {
    /// From now on, what it registers in the name of `ctx`'s row belongs to that row.
    fn serve_row(&self, ctx: &Ctx);

    /// Takes back all that it has registered for `row`, or with `None` for any.
    fn withdraw(&self, row: Option<&str>);

    /// Sends a request of the caller's own, after all that its sessions have logged.
    async fn request(&self, method: &str, params: Value) -> Result<Value, Failure>;

    /// Whether anything waits for its answer.
    fn is_busy(&self) -> bool;

    /// Waits until it has ended, and says how.
    async fn ended(&self) -> String;
}

/// Lets a session's log say which code has guarded it. A program on `PATH` goes by its name.
pub fn identify(ctx: &Ctx, file: &Path, read: fn(&Path) -> Option<Vec<u8>>) -> Result<(), Fault> {
    use sha2::Digest as _;
    let (row, file) = (ctx.row().to_owned(), file.to_owned());
    ctx.on_bail(move |asked: &seam_approval::CodeWanted| {
        let digest = || {
            sha2::Sha256::digest(read(&file).unwrap_or(file.to_string_lossy().as_bytes().into()))
        };
        Ok((asked.0 == row)
            .then(|| digest()[..16].iter().map(|byte| format!("{byte:02x}")).collect()))
    })?;
    Ok(())
}
