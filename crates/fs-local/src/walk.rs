//! Which files a search looks at, and what it leaves out.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder, WalkState};
use kernel::CancellationToken;
use parking_lot::Mutex;
use seam_fs::{FileKind, FsError, LeftOut, Omission};
use seam_sandbox::Access;
use source_files::{Git, RuleFiles, Sources};

use crate::access::Limits;

pub(crate) struct Walk<'a> {
    pub(crate) limits: &'a Limits,
    pub(crate) git: &'a Git,
    pub(crate) cancel: &'a CancellationToken,
}

/// A regular file that fits the pattern.
pub(crate) struct Candidate<'a> {
    pub(crate) entry: &'a DirEntry,
    pub(crate) real: &'a Path,
    /// Whether the call has named this very file.
    pub(crate) is_named: bool,
}

/// A glob, relative to the folder of the search.
struct Filter {
    matcher: GlobMatcher,
    /// Whether it is for the files that do not fit.
    is_negated: bool,
    /// The path that it starts with, before any wildcard.
    start: PathBuf,
    /// The names that it spells out.
    names: Vec<String>,
}

impl Walk<'_> {
    /// Gives each candidate to a thread's visitor, which may say why it has left that out.
    pub(crate) fn run<V: FnMut(Candidate) -> Result<WalkState, Omission> + Send>(
        &self,
        root: &Path,
        pattern: Option<&str>,
        visitor: impl Fn() -> V,
    ) -> Result<LeftOut, FsError> {
        let mut found = crate::stat(root)?;
        self.limits.check_read(root, &found.real_path)?;
        let filter = pattern.map(|pattern| Filter::compile(root, pattern)).transpose()?;
        let (filter, mut start) =
            (&filter.filter(|_| found.kind == FileKind::Folder), root.to_owned());
        if let Some(filter) = filter.as_ref().filter(|it| it.start != Path::new("")) {
            start.push(&filter.start);
            let Ok(inner) = crate::stat(&start) else { return Ok(LeftOut::default()) };
            self.limits.check_read(&start, &inner.real_path)?;
            found = inner;
        }
        let (start, real_start, left_out) =
            (&start, &found.real_path, &Mutex::new(LeftOut::default()));
        let may_meet_secrets = real_start.parent().is_none()
            || real_start.starts_with("/proc")
            || self.limits.rules.hides_below(real_start);
        let sources = Sources::of(real_start, RuleFiles::GitAndSearch, self.git);
        let mut walker = WalkBuilder::new(start);
        walker.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
        walker.build_parallel().run(|| {
            let (mut visit, mut sources) = (visitor(), sources.clone());
            let mut look_at = move |entry: &DirEntry| {
                let below = entry.path().strip_prefix(start).unwrap_or(entry.path());
                let real =
                    &if entry.depth() == 0 { real_start.clone() } else { real_start.join(below) };
                let kind = entry.file_type().ok_or(Omission::Unreadable)?;
                let is_folder = kind.is_dir() || (kind.is_symlink() && real.is_dir());
                let relative = entry.path().strip_prefix(root).unwrap_or(entry.path());
                if !is_folder
                    && filter
                        .as_ref()
                        .is_some_and(|it| it.matcher.is_match(relative) == it.is_negated)
                {
                    return Ok(WalkState::Continue);
                }
                if may_meet_secrets && self.limits.access(real) == Access::Hidden {
                    return Err(Omission::Unreadable);
                }
                if entry.depth() > 0 && is_ignored(&mut sources, below, is_folder, filter.as_ref())
                {
                    // A rule file that ignores itself only keeps its folder out of git.
                    return if below.ends_with(".gitignore") {
                        Ok(WalkState::Skip)
                    } else {
                        Err(Omission::Ignored)
                    };
                }
                match kind.is_symlink().then(|| real.canonicalize().ok()).flatten() {
                    Some(target) if entry.depth() > 0 && !target.starts_with(real_start) => {
                        Err(Omission::Link)
                    }
                    _ if kind.is_file() => {
                        visit(Candidate { entry, real, is_named: entry.depth() == 0 })
                    }
                    _ => Ok(WalkState::Continue),
                }
            };
            Box::new(move |entry| {
                let (path, outcome) = match &entry {
                    _ if self.cancel.is_cancelled() => return WalkState::Quit,
                    Ok(entry) => (entry.path(), look_at(entry)),
                    Err(ignore::Error::WithPath { path, .. }) => {
                        (&**path, Err(Omission::Unreadable))
                    }
                    Err(_) => (&**start, Err(Omission::Unreadable)),
                };
                outcome.unwrap_or_else(|why| {
                    left_out.lock().add(why, path);
                    WalkState::Skip
                })
            })
        });
        Ok(std::mem::take(&mut *left_out.lock()))
    }
}

/// What is ignored is searched all the same if the pattern spells out its name or its folder's.
fn is_ignored(
    sources: &mut Sources,
    path: &Path,
    is_folder: bool,
    filter: Option<&Filter>,
) -> bool {
    let is_named = |it: &&Path| {
        filter.is_some_and(|filter| {
            filter.names.iter().any(|name| it.file_name() == Some(OsStr::new(name)))
        })
    };
    sources.is_ignored(path, is_folder)
        && !path
            .ancestors()
            .filter(is_named)
            .any(|named| named == path || sources.is_ignored(named, true))
}

impl Filter {
    fn compile(root: &Path, pattern: &str) -> Result<Self, FsError> {
        if let Some(unwanted) = pattern.strip_prefix('!') {
            let matcher = Self::compile(root, unwanted.trim_start_matches('!'))?.matcher;
            return Ok(Self {
                matcher,
                is_negated: true,
                start: PathBuf::new(),
                names: Vec::new(),
            });
        }
        if pattern.contains(',')
            && !pattern.contains('{')
            && pattern.split(',').all(|one| one.contains('*'))
        {
            let each = pattern
                .split(',')
                .map(|one| format!("{}{}", if one.contains('/') { "" } else { "**/" }, one.trim()));
            return Self::compile(root, &format!("{{{}}}", Vec::from_iter(each).join(",")));
        }
        let below_root =
            Path::new(pattern).strip_prefix(root).or(Path::new(pattern).strip_prefix("."));
        let pattern = match below_root {
            Ok(relative) => relative.to_string_lossy().into_owned(),
            Err(_) if pattern.starts_with('/') || pattern.starts_with("../") => {
                return Err(FsError::Pattern(format!(
                    "`{pattern}` is outside {}; set path",
                    root.display()
                )));
            }
            Err(_) if pattern.contains('/') => pattern.into(),
            Err(_) => format!("**/{pattern}"),
        };
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        let matcher = glob.map_err(|error| FsError::Pattern(error.to_string()))?.compile_matcher();
        let is_plain = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']) && *part != "..";
        let names =
            pattern.split(['/', '{', ',', '}']).filter(is_plain).map(String::from).collect();
        Ok(Self {
            matcher,
            is_negated: false,
            start: pattern.split('/').take_while(is_plain).collect(),
            names,
        })
    }
}
