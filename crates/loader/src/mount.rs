//! Starts a plan's rows, says which did not come up, and moves them to a later plan.

use std::collections::HashSet;

use kernel::{Ctx, FiberHandle, State};

use crate::{Plan, PlannedRow, Problem, Problems};

/// Rows that have been started.
pub struct Mounted {
    ctx: Ctx,
    rows: Vec<(PlannedRow, FiberHandle)>,
}

impl Plan {
    /// Mounts every row under `ctx` and waits for the tree to settle. If a row that is not
    /// optional does not come up, all are unloaded again.
    pub async fn mount(&self, ctx: &Ctx) -> Result<Mounted, Problems> {
        let mut mounted = Mounted { ctx: ctx.clone(), rows: Vec::new() };
        if let Err(problems) = mounted.reconcile(&self.rows).await {
            mounted.unload(|_| true).await;
            return Err(problems);
        }
        Ok(mounted)
    }
}

impl Mounted {
    /// Why each optional row that is not active is not.
    pub fn laggards(&self) -> Vec<Problem> {
        self.down().map(explain).collect()
    }

    /// Why [`Mounted::reload`] would refuse `plan`, if it would.
    pub fn needs_restart(&self, plan: &Plan, kept: &[&str]) -> Option<Problem> {
        let old: Vec<_> = self.rows.iter().map(|(row, _)| row.clone()).collect();
        let mut leaving = old.iter().filter(|row| !plan.rows.iter().any(|it| it.is_like(row)));
        let id = &leaving.find(|row| disturbs(row, &old, kept))?.id;
        Some(Problem::from(format!(
            "changing row `{id}` would end the sessions; restart dsh for it"
        )))
    }

    /// The fiber of the row `id`, if that is mounted.
    pub fn fiber(&self, id: &str) -> Option<&FiberHandle> {
        self.rows.iter().find(|(row, _)| row.id == id).map(|(_, fiber)| fiber)
    }

    /// Whether the row `id` runs, or is off, as `plan` has it.
    pub fn follows(&self, plan: &Plan, id: &str) -> bool {
        let running = self.rows.iter().map(|(row, _)| row).find(|row| row.id == id);
        match (running, plan.rows.iter().find(|row| row.id == id)) {
            (Some(running), Some(planned)) => running.is_like(planned),
            (running, planned) => running.is_none() && planned.is_none(),
        }
    }

    /// Restarts the rows that `plan` changes, and returns their ids. If a row fails, the old rows
    /// stay. So does one that the provider of one of the services `kept` hangs on; that is an error
    /// too, but the other rows have then changed, since one of them may be a restriction.
    pub async fn reload(&mut self, plan: &Plan, kept: &[&str]) -> Result<Vec<String>, Problems> {
        let old: Vec<_> = self.rows.iter().map(|(row, _)| row.clone()).collect();
        let (refusal, mut wanted) = (self.needs_restart(plan, kept), plan.rows.clone());
        for (at, row) in
            old.iter().enumerate().filter(|(_, row)| refusal.is_some() && disturbs(row, &old, kept))
        {
            match wanted.iter().position(|it| it.id == row.id) {
                Some(own) => wanted[own] = row.clone(),
                None => wanted.insert(at.min(wanted.len()), row.clone()),
            }
        }
        let moved = self.move_to(&wanted, old).await;
        refusal.map_or(moved, |refusal| Err(Problems(vec![refusal])))
    }

    async fn move_to(
        &mut self,
        wanted: &[PlannedRow],
        old: Vec<PlannedRow>,
    ) -> Result<Vec<String>, Problems> {
        let lacking =
            |rows: &'_ [PlannedRow], row: &PlannedRow| !rows.iter().any(|it| it.is_like(row));
        let leaving: Vec<_> = old.iter().filter(|row| lacking(wanted, row)).collect();
        let coming = wanted.iter().filter(|row| lacking(&old, row));
        for row in coming.clone().filter(|row| row.file.is_some()) {
            if self.fiber(&row.id).is_some_and(|fiber| fiber.state() == State::Active) {
                self.try_out(row).await.map_err(|problem| Problems(vec![problem]))?;
            }
        }
        let mut changed: Vec<_> =
            leaving.into_iter().chain(coming).map(|row| row.id.clone()).collect();
        let mut seen = HashSet::new();
        changed.retain(|id| seen.insert(id.clone()));

        let _change = self.ctx.begin_change();
        let Err(Problems(mut problems)) = self.reconcile(wanted).await else {
            return Ok(changed);
        };
        problems.extend(self.reconcile(&old).await.err().into_iter().flat_map(|also| also.0));
        Err(Problems(problems))
    }

    /// Starts `row` where no agent sees it, and ends it again. The old content of its file is gone,
    /// so the running plugin could not be brought back once it had been unloaded.
    async fn try_out(&self, row: &PlannedRow) -> Result<(), Problem> {
        let broken = |error: kernel::Error| Problem::from(error.to_string());
        let scope = self.ctx.scope("trial").map_err(broken)?;
        let trial = (
            row.clone(),
            scope.ctx().mount_blueprint(row.blueprint.clone().essential(false)).map_err(broken)?,
        );
        self.ctx.settled().await;
        let outcome = if trial.1.state() == State::Failed { Err(explain(&trial)) } else { Ok(()) };
        scope.dispose().await.unwrap_or_else(|fault| self.ctx.warn(fault));
        outcome
    }

    /// Old rows leave first, so that a provider can be replaced by a row with another id.
    async fn reconcile(&mut self, wanted: &[PlannedRow]) -> Result<(), Problems> {
        let stays = |row: &PlannedRow| wanted.iter().any(|other| other.is_like(row));
        self.unload(|(row, fiber)| !stays(row) || fiber.state() == State::Failed).await;
        let mut running = std::mem::take(&mut self.rows);
        for (position, row) in wanted.iter().enumerate() {
            let fiber = match running.iter().position(|(other, _)| other.id == row.id) {
                Some(at) => running.remove(at).1,
                None => (self.ctx.mount_blueprint(row.blueprint.clone()))
                    .map_err(|error| Problems(vec![Problem::from(error.to_string())]))?,
            };
            fiber.set_position(position as u64);
            self.rows.push((row.clone(), fiber));
        }
        if !wanted.is_empty() {
            self.ctx.settled().await;
        }

        let essential: Vec<_> = self.down().filter(|(row, _)| !row.optional).collect();
        if essential.is_empty() {
            return Ok(());
        }
        // Rows that only wait for a failed one would bury the cause.
        let causes: Vec<_> =
            self.down().filter(|(_, fiber)| fiber.state() == State::Failed).collect();
        Err(Problems(
            if causes.is_empty() { essential } else { causes }.into_iter().map(explain).collect(),
        ))
    }

    async fn unload(&mut self, leaves: impl Fn(&(PlannedRow, FiberHandle)) -> bool) {
        let leaving: Vec<_> = self.rows.extract_if(.., |row| leaves(row)).collect();
        for (_, fiber) in leaving.iter().rev() {
            fiber.dispose().await.unwrap_or_else(|fault| self.ctx.warn(fault));
        }
    }

    fn down(&self) -> impl Iterator<Item = &(PlannedRow, FiberHandle)> {
        self.rows.iter().filter(|(_, fiber)| fiber.state() != State::Active)
    }
}

/// Whether unloading `row` takes down the provider of one of the services `kept`.
fn disturbs(row: &PlannedRow, all: &[PlannedRow], kept: &[&str]) -> bool {
    let provides = |key: &str| row.plugin.provides.contains(&key) && !row.realms.contains_key(key);
    let needs_it = |other: &&PlannedRow| {
        other.plugin.needs.iter().any(|need| need.required && provides(need.key))
    };
    kept.iter().any(|key| provides(key))
        || all.iter().filter(needs_it).any(|other| !other.optional && disturbs(other, all, kept))
}

fn explain((row, fiber): &(PlannedRow, FiberHandle)) -> Problem {
    row.origin.problem(match fiber.failure() {
        Some(failure) if row.file.is_some() && !row.optional => {
            let fix = format!(
                "to go on without it, add `- {{id: {}, disabled: true}}` to your patch",
                row.id
            );
            format!("row `{}` failed to start: {}; {fix}", row.id, failure.to_string().trim_end())
        }
        Some(failure) => format!("row `{}` failed to start: {failure}", row.id),
        None => format!("row `{}` is waiting for: {}", row.id, fiber.missing().join(", ")),
    })
}
