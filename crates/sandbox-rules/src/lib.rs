//! Works out what a confinement means on this machine. It looks at the files anew for each call,
//! since the user may have made a repository or stored a key meanwhile.

mod git;
mod invariant;
mod lists;
mod patterns;
mod real;
mod roots;

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_sandbox::{Access, Confinement, Mode, Network, Resolver, Rules};

use git::Repository;
use real::RealPaths;
use roots::StaysPut;

/// Provides the resolver.
pub struct LocalRules {
    ctx: Ctx,
    launch: Use<Launch>,
    roots: StaysPut,
    built_in: OnceLock<BuiltIn>,
    for_commands: OnceLock<Vec<PathBuf>>,
}

/// The built-in lists, with their variables replaced.
struct BuiltIn {
    secrets: Vec<String>,
    readable: Vec<String>,
    protected: Vec<String>,
}

impl Plugin for LocalRules {
    const NAME: &'static str = "sandbox-rules";
    const PROVIDES: &'static [&'static str] = &[<dyn Resolver>::KEY];
    type Config = ();
    type Needs = Use<Launch>;

    async fn start(ctx: Ctx, launch: Self::Needs, (): ()) -> Result<(), Fault> {
        let (roots, built_in, for_commands) = Default::default();
        let this = Self { ctx: ctx.clone(), launch, roots, built_in, for_commands };
        ctx.provide::<dyn Resolver>(Arc::new(this))?;
        Ok(())
    }
}

impl Resolver for LocalRules {
    fn for_files(&self, confinement: &Confinement) -> Rules {
        self.resolve(confinement, &[])
    }

    fn for_command(&self, confinement: &Confinement) -> Rules {
        match confinement.mode {
            Mode::WorkspaceWrite => {
                self.resolve(confinement, self.for_commands.get_or_init(|| self.make_caches()))
            }
            _ => self.resolve(confinement, &[]),
        }
    }
}

impl LocalRules {
    fn resolve(&self, to: &Confinement, more: &[PathBuf]) -> Rules {
        let (mut rules, mut real) = (Rules::default(), RealPaths::default());
        if !to.is_confined() {
            rules.paths.insert("/".into(), Access::Write);
            return rules;
        }
        let built_in = self.built_in.get_or_init(|| self.built_in());
        let listed = |built_in: &[String], configured: &[String]| -> Vec<PathBuf> {
            let configured = self.expand(configured);
            let all = built_in.iter().chain(&configured);
            all.flat_map(|pattern| patterns::paths(pattern, &to.workspace)).collect()
        };
        rules.offline = to.network == Network::Off;
        rules.temp = to.temp.clone();
        rules.paths.extend(to.temp.iter().map(|temp| (temp.clone(), Access::Write)));
        if to.mode == Mode::WorkspaceWrite {
            let mut projects = listed(&[], &to.places.writable);
            projects.extend(to.folders.iter().chain([&to.workspace]).cloned());
            let protected = listed(&built_in.protected, &to.places.protected);
            self.open(&mut rules, &mut real, to, &projects, more, protected);
        }
        for secret in listed(&built_in.secrets, &to.places.secrets) {
            // What is missing needs no hiding, unless it could be made.
            let is_at_risk = |path: &PathBuf| rules.access(path) == Access::Write;
            let found = real.of(&secret).or_else(|| Some(secret).filter(is_at_risk));
            rules.paths.extend(found.map(|found| (found, Access::Hidden)));
        }
        for exception in listed(&built_in.readable, &to.places.readable) {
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
        more: &[PathBuf],
        mut protected: Vec<PathBuf>,
    ) {
        let mut unmoved = |root: &PathBuf| {
            self.roots.check(root, real.of(root)?).map_err(|moved| self.ctx.warn(moved)).ok()
        };
        rules.paths.extend(more.iter().filter_map(&mut unmoved).map(|root| (root, Access::Write)));
        for project in projects.iter().filter_map(&mut unmoved) {
            let repository = Repository::around(&project);
            let writable = repository.writable.into_iter().chain([project]);
            rules.paths.extend(writable.map(|root| (root, Access::Write)));
            protected.extend(repository.protected);
            rules.reserved.extend(repository.reserved);
            rules.forbidden.extend(repository.forbidden);
        }
        if let Some(workspace) = unmoved(&to.workspace) {
            protected.push(workspace.join(".dsh"));
            // `git clone` and project generators insist on an empty folder.
            let has_files = workspace.read_dir().is_ok_and(|mut files| files.next().is_some());
            rules.reserved.extend(has_files.then(|| workspace.join(".dsh")));
        }
        // Replacing a symlink does as much as changing what it leads to, so both count.
        let link_and_target = |path: &PathBuf| [real.unfollowed(path), real.of(path)];
        for path in protected.iter().flat_map(link_and_target).flatten() {
            if rules.access(&path) == Access::Write {
                rules.paths.insert(path, Access::Read);
            }
        }
        rules.reserved.retain(|folder| folder.symlink_metadata().is_err());
        rules.forbidden.retain(|file| file.symlink_metadata().is_err());
    }

    fn expand(&self, patterns: &[impl AsRef<str>]) -> Vec<String> {
        patterns.iter().filter_map(|one| patterns::expand(one.as_ref(), &self.launch)).collect()
    }

    fn built_in(&self) -> BuiltIn {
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
        let (readable, protected) = (self.expand(lists::READABLE), self.expand(lists::PROTECTED));
        BuiltIn { secrets, readable, protected }
    }

    fn make_caches(&self) -> Vec<PathBuf> {
        let is_installed = |tool: &str| which::which_in(tool, self.launch.var("PATH"), "/").is_ok();
        let in_use = lists::CACHES.iter().filter(|(tool, _)| is_installed(tool));
        let mut caches: Vec<_> = in_use.flat_map(|(_, caches)| self.expand(caches)).collect();
        caches.retain(|cache| cache.starts_with('/') && std::fs::create_dir_all(cache).is_ok());
        caches.into_iter().chain(self.expand(lists::COMMANDS_MAY_WRITE)).map(Into::into).collect()
    }
}
