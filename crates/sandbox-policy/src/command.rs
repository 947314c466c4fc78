//! `/network`.

use std::sync::Arc;

use kernel::{Ctx, Fault};
use seam_commands::{Call, Outcome, Spec};
use seam_sandbox::{Network, ReachSet, SandboxPolicy};

use crate::ModePolicy;

const HINT: &str = "[on|listed|off]";

pub(crate) fn register(ctx: &Ctx, policy: Arc<ModePolicy>) -> Result<(), Fault> {
    let spec = Spec::new("network", HINT, "Show or change whether commands may use the network");
    Ok(seam_commands::register(ctx, spec, move |call| std::future::ready(run(&policy, &call)))?)
}

fn run(policy: &ModePolicy, call: &Call) -> Result<Outcome, Fault> {
    let session = call.agent.session();
    let network = match &*call.arguments.to_lowercase() {
        "" => None,
        "on" => Some(Network::On),
        "listed" => Some(Network::Listed),
        "off" => Some(Network::Off),
        _ => return Err(call.misuse(HINT)),
    };
    if network.is_some() {
        session.append(&ReachSet { network, ..ReachSet::of(session) })?;
    }
    let now = policy.standing(session);
    Ok(Outcome::Show(
        match now.network {
            _ if !now.is_confined() => {
                "With full access there is no sandbox, so the network is on."
            }
            Network::On => "The network is on.",
            Network::Listed => {
                "Commands reach this machine and the listed hosts, and you are asked about others."
            }
            Network::Off => "The network is off.",
        }
        .into(),
    ))
}
