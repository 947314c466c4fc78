//! The row that the prompt's sections register with.

use std::sync::Arc;

use kernel::{Ctx, Fault, Plugin, Service};
use seam_prompt::Prompt;

/// Provides the service.
pub struct SectionRegistry;

impl Plugin for SectionRegistry {
    const NAME: &'static str = "prompt";
    const PROVIDES: &'static [&'static str] = &[Prompt::KEY];
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        ctx.provide(Arc::new(Prompt::default()))?;
        Ok(())
    }
}
