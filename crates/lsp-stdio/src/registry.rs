//! The row that language servers register with.

use std::sync::Arc;

use kernel::{Ctx, Fault, Plugin, Service};
use seam_lsp::Languages;

/// Provides the service.
pub struct LanguageRegistry;

impl Plugin for LanguageRegistry {
    const NAME: &'static str = "lsp";
    const PROVIDES: &'static [&'static str] = &[Languages::KEY];
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        ctx.provide(Arc::new(Languages::default()))?;
        Ok(())
    }
}
