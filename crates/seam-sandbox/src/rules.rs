//! A confinement as real paths.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What may be done with a path. Ordered from strict to lenient.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Nothing.
    Hidden,
    /// Reading.
    Read,
    /// Reading and writing.
    Write,
}

/// What may be touched on this machine. No folder in any of its paths is a symlink.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Rules {
    /// Each applies to all below it, down to the next. The rest may be read. Some may not exist.
    pub paths: BTreeMap<PathBuf, Access>,
    /// Globs that take access away, for a file tool. A command has their matches in `paths`.
    pub globs: Vec<(globset::GlobMatcher, Access)>,
    /// The temp folder of a command's session, which tells that session from others.
    pub temp: Option<PathBuf>,
    /// What a command sees as `/tmp`.
    pub tmp: Option<PrivateTmp>,
    /// Protected config files of git, in which harmless keys may change all the same.
    pub git_configs: Vec<PathBuf>,
    /// The protected `.git` files of submodules, which git writes anew with the same content.
    pub git_pointers: Vec<PathBuf>,
    /// The hosts that may be reached, unless that is all or none.
    pub hosts: Option<Arc<Hosts>>,
    /// Protected folders. One that is missing has to be made to be protected.
    pub reserved: Vec<PathBuf>,
    /// Protected files that are missing and do harm just by being there.
    pub forbidden: Vec<PathBuf>,
    /// Protected names that a command may not make, though the user may.
    pub unmakeable: Vec<Unmakeable>,
    /// The user's wildcards, if there are any. More paths can come to fit them while a command runs.
    pub wildcards: Option<Arc<dyn Wildcards>>,
    /// Secrets that are not there now, and that only the user could make.
    pub missing_secrets: Vec<PathBuf>,
    /// Whether the network is closed.
    pub offline: bool,
}

/// Wildcards that hide or protect files.
pub trait Wildcards: std::fmt::Debug + Send + Sync {
    /// The real paths that they fit now, each with the access that it may have at most. This
    /// searches the folders, and so can take long.
    fn matches(&self) -> Result<Vec<(PathBuf, Access)>, String>;
}

/// Protected names at or below one path.
#[derive(Debug, Clone)]
pub struct Unmakeable {
    /// The path.
    pub start: PathBuf,
    /// Which of them, if not all.
    pub glob: Option<globset::GlobMatcher>,
    /// The names of folders in which none is protected.
    pub except: Vec<&'static str>,
}

impl Unmakeable {
    /// Whether `path` is one of them, or lies below one.
    pub fn covers(&self, path: &Path) -> bool {
        self.is_searched(path)
            && self.glob.as_ref().is_none_or(|glob| path.ancestors().any(|it| glob.is_match(it)))
    }

    /// Whether one of them could lie at or below `folder`.
    pub fn reaches(&self, folder: &Path) -> bool {
        self.start.starts_with(folder) || self.is_searched(folder)
    }

    fn is_searched(&self, path: &Path) -> bool {
        let is_excepted =
            |below: &Path| below.iter().any(|it| self.except.iter().any(|name| it == *name));
        path.strip_prefix(&self.start).is_ok_and(|below| !is_excepted(below))
    }
}

/// A `/tmp` of the session's own.
#[derive(Debug, Clone)]
pub struct PrivateTmp {
    /// Where it really is.
    pub folder: PathBuf,
    /// The entries of the real `/tmp` that show in it.
    pub shared: std::collections::BTreeSet<PathBuf>,
}

/// What decides on a command's connections.
#[derive(Debug, Clone)]
pub struct Hosts {
    /// Patterns of the hosts that need no rule.
    pub listed: Vec<String>,
    /// The user's own proxies. It is the host behind one that counts.
    pub proxies: Vec<crate::Host>,
    /// The user's rules.
    pub rules: crate::HostRules,
}

impl Rules {
    /// Whether anything below `folder` may be hidden.
    pub fn hides_below(&self, folder: &Path) -> bool {
        !self.globs.is_empty() || self.with(Access::Hidden).any(|secret| secret.starts_with(folder))
    }

    /// What may be done with `path`, which has no symlinks or `..`.
    pub fn access(&self, path: &Path) -> Access {
        let own = path
            .ancestors()
            .find_map(|above| self.paths.get(above))
            .map_or(Access::Read, |own| *own);
        let fitting = self
            .globs
            .iter()
            .filter(|(glob, _)| path.ancestors().any(|above| glob.is_match(above)));
        fitting.fold(own, |least, (_, access)| least.min(*access))
    }

    /// What could be done with `path` if it had no rule of its own.
    pub fn access_around(&self, path: &Path) -> Access {
        path.parent().map_or(Access::Read, |parent| self.access(parent))
    }

    /// The paths that have just this access, outer before inner.
    pub fn with(&self, access: Access) -> impl Iterator<Item = &Path> {
        self.paths.iter().filter(move |(_, own)| **own == access).map(|(path, _)| &**path)
    }
}
