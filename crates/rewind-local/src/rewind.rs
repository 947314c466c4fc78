//! The service.

use std::path::Path;

use async_trait::async_trait;
use kernel::Fault;
use seam_history::{Changes, OnConflict, Rewind, RewindTo, Rewound};
use seam_session::{Failure, Message, Recording, Session, Source, UserMessage};

use crate::objects::Objects;
use crate::plan::Plan;
use crate::spans::{self, RewindBegun, Snapshot, Snapshotted, Span};
use crate::{LocalRewind, stage};

const MAX_NAMES_BYTES: usize = 2000;

#[async_trait]
impl Rewind for LocalRewind {
    async fn changes(&self, log: &Recording) -> Result<Changes, Fault> {
        let spans = spans::spans(log);
        let last = spans.iter().rfind(|span| span.before.is_some() && span.may_have_changed);
        let end = match last.map(|span| span.after.clone()) {
            Some(None) => Some(self.take_now(log).await?),
            end => end.flatten(),
        };
        self.blocking(move |vault| {
            let mut objects = Objects::new(vault, &spans, end.as_ref())?;
            match end.filter(|end| objects.has(end)) {
                Some(end) => Plan::new(&mut objects, &spans, &end, OnConflict::Overwrite, None)?
                    .cause(&objects),
                None => {
                    let turns = spans
                        .iter()
                        .filter(|span| span.may_have_changed)
                        .filter_map(|span| span.turn);
                    Ok(Changes {
                        uncovered_turns: Vec::from_iter(std::collections::BTreeSet::from_iter(
                            turns,
                        )),
                        ..Changes::default()
                    })
                }
            }
        })
        .await
    }

    async fn preview(&self, log: &Recording, to: RewindTo) -> Result<Changes, Fault> {
        let spans = spans::since(log, to.turn)?;
        match to.files {
            true => Ok(self.plan(spans, self.take_now(log).await?, to).await?.2),
            false => Ok(Changes::default()),
        }
    }

    async fn rewind(&self, session: &Session, to: RewindTo) -> Result<Rewound, Fault> {
        let log = session.recording();
        if log.ended_turns() != session.step().turn {
            return Err("a turn is running; stop it first".into());
        }
        let (spans, mut changes) = (spans::since(&log, to.turn)?, Changes::default());
        if to.files {
            changes = self.rewind_files(session, spans, self.take_now(&log).await?, to).await?;
        }
        // The fork is to be the newer of the two, so that `--continue` takes it.
        session.sync().await?;
        let fork = match to.turn.filter(|_| to.conversation) {
            Some(turn) => Some(self.with.sessions.fork(&log, turn.saturating_sub(1)).await?),
            None => None,
        };
        Ok(Rewound { changes, fork })
    }

    async fn stage(
        &self,
        log: &Recording,
        previous: Option<u32>,
        turn: u32,
        scratch: &Path,
    ) -> Result<(), Fault> {
        let (spans, scope, scratch) = (spans::spans(log), self.scope_of(log), scratch.to_owned());
        let notes = self.blocking(move |vault| match previous {
            Some(previous) => {
                stage::catch_up(vault, &spans, previous, turn, &scratch).map(|()| Vec::new())
            }
            None => stage::fill(vault, &spans, &scope, &scratch),
        });
        notes.await?.iter().for_each(|note| self.ctx.warn(note));
        Ok(())
    }
}

impl LocalRewind {
    fn scope_of(&self, log: &Recording) -> crate::scan::Scope {
        self.scope(log.workspace(), log.fold::<spans::CoveredFiles>().0)
    }

    async fn take_now(&self, log: &Recording) -> Result<Snapshot, Fault> {
        let root = log.workspace();
        if !root.is_dir() {
            return Err(format!(
                "the workspace {root:?} has gone; resume the session where it is now"
            )
            .into());
        }
        let scope = crate::scan::Scope { makes_room: false, ..self.scope_of(log) };
        Ok(self.take(scope, self.ctx.closing()).await?.0)
    }

    /// Describing the plan reads all that it will write, so damage is found before any change.
    async fn plan(
        &self,
        spans: Vec<Span>,
        now: Snapshot,
        to: RewindTo,
    ) -> Result<(Objects, Plan, Changes), Fault> {
        self.blocking(move |vault| {
            let mut objects = Objects::new(vault, &spans, Some(&now))?;
            if to.turn.is_none()
                && !spans.iter().flat_map(|span| &span.before).any(|before| objects.has(before))
            {
                return Err("the snapshot from before that rewind has been deleted".into());
            }
            let plan = Plan::new(&mut objects, &spans, &now, to.on_conflict, Some(&vault.git))?;
            let changes = plan.effect(&objects)?;
            Ok((objects, plan, changes))
        })
        .await
    }

    async fn rewind_files(
        &self,
        session: &Session,
        spans: Vec<Span>,
        now: Snapshot,
        to: RewindTo,
    ) -> Result<Changes, Fault> {
        let (objects, plan, changes) = self.plan(spans, now.clone(), to).await?;
        if let Some((path, why)) =
            plan.conflicts.first_key_value().filter(|_| to.on_conflict == OnConflict::Refuse)
        {
            return Err(Failure::new(
                "CONFLICT",
                format!("nothing was rewound, because of {path:?}: {why}"),
            )
            .into());
        }
        if plan.wanted.is_empty() {
            return Ok(changes);
        }
        let names: Vec<_> = changes.files.iter().map(|file| &*file.path).collect();
        let names = text::excerpt(&names.join(", "), MAX_NAMES_BYTES);
        let notice = format!(
            "The user has put files back as they were earlier. Read them again before you rely on them: {names}"
        );
        session.append(&RewindBegun { turn: to.turn })?;
        // What is restored may then be ignored or too much, and the undo has to see it all the same.
        let is_crowded = self.vault.bulk_of(&now.root) != Default::default();
        if is_crowded || plan.wanted.keys().any(|path| path.ends_with(".gitignore")) {
            for path in plan.wanted.keys().filter(|path| path.to_str().is_some()) {
                session.append(&spans::Covered { path: path.clone() })?;
            }
        }
        session.append(&Snapshotted::Before(now.clone()))?;
        session.append(&UserMessage(Message::notice(Source::new("rewind"), notice)))?;
        session.sync().await?;
        let applied = self
            .blocking(move |_| {
                crate::apply::apply_whole(&objects, &now.root, &plan.wanted, &plan.now)
            })
            .await;
        session.append(&Snapshotted::After(self.take_now(&session.recording()).await?))?;
        if applied.is_err() {
            let correction = "That rewind has failed, so the files may be as you left them.";
            session.append(&UserMessage(Message::notice(Source::new("rewind"), correction)))?;
        }
        applied.map(|()| changes)
    }
}
