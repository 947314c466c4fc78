//! The paths that a confinement opens, protects and hides.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use looks::{Identity, Version};
use seam_sandbox::{Access, Confinement, Mode, Network, Rules, Unmakeable};

use crate::patterns::Pattern;
use crate::real::RealPaths;
use crate::{LocalRules, git, git_config, lists};

/// How many entries of a folder of keys or hooks are searched for links.
const MAX_ENTRIES: usize = 200;

/// Whom the rules are for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose<'a> {
    /// A file tool that only reads, and so need not wait for the search for repositories.
    Reading,
    /// A file tool that writes.
    Writing,
    /// A command, which may also write these folders.
    Command(&'a [PathBuf]),
}

/// For each pattern, its paths or the closed folder that keeps us from them.
pub(crate) struct Listed(Vec<Result<Vec<PathBuf>, PathBuf>>);

impl Listed {
    /// For a list that takes access away, which it does from a closed folder too.
    fn denied(self) -> Vec<PathBuf> {
        self.0.into_iter().flat_map(|it| it.unwrap_or_else(|closed| vec![closed])).collect()
    }

    /// For a list that gives access.
    pub(crate) fn granted(self) -> Vec<PathBuf> {
        self.0.into_iter().flat_map(Result::unwrap_or_default).collect()
    }
}

impl LocalRules {
    /// What may be written.
    pub(crate) fn writable(
        &self,
        to: &Confinement,
        real: &mut RealPaths,
        purpose: Purpose<'_>,
    ) -> Result<Rules, String> {
        let mut rules = Rules::default();
        if !to.is_confined() {
            rules.paths.insert("/".into(), Access::Write);
            return Ok(rules);
        }
        rules.paths.extend(to.temp.iter().map(|temp| (temp.clone(), Access::Write)));
        if to.mode == Mode::WorkspaceWrite {
            let mut projects = self.listed(&[], &to.places.writable, to, real).granted();
            projects.extend(to.folders.iter().cloned());
            real.make_folders(&projects);
            projects.push(to.workspace.clone());
            let protected =
                self.listed(&self.built_in().protected, &to.places.protected, to, real).denied();
            self.open(&mut rules, real, to, &projects, purpose, protected)?;
        }
        Ok(rules)
    }

    /// `rules`, with the secrets hidden.
    pub(crate) fn hide(&self, mut rules: Rules, to: &Confinement, real: &mut RealPaths) -> Rules {
        if !to.is_confined() {
            return rules;
        }
        let built_in = self.built_in();
        rules.offline = to.network == Network::Off;
        let mut secrets = self.listed(&built_in.secrets, &to.places.secrets, to, real).denied();
        let agents = if rules.offline { &built_in.agents[..] } else { &[] };
        secrets.extend(self.listed(agents, &[], to, real).denied());
        for folder in self.listed(&built_in.key_folders, &to.places.secrets, to, real).denied() {
            secrets
                .extend(real.of(&folder).into_iter().flat_map(|it| real.looks.at(&it, links_in)));
        }
        for secret in secrets {
            let Some(place) = real.once_made(&secret) else { continue };
            if real.of(&secret).is_some() || rules.access(&place) == Access::Write {
                rules.paths.insert(place, Access::Hidden);
            } else {
                rules.missing_secrets.push(place);
            }
        }
        for exception in self.listed(&built_in.readable, &to.places.readable, to, real).granted() {
            let hidden = real.of(&exception).filter(|it| rules.access(it) == Access::Hidden);
            rules.paths.extend(hidden.map(|hidden| (hidden, Access::Read)));
        }
        simplified(rules)
    }

    /// What each pattern of a list stands for.
    pub(crate) fn listed(
        &self,
        built_in: &[Pattern],
        configured: &[String],
        to: &Confinement,
        real: &mut RealPaths,
    ) -> Listed {
        let configured = self.patterns(configured);
        Listed(built_in.iter().chain(&configured).map(|it| it.paths(&to.workspace, real)).collect())
    }

    /// Makes `projects` and a command's further folders writable, but for what is protected in them.
    fn open(
        &self,
        rules: &mut Rules,
        real: &mut RealPaths,
        to: &Confinement,
        projects: &[PathBuf],
        purpose: Purpose<'_>,
        mut listed: Vec<PathBuf>,
    ) -> Result<(), String> {
        let (mut protected, home) = (Vec::new(), self.launch.user_home());
        let users_configs =
            Vec::from_iter(self.expand(lists::GIT_CONFIGS).into_iter().map(PathBuf::from));
        listed.extend(git_config::obeyed(
            &users_configs,
            &to.workspace,
            home.as_deref(),
            &mut real.looks,
        )?);
        let unmoved = |root: &PathBuf, real: &mut RealPaths| {
            self.roots.check(root, real.of(root)?).map_err(|moved| self.ctx.warn(moved)).ok()
        };
        if let Purpose::Command(more) = purpose {
            let more = more.iter().filter_map(|root| unmoved(root, real));
            rules.paths.extend(more.map(|root| (root, Access::Write)));
        }
        for project in projects {
            let Some(project) = unmoved(project, real) else { continue };
            if let Purpose::Command(_) = purpose {
                let look = self.first_looks.at(&project, to);
                look.was_open.store(true, Ordering::Relaxed);
                real.looks.take(move || look.repositories.added());
            }
            let nested = match purpose {
                Purpose::Reading => Vec::new(),
                _ => self.users_repositories(&project, to),
            };
            let temp = to.temp.clone();
            let (own, nested) =
                real.looks.at(&project, move |it| git::of_project(it, &nested, temp.as_deref()));
            rules.paths.extend(
                own.writable.iter().chain([&project]).map(|root| (root.clone(), Access::Write)),
            );
            for repository in nested.into_iter().chain([own]) {
                let (configs, tree) = (&repository.configs, &repository.tree);
                listed.extend(git_config::obeyed(configs, tree, home.as_deref(), &mut real.looks)?);
                let is_open = |path: &PathBuf| rules.access(path) == Access::Write;
                let [configs, reserved, forbidden] =
                    [repository.configs, repository.reserved, repository.forbidden]
                        .map(|paths| Vec::from_iter(paths.into_iter().filter(is_open)));
                protected.extend(repository.protected.into_iter().chain(configs.iter().cloned()));
                listed.extend(reserved.iter().flat_map(|hooks| linked_hooks(hooks, real)));
                rules.git_configs.extend(configs);
                rules.git_pointers.extend(repository.pointers);
                rules.reserved.extend(reserved);
                rules.forbidden.extend(forbidden);
            }
        }
        // `git clone` and project generators insist on an empty folder, and may bring a `.dsh`.
        let has_files = |it: &Path| it.read_dir().map_or(true, |mut files| files.next().is_some());
        if let Some(workspace) = unmoved(&to.workspace, real)
            && (!matches!(purpose, Purpose::Command(_))
                // That is quicker than to list a large folder.
                || real.of(&workspace.join(".dsh")).is_some()
                || real.looks.at(&workspace, has_files))
        {
            protected.push(workspace.join(".dsh"));
            rules.reserved.push(workspace.join(".dsh"));
        }
        // A link that leads nowhere can have no placeholder.
        listed.extend(protected.iter().filter(|it| it.is_symlink()).cloned());
        for path in listed {
            let missing = real.once_made(&path).filter(|_| real.of(&path).is_none());
            if let Some(start) = missing.filter(|it| rules.access(it) == Access::Write) {
                rules.paths.insert(start.clone(), Access::Read);
                rules.unmakeable.push(Unmakeable { start, glob: None, except: Vec::new() });
            }
            protected.push(path);
        }
        // Replacing a symlink does as much as changing what it leads to, so both count.
        let link_and_target = |path: &PathBuf| [real.unfollowed(path), real.of(path)];
        for path in protected.iter().flat_map(link_and_target).flatten() {
            if rules.access(&path) == Access::Write {
                rules.paths.insert(path, Access::Read);
            }
        }
        rules.forbidden.retain(|file| real.looks.at(file, Identity::of).is_none());
        Ok(())
    }
}

/// Without the paths that have the same access as their folder.
pub(crate) fn simplified(mut rules: Rules) -> Rules {
    let all = rules.clone();
    rules.paths.retain(|path, access| *access != all.access_around(path));
    rules
}

/// The files in a git folder that `hooks` has links to. One in the work tree is the project's code.
fn linked_hooks(hooks: &Path, real: &mut RealPaths) -> Vec<PathBuf> {
    // That is quicker to repeat than the listing.
    real.looks.at(hooks, Version::of);
    let targets = links_in(hooks).into_iter().filter_map(|it| RealPaths::default().once_made(&it));
    targets.filter(|it| git::is_in_git_folder(it)).collect()
}

fn links_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
    let links = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_symlink()));
    links.map(|it| it.path()).collect()
}
