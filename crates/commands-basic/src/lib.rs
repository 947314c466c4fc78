//! The commands that belong to no other feature.

mod aside;
mod invariant;

use std::sync::Arc;

use kernel::{Ctx, Fault, Plugin, Use};
use seam_commands::{Call, Outcome, Spec, register, register_prompt};
use seam_session::Sessions;

const MAX_TITLE_BYTES: usize = 240;
const FORK_HINT: &str = "[TURN]";
const REVIEW: &str = "\
Review the changes that are named below. If none are, review the uncommitted changes, new files \
included, or failing those the commits that this branch adds to the main one. Read the code around \
each change. Report what is wrong or risky, the most serious first: give the file and line, the \
input that shows it, and a fix. Leave out matters of taste, and say so if you find nothing. Do not \
change any file.";

/// Registers the commands.
pub struct BasicCommands;

impl Plugin for BasicCommands {
    const NAME: &'static str = "commands";
    type Config = ();
    type Needs = (Use<dyn Sessions>, kernel::Late<dyn seam_llm::Llm>);

    async fn start(ctx: Ctx, (sessions, llm): Self::Needs, (): ()) -> Result<(), Fault> {
        aside::register(&ctx, llm)?;
        register(&ctx, Spec::new("rename", "TITLE", "Give this session a title"), rename)?;
        register(&ctx, Spec::new("help", "", "List the commands"), help)?;
        let spec = Spec::new("fork", FORK_HINT, "Go on in a copy of this session, up to a turn");
        register(&ctx, spec, move |call| fork(sessions.clone(), call))?;
        let spec =
            Spec::new("feedback", "NOTE", "Keep a note in the log; the model does not see it");
        register(&ctx, spec, feedback)?;
        let spec = Spec::new("review", "[WHAT]", "Have the model review the changes");
        Ok(register_prompt(&ctx, spec, REVIEW)?)
    }
}

async fn help(call: Arc<Call>) -> Result<Outcome, Fault> {
    let row = |spec: Spec| vec![format!("/{} {}", spec.name, spec.hint), spec.description];
    let rows: Vec<_> = seam_commands::list(&call.agent).await?.into_iter().map(row).collect();
    Ok(Outcome::Show(console::table(&rows)))
}

async fn fork(sessions: Use<dyn Sessions>, call: Arc<Call>) -> Result<Outcome, Fault> {
    call.require_idle()?;
    let log = call.agent.session().recording();
    let turns = match &*call.arguments {
        _ if log.ended_turns() == 0 => return Err("there is no turn to copy yet".into()),
        "" => log.ended_turns(),
        turn => turn.parse().map_err(|_| call.misuse(FORK_HINT))?,
    };
    // The fork is to be the newer of the two, so that `--continue` takes it.
    call.agent.session().sync().await?;
    let session = sessions.fork(&log, turns).await?;
    Ok(Outcome::Switch { text: format!("{session} has a copy of {turns} turn(s)."), session })
}

async fn rename(call: Arc<Call>) -> Result<Outcome, Fault> {
    if call.arguments.is_empty() {
        return Err(call.misuse("TITLE"));
    }
    let title = text::excerpt(&call.arguments, MAX_TITLE_BYTES);
    call.agent.session().append(&seam_session::Titled { title: title.clone() })?;
    Ok(Outcome::Show(format!("The title is now: {title}")))
}

async fn feedback(call: Arc<Call>) -> Result<Outcome, Fault> {
    if call.arguments.is_empty() {
        return Err(call.misuse("NOTE"));
    }
    call.agent.session().append(&seam_client::Feedback::new(None, None, &call.arguments))?;
    Ok(Outcome::Show("Noted.".into()))
}
