//! Which files of a folder are source: what no ignore rule fits, and what git tracks.

mod git;
mod invariant;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{IncrementalIgnore, WalkBuilder};

use git::Tracked;
pub use git::{Git, git_folder};

/// A name that only a rule for everything fits.
const ANY_NAME: &str = "any-name-at-all";

/// Which files have ignore rules.
#[derive(Clone, Copy, PartialEq)]
pub enum RuleFiles {
    /// Git's.
    Git,
    /// Those, and `.ignore`.
    GitAndSearch,
}

/// Judges the paths below one folder. Each thread needs its own clone.
#[derive(Clone)]
pub struct Sources {
    root: PathBuf,
    rules: Option<IncrementalIgnore>,
    git: Git,
    /// The folder that was last asked about, and what its repository tracks.
    last: Option<(PathBuf, Option<Arc<Tracked>>)>,
}

impl Sources {
    /// `root` has no links in it. Whoever names a folder in which everything is ignored means its
    /// files all the same, so such rules do not count: those of a repository of dotfiles above a
    /// project, for one.
    pub fn of(root: &Path, files: RuleFiles, git: &Git) -> Self {
        let rules = |in_repository: bool, is_global: bool| {
            let mut rules = WalkBuilder::new(root);
            rules.hidden(false).ignore(files == RuleFiles::GitAndSearch).git_global(is_global);
            rules.require_git(in_repository).parents(in_repository).build_matchers().pop()
        };
        let leaves_some = |mut rules: IncrementalIgnore| {
            (!rules.matched(ANY_NAME, false).is_ignore()).then_some(rules)
        };
        let own = || rules(false, false).and_then(leaves_some);
        let rules = match git::top(root) {
            Some(top) if top == root => rules(true, true),
            Some(top)
                if Self::of(top, files, git)
                    .fits_a_rule(root.strip_prefix(top).unwrap_or(root), true) =>
            {
                own()
            }
            top => rules(top.is_some(), true).and_then(leaves_some).or_else(own),
        };
        Self { root: root.into(), rules, git: git.clone(), last: None }
    }

    /// Whether `path`, from the root, fits an ignore rule and has nothing that git tracks.
    pub fn is_ignored(&mut self, path: &Path, is_folder: bool) -> bool {
        self.fits_a_rule(path, is_folder) && !self.is_tracked(&self.root.join(path))
    }

    /// Whether git tracks `path`, from the root, or anything below it.
    pub fn tracks(&mut self, path: &Path) -> bool {
        self.is_tracked(&self.root.join(path))
    }

    fn fits_a_rule(&mut self, path: &Path, is_folder: bool) -> bool {
        self.rules.as_mut().is_some_and(|rules| rules.matched(path, is_folder).is_ignore())
    }

    fn is_tracked(&mut self, path: &Path) -> bool {
        let folder = path.parent().unwrap_or(path);
        self.last.take_if(|(last, _)| last != folder);
        let (_, tracked) =
            self.last.get_or_insert_with(|| (folder.into(), self.git.tracked(folder)));
        tracked.as_ref().is_some_and(|tracked| tracked.has(path))
    }
}
