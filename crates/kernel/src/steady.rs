//! Whether the tree can be relied on now. While rows are being replaced, a policy may be missing.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::fiber::Fiber;
use crate::root::Core;
use crate::{Ctx, Error, State};

#[derive(Default)]
pub(crate) struct Steadiness {
    /// How many changes have begun, and how many are under way.
    changes: watch::Sender<(u64, usize)>,
    pub(crate) essential: Mutex<Vec<Weak<Fiber>>>,
}

/// The tree as it was at one moment. Two are equal if no change has begun in between.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Generation(u64);

/// A change of rows that is under way, until this is dropped.
pub struct Change(Arc<Core>);

impl Drop for Change {
    fn drop(&mut self) {
        self.0.steadiness.changes.send_modify(|(_, open)| *open -= 1);
    }
}

impl Ctx {
    /// Holds up [`Ctx::steady`] for as long as the result lives.
    pub fn begin_change(&self) -> Change {
        let core = self.fiber().core.clone();
        core.steadiness
            .changes
            .send_modify(|(begun, open)| (*begun, *open) = (*begun + 1, *open + 1));
        Change(core)
    }

    /// Waits out any change. Fails while an essential fiber in this scope's reach is not active.
    /// It must not be awaited in `start`, for which a change waits.
    pub async fn steady(&self) -> Result<Generation, Error> {
        let Steadiness { changes, essential } = &self.fiber().core.steadiness;
        loop {
            let before = self.unchanging().await;
            let reach = self.fiber().place.reach();
            let is_down = |fiber: &Arc<Fiber>| {
                !matches!(fiber.state(), State::Active | State::Disposed)
                    && reach.scopes.contains(&fiber.place.scope_id())
            };
            let down = essential.lock().iter().filter_map(Weak::upgrade).find(is_down);
            if changes.borrow().0 == before.0 {
                return down.map_or(Ok(before), |fiber| Err(Error::Down(fiber.row.clone())));
            }
        }
    }

    /// Whether `row` is [essential](crate::Blueprint::essential), and no scope can hide it.
    pub fn is_required(&self, row: &str) -> bool {
        let essential = self.fiber().core.steadiness.essential.lock().clone();
        let mut fibers = essential.iter().filter_map(Weak::upgrade);
        fibers.any(|it| it.row == row && !it.place.may_be_hidden && it.state() != State::Disposed)
    }

    pub(crate) async fn unchanging(&self) -> Generation {
        let mut changes = self.fiber().core.steadiness.changes.subscribe();
        // The sender lives in the core, so the wait cannot fail.
        Generation(changes.wait_for(|(_, open)| *open == 0).await.map_or(0, |now| now.0))
    }

    /// Waits until no fiber has a transition to make. It must not be awaited in `start`.
    pub async fn settled(&self) {
        self.fiber().core.activity.settled().await;
    }
}
