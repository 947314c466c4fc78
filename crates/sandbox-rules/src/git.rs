//! A repository's own folder. Committing has to write there, and some of it runs later.

use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_POINTER_BYTES: u64 = 4096;
const MAX_MODULE_DEPTH: usize = 12;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Repository {
    /// The top of the work tree.
    pub(crate) tree: PathBuf,
    /// The git folder, which may lie outside the workspace.
    pub(crate) writable: Option<PathBuf>,
    pub(crate) protected: Vec<PathBuf>,
    /// The protected files in which harmless keys may change, unless it is bare.
    pub(crate) configs: Vec<PathBuf>,
    /// A bare one may be a tracked fixture, where a config's placeholder would show as a new file.
    pub(crate) is_bare: bool,
    pub(crate) reserved: Vec<PathBuf>,
    pub(crate) forbidden: Vec<PathBuf>,
}

/// The repository around `project`, and the user's at `nested`.
pub(crate) fn of_project(
    project: &Path,
    nested: &[PathBuf],
    temp: Option<&Path>,
) -> (Repository, Vec<Repository>) {
    let is_agents = |tree: &Path| {
        let is_scratch = temp.is_some_and(|temp| tree.starts_with(temp)) || !tree.exists();
        is_scratch
            || (tree.starts_with(project) && tree != project && !nested.iter().any(|it| it == tree))
    };
    let around = |folder: &Path| Repository::around(folder, &is_agents);
    let trees = nested.iter().filter(|it| it.join(".git").exists()).map(|it| around(it));
    let bare = nested.iter().filter(|it| is_git_folder(it)).map(|folder| {
        let mut bare = Repository { tree: folder.clone(), is_bare: true, ..Repository::default() };
        bare.protect(folder, &is_agents, 0);
        bare
    });
    (around(project), trees.chain(bare).collect())
}

pub(crate) fn is_git_folder(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && ["objects", "refs"].iter().all(|it| folder.join(it).is_dir())
}

pub(crate) fn is_in_git_folder(path: &Path) -> bool {
    path.ancestors().skip(1).any(is_git_folder)
}

impl Repository {
    /// The repository that holds `folder`, if one does. `is_agents` tells a linked worktree that the
    /// agent has made, and may remove again.
    pub(crate) fn around(folder: &Path, is_agents: &dyn Fn(&Path) -> bool) -> Self {
        let mut markers = folder.ancestors().map(|above| above.join(".git"));
        let Some((marker, kind)) =
            markers.find_map(|marker| Some((marker.clone(), marker.symlink_metadata().ok()?)))
        else {
            return Self::default();
        };
        let common = if kind.is_dir() { Some(marker.clone()) } else { pointed_to(&marker) };
        let mut this = Self { tree: marker.with_file_name(""), ..Self::default() };
        if let Some(common) = common.filter(|common| common.join("HEAD").is_file()) {
            this.protect(&common, is_agents, 0);
            this.writable = Some(common);
        }
        this.protected.extend((!kind.is_dir()).then_some(marker));
        this
    }

    fn protect(&mut self, common: &Path, is_agents: &dyn Fn(&Path) -> bool, depth: usize) {
        self.configs.extend(["config", "config.worktree"].map(|name| common.join(name)));
        self.reserved.push(common.join("hooks"));
        // With this file, git takes its config and hooks from wherever it says.
        self.forbidden.push(common.join("commondir"));
        self.protected.extend(["hooks", "commondir"].map(|name| common.join(name)));
        self.protect_modules(&common.join("modules"), is_agents, depth);
        for linked in folders(&common.join("worktrees")) {
            let marker = text(&linked.join("gitdir")).map(|it| linked.join(it));
            if !marker.is_some_and(|marker| marker.parent().is_some_and(is_agents)) {
                self.protected.extend(["commondir", "gitdir"].map(|name| linked.join(name)));
                self.configs.push(linked.join("config.worktree"));
                self.protect_modules(&linked.join("modules"), is_agents, depth);
            }
        }
    }

    /// A submodule's name can have slashes.
    fn protect_modules(&mut self, folder: &Path, is_agents: &dyn Fn(&Path) -> bool, depth: usize) {
        for module in folders(folder).filter(|_| depth < MAX_MODULE_DEPTH) {
            match module.join("config").is_file() {
                true => self.protect(&module, is_agents, depth + 1),
                false => self.protect_modules(&module, is_agents, depth + 1),
            }
        }
    }
}

fn folders(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path())
}

/// The git folder behind a `.git` file. The file comes with the workspace and may lie, so it is
/// believed only if the other side agrees.
fn pointed_to(marker: &Path) -> Option<PathBuf> {
    let own = follow(marker, "gitdir:")?;
    let is_linked_worktree = own.parent()?.ends_with("worktrees")
        && follow(&own.join("gitdir"), "").is_some_and(|back| back == marker);
    let is_submodule =
        marker.ancestors().skip(2).any(|above| own.starts_with(above.join(".git/modules")));
    match (is_linked_worktree, is_submodule) {
        (true, _) => Some(own.parent()?.parent()?.into()),
        (_, true) => Some(own),
        _ => None,
    }
}

fn follow(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    pointer.parent()?.join(text(pointer)?.strip_prefix(prefix)?.trim()).canonicalize().ok()
}

fn text(pointer: &Path) -> Option<String> {
    let (file, mut text) =
        (pointer.is_file().then(|| std::fs::File::open(pointer))?.ok()?, String::new());
    file.take(MAX_POINTER_BYTES).read_to_string(&mut text).ok()?;
    Some(text.trim().into())
}
