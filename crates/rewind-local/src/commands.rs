//! `/diff` and `/rewind`.

use std::sync::Arc;

use kernel::Fault;
use seam_client::{ChangeList, NextCommand};
use seam_commands::{Call, ChangedFile, Outcome, Spec, register};
use seam_history::{Action, Changes, FileChange, OnConflict, Rewind, RewindTo, Rewound};
use seam_session::Failure;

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
        let review = review(&changes, format!("{none}{}", changes.caveats()));
        Ok(Outcome::Review {
            text: format!("{none}{changes}").trim_end().into(),
            review,
            lines: Vec::new(),
        })
    }

    /// Nothing changes until the user has seen the diff, and picked a line that ends in `yes`.
    async fn go_back(self: Arc<Self>, call: Arc<Call>) -> Result<Outcome, Fault> {
        call.require_idle()?;
        let session = call.agent.session();
        let (to, is_confirmed) = target(&call).ok_or_else(|| call.misuse(HINT))?;
        let log = session.recording();
        // A rewind of the conversation is logged in the session that it has left.
        let has_own = log.own_entries().iter().any(|entry| entry.is::<crate::spans::RewindBegun>());
        let left = log.header.ancestors.last().filter(|_| to.turn.is_none() && !has_own);
        let of_parent = |fault| match left {
            Some(_) => Failure::new(
                "NO_SUCH_TURN",
                format!("in the session that this one was made from: {fault}"),
            )
            .into(),
            None => fault,
        };
        if !is_confirmed {
            let log = match left {
                Some(id) => &self.with.sessions.read(id).await?,
                None => &log,
            };
            return Ok(preview(&self.preview(log, to).await.map_err(of_parent)?, to));
        }
        let Rewound { changes, fork } = match left {
            Some(id) => {
                // The client knows whether a host has it open.
                let rewound =
                    self.with.client.get().ok_or("no row provides `client`")?.rewind(id, to).await;
                Rewound {
                    fork: Some(id.clone()),
                    ..rewound.map_err(|failure| of_parent(failure.into()))?
                }
            }
            None => self.rewind(session, to).await?,
        };
        let mut text = format!("Changed {} path(s).", changes.files.len());
        if !changes.files.is_empty() {
            text += " To undo that: /rewind undo";
        }
        text.extend(changes.caveats().lines().flat_map(|caveat| ["\n", caveat]));
        Ok(match fork {
            Some(session) => Outcome::Switch { text, session },
            None => Outcome::Show(text),
        })
    }
}

fn preview(changes: &Changes, to: RewindTo) -> Outcome {
    let offer = |to: RewindTo, ending, note| {
        let mut offer = NextCommand::new(format!("{} {ending}", line(to)), note);
        offer.leaves = to.conversation;
        offer
    };
    let mut lines = match changes.has_conflict() {
        true => vec![
            offer(to, "keep yes", "Go back, but leave the files that are in conflict"),
            offer(to, "overwrite yes", "Go back, and overwrite the files that are in conflict"),
        ],
        false if to.turn.is_none() => vec![offer(to, "yes", "Undo the rewind")],
        false if changes.files.is_empty() => vec![offer(to, "yes", "Go back")],
        false => vec![offer(to, "yes", "Go back, and restore the files")],
    };
    if to.conversation && !changes.files.is_empty() {
        let mut alone = to;
        alone.files = false;
        lines.push(offer(alone, "yes", "Go back, and leave the files as they are"));
    }
    let review = review(changes, changes.outlook(to));
    Outcome::Review { text: changes.preview(to).trim_end().into(), review, lines }
}

fn review(changes: &Changes, notes: String) -> ChangeList {
    let file = |it: &FileChange| {
        let note = match (&it.conflict, it.action) {
            (Some(why), _) => format!("CONFLICT: {why}"),
            (None, Action::Add) => "new".into(),
            (None, Action::Remove) => "removed".into(),
            (None, Action::Modify) => String::new(),
        };
        ChangedFile { path: it.path.clone(), note, diff: it.diff.clone() }
    };
    ChangeList { files: changes.files.iter().map(file).collect(), notes }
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
