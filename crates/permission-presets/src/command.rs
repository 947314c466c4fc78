//! `/permission`.

use std::sync::Arc;

use kernel::{Ctx, Fault};
use seam_commands::{Call, Outcome, Spec};
use seam_sandbox::Permissions;

use crate::PermissionPresets;

pub(crate) fn register(ctx: &Ctx, presets: Arc<PermissionPresets>) -> Result<(), Fault> {
    let spec = Spec::new("permission", "[PRESET]", "Show or change what the agent may do");
    Ok(seam_commands::register(ctx, spec, move |call| std::future::ready(run(&presets, &call)))?)
}

fn run(presets: &PermissionPresets, call: &Call) -> Result<Outcome, Fault> {
    let session = call.agent.session();
    if !call.arguments.is_empty() {
        presets.apply(session, &call.arguments)?;
        let (name, mode) = presets.current(session);
        let ends = if mode > presets.default().sandbox { " until dsh exits" } else { "" };
        return Ok(Outcome::Show(format!("The preset is {name}{ends}.")));
    }

    Ok(Outcome::Offer {
        text: format!("The preset is {}.", presets.current(session).0),
        lines: presets.names().iter().map(|name| format!("/permission {name}")).collect(),
    })
}
