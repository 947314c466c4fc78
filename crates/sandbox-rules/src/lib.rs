//! Works out what a confinement means on this machine. It checks the files anew for each call,
//! since the user may have made a repository or stored a key meanwhile.

mod caches;
mod denied;
mod git;
mod hosts;
mod invariant;
mod kept;
mod lists;
mod patterns;
mod real;
mod roots;
mod tmp;
mod wildcards;

/// How many sessions' first looks are remembered.
const LOOKS_KEPT: usize = 4096;
/// How many entries of a folder of keys are searched for links.
const MAX_KEYS: usize = 200;

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use caches::Caches;
use denied::Denial;
use git::Repository;
use kept::Kept;
use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use looks::{Identity, Looks};
use patterns::Pattern;
use real::RealPaths;
use roots::StaysPut;
use seam_sandbox::{Access, Confinement, Mode, Network, Resolver, Rules, Unmakeable, Wildcards};

/// Provides the resolver.
pub struct LocalRules {
    ctx: Ctx,
    launch: Use<Launch>,
    roots: StaysPut,
    built_in: OnceLock<BuiltIn>,
    caches: OnceLock<Caches>,
    users_hosts: OnceLock<hosts::Users>,
    confiner: kernel::Late<dyn seam_sandbox::Confiner>,
    /// By project and session.
    first_looks: parking_lot::Mutex<FirstLooks>,
    kept: Kept,
}

type FirstLooks = std::collections::HashMap<(PathBuf, Option<String>), Arc<FirstLook>>;

/// What a project had before a session's first command, and so is the user's own doing.
#[derive(Default)]
struct FirstLook {
    remotes: OnceLock<Vec<String>>,
    repositories: OnceLock<Vec<PathBuf>>,
}

/// The built-in lists, with their variables replaced.
struct BuiltIn {
    secrets: Vec<Pattern>,
    readable: Vec<Pattern>,
    protected: Vec<Pattern>,
    key_folders: Vec<Pattern>,
    agents: Vec<Pattern>,
}

impl Plugin for LocalRules {
    const NAME: &'static str = "sandbox-rules";
    const PROVIDES: &'static [&'static str] = &[<dyn Resolver>::KEY];
    type Config = ();
    type Needs = (Use<Launch>, kernel::Late<dyn seam_sandbox::Confiner>);

    async fn start(ctx: Ctx, (launch, confiner): Self::Needs, (): ()) -> Result<(), Fault> {
        let (roots, built_in, caches, users_hosts, first_looks, kept) = Default::default();
        let this = Self {
            ctx: ctx.clone(),
            launch,
            roots,
            built_in,
            caches,
            users_hosts,
            confiner,
            first_looks,
            kept,
        };
        ctx.provide::<dyn Resolver>(Arc::new(this))?;
        Ok(())
    }
}

impl Resolver for LocalRules {
    fn for_files(&self, confinement: &Confinement) -> Rules {
        let real = &mut RealPaths::default();
        let mut rules = self.resolve(confinement, real, None);
        let denials = self.denials(confinement, real);
        rules.globs = denials.into_iter().map(|it| (it.glob, it.access)).collect();
        rules.paths.extend(tmp::folder(confinement).map(|folder| (folder, Access::Write)));
        rules
    }

    fn for_command(&self, to: &Confinement, words: &[&str]) -> Result<Arc<Rules>, Fault> {
        let tmp = self.private_tmp(to).map(|folder| tmp::Wanted::new(folder, words));
        self.kept.get_or_resolve(to, tmp, |tmp| self.resolve_for_command(to, tmp))
    }

    fn locate(&self, to: &Confinement, path: &Path) -> PathBuf {
        let own = tmp::top(path)
            .zip(tmp::folder(to))
            .filter(|(top, folder)| !tmp::is_shared(folder, top));
        let own = own.and_then(|_| self.private_tmp(to)).zip(path.strip_prefix("/tmp").ok());
        own.map_or(path.into(), |(folder, below)| folder.join(below))
    }

    fn listed_hosts(&self, to: &Confinement) -> Vec<String> {
        let look = self.first_look(&to.workspace, to);
        let remotes = look.remotes.get_or_init(|| {
            let nested = look
                .repositories
                .get_or_init(|| git::nested(&to.workspace))
                .iter()
                .chain([&to.workspace]);
            let folders =
                nested.filter_map(|folder| Repository::around(folder, &|_| false).writable);
            folders
                .flat_map(|folder| hosts::of_remotes(&folder.join("config"), &self.launch))
                .collect()
        });
        [&self.users_hosts().hosts[..], remotes].concat()
    }
}

impl LocalRules {
    fn users_hosts(&self) -> &hosts::Users {
        self.users_hosts.get_or_init(|| hosts::of_user(&self.launch))
    }

    fn first_look(&self, project: &Path, to: &Confinement) -> Arc<FirstLook> {
        let mut looks = self.first_looks.lock();
        if looks.len() >= LOOKS_KEPT {
            looks.clear();
        }
        // Subagents have their root's temp folder, and so its view of what the user has made.
        let session =
            to.temp.as_ref().map(|temp| temp.to_string_lossy().into()).or(to.hosts.session.clone());
        looks.entry((project.into(), session)).or_default().clone()
    }

    fn private_tmp(&self, to: &Confinement) -> Option<PathBuf> {
        tmp::folder(to)
            .filter(|_| self.confiner.get().is_some_and(|confiner| confiner.has_private_tmp()))
    }

    /// The user's rules, and the configured wildcards that protect, which hold for new files too.
    fn denials(&self, to: &Confinement, real: &mut RealPaths) -> Vec<Denial> {
        let mut denials = denied::of(to, self.launch.user_home().as_deref(), real);
        let protected = self.patterns(&to.places.protected);
        let wildcards = protected.iter().filter(|it| to.is_confined() && it.has_glob());
        denials.extend(wildcards.filter_map(|it| it.denial(&to.workspace, Access::Read, real)));
        denials
    }

    fn wildcards(
        &self,
        to: &Confinement,
        denials: &[Denial],
        real: &mut RealPaths,
    ) -> Option<Arc<dyn Wildcards>> {
        let denials = Vec::from_iter(denials.iter().filter(|it| it.has_wildcard()).cloned());
        let mut denial = |it: &Pattern, access| it.denial(&to.workspace, access, real);
        let secrets = self.patterns(&to.places.secrets);
        let secrets = secrets.iter().filter(|it| it.has_glob());
        let secrets = Vec::from_iter(secrets.filter_map(|it| denial(it, Access::Hidden)));
        if denials.is_empty() && secrets.is_empty() {
            return None;
        }
        let readable = self.patterns(&to.places.readable);
        let readable = readable.iter().filter_map(|it| denial(it, Access::Read)).collect();
        Some(Arc::new(wildcards::Search { denials, secrets, readable }))
    }

    fn resolve_for_command(
        &self,
        to: &Confinement,
        tmp: Option<&tmp::Wanted>,
    ) -> Result<(Rules, Looks), Fault> {
        let mut real = RealPaths::default();
        let caches = (to.mode == Mode::WorkspaceWrite)
            .then(|| self.caches.get_or_init(|| Caches::of(&self.launch)).ready(&mut real));
        let mut rules = self.resolve(to, &mut real, Some(caches.unwrap_or_default()));
        let denials = self.denials(to, &mut real);
        rules.wildcards = self.wildcards(to, &denials, &mut real);
        for denial in denials {
            let is_in_reach = |it: &Unmakeable| {
                rules.access(&it.start) == Access::Write
                    || rules.with(Access::Write).any(|open| open.starts_with(&it.start))
            };
            let (unmakeable, most) =
                (denial.unmakeable(&mut real).filter(is_in_reach), denial.access);
            rules.unmakeable.extend(unmakeable);
            let matches = real.looks.take(move || denial.matches());
            for path in matches.map_err(|cause| format!("the command did not run: {cause}"))? {
                rules.paths.retain(|inner, access| !inner.starts_with(&path) || *access <= most);
                rules.paths.extend((rules.access(&path) > most).then_some((path, most)));
            }
        }
        // Taken even while the network is open, so that no remote which a command adds counts later.
        let listed = (to.mode == Mode::WorkspaceWrite || to.network == Network::Listed)
            .then(|| self.listed_hosts(to));
        rules.hosts = listed.filter(|_| to.network == Network::Listed).map(|listed| {
            let proxies = self.users_hosts().proxies.clone();
            Arc::new(seam_sandbox::Hosts { listed, proxies, rules: to.hosts.clone() })
        });
        rules.tmp = tmp.map(|tmp| tmp.resolve(to, &rules, &mut real));
        // Some were reached through a link or a glob, and so have not been looked at themselves.
        for path in rules.paths.keys().chain(rules.tmp.iter().flat_map(|tmp| &tmp.shared)) {
            real.of(path);
        }
        Ok((rules, real.looks))
    }

    /// `more` is what a command may write besides; `None` for a file tool.
    fn resolve(&self, to: &Confinement, real: &mut RealPaths, more: Option<&[PathBuf]>) -> Rules {
        let mut rules = Rules::default();
        if !to.is_confined() {
            rules.paths.insert("/".into(), Access::Write);
            return rules;
        }
        let built_in = self.built_in.get_or_init(|| self.built_in());
        let listed =
            |built_in: &[Pattern], configured: &[String], real: &mut RealPaths| -> Vec<PathBuf> {
                let configured = self.patterns(configured);
                let all = built_in.iter().chain(&configured);
                all.flat_map(|pattern| pattern.paths(&to.workspace, real)).collect()
            };
        rules.offline = to.network == Network::Off;
        rules.paths.extend(to.temp.iter().map(|temp| (temp.clone(), Access::Write)));
        if to.mode == Mode::WorkspaceWrite {
            let mut projects = listed(&[], &to.places.writable, real);
            projects.extend(to.folders.iter().cloned());
            real.make_folders(&projects);
            projects.push(to.workspace.clone());
            let protected = listed(&built_in.protected, &to.places.protected, real);
            self.open(&mut rules, real, to, &projects, more, protected);
        }
        let mut secrets = listed(&built_in.secrets, &to.places.secrets, real);
        secrets.extend(listed(if rules.offline { &built_in.agents } else { &[] }, &[], real));
        for folder in listed(&built_in.key_folders, &to.places.secrets, real) {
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
        for exception in listed(&built_in.readable, &to.places.readable, real) {
            let hidden = real.of(&exception).filter(|it| rules.access(it) == Access::Hidden);
            rules.paths.extend(hidden.map(|hidden| (hidden, Access::Read)));
        }
        let all = rules.clone();
        rules.paths.retain(|path, access| *access != all.access_around(path));
        rules
    }

    /// Makes `projects` and `more` writable, but for what is protected in them.
    fn open(
        &self,
        rules: &mut Rules,
        real: &mut RealPaths,
        to: &Confinement,
        projects: &[PathBuf],
        more: Option<&[PathBuf]>,
        listed: Vec<PathBuf>,
    ) {
        let mut protected = Vec::new();
        let unmoved = |root: &PathBuf, real: &mut RealPaths| {
            self.roots.check(root, real.of(root)?).map_err(|moved| self.ctx.warn(moved)).ok()
        };
        let more_roots = more.into_iter().flatten().filter_map(|root| unmoved(root, real));
        rules.paths.extend(more_roots.map(|root| (root, Access::Write)));
        for project in projects {
            let Some(project) = unmoved(project, real) else { continue };
            // The file tools keep out of every `.git` by its name.
            let nested = more.map_or(Vec::new(), |_| {
                let look = self.first_look(&project, to);
                look.repositories.get_or_init(|| git::nested(&project)).clone()
            });
            let temp = to.temp.clone();
            let (own, nested) =
                real.looks.at(&project, move |it| git::of_project(it, &nested, temp.as_deref()));
            rules.paths.extend(
                own.writable.iter().chain([&project]).map(|root| (root.clone(), Access::Write)),
            );
            for repository in nested.into_iter().chain([own]) {
                let is_open = |path: &PathBuf| rules.access(path) == Access::Write;
                let [configs, reserved, forbidden] =
                    [repository.configs, repository.reserved, repository.forbidden]
                        .map(|paths| Vec::from_iter(paths.into_iter().filter(is_open)));
                protected.extend(repository.protected.into_iter().chain(configs.iter().cloned()));
                rules.git_configs.extend(configs);
                rules.reserved.extend(reserved);
                rules.forbidden.extend(forbidden);
            }
        }
        // `git clone` and project generators insist on an empty folder, and may bring a `.dsh`.
        let has_files = |it: &Path| it.read_dir().is_ok_and(|mut files| files.next().is_some());
        if let Some(workspace) = unmoved(&to.workspace, real)
            && (more.is_none()
                // That is quicker than to list a large folder.
                || real.of(&workspace.join(".dsh")).is_some()
                || real.looks.at(&workspace, has_files))
        {
            protected.push(workspace.join(".dsh"));
            rules.reserved.push(workspace.join(".dsh"));
        }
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
    }

    fn expand(&self, patterns: &[impl AsRef<str>]) -> Vec<String> {
        patterns.iter().filter_map(|one| patterns::expand(one.as_ref(), &self.launch)).collect()
    }

    fn patterns(&self, written: &[impl AsRef<str>]) -> Vec<Pattern> {
        self.expand(written).into_iter().map(Pattern::new).collect()
    }

    fn built_in(&self) -> BuiltIn {
        // Only what exists can be hidden, and another dsh may make this while a command runs. If it
        // cannot be made here, it cannot be made there.
        let _ = std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700)
            .create(self.launch.home.join("run"));
        let mut secrets = self.expand(lists::SECRETS);
        // A command could read the user's keystrokes from the terminal, and root a whole disk.
        let terminal = rustix::termios::ttyname(std::io::stdin(), Vec::new())
            .or_else(|_| rustix::termios::ttyname(std::io::stderr(), Vec::new()));
        secrets.extend(terminal.ok().and_then(|name| name.into_string().ok()));
        if rustix::process::geteuid().is_root() {
            let devices = Path::new("/dev").read_dir().into_iter().flatten().flatten();
            let disks = devices.filter(|one| one.file_type().is_ok_and(|t| t.is_block_device()));
            secrets.extend(disks.map(|disk| disk.path().to_string_lossy().into()));
        }
        BuiltIn {
            secrets: secrets.into_iter().map(Pattern::new).collect(),
            readable: self.patterns(lists::READABLE),
            protected: self.patterns(lists::PROTECTED),
            key_folders: self.patterns(lists::KEY_FOLDERS),
            agents: self.patterns(lists::AGENTS),
        }
    }
}

fn links_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_KEYS);
    let links = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_symlink()));
    links.map(|it| it.path()).collect()
}
