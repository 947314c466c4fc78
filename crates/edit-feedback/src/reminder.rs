//! Reminds a model, once in a turn, that it is about to finish with code that it has not run.

use std::path::Path;
use std::sync::Arc;

use kernel::{Ctx, Fault, Late, Plugin, Use};
use parking_lot::Mutex;
use seam_agent::TurnStopping;
use seam_session::{Message, Source};
use seam_tools::{PostExecute, ToolKind, Tools};

const REMINDER: &str = "You have changed code and run nothing since. Run the tests or the program now, if that is \
possible and the user has not said otherwise. Then give your whole final answer again, with what you have checked.";
const PROSE_EXTENSIONS: [&str; 9] =
    ["md", "markdown", "mdx", "txt", "rst", "adoc", "org", "csv", "log"];
/// Without an extension, a file is code only if it has one of these names.
const CODE_NAMES: [&str; 4] = ["makefile", "dockerfile", "justfile", "rakefile"];

/// Gives the reminder.
pub struct CheckReminder;

/// The last turns in which code has been left unchecked, and in which the model was reminded.
#[derive(Default)]
struct Turns {
    unchecked: Option<u32>,
    /// The last call that has run something. One that another call makes has that one's id in front.
    last_run: String,
    reminded: Option<u32>,
}

impl Plugin for CheckReminder {
    const NAME: &'static str = "check-reminder";
    type Config = ();
    type Needs = (Use<Tools>, Late<dyn seam_approval::Approval>);

    async fn start(ctx: Ctx, (tools, approval): Self::Needs, (): ()) -> Result<(), Fault> {
        ctx.around(|done: PostExecute, next| {
            let (declared, session) = (&done.call.declared, done.call.agent.session());
            let turns = session.local::<Mutex<Turns>>();
            let (id, only_looks) = (done.call.id.as_str(), || {
                declared.command.as_deref().is_some_and(shell_parts::only_looks)
            });
            let is_pending = turns.lock().unchecked.is_some();
            if matches!(declared.kind, ToolKind::Run | ToolKind::Delegate) {
                if (is_pending || done.call.depth > 0) && !only_looks() {
                    let mut turns = turns.lock();
                    (turns.unchecked, turns.last_run) = (None, id.into());
                }
            } else if done.output.failure.is_none()
                && !turns.lock().last_run.starts_with(&format!("{id}."))
                && declared.writes.iter().any(|path| is_code(path))
            {
                turns.lock().unchecked = Some(session.step().turn);
            }
            next.run(done)
        })?;
        ctx.on_serial(move |stopping: Arc<TurnStopping>| {
            let (agent, turn) = (&stopping.agent, Some(stopping.agent.session().step().turn));
            let turns = agent.session().local::<Mutex<Turns>>();
            let mut turns = turns.lock();
            let can_run = || {
                tools.offers(agent, ToolKind::Run)
                    && approval.get().is_none_or(|it| !it.forbids_commands())
            };
            let mut outcome = Ok(());
            if turns.unchecked == turn && turns.reminded != turn && !agent.is_held() && can_run() {
                turns.reminded = turn;
                let source = Source::new(Self::NAME)
                    .with(Source::TOLD, "The agent is reminded to run what it has changed.");
                outcome = agent.steer(Message::notice(source, REMINDER));
            }
            std::future::ready(outcome.map(|()| None).map_err(Fault::from))
        })?;
        Ok(())
    }
}

fn is_code(path: &Path) -> bool {
    let is_among =
        |part: &std::ffi::OsStr, list: &[&str]| list.iter().any(|it| part.eq_ignore_ascii_case(it));
    match path.extension() {
        Some(extension) => !is_among(extension, &PROSE_EXTENSIONS),
        None => is_among(path.file_name().unwrap_or_default(), &CODE_NAMES),
    }
}
