//! `diff` and `rewind`.

use std::io::{self, IsTerminal};

use kernel::{CancellationToken, Fault};
use seam_history::{OnConflict, RewindTo, Rewound};
use seam_session::{Failure, Progress, Recording};

use crate::args::{self, Conflicts, Part};
use crate::{Answer, SessionsCommand, present, short, unless};

impl SessionsCommand {
    /// Stdout gets the patch; the rest goes to stderr.
    pub(crate) async fn diff(&self, log: &Recording) -> Result<Answer, Fault> {
        let changes = present(&self.rewind)?.changes(log).await?;
        let unshown =
            changes.files.iter().filter(|file| file.diff.is_empty() && !file.path.ends_with('/'));
        unshown.for_each(|file| {
            console::note(&format!("{:?} {}, which is empty", file.action, file.path))
        });
        changes.caveats().lines().for_each(console::note);
        Ok(Answer::new(changes.patch(), changes))
    }

    pub(crate) async fn rewind(
        &self,
        args: args::Rewind,
        as_json: bool,
        stop: &CancellationToken,
    ) -> Result<Answer, Fault> {
        let (rewind, log) = (present(&self.rewind)?, self.read(&args.id).await?);
        let (id, to) = (&log.header.id, target(&args, &log));
        let changes = unless(stop, rewind.preview(&log, to)).await?;
        let is_refused = to.on_conflict == OnConflict::Refuse && changes.has_conflict();
        if !as_json {
            console::answer(&changes.preview(to));
        }
        if is_refused || !(args.yes || (!as_json && unless(stop, confirm()).await?)) {
            let mut answer = Answer::new(
                if is_refused { "" } else { "Nothing has been changed; --yes does it." },
                changes,
            );
            let fix = "nothing has been changed; add `--conflicts keep` or `--conflicts overwrite`";
            (answer.json["applied"], answer.failure) =
                (false.into(), is_refused.then(|| Failure::new("CONFLICT", fix)));
            return Ok(answer);
        }

        let rewound = present(&self.client)?.rewind(id, to).await?;
        let Rewound { changes, fork } = &rewound;
        let mut text = format!("Changed {} path(s).", changes.files.len());
        if !changes.files.is_empty() {
            text += &format!(" To undo that: dsh sessions rewind {} --undo", short(id));
        }
        if let Some(fork) = fork {
            text += &format!(
                "\nGo on with --continue, or --session-id {fork}. {} keeps all its turns.",
                short(id)
            );
        }

        let mut answer = Answer::new(text, rewound);
        answer.json["applied"] = true.into();
        Ok(answer)
    }
}

fn target(args: &args::Rewind, log: &Recording) -> RewindTo {
    let mut to = RewindTo::undo();
    if !args.undo {
        to = RewindTo::before(args.turn.unwrap_or_else(|| log.fold::<Progress>().at().turn));
        (to.conversation, to.files) =
            (args.only != Some(Part::Files), args.only != Some(Part::Conversation));
    }
    to.on_conflict = match args.conflicts {
        None => OnConflict::Refuse,
        Some(Conflicts::Keep) => OnConflict::Keep,
        Some(Conflicts::Overwrite) => OnConflict::Overwrite,
    };
    to
}

/// Only a person at a terminal can say yes.
async fn confirm() -> Result<bool, Fault> {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Ok(false);
    }
    console::status("Rewind? [y/N] ");
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?;
    Ok(line.is_some_and(|line| matches!(&*line.trim().to_lowercase(), "y" | "yes")))
}
