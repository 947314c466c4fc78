//! The message that tells the model where and when it is, and what it may do.

use std::sync::Arc;

use kernel::{Ctx, Fault, Late};
use seam_agent::{Agent, PreStep, StepDecision};
use seam_sandbox::{Mode, Network};
use seam_session::{Message, Session, Source, Surface};

const KIND: &str = "runtime-context";
const MAX_DESCRIPTION_BYTES: usize = 240;
const MAX_PRESETS_BYTES: usize = 16 * 1024;

kernel::needs! {
    /// Who knows the facts. Without one of them, the model is told less.
    pub struct Informants {
        policy: Late<dyn seam_sandbox::SandboxPolicy>,
        files: Late<dyn seam_fs::Files>,
        processes: Late<dyn seam_process::Processes>,
        presets: Late<dyn seam_agent::Presets>,
    }
}

/// Whether the session has had a step in this run.
#[derive(Default)]
struct Oriented(std::sync::atomic::AtomicBool);

pub(crate) fn listen(ctx: &Ctx, informants: Informants) -> Result<(), Fault> {
    let (source, informants) = (Source::new(KIND).with("row", ctx.row()), Arc::new(informants));
    ctx.around(move |step: PreStep, next| {
        let (source, informants, agent, cancel) =
            (source.clone(), informants.clone(), step.agent.clone(), step.cancel.clone());
        async move {
            let mut decision = next.run(step).await?;
            if let StepDecision::Proceed(input) = &mut decision {
                let news = cancel.run_until_cancelled(informants.news(&agent)).await.flatten();
                input.extend(news.map(|text| Message::notice(source, text)));
            }
            Ok(decision)
        }
    })?;
    Ok(())
}

impl Informants {
    /// The facts are said again only if they have changed, or the model no longer sees them. The
    /// overview is said once for a folder and a run, since in between the model makes the changes itself.
    async fn news(&self, agent: &Agent) -> Option<String> {
        let (session, today) = (agent.session(), jiff::Timestamp::now().strftime("%F"));
        let place = format!("<context>\ncwd: {}\n", session.cwd().display());
        let facts = format!(
            "{place}os: {}\ndate: {today} (UTC)\n{}",
            std::env::consts::OS,
            self.terms(session)
        );
        let told = session
            .read(|surface: &Surface| surface.notices(KIND).last().map(|it| it.text()))
            .unwrap_or_default();
        let is_resumed =
            !session.local::<Oriented>().0.swap(true, std::sync::atomic::Ordering::Relaxed);
        if told.starts_with(&facts) && !is_resumed {
            return None;
        }
        let mut lines = Vec::new();
        if !told.starts_with(&place) || is_resumed {
            if let Some(files) = self.files.get() {
                lines.extend(
                    crate::overview::of(agent, &*files, self.processes.get(), self.policy.get())
                        .await,
                );
            }
            let usable = self
                .presets
                .get()
                .into_iter()
                .flat_map(|it| it.list_in(&session.root().workspace()))
                .filter(|it| it.problem.is_none());
            let presets = Vec::from_iter(usable.map(|it| {
                format!("{} ({})", it.name, text::excerpt(&it.description, MAX_DESCRIPTION_BYTES))
            }));
            lines.extend((!presets.is_empty()).then(|| {
                format!(
                    "presets for subagents: {}",
                    text::excerpt(&presets.join("; "), MAX_PRESETS_BYTES)
                )
            }));
        }
        // Names come from the project, and must not pass for the end of the message.
        Some(format!(
            "{facts}{}</context>",
            String::from_iter(lines.iter().map(|line| line.replace('<', "\\u003c") + "\n"))
        ))
        .filter(|news| *news != told)
    }

    fn terms(&self, session: &Session) -> String {
        let Some(within) = self.policy.get().map(|policy| policy.standing(session)) else {
            return String::new();
        };
        let writes = match within.mode {
            Mode::ReadOnly => "only /tmp can be written",
            Mode::WorkspaceWrite => "the workspace and /tmp can be written",
            Mode::DangerFullAccess => "there is no sandbox",
        };
        let network = match within.network {
            Network::On => "on",
            Network::Listed => {
                "localhost, package registries and code hosts; the user is asked about others"
            }
            Network::Off => "off",
        };
        format!("permission: {} ({writes})\nnetwork: {network}\n", within.mode)
    }
}
