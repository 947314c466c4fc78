//! Protects from the commands that are running what has come to be protected since they began, such
//! as a repository that the user has cloned.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use kernel::{Ctx, Fault};
use seam_sandbox::Rules;

use super::Namespaces;
use super::guarded::{self, Guarded};
use super::late_pins;
use super::views::{View, Warner};
use crate::layout::movable_above;

impl Namespaces {
    /// Commands that it cannot hold to `rules` are stopped.
    pub(super) fn add_protection(
        &self,
        temp: &Path,
        rules: &dyn Fn() -> Result<Rules, Fault>,
        ctx: &Ctx,
    ) {
        let (rules, user) = (LazyCell::new(rules), &mut Warner::new(ctx));
        for view in self.views.busy(temp) {
            let add = |rules| self.add_to(&view, rules, ctx).map_err(|it| it.to_string());
            if let Err(cause) = rules.as_ref().map_err(ToString::to_string).and_then(add) {
                let cause = format!("new repositories cannot be protected ({cause})");
                view.stop_commands(&cause, user, || ());
            }
        }
    }

    fn add_to(&self, view: &View, rules: &Rules, ctx: &Ctx) -> io::Result<()> {
        let (old, Guarded { mut covered, forbidden, git_configs }) =
            (view.guarded(), Guarded::of(rules));
        let there = covered.iter().map(|(path, _)| &**path).filter(|it| it.exists());
        late_pins::add(view, rules, movable_above(rules, there))?;

        let known = HashSet::<&Path>::from_iter(old.paths());
        let is_new = |path: &PathBuf| !known.contains(path.as_path());
        covered.retain(|(path, _)| is_new(path));
        if covered.is_empty() {
            return Ok(());
        }
        view.is_altered.store(true, Ordering::Relaxed);
        let mut all = Guarded::clone(&old);
        all.covered.extend_from_slice(&covered);
        all.forbidden.extend(forbidden.into_iter().filter(is_new));
        all.add_git_configs(git_configs.into_values().flatten().filter(is_new));
        *view.guarded.lock() = all.into();
        self.watch(&view.guarded(), &[], ctx);
        guarded::cover(view, &covered)
    }
}
