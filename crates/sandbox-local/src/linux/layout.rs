//! All that a view depends on.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use looks::Looks;
use seam_sandbox::{Access, Rules};

use super::emptied::{self, Placeholder};
use super::guarded::Guarded;
use super::pointers::{self, Pointer};
use super::{landlock, stand_ins};
use crate::layout::{self, Mount};

#[derive(Default, PartialEq)]
pub(super) struct Layout {
    /// As in the rules. It comes first, as it tells most layouts apart at once.
    pub(super) temp: Option<PathBuf>,
    /// The session's own `/tmp`.
    pub(super) tmp: Option<PathBuf>,
    pub(super) is_all_writable: bool,
    pub(super) mounts: Vec<Mount>,
    pub(super) emptied: Vec<Placeholder>,
    pub(super) pointers: Vec<Pointer>,
    /// The writable folders in which a protected name could be made, so only a supervisor makes any.
    pub(super) supervised: Vec<PathBuf>,
    pub(super) guarded: Arc<Guarded>,
}

impl Layout {
    /// It holds for as long as the resolver gives the same `rules` and the looks hold.
    pub(super) fn of(rules: &Rules, is_supervised: bool) -> io::Result<(Self, Looks)> {
        let mut looks = Looks::default();
        let mut mounts = layout::with_tmp(rules, &mut looks)?;
        let has_own_network = is_supervised && (rules.offline || rules.hosts.is_some());
        let has_our_sockets = is_supervised && rules.hosts.is_some();
        let stand_ins = looks.take(move || stand_ins::of(has_own_network, has_our_sockets));
        mounts.extend(stand_ins.into_iter().filter(|it| rules.access(&it.path) == Access::Read));
        mounts.sort_by(|a, b| a.path.cmp(&b.path));
        let mut this = Self {
            temp: rules.temp.clone(),
            tmp: rules.tmp.as_ref().map(|tmp| tmp.folder.clone()),
            is_all_writable: rules.paths.contains_key(Path::new("/")),
            mounts,
            guarded: Guarded::of(rules).into(),
            ..Self::default()
        };
        if is_supervised {
            let writable =
                rules.with(Access::Write).chain(rules.tmp.iter().map(|_| Path::new("/tmp")));
            let supervised =
                writable.filter(|root| rules.unmakeable.iter().any(|it| it.reaches(root)));
            this.supervised = supervised.map(PathBuf::from).collect();
            // Otherwise only their marker keeps git from trying to remove the placeholders.
            this.emptied = emptied::among(&this.mounts, rules, &mut looks);
            // Without a supervisor, git would fail just after, at the submodule's config. Without
            // Landlock, no command is given the entry that tidies up.
            if landlock::abi() >= 2 {
                this.pointers = pointers::copy_among(&mut this.mounts, rules, &mut looks);
            }
        }
        Ok((this, looks))
    }
}
