//! The sessions that a guest follows, and what it can do to them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use kernel::{Band, Ctx, Effect, Fault};
use parking_lot::Mutex;
use seam_agent::{Agent, AgentStarted, ModelSelected, PreStep};
use seam_session::{Cursor, Resumed};
use seam_subagent::Brief;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::guest::Guest;
use crate::registrations::CHECK_LIMIT;

/// Entries that come within this time of each other are sent together.
const GATHERING: Duration = Duration::from_millis(20);
const BATCH_BYTES: usize = 1024 * 1024;
const MAX_EVENT_BYTES: usize = 256 * 1024;

/// What a plugin keeps in a session's log. The model does not see it.
#[derive(Serialize, Deserialize)]
struct PluginEvent {
    #[serde(rename = "type")]
    kind: String,
    data: Value,
}

seam_session::log_events!(PluginEvent => "plugin/event");

#[derive(Default)]
pub(crate) struct Watched {
    is_wanted: AtomicBool,
    all: Mutex<HashMap<String, (Agent, Unsent)>>,
}

/// It is locked while entries are sent, so that they arrive in order.
type Unsent = Arc<tokio::sync::Mutex<Cursor>>;

impl Watched {
    pub(crate) fn agent(&self, id: &str) -> Result<Agent, &'static str> {
        self.all.lock().get(id).map(|(agent, _)| agent.clone()).ok_or("that session is not open")
    }
}

#[derive(Serialize)]
struct Batch<'a> {
    id: &'a str,
    events: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
pub(crate) struct Append {
    session: String,
    #[serde(flatten)]
    event: PluginEvent,
}

#[derive(Deserialize)]
pub(crate) struct Delegate {
    session: String,
    prompt: String,
    label: Option<String>,
    #[serde(flatten)]
    model: ModelSelected,
    schema: Option<Value>,
}

impl Guest {
    pub(crate) fn watch_sessions(self: &Arc<Self>, ctx: &Ctx) -> Result<Vec<Effect>, Fault> {
        self.sessions.is_wanted.store(true, Relaxed);
        let (starting, stepping) = (self.clone(), self.clone());
        let started = ctx.on_serial(move |it: Arc<AgentStarted>| {
            let this = starting.clone();
            async move {
                this.catch_up(&it.0).await;
                Ok(None)
            }
        })?;
        // A session can be older than the guest.
        let stepped = ctx.in_band(Band::First).around(move |step: PreStep, next| {
            let this = stepping.clone();
            async move {
                if this.sessions.agent(step.agent.session().id().as_str()).is_err() {
                    this.catch_up(&step.agent).await;
                }
                next.run(step).await
            }
        })?;
        Ok(vec![started, stepped])
    }

    /// Tells the guest all of `agent`'s log that it does not have yet.
    pub(crate) async fn catch_up(self: &Arc<Self>, agent: &Agent) {
        if !self.sessions.is_wanted.load(Relaxed) || agent.ctx().closing().is_cancelled() {
            return;
        }
        let (session, mut is_new) = (agent.session(), false);
        let id = session.id().as_str();
        let open = || {
            is_new = true;
            (agent.clone(), Arc::new(session.follow(0).into()))
        };
        let cursor = self.sessions.all.lock().entry(id.into()).or_insert_with(open).1.clone();
        let mut cursor = cursor.lock().await;
        let telling = async {
            if !is_new {
                return self.send_events(id, &mut cursor).await;
            }
            let is_resumed = session.latest::<Resumed>().is_some();
            let _ = self
                .peer
                .notify(
                    "session/opened",
                    json!({ "header": session.header(), "isResumed": is_resumed }),
                )
                .await;
            self.send_events(id, &mut cursor).await;
            let (this, agent, next) =
                (self.clone(), agent.clone(), session.follow(session.next_seq()));
            let _ = self.ctx.spawn("session", |unload| async move {
                unload.run_until_cancelled(this.follow(agent, next)).await;
                Ok(())
            });
            drop(cursor);
            // A guest that has gone fails the next call that it has a say in.
            let _ = self.peer.request::<Value>("session/ready", json!({ "id": id })).await;
        };
        let _ = tokio::time::timeout(CHECK_LIMIT, telling).await;
    }

    async fn follow(&self, agent: Agent, mut news: Cursor) {
        let (id, closing) = (agent.session().id().as_str(), agent.ctx().closing());
        let Some((_, cursor)) = self.sessions.all.lock().get(id).cloned() else { return };
        while let Some(Some(_)) = closing.run_until_cancelled(news.next()).await {
            closing.run_until_cancelled(tokio::time::sleep(GATHERING)).await;
            while news.try_next().is_some() {}
            self.send_events(id, &mut *cursor.lock().await).await;
        }
        self.send_events(id, &mut *cursor.lock().await).await;
        let _ = self.peer.notify("session/closed", json!({ "id": id })).await;
        self.sessions.all.lock().remove(id);
    }

    pub(crate) async fn send_all_events(&self) {
        let all = self.sessions.all.lock().clone();
        for (id, (_, cursor)) in all {
            self.send_events(&id, &mut *cursor.lock().await).await;
        }
    }

    async fn send_events(&self, id: &str, cursor: &mut Cursor) {
        loop {
            let (mut events, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES
                && let Some(entry) = cursor.try_next()
            {
                bytes += entry.line().len();
                events.extend(RawValue::from_string(entry.line().trim_end().into()));
            }
            if events.is_empty()
                || self.peer.notify("session/events", Batch { id, events }).await.is_err()
            {
                return;
            }
        }
    }

    pub(crate) fn append(&self, Append { session, event }: Append) -> Result<Value, Fault> {
        if event.kind.len() + event.data.to_string().len() > MAX_EVENT_BYTES {
            return Err(format!("an event may have {MAX_EVENT_BYTES} bytes").into());
        }
        Ok(self.sessions.agent(&session)?.session().append(&event)?.into())
    }

    pub(crate) fn cancel(&self, params: &Value) -> Result<Value, Fault> {
        self.sessions.agent(params["session"].as_str().unwrap_or_default())?.interrupt("plugin");
        Ok(Value::Null)
    }

    pub(crate) async fn delegate(&self, asked: Delegate) -> Result<Value, Fault> {
        let (parent, subagents) = (
            self.sessions.agent(&asked.session)?,
            self.subagents.get().ok_or("there is no `subagents`")?,
        );
        let mut brief = Brief::new("spawn", asked.label.as_deref().unwrap_or("a plugin's task"));
        (brief.model, brief.schema) = (asked.model, asked.schema);
        subagents.check_room(&parent)?;
        let id = subagents.create(&parent, brief)?;
        Ok(json!(subagents.ask(&parent, &id, asked.prompt, None).await?))
    }
}
