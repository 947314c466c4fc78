//! A session's state and log, whether or not it is in memory.

use kernel::Fault;
use seam_agent::{Agent, Inbox, ModelSelected, PlanModeSet, PresetSelected, Target};
use seam_client::{Child, Goal, Job, Queued, State, Terms, TodosWritten};
use seam_llm::{Budget, BudgetLimits, Spend};
use seam_sandbox::ReachSet;
use seam_session::{Failure, Recording, Reopening, Seq, Session, SessionHeader, SessionId};
use seam_subagent::Listed;

use crate::LocalClient;
use crate::live::Live;
use crate::slots::Slot;
use crate::terms::ProfileSet;

const QUEUED_EXCERPT_BYTES: usize = 240;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct GoalChanged {
    goal: Option<Goal>,
}

seam_session::log_events!(GoalChanged => "goal/change");

impl LocalClient {
    pub(crate) async fn state_of(&self, id: Option<&SessionId>) -> Result<State, Failure> {
        let sessions = &self.with.sessions;
        let Some(id) = id else {
            let header = SessionHeader::new(SessionId::random(), self.with.launch.cwd.clone());
            return self.describe(&sessions.create_unstored(header), None).await;
        };
        if let Some(live) = self.running.get(id) {
            return self.describe(live.agent.session(), Some(&live)).await;
        }
        if let Some(session) = self.open_view(id).await? {
            return self.describe(&session, None).await;
        }
        let session = sessions.resume_unstored(sessions.read(id).await?, Reopening::Asked)?;
        if let Slot::Forked(terms) = &*self.slots.lock(id).await {
            terms.clone().give_to(&session, &self.with)?;
        }
        self.describe(&session, None).await
    }

    /// A session that a host has open, or a copy if it has been released.
    pub(crate) async fn open_view(&self, id: &SessionId) -> Result<Option<Session>, Failure> {
        let how = match &*self.slots.lock(id).await {
            Slot::Open(live) => return Ok(Some(live.agent.session().clone())),
            Slot::Released(length, _) => Reopening::Released(*length),
            Slot::Closed | Slot::Forked(_) => return Ok(None),
        };
        Ok(Some(self.with.sessions.resume_unstored(self.with.sessions.read(id).await?, how)?))
    }

    async fn describe(&self, session: &Session, live: Option<&Live>) -> Result<State, Failure> {
        let (with, agent) = (&self.with, live.map(|live| &live.agent));
        let model = with.choice.get().await.map_err(Fault::from)?.current(session);
        let jobs = with.jobs.get().zip(agent).map(|(jobs, agent)| jobs.list(agent));
        let children = with.subagents.get().zip(agent).map(|(all, agent)| all.running(agent));
        let known = with.llm.model(agent.map_or(&with.ctx, Agent::ctx), &model).ok();
        Ok(State {
            // Taken first, so that a host that then reads the log finds no less than this says.
            draft: live.map(|live| live.draft.lock().clone()),
            is_shared: false,
            next_seq: session.next_seq(),
            spend: session.read(Spend::clone),
            workspace: session.workspace(),
            cwd: session.cwd(),
            is_model_chosen: session.latest::<ModelSelected>().is_some(),
            context_window: known.as_ref().map(|it| it.context_window),
            effort: model.reasoning_effort.clone().or(known.and_then(|it| it.reasoning_effort)),
            context_used: seam_context::reported_tokens(session),
            model,
            preset: session.latest().map(|PresetSelected { preset }| preset),
            terms: self.terms(session.root()),
            is_planning: session.latest().is_some_and(|PlanModeSet { active }| active),
            todos: session.latest().map(|TodosWritten { todos }| todos).unwrap_or_default(),
            goal: session.latest().and_then(|GoalChanged { goal }| goal),
            queued: session.read(queued),
            jobs: (jobs.into_iter().flatten()).map(job).collect(),
            children: (children.into_iter().flatten())
                .map(|Listed { id, label, .. }| Child { id, label })
                .collect(),
        })
    }

    fn terms(&self, session: &Session) -> Terms {
        let (permission, mode) = self.with.permissions.get().map(|it| it.current(session)).unzip();
        let ReachSet { folders, network } = ReachSet::of(session);
        let budget = session.read(|limits: &BudgetLimits| limits.within(Budget::default()));
        let profile = session.latest::<ProfileSet>().map(|set| set.profile);
        Terms { profile, permission, mode, network, folders, budget }
    }

    pub(crate) async fn log(&self, id: &SessionId, from: Seq) -> Result<Recording, Failure> {
        if let Some(live) = self.running.get(id) {
            return Ok(entries(live.agent.session(), from..Seq::MAX));
        }
        let mut log = self.with.sessions.read(id).await?;
        log.entries.retain(|entry| entry.seq() >= from);
        Ok(log)
    }

    pub(crate) async fn log_tail(
        &self,
        id: &SessionId,
        end: Seq,
        count: usize,
    ) -> Result<Recording, Failure> {
        let Some(live) = self.running.get(id) else {
            return Ok(self.with.sessions.tail(id, end, count).await?);
        };
        let end = end.min(live.agent.session().next_seq());
        Ok(entries(live.agent.session(), end.saturating_sub(count as Seq)..end))
    }
}

pub(crate) fn job(job: std::sync::Arc<seam_jobs::JobHandle>) -> Job {
    Job { id: job.id.clone(), label: job.label.clone(), state: job.state() }
}

fn entries(session: &Session, seqs: std::ops::Range<Seq>) -> Recording {
    let mut cursor = session.follow(seqs.start);
    let entries = std::iter::from_fn(|| cursor.try_next()).take_while(|it| it.seq() < seqs.end);
    Recording { entries: entries.collect(), ..Recording::new(session.header().clone()) }
}

fn queued(inbox: &Inbox) -> Vec<Queued> {
    let of = |target| {
        let users = inbox.queue(target).iter().filter(|message| message.source.kind == "user");
        users.map(move |it| Queued {
            id: it.id.clone(),
            target,
            excerpt: text::excerpt(&it.text(), QUEUED_EXCERPT_BYTES),
        })
    };
    of(Target::NextStep).chain(of(Target::NextTurn)).collect()
}
