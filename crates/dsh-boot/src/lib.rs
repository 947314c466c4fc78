//! From a command line to a running host. It names no plugin: a [`Product`] brings the catalog,
//! the bundles and the profiles.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use kernel::{Blueprint, Fault, Kernel, Options, Service, Use};
use launch::Launch;
use loader::{Catalog, Loader, Mounted, Plan};
use profiles::Profiles;
use seam_host::{Checkup, Finding, Host};
use settings_local::{LiveSettings, LiveTree, Recipe};

mod cli;
mod invariant;
mod process;
mod tree;

pub use cli::{Action, Invocation};
pub use process::main;
pub use profiles::Command;
pub use setup_commands::Setup;
pub use tree::HostArguments;

/// All that a binary is made of.
#[derive(Clone)]
pub struct Product {
    /// Its plugins.
    pub catalog: Catalog,
    /// Its bundles, as names and patch texts.
    pub bundles: Vec<(&'static str, &'static str)>,
    /// Its profiles, as names and YAML texts.
    pub profiles: Vec<(&'static str, &'static str)>,
    /// The profile that starts in a terminal when none is named.
    pub interactive: &'static str,
    /// Its commands.
    pub commands: Vec<Command>,
    /// What its hosts take on the command line.
    pub hosts: Vec<HostArguments>,
    /// Turns other spellings of its command line into its own, or says what that is.
    pub respell: fn(Vec<String>) -> Result<Vec<String>, Fault>,
    /// Tells the user of a problem that stops nothing.
    pub on_warning: fn(&str),
}

/// A tree that is up.
pub struct Booted {
    /// Its kernel. Call its `shutdown` when done.
    pub kernel: Kernel,
    tree: Arc<LiveTree>,
}

impl Product {
    /// Starts the rows of `launch`'s profile, with `patches` on top.
    pub async fn boot(&self, launch: Launch, patches: &[PathBuf]) -> Result<Booted, Fault> {
        let profiles = self.to_profiles();
        let plan = profiles.plan(&profiles.compose(&launch, Some(patches))?, &launch, false)?;
        Booted::start(plan, Recipe { profiles, launch, patches: patches.into() }).await
    }

    /// The part of it that composes and checks rows.
    pub fn to_profiles(&self) -> Profiles {
        let Self { catalog, bundles, profiles, commands, on_warning, .. } = self.clone();
        Profiles { catalog, bundles, profiles, commands, on_warning }
    }
}

impl Booted {
    /// Mounts a plan on a new kernel.
    async fn start(plan: Plan, mut recipe: Recipe) -> Result<Self, Fault> {
        recipe.launch.managed.clone_from(&plan.managed);
        let warn = recipe.profiles.warner();
        let on_report =
            Box::new(move |it: kernel::Report| warn(&format!("{}: {}", it.row, it.message)));
        let kernel = Kernel::new(Options { on_report, ..Options::default() });
        let (ctx, Recipe { profiles, launch, .. }) = (kernel.ctx(), &recipe);
        ctx.provide(Arc::new(launch.clone()))?;
        ctx.provide(Arc::new(Loader::new(profiles.catalog.clone(), launch.clone())))?;
        let mounted = plan.mount(ctx).await.map_err(Fault::from).and_then(|rows| {
            rows.laggards().iter().for_each(|problem| warn(problem));
            invariant::KeepsItsWord::check(&plan, &kernel.dump())?;
            report_to_doctor(ctx, &plan, &rows)?;
            Ok(rows)
        });
        if mounted.is_err() {
            kernel.shutdown().await;
        }
        let tree = Arc::new(LiveTree::new(ctx.clone(), recipe, plan, mounted?));
        ctx.provide::<dyn seam_settings::Settings>(Arc::new(LiveSettings(tree.clone())))?;
        Ok(Self { kernel, tree })
    }

    /// A service of the tree, for the program around it.
    pub async fn service<S: Service + ?Sized>(&self) -> Result<Use<S>, Fault> {
        let (found, service) = mpsc::channel();
        let probe = Blueprint::from_fn("probe", move |_, service: Use<S>| {
            std::future::ready(found.send(service).map_err(|_| "nobody is asking".into()))
        });
        let probe = self.kernel.ctx().mount_blueprint(probe)?;
        self.kernel.settled().await;
        probe.dispose().await?;
        Ok(service
            .try_recv()
            .map_err(|_| format!("no active row provides `{}`; see --dump-config", S::KEY))?)
    }

    /// Runs the host until it returns its exit code, then unloads the tree.
    pub async fn run(self, stop: kernel::CancellationToken) -> Result<u8, Fault> {
        self.run_host(stop).await.map(|(code, _)| code)
    }

    /// Also whether the host wants a restart.
    async fn run_host(self, stop: kernel::CancellationToken) -> Result<(u8, bool), Fault> {
        let watch = async |is_wanted| {
            if is_wanted {
                let fault = self.watch().await;
                self.tree.recipe.profiles.warner()(&format!(
                    "changes to patches need a restart: {fault}"
                ));
            }
            std::future::pending().await
        };
        let run = async |host: &dyn Host| {
            let code = host.run(stop.clone()).await;
            let ended = seam_host::HostEnded { stop: stop.clone() };
            if let Err(fault) = self.kernel.ctx().serial(ended).await {
                self.kernel.ctx().warn(fault);
            }
            code
        };
        let outcome = match self.service::<dyn Host>().await {
            Ok(host) => tokio::select! {
                code = kernel::contain(run(&*host)) => {
                    code.map(|code| (code, host.wants_restart())).map_err(Fault::from)
                }
                never = watch(host.is_long_running()) => never,
            },
            Err(fault) => Err(fault),
        };
        self.kernel.shutdown().await;
        outcome
    }
}

fn report_to_doctor(ctx: &kernel::Ctx, plan: &Plan, rows: &Mounted) -> Result<(), Fault> {
    let mut findings = vec![Finding::fine("config", format!("{} rows are valid", plan.rows.len()))];
    findings.extend(plan.warnings.iter().map(|it| Finding::weak("config", it, "edit that line")));
    if !plan.managed.is_empty() {
        let rows = Vec::from_iter(plan.managed.keys().map(String::as_str)).join(", ");
        findings.push(Finding::fine(
            "managed",
            format!(
                "{} and required bundles hold these rows: {rows}",
                profiles::managed::MANAGED_PATCH
            ),
        ));
    }
    let fix = "mend the plugin, or give its row `disabled: true`";
    findings.extend(rows.laggards().iter().map(|it| Finding::broken("plugins", it, fix)));
    ctx.in_band(kernel::Band::First).around(move |mut checkup: Checkup, next| {
        checkup.findings.extend(findings.clone());
        next.run(checkup)
    })?;
    Ok(())
}

impl Booted {
    /// Reads the patches again, restarts the rows that have changed, and returns their ids. After
    /// an error the tree is as it was.
    pub async fn reload(&self) -> Result<Vec<String>, Fault> {
        self.tree.reload().await
    }

    /// Reloads whenever a patch or a plugin's file is saved. It returns only if it cannot watch.
    pub async fn watch(&self) -> Fault {
        self.tree.watch().await
    }
}
