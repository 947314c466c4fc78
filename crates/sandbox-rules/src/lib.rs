//! Works out what a confinement means on this machine. It checks the files anew for each call,
//! since the user may have made a repository or stored a key meanwhile.

mod activity;
mod caches;
mod closed;
mod command;
mod denied;
mod first_looks;
mod git;
mod git_config;
mod hosts;
mod invariant;
mod kept;
mod lists;
mod nested;
mod paths;
mod patterns;
mod real;
mod remembered;
mod roots;
mod search;
mod tmp;
mod wildcards;
mod work;

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use caches::Caches;
use denied::Denial;
use git::Repository;
use kept::Kept;
use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use paths::Purpose;
use patterns::Pattern;
use real::RealPaths;
use roots::StaysPut;
use seam_sandbox::{Access, Confinement, RepositoryMade, Resolver, Rules};
use search::Found;

/// Provides the resolver.
pub struct LocalRules {
    ctx: Ctx,
    launch: Use<Launch>,
    roots: StaysPut,
    built_in: OnceLock<BuiltIn>,
    caches: OnceLock<Caches>,
    users_hosts: OnceLock<hosts::Users>,
    confiner: kernel::Late<dyn seam_sandbox::Confiner>,
    first_looks: first_looks::FirstLooks,
    kept: Kept,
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
        let this = Arc::new(Self {
            ctx: ctx.clone(),
            launch,
            roots,
            built_in,
            caches,
            users_hosts,
            confiner,
            first_looks,
            kept,
        });
        ctx.provide::<dyn Resolver>(this.clone())?;
        ctx.on(move |RepositoryMade(git_folder)| {
            this.first_looks.note_set_up(git_folder);
            Ok(())
        })?;
        Ok(())
    }
}

impl Resolver for LocalRules {
    fn for_files(&self, confinement: &Confinement) -> Rules {
        self.resolve_for_files(confinement, Purpose::Reading)
    }

    fn for_writes(&self, confinement: &Confinement) -> Rules {
        self.resolve_for_files(confinement, Purpose::Writing)
    }

    fn for_command(&self, to: &Confinement, words: &[&str]) -> Result<Arc<Rules>, Fault> {
        let wanted =
            |folder| tmp::Wanted::new(folder, words, &self.first_looks.at(&to.workspace, to).shown);
        let tmp = self.private_tmp(to).map(wanted);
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
        let look = self.first_looks.at(&to.workspace, to);
        let remotes = look.remotes.get_or_init(|| {
            let nested = self.users_repositories(&to.workspace, to);
            // An earlier run of the session may have made one, with any remote.
            let is_later = |it: &Found| {
                it.made().zip(to.hosts.began).is_some_and(|(made, began)| made > began)
            };
            let older = nested.iter().filter(|it| !is_later(it));
            let trees = older.filter_map(Found::tree).chain([&*to.workspace]);
            let folders = trees.filter_map(|tree| Repository::around(tree, &|_| false).writable);
            folders
                .flat_map(|folder| hosts::of_remotes(&folder.join("config"), &self.launch))
                .collect()
        });
        [&self.users_hosts().hosts[..], remotes].concat()
    }

    fn begin_work(&self, to: &Confinement) -> usize {
        self.begin_turn(to)
    }

    fn end_work(&self, to: &Confinement) {
        self.first_looks.activity(to).end_turn();
    }

    fn begin_change(&self, to: &Confinement) -> Box<dyn Send + Sync> {
        self.keep_up(to);
        Box::new(self.first_looks.activity(to).begin_change())
    }
}

impl LocalRules {
    fn resolve_for_files(&self, to: &Confinement, purpose: Purpose<'_>) -> Rules {
        let real = &mut RealPaths::default();
        let writable = self.writable(to, real, purpose).map_err(|cause| self.ctx.warn(cause));
        let mut rules = self.hide(writable.unwrap_or_default(), to, real);
        rules.globs = self.denials(to, real).into_iter().map(|it| (it.glob, it.access)).collect();
        rules.paths.extend(tmp::folder(to).map(|folder| (folder, Access::Write)));
        rules
    }

    fn users_hosts(&self) -> &hosts::Users {
        self.users_hosts.get_or_init(|| hosts::of_user(&self.launch))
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

    fn expand(&self, patterns: &[impl AsRef<str>]) -> Vec<String> {
        patterns.iter().filter_map(|one| patterns::expand(one.as_ref(), &self.launch)).collect()
    }

    fn patterns(&self, written: &[impl AsRef<str>]) -> Vec<Pattern> {
        self.expand(written).into_iter().map(Pattern::new).collect()
    }

    fn built_in(&self) -> &BuiltIn {
        self.built_in.get_or_init(|| self.expand_built_in())
    }

    fn expand_built_in(&self) -> BuiltIn {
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
