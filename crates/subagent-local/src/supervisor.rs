//! Bounds, tracks and logs children, whichever provider runs them.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Effect, Fault, Plugin, Registry, Service, Use};
use parking_lot::Mutex;
use seam_agent::{Agent, Halted};
use seam_session::{Failure, Message, SessionId, Sessions, Source};
use seam_subagent::{
    Activation, Answer, Brief, ChildCreated, ChildSettled, Listed, Provider, Setup, Subagents,
};
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::invariant::Children;

const MAX_ANSWER_BYTES: usize = 32 * 1024;
const QUEUED_MESSAGES: usize = 32;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// How many generations there may be below the user's session.
    max_depth: usize,
    /// How many children of one agent run at once.
    max_active_subagents: std::num::NonZeroU16,
    /// How many children one session may start in all.
    max_subagents: usize,
}

impl Default for Config {
    fn default() -> Self {
        let max_active_subagents = const { std::num::NonZeroU16::new(8).unwrap() };
        Self { max_depth: 1, max_active_subagents, max_subagents: 5000 }
    }
}

/// Starts and tracks children.
pub struct Supervisor {
    config: Config,
    providers: Registry<Box<dyn Provider>>,
}

impl Plugin for Supervisor {
    const NAME: &'static str = "subagent";
    const PROVIDES: &'static [&'static str] = &[<dyn Subagents>::KEY];
    type Config = Config;
    type Needs = Use<dyn Sessions>;

    async fn start(ctx: Ctx, sessions: Self::Needs, config: Config) -> Result<(), Fault> {
        sessions.enforce::<Children>(&ctx)?;
        ctx.provide::<dyn Subagents>(Arc::new(Self {
            config,
            providers: Registry::new("subagent provider"),
        }))?;
        ctx.on(|Halted(agent): &Halted| {
            agent
                .session()
                .local::<Team>()
                .running
                .lock()
                .values()
                .for_each(|it| it.cancel.cancel());
            Ok(())
        })?;
        Ok(())
    }
}

/// One agent's children that are at work, or waiting for room.
#[derive(Default)]
struct Team {
    running: Mutex<HashMap<SessionId, Running>>,
    room: std::sync::OnceLock<Semaphore>,
}

struct Running {
    messages: mpsc::Sender<String>,
    cancel: CancellationToken,
}

impl Supervisor {
    fn provider(
        &self,
        parent: &Agent,
        brief: &Brief,
    ) -> Result<Arc<kernel::Registered<Box<dyn Provider>>>, String> {
        self.providers.get(parent.ctx(), &brief.provider).ok_or_else(|| {
            let all = self.providers.visible(parent.ctx());
            format!(
                "the subagent providers are {:?}",
                Vec::from_iter(all.iter().filter_map(|it| it.name()))
            )
        })
    }

    fn brief(&self, parent: &Agent, id: &SessionId) -> Result<(Brief, bool), Fault> {
        let known = parent.session().read(|children: &Children| children.by_id.get(id).copied());
        let (created, end) =
            known.ok_or("that is not one of your subagents; list_agents shows them")?;
        let created: Option<ChildCreated> =
            parent.session().entry(created).and_then(|entry| entry.read());
        Ok((created.ok_or("its entry in the log is damaged")?.brief, end.is_some()))
    }

    fn activation(
        &self,
        parent: &Agent,
        id: &SessionId,
        prompt: String,
        is_retry: bool,
        setup: Option<Setup>,
    ) -> Result<Activation, Fault> {
        let ((sender, messages), cancel) = (mpsc::channel(QUEUED_MESSAGES), parent.ctx().closing());
        let (brief, _) = self.brief(parent, id)?;
        let running = Running { messages: sender, cancel: cancel.clone() };
        parent.session().local::<Team>().running.lock().insert(id.clone(), running);
        Ok(Activation {
            parent: parent.clone(),
            id: id.clone(),
            brief,
            prompt,
            is_retry,
            messages,
            setup,
            cancel,
        })
    }

    async fn await_end(&self, parent: &Agent, activation: Activation) -> Result<Answer, Failure> {
        let ((sender, end), _stop_if_dropped) =
            (oneshot::channel(), activation.cancel.clone().drop_guard());
        // The child's id must be on disk before the child can do anything.
        parent.session().flush().await?;
        self.spawn(activation, move |outcome, _| {
            let _ = sender.send(outcome);
            Ok(())
        })?;
        end.await.map_err(|_| Failure::new("ABORTED", "the subagent was stopped"))?
    }

    fn spawn(
        &self,
        mut activation: Activation,
        report: impl FnOnce(Result<Answer, Failure>, bool) -> Result<(), Fault> + Send + 'static,
    ) -> Result<(), Fault> {
        let (parent, most) =
            (activation.parent.clone(), self.config.max_active_subagents.get().into());
        let provider = self.provider(&parent, &activation.brief);
        parent.clone().ctx().spawn("subagent", |_| async move {
            let (team, cancel) = (parent.session().local::<Team>(), activation.cancel.clone());
            let place = cancel
                .run_until_cancelled(team.room.get_or_init(|| Semaphore::new(most)).acquire())
                .await;
            let outcome = loop {
                let outcome = match (&place, &provider) {
                    (None, _) => Err("it was stopped before it began".into()),
                    (_, Err(gone)) => Err(gone.clone().into()),
                    (_, Ok(provider)) => kernel::contain(provider.run(&mut activation))
                        .await
                        .unwrap_or_else(|it| Err(it.into())),
                };
                let mut running = team.running.lock();
                match activation.messages.try_recv().ok().filter(|_| !cancel.is_cancelled()) {
                    Some(unread) => (activation.prompt, activation.is_retry) = (unread, false),
                    None => {
                        break running
                            .remove(&activation.id)
                            .map_or(Ok(Answer::default()), |_| outcome);
                    }
                }
            };
            let outcome = outcome.map_err(|fault| Failure::from_fault(fault, "SUBAGENT_FAILED"));
            let logged = parent
                .session()
                .append(&ChildSettled { child_id: activation.id, outcome: outcome.clone() });
            // A parent whose log has failed finds that out by itself.
            if let Err(fault) =
                logged.map_err(Fault::from).and_then(|_| report(outcome, cancel.is_cancelled()))
            {
                parent.ctx().warn(fault);
            }
            Ok(())
        })?;
        Ok(())
    }
}

#[async_trait]
impl Subagents for Supervisor {
    fn create(&self, parent: &Agent, brief: Brief) -> Result<SessionId, Fault> {
        let Config { max_depth, max_subagents, .. } = self.config;
        if std::iter::successors(parent.parent(), |it| it.parent()).count() >= max_depth {
            return Err("a subagent this deep cannot start another; do the work yourself".into());
        }
        if parent.session().read(|children: &Children| children.by_id.len()) >= max_subagents {
            return Err(format!("a session may start {max_subagents} subagents").into());
        }
        self.provider(parent, &brief)?;
        let child_id = SessionId::random();
        parent.session().append(&ChildCreated { child_id: child_id.clone(), brief })?;
        Ok(child_id)
    }

    async fn ask(
        &self,
        parent: &Agent,
        id: &SessionId,
        prompt: String,
        setup: Option<Setup>,
    ) -> Result<Answer, Failure> {
        self.await_end(parent, self.activation(parent, id, prompt, false, setup)?).await
    }

    async fn ask_again(
        &self,
        parent: &Agent,
        id: &SessionId,
        prompt: String,
    ) -> Result<Answer, Failure> {
        let end = parent.session().read(|children: &Children| children.by_id.get(id)?.1);
        match end.and_then(|seq| parent.session().entry(seq)?.read()) {
            Some(ChildSettled { outcome: Ok(answer), .. }) => Ok(answer),
            _ => self.await_end(parent, self.activation(parent, id, prompt, true, None)?).await,
        }
    }

    fn check_room(&self, parent: &Agent) -> Result<(), String> {
        let most = self.config.max_active_subagents.get();
        match parent.session().local::<Team>().running.lock().len() < most.into() {
            true => Ok(()),
            false => Err(format!("{most} subagents are running; wait for one, or interrupt it")),
        }
    }

    fn tell(&self, parent: &Agent, id: &SessionId, text: String) -> Result<(), Fault> {
        let (team, (brief, has_run)) = (parent.session().local::<Team>(), self.brief(parent, id)?);
        let running = team.running.lock();
        if (has_run || running.contains_key(id)) && !self.provider(parent, &brief)?.takes_messages()
        {
            return Err("this kind of subagent takes no messages; start another".into());
        }
        if let Some(child) = running.get(id) {
            return Ok(child
                .messages
                .try_send(text)
                .map_err(|_| "it has too many unread messages")?);
        }
        drop(running);
        self.check_room(parent)?;
        let (activation, (agent, id), hold) = (
            self.activation(parent, id, text, false, None)?,
            (parent.clone(), id.clone()),
            parent.hold(),
        );
        self.spawn(activation, move |outcome, was_stopped| {
            let _until_told = hold;
            let said = match &outcome {
                Ok(answer) => {
                    format!("has finished:\n{}", text::head(&answer.text, MAX_ANSWER_BYTES))
                }
                Err(failure) => format!("has failed: {failure}"),
            };
            let source = Source::new("subagent-settled").with("childId", id.as_str());
            let message =
                Message::notice(source, format!("Subagent {id} ({}) {said}", brief.label));
            Ok(if was_stopped { agent.inject(message) } else { agent.steer(message) }?)
        })
    }

    fn interrupt(&self, parent: &Agent, id: &SessionId) -> Result<bool, Fault> {
        self.brief(parent, id)?;
        Ok(parent
            .session()
            .local::<Team>()
            .running
            .lock()
            .get(id)
            .map(|it| it.cancel.cancel())
            .is_some())
    }

    fn list(&self, parent: &Agent) -> Vec<Listed> {
        let (session, team) = (parent.session(), parent.session().local::<Team>());
        let mut created: Vec<_> =
            session.read(|all: &Children| all.by_id.values().map(|it| it.0).collect());
        created.sort_unstable();
        let listed = |ChildCreated { child_id: id, brief }| Listed {
            is_running: team.running.lock().contains_key(&id),
            id,
            label: brief.label,
        };
        created.into_iter().filter_map(|seq| session.entry(seq)?.read().map(listed)).collect()
    }

    fn running(&self, parent: &Agent) -> Vec<Listed> {
        let ids = Vec::from_iter(parent.session().local::<Team>().running.lock().keys().cloned());
        let listed = |id| {
            Some(Listed { label: self.brief(parent, &id).ok()?.0.label, id, is_running: true })
        };
        ids.into_iter().filter_map(listed).collect()
    }

    fn add(
        &self,
        ctx: &Ctx,
        name: &str,
        provider: Box<dyn Provider>,
    ) -> Result<Effect, kernel::Error> {
        self.providers.insert(ctx, name, provider)
    }
}
