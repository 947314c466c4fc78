//! A command with full access has no sandbox, so nothing holds it to the rules that deny paths. The
//! user has written those to be relied on, and is told.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use seam_sandbox::{Mode, RulesWanted};
use seam_tools::Call;

use crate::ModePolicy;

const MAX_NAMED: usize = 3;

#[derive(Default)]
struct Warned(AtomicBool);

impl ModePolicy {
    /// What the user has to know if `call` runs under `mode`.
    pub(crate) fn lifted_rules(&self, call: &Call, mode: Mode) -> Option<String> {
        call.declared.command.as_ref().filter(|_| mode == Mode::DangerFullAccess)?;
        let (denied, _) = self.ctx.bail(&RulesWanted(call.agent.session().workspace())).ok()??;
        let paths = BTreeSet::from_iter(denied.reads.iter().chain(&denied.writes));
        let named = Vec::from_iter(paths.iter().take(MAX_NAMED).map(|it| it.as_str())).join(", ");
        let more = if paths.len() > MAX_NAMED { " and more" } else { "" };
        (!paths.is_empty()).then(|| {
            format!("with full access, your rules that deny {named}{more} do not hold for commands")
        })
    }

    /// Warns at a session's first command under `mode`, which is the session's own.
    pub(crate) fn warn_of_lifted_rules(&self, call: &Call, mode: Mode) {
        if let Some(lifted) = self.lifted_rules(call, mode)
            && !call.agent.session().root().local::<Warned>().0.swap(true, Ordering::Relaxed)
        {
            self.ctx.warn(lifted);
        }
    }
}
