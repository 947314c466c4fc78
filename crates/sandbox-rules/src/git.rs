//! A repository's own folder. Committing has to write there, and some of it runs later.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::closed::{self, may_exist};
use crate::git_config;
use crate::search::Found;

/// The folders that a git folder has, which are large or are searched anyway.
const GITS_OWN: [&str; 8] =
    ["objects", "refs", "logs", "lfs", "hooks", "info", "modules", "worktrees"];
const MAX_POINTER_BYTES: u64 = 4096;
const MAX_MODULE_DEPTH: usize = 12;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Repository {
    /// The top of the work tree.
    pub(crate) tree: PathBuf,
    /// The git folder, which may lie outside the workspace.
    pub(crate) writable: Option<PathBuf>,
    pub(crate) protected: Vec<PathBuf>,
    /// The protected files in which harmless keys may change.
    pub(crate) configs: Vec<PathBuf>,
    /// The `.git` files of its submodules, and its own if it is one.
    pub(crate) pointers: Vec<PathBuf>,
    pub(crate) reserved: Vec<PathBuf>,
    pub(crate) forbidden: Vec<PathBuf>,
}

/// The repository around `project`, and the user's that are `nested` in it.
pub(crate) fn of_project(
    project: &Path,
    nested: &[Found],
    temp: Option<&Path>,
) -> (Repository, Vec<Repository>) {
    let is_agents = |tree: &Path| {
        let is_scratch = temp.is_some_and(|temp| tree.starts_with(temp)) || !may_exist(tree);
        let is_users = || nested.iter().any(|it| it.tree() == Some(tree));
        is_scratch || (tree.starts_with(project) && tree != project && !is_users())
    };
    let inner = nested.iter().filter_map(|found| match found {
        Found::Tree(tree) => {
            may_exist(&tree.join(".git")).then(|| Repository::around(tree, &is_agents))
        }
        Found::Bare(folder) => may_exist(&folder.join("config")).then(|| {
            let mut bare = Repository { tree: folder.clone(), ..Repository::default() };
            bare.protect(folder, &is_agents, 0);
            bare
        }),
        Found::Closed(folder) if closed::list(folder).is_ok() => None,
        Found::Closed(folder) | Found::TooLarge(folder) => {
            Some(Repository { protected: vec![folder.clone()], ..Repository::default() })
        }
    });
    (Repository::around(project, &is_agents), inner.collect())
}

/// It goes by the config alone, since a command can take away all else, and bring it back later.
pub(crate) fn is_git_folder(folder: &Path) -> bool {
    let config = git_config::read(&folder.join("config")).unwrap_or_default();
    config.iter().any(|(key, _)| key == "core.repositoryformatversion")
}

/// The git folder of `tree`, and those of its remotes that are on this machine.
pub(crate) fn folders_used_by(tree: &Path) -> Vec<PathBuf> {
    let Some(own) = source_files::git_folder(tree) else { return Vec::new() };
    let remotes = git_config::remotes(&own.join("config")).into_iter();
    let remotes = remotes.map(|url| tree.join(url.trim_start_matches("file://")));
    remotes.chain([own]).filter_map(|it| it.canonicalize().ok()).collect()
}

/// The linked worktrees of the repository at `tree`.
pub(crate) fn worktrees(tree: &Path) -> Vec<PathBuf> {
    let folder = tree.join(".git/worktrees");
    let linked = closed::list(&folder).into_iter().flatten().map(|it| folder.join(it.name));
    linked.filter_map(|it| Some(follow(&it.join("gitdir"), "")?.parent()?.into())).collect()
}

pub(crate) fn is_in_git_folder(path: &Path) -> bool {
    path.ancestors().skip(1).any(|above| above.ends_with(".git") || is_git_folder(above))
}

impl Repository {
    /// The repository that holds `folder`, if one does. `is_agents` tells a linked worktree that the
    /// agent has made, and may remove again.
    pub(crate) fn around(folder: &Path, is_agents: &dyn Fn(&Path) -> bool) -> Self {
        let mut markers = folder.ancestors().map(|above| above.join(".git"));
        let Some(marker) = markers.find(|it| may_exist(it)) else { return Self::default() };
        let mut this = Self { tree: marker.with_file_name(""), ..Self::default() };
        if marker.is_symlink()
            && let Some(target) = marker.canonicalize().ok().filter(|it| is_git_folder(it))
        {
            // The link comes with the workspace and may lie, so it opens nothing.
            this.protect(&target, is_agents, 0);
            this.protected.push(marker.join("config"));
            return this;
        }
        // One in a closed folder is taken for a folder, so that its unread config stops commands.
        let is_folder = marker.symlink_metadata().map_or(true, |it| it.is_dir());
        let common = if is_folder { Some(marker.clone()) } else { pointed_to(&marker) };
        let is_set_up =
            |it: &PathBuf| ["config", "HEAD"].iter().any(|name| may_exist(&it.join(name)));
        if let Some(common) = common.filter(is_set_up) {
            this.protect(&common, is_agents, 0);
            this.writable = Some(common);
        }
        if !is_folder {
            let own = follow(&marker, "gitdir:");
            let holds_modules = |it: &Path| it.ends_with("modules") && is_in_git_folder(it);
            let is_submodule = own.is_some_and(|own| own.ancestors().any(holds_modules));
            this.pointers.extend(is_submodule.then(|| marker.clone()));
            this.protected.push(marker);
        }
        this
    }

    fn protect(&mut self, common: &Path, is_agents: &dyn Fn(&Path) -> bool, depth: usize) {
        self.configs.extend(["config", "config.worktree"].map(|name| common.join(name)));
        self.reserved.push(common.join("hooks"));
        // With this file, git takes its config and hooks from wherever it says.
        self.forbidden.push(common.join("commondir"));
        self.protected.extend(["hooks", "commondir"].map(|name| common.join(name)));
        self.protect_modules(&common.join("modules"), is_agents, depth);
        for linked in self.folders(&common.join("worktrees")) {
            let marker = text(&linked.join("gitdir")).map(|it| linked.join(it));
            if !marker.is_some_and(|marker| marker.parent().is_some_and(is_agents)) {
                self.protected.extend(["commondir", "gitdir"].map(|name| linked.join(name)));
                self.configs.push(linked.join("config.worktree"));
                self.protect_modules(&linked.join("modules"), is_agents, depth);
            }
        }
    }

    fn protect_modules(&mut self, folder: &Path, is_agents: &dyn Fn(&Path) -> bool, depth: usize) {
        for module in self.folders(folder) {
            self.protect_module(&module, is_agents, depth + 1);
        }
    }

    /// A submodule's name can have slashes, and a command can put a config in the folders on its way.
    fn protect_module(&mut self, folder: &Path, is_agents: &dyn Fn(&Path) -> bool, depth: usize) {
        if depth > MAX_MODULE_DEPTH {
            return self.protected.push(folder.into());
        }
        let config = folder.join("config");
        let has_config = may_exist(&config) && !config.is_dir();
        if has_config {
            self.protect(folder, is_agents, depth);
            // The search for repositories takes one that a command has checked out for the agent's.
            let pointer = pointer_of_module(folder);
            self.protected.extend(pointer.clone());
            self.pointers.extend(pointer);
        }
        for inner in self.folders(folder) {
            let is_gits = has_config && GITS_OWN.iter().any(|it| inner.ends_with(it));
            if !is_gits || is_git_folder(&inner) {
                self.protect_module(&inner, is_agents, depth + 1);
            }
        }
    }

    /// If `parent` cannot be listed, all of it is protected.
    fn folders(&mut self, parent: &Path) -> Vec<PathBuf> {
        let entries = closed::list(parent).map_err(|closed| self.protected.push(closed));
        let folders = entries.into_iter().flatten().filter(|it| it.kind.is_dir());
        folders.map(|it| parent.join(it.name)).collect()
    }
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

/// The `.git` file in the work tree of the submodule whose git folder is `folder`.
fn pointer_of_module(folder: &Path) -> Option<PathBuf> {
    let config = git_config::read(&folder.join("config")).ok()?;
    let (_, tree) = config.into_iter().rfind(|(key, _)| key == "core.worktree")?;
    Some(folder.join(tree).canonicalize().ok()?.join(".git")).filter(|it| it.is_file())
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
