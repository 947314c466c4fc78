//! Runs all the hooks of one event, side by side.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use kernel::Fault;
use parking_lot::Mutex;
use seam_agent::Agent;
use seam_session::Session;
use serde_json::{Value, json};

use crate::Runner;
use crate::file::{Event, Hook};
use crate::run::Job;
use crate::sources::Loaded;
use crate::verdict::Verdict;

/// What one row keeps for one run of a session.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) has_started: bool,
    pub(crate) turn: Turn,
    warned: HashSet<String>,
}

#[derive(Default)]
pub(crate) struct Turn {
    number: u32,
    /// The files are read once a turn.
    loaded: Option<Arc<Loaded>>,
    /// How often a `Stop` or `SubagentStop` hook has kept it going.
    pub(crate) continuations: u32,
    /// Why a hook has ended it.
    pub(crate) halt: Option<String>,
}

impl Runner {
    pub(crate) fn state<T>(&self, session: &Session, with: impl FnOnce(&mut State) -> T) -> T {
        let (by_row, number) =
            (session.local::<Mutex<HashMap<String, State>>>(), session.step().turn);
        let mut by_row = by_row.lock();
        let state = by_row.entry(self.ctx.row().into()).or_default();
        if state.turn.number != number {
            state.turn = Turn { number, ..Turn::default() };
        }
        with(state)
    }

    async fn loaded(self: &Arc<Self>, session: &Session) -> Result<Arc<Loaded>, Fault> {
        if let Some(loaded) = self.state(session, |state| state.turn.loaded.clone()) {
            return Ok(loaded);
        }
        let (this, workspace) = (self.clone(), session.workspace());
        let loaded = Arc::new(tokio::task::spawn_blocking(move || this.load(&workspace)).await?);
        for warning in &loaded.warnings {
            if self.state(session, |state| state.warned.insert(warning.clone())) {
                self.ctx.warn(warning);
            }
        }
        self.state(session, |state| state.turn.loaded = Some(loaded.clone()));
        Ok(loaded)
    }

    /// `input` gives the event's own fields for a hook that it applies to.
    pub(crate) async fn fire(
        self: &Arc<Self>,
        agent: &Agent,
        event: Event,
        input: impl Fn(&Hook) -> Option<Value>,
    ) -> Result<Verdict, Fault> {
        let (loaded, mut verdict) = (self.loaded(agent.session()).await?, Verdict::default());
        let mut jobs = Vec::<(Job, Value)>::new();
        for hook in loaded.hooks.iter().filter(|hook| hook.event == event) {
            let Some(mut own) = input(hook) else { continue };
            match &hook.script {
                Err(cause) => verdict.asks.push(format!("a hook cannot run: {cause}")),
                Ok(script) if jobs.iter().any(|(job, _)| job.script == *script) => {}
                Ok(script) => {
                    let input = self.whole_input(agent.session(), event, &own);
                    let job = Job {
                        script: script.clone(),
                        input,
                        is_confined: hook.is_confined,
                        sets_variables: event == Event::SessionStart,
                    };
                    jobs.push((job, own["tool_input"].take()));
                }
            }
        }
        for (job, _) in jobs.extract_if(.., |(job, _)| job.script.is_async) {
            self.detach(agent, event, job, loaded.clone())?;
        }
        let ends =
            join_all(jobs.iter().map(|(job, _)| self.run(agent, job, &loaded.project))).await;
        for ((job, arguments), end) in jobs.iter().zip(ends) {
            let (name, end) = (name(event, job), end.map_err(|fault| fault.to_string()));
            if let Err(cause) = end.and_then(|end| verdict.hear(event, &name, end, arguments)) {
                verdict.warnings.push(format!("{name} gave no answer: {cause}"));
                verdict.asks.push(format!("{name} gave no answer"));
            }
        }
        verdict.warnings.iter().for_each(|warning| self.ctx.warn(warning));
        if let Some(halt) = &verdict.halt {
            self.state(agent.session(), |state| state.turn.halt = Some(halt.clone()));
        }
        Ok(verdict)
    }

    /// Nothing waits for it or reads its output, and it ends with the agent.
    fn detach(
        self: &Arc<Self>,
        agent: &Agent,
        event: Event,
        job: Job,
        loaded: Arc<Loaded>,
    ) -> Result<(), Fault> {
        let (this, owner) = (self.clone(), agent.clone());
        agent.ctx().spawn("hook", |stop| async move {
            let run = this.run(&owner, &job, &loaded.project);
            if let Some(Err(fault)) = stop.run_until_cancelled(run).await {
                this.ctx.warn(format!("{} has failed: {fault}", name(event, &job)));
            }
            Ok(())
        })?;
        Ok(())
    }

    fn whole_input(&self, session: &Session, event: Event, own: &Value) -> String {
        let is_confined = self.sandbox.standing(session).is_confined();
        let mut input = json!({
            "hook_event_name": event.to_string(),
            "session_id": session.id(),
            "turn_id": session.step().turn.to_string(),
            "transcript_path": null,
            "cwd": session.cwd().to_string_lossy(),
            "model": self.model.get().map(|choice| choice.current(session).model),
            "permission_mode": if is_confined { "default" } else { "bypassPermissions" },
        });
        own.as_object().into_iter().flatten().for_each(|(key, value)| input[key] = value.clone());
        format!("{input}\n")
    }
}

fn name(event: Event, job: &Job) -> String {
    format!("the {event} hook `{}`", text::excerpt(&job.script.command, 60))
}
