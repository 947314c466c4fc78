//! The rules of the last commands. Working them out takes a fifth of a step, and seldom gives
//! others.

use std::collections::VecDeque;
use std::sync::Arc;

use kernel::Fault;
use looks::Looks;
use parking_lot::Mutex;
use seam_sandbox::{Confinement, Rules};

use crate::tmp::Wanted;

const MOST_KEPT: usize = 64;

/// The one used last comes first.
#[derive(Default)]
pub(crate) struct Kept(Mutex<VecDeque<Entry>>);

struct Entry {
    tmp: Option<Wanted>,
    to: Confinement,
    looks: Looks,
    rules: Arc<Rules>,
}

impl Kept {
    /// `resolve` has to take its every look at the files through the `Looks` that it returns.
    pub(crate) fn get_or_resolve(
        &self,
        to: &Confinement,
        tmp: Option<Wanted>,
        resolve: impl FnOnce(Option<&Wanted>) -> Result<(Rules, Looks), Fault>,
    ) -> Result<Arc<Rules>, Fault> {
        let known = {
            let mut kept = self.0.lock();
            kept.iter().position(|it| it.tmp == tmp && it.to == *to).and_then(|at| kept.remove(at))
        };
        let entry = match known.filter(|it| it.looks.hold()) {
            Some(entry) => entry,
            None => {
                let (rules, looks) = resolve(tmp.as_ref())?;
                Entry { tmp, to: to.clone(), looks, rules: rules.into() }
            }
        };
        let (rules, mut kept) = (entry.rules.clone(), self.0.lock());
        kept.push_front(entry);
        kept.truncate(MOST_KEPT);
        Ok(rules)
    }
}
