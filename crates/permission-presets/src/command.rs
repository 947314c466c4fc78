//! `/permission`.

use std::sync::Arc;

use kernel::{Ctx, Fault};
use seam_approval::Policy;
use seam_client::NextCommand;
use seam_commands::{Call, Outcome, Spec};
use seam_sandbox::{Mode, Permissions};

use crate::{PermissionPresets, Preset};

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

    let (current, mode) = presets.current(session);
    let now = presets
        .presets
        .get(&current)
        .copied()
        .unwrap_or(Preset { sandbox: mode, approval: Policy::Always });
    let mut all = Vec::from_iter(&presets.presets);
    all.sort_by_key(|(_, preset)| width(**preset));
    let offer = |(name, preset): (&String, &Preset)| {
        let mut offer = NextCommand::new(format!("/permission {name}"), describe(*preset))
            .current_if(*name == current);
        offer.warning = (width(*preset) > width(now))
            .then(|| format!("{name} allows more than {current}: {}.", offer.note));
        offer
    };
    Ok(Outcome::Offer {
        text: format!("The preset is {current}."),
        lines: all.into_iter().map(offer).collect(),
    })
}

/// Greater for a preset that allows more.
pub(crate) fn width(Preset { sandbox, approval }: Preset) -> (Mode, bool, bool) {
    (sandbox, approval != Policy::Always, approval == Policy::Ask)
}

fn describe(Preset { sandbox, approval }: Preset) -> String {
    let reach = match sandbox {
        Mode::ReadOnly => "changes nothing",
        Mode::WorkspaceWrite => "writes in the workspace",
        Mode::DangerFullAccess => "no sandbox; it can change any file of yours",
    };
    let asks = match approval {
        Policy::Ask => "asks for more",
        Policy::Always => "asks before each edit and command",
        Policy::Never => "never asks",
    };
    format!("{reach}, and {asks}")
}
