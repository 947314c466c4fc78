//! Tells the far side when the agent works, by which that tells the user's repositories from the
//! agent's.

use std::sync::Arc;

use kernel::{Ctx, Fault};
use seam_sandbox::{WorkBegins, WorkEnded};

use crate::RemoteWorld;
use crate::protocol::Ask;

pub(crate) fn forward(ctx: &Ctx, world: &Arc<RemoteWorld>) -> Result<(), Fault> {
    let (beginning, ending) = (world.clone(), world.clone());
    ctx.around(move |WorkBegins(within), _| {
        let world = beginning.clone();
        async move { Ok(world.link().await?.ask(Ask::BeginWork(within)).await?) }
    })?;
    ctx.around(move |WorkEnded(within), _| {
        // While a link is being opened, and once it is lost, the far side knows of no work.
        let link = ending.link.try_lock().ok().and_then(|link| link.clone());
        async move {
            let Some(link) = link else { return Ok(()) };
            let told = link.ask(Ask::EndWork(within)).await;
            if link.is_up() { Ok(told?) } else { Ok(()) }
        }
    })?;
    Ok(())
}
