//! `/cost`.

use kernel::{Ctx, Fault};
use seam_commands::{Outcome, Spec};
use seam_llm::{BudgetLifted, Spend};

use crate::budget::Bounds;

pub(crate) fn register(ctx: &Ctx) -> Result<(), Fault> {
    let spec = Spec::new("cost", "", "Show the tokens and money spent");
    Ok(seam_commands::register(ctx, spec, |call| async move {
        let Spend { turn, session, .. } = call.agent.session().read(Spend::clone);
        Ok(Outcome::Show(format!("Last turn: {turn}\nSession:   {session}")))
    })?)
}

pub(crate) fn register_budget(ctx: &Ctx, default: Bounds) -> Result<(), Fault> {
    let spec =
        Spec::new("budget", "[off]", "Show the limits on spending, or lift this session's own");
    Ok(seam_commands::register(ctx, spec, move |call| async move {
        let session = call.agent.session();
        match call.words()[..] {
            [] => {}
            ["off"] => drop(session.append(&BudgetLifted {})?),
            _ => return Err(call.misuse("[off]")),
        }
        let limits = default.of(session);
        Ok(Outcome::Show(format!("The budget of a run is {limits}.")))
    })?)
}
