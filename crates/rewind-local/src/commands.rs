//! `/diff` and `/rewind`.

use std::sync::Arc;

use kernel::Fault;
use seam_commands::{Call, Outcome, Spec, register};
use seam_history::{OnConflict, Rewind, RewindTo, Rewound};

use crate::LocalRewind;

const HINT: &str = "[TURN|undo] [files|conversation]";

impl LocalRewind {
    pub(crate) fn register_commands(self: &Arc<Self>) -> Result<(), Fault> {
        let (showing, rewinding) = (self.clone(), self.clone());
        let spec = Spec::new("diff", "", "Show what this session has changed");
        register(&self.ctx, spec, move |call| showing.clone().diff(call))?;
        let spec = Spec::new("rewind", HINT, "Go back to before a turn");
        Ok(register(&self.ctx, spec, move |call| rewinding.clone().go_back(call))?)
    }

    async fn diff(self: Arc<Self>, call: Arc<Call>) -> Result<Outcome, Fault> {
        let changes = self.changes(&call.agent.session().recording()).await?;
        let none = if changes.files.is_empty() { "No file has changed.\n" } else { "" };
        Ok(Outcome::Show(format!("{none}{changes}").trim_end().into()))
    }

    /// Nothing changes until the user has seen the diff, and picked a line that ends in `yes`.
    async fn go_back(self: Arc<Self>, call: Arc<Call>) -> Result<Outcome, Fault> {
        call.require_idle()?;
        let session = call.agent.session();
        let (to, is_confirmed) = target(&call).ok_or_else(|| call.misuse(HINT))?;
        if !is_confirmed {
            let changes = self.preview(&session.recording(), to).await?;
            let endings: &[_] = match changes.has_conflict() {
                true => &["keep yes", "overwrite yes"],
                false => &["yes"],
            };
            let lines = endings.iter().map(|ending| format!("{} {ending}", line(to))).collect();
            return Ok(Outcome::Offer { text: changes.preview(to).trim_end().into(), lines });
        }
        let Rewound { changes, fork } = self.rewind(session, to).await?;
        let mut text = format!("Changed {} path(s).", changes.files.len());
        match fork {
            _ if changes.files.is_empty() => {}
            Some(_) => {
                text += &format!(" To undo that: dsh sessions rewind {} --undo", session.id())
            }
            None => text += " To undo that: /rewind undo",
        }
        text.extend(changes.caveats().lines().flat_map(|caveat| ["\n", caveat]));
        Ok(match fork {
            Some(session) => Outcome::Switch { text, session },
            None => Outcome::Show(text),
        })
    }
}

/// Also whether the words have `yes`.
fn target(call: &Call) -> Option<(RewindTo, bool)> {
    let (mut to, mut is_confirmed) = (RewindTo::before(call.agent.session().step().turn), false);
    for word in call.words() {
        match word {
            "undo" => (to.turn, to.conversation) = (None, false),
            "files" => to.conversation = false,
            "conversation" => to.files = false,
            "keep" => to.on_conflict = OnConflict::Keep,
            "overwrite" => to.on_conflict = OnConflict::Overwrite,
            "yes" => is_confirmed = true,
            turn => to.turn = Some(turn.parse().ok()?),
        }
    }
    (to.files || to.conversation).then_some((to, is_confirmed))
}

/// It names the turn, so that it means the same after another.
fn line(to: RewindTo) -> String {
    match (to.turn, to.conversation, to.files) {
        (None, ..) => "/rewind undo".into(),
        (Some(turn), false, _) => format!("/rewind {turn} files"),
        (Some(turn), _, false) => format!("/rewind {turn} conversation"),
        (Some(turn), ..) => format!("/rewind {turn}"),
    }
}
