//! The paths that the user's rules deny. A file tool can test a glob, but a command's sandbox has
//! to be given each match.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use seam_sandbox::{Access, Confinement, Unmakeable};

use crate::closed;
use crate::real::RealPaths;

const MAX_ENTRIES: usize = 1_000_000;
/// Large, and made by tools. A rule that spells one out is followed into it all the same.
const GENERATED: [&str; 5] = [".git", "node_modules", "target", ".venv", "__pycache__"];

#[derive(Debug, Clone)]
pub(crate) struct Denial {
    /// The real folder or file that it starts with, before any wildcard.
    start: PathBuf,
    depth: usize,
    pub(crate) glob: GlobMatcher,
    pub(crate) access: Access,
}

pub(crate) fn of(to: &Confinement, home: Option<&Path>, real: &mut RealPaths) -> Vec<Denial> {
    let reads = to.places.denied.reads.iter().map(|it| (it, Access::Hidden));
    let all = reads.chain(to.places.denied.writes.iter().map(|it| (it, Access::Read)));
    let denial = |(pattern, access): (&String, Access)| {
        let (anchor, rest) = pattern.split_once('/')?;
        let mut start = PathBuf::from(if anchor == "~" {
            home?
        } else if anchor == "." {
            &to.workspace
        } else {
            Path::new("/")
        });
        let mut parts = rest.split('/').peekable();
        start.extend(std::iter::from_fn(|| {
            parts.next_if(|it| !it.contains(['*', '?', '[', '{', '\\']))
        }));
        Denial::new(start, &Vec::from_iter(parts), access, real)
    };
    all.filter_map(denial).collect()
}

impl Denial {
    /// `open` are the parts of the pattern from its first wildcard on.
    pub(crate) fn new(
        start: PathBuf,
        open: &[&str],
        access: Access,
        real: &mut RealPaths,
    ) -> Option<Self> {
        let start = real.once_made(&start).unwrap_or(start);
        let whole =
            [&[&*globset::escape(start.to_str()?.trim_end_matches('/'))], open].concat().join("/");
        let glob = GlobBuilder::new(&whole).literal_separator(true).build().ok()?.compile_matcher();
        let depth = if open.contains(&"**") { usize::MAX } else { open.len() };
        Some(Self { start, depth, glob, access })
    }

    pub(crate) fn has_wildcard(&self) -> bool {
        self.depth > 0
    }

    /// What it fits that is not there yet.
    pub(crate) fn unmakeable(&self, real: &mut RealPaths) -> Option<Unmakeable> {
        (self.access == Access::Read && (self.has_wildcard() || real.of(&self.start).is_none()))
            .then(|| Unmakeable {
                start: self.start.clone(),
                glob: Some(self.glob.clone()),
                except: self.passed_over(),
            })
    }

    fn passed_over(&self) -> Vec<&'static str> {
        GENERATED.into_iter().filter(|it| !self.glob.glob().glob().contains(it)).collect()
    }

    /// The real paths that it fits now. One with no wildcard fits its path even if that is missing.
    /// A closed folder counts, and so does a link, whose removal would expose its target.
    pub(crate) fn matches(&self) -> Result<Vec<PathBuf>, String> {
        let (mut open, mut found, mut seen) = (vec![(self.start.clone(), 0)], Vec::new(), 0);
        let (pattern, passed_over) = (self.glob.glob().glob(), self.passed_over());
        if !self.has_wildcard() {
            return Ok(vec![self.start.clone()]);
        }
        while let Some((folder, depth)) = open.pop() {
            let entries = closed::list(&folder).map_err(|closed| found.push(closed));
            for closed::Entry { name, kind } in entries.into_iter().flatten() {
                let path = folder.join(&name);
                let is_passed_over =
                    path == Path::new("/proc") || passed_over.iter().any(|it| name == *it);
                seen += 1;
                if seen > MAX_ENTRIES {
                    return Err(format!(
                        "the rule for {pattern} covers over {MAX_ENTRIES} files; narrow it"
                    ));
                } else if self.glob.is_match(&path) {
                    found.extend(kind.is_symlink().then(|| path.canonicalize().ok()).flatten());
                    found.push(path);
                } else if depth + 1 < self.depth && !is_passed_over && kind.is_dir() {
                    open.push((path, depth + 1));
                }
            }
        }
        Ok(found)
    }
}
