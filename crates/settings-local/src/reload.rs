//! Brings a running tree up to date with its patches.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kernel::{Ctx, Fault, Service};
use launch::Launch;
use loader::{Mounted, Plan, Tree};
use notify::{RecursiveMode, Watcher as _};
use profiles::{Profiles, layers};
use seam_agent::{Agents, Presets};
use seam_host::Host;
use seam_session::StoreMayHaveChanged;
use tokio::sync::{Mutex, watch};

/// The services that open sessions hang on.
const KEPT: [&str; 3] = [<dyn Host>::KEY, Agents::KEY, <dyn Presets>::KEY];
/// An editor saves in several steps, and they count as one.
const BURST: Duration = Duration::from_millis(100);

/// What a tree was composed from.
#[derive(Clone)]
pub struct Recipe {
    /// What the binary ships.
    pub profiles: Profiles,
    /// How it was started.
    pub launch: Launch,
    /// The `--patch` files.
    pub patches: Vec<PathBuf>,
}

/// The rows that run, and the way to newer ones.
pub struct LiveTree {
    ctx: Ctx,
    /// What they were composed from.
    pub recipe: Recipe,
    pub(crate) now: Mutex<Running>,
    /// Why the last reload has failed, if it has.
    pub(crate) problem: watch::Sender<Option<String>>,
}

pub(crate) struct Running {
    plan: Plan,
    pub(crate) rows: Mounted,
}

impl Recipe {
    pub(crate) fn compose(&self) -> Result<Tree, Fault> {
        self.profiles.compose(&self.launch, Some(&self.patches))
    }

    fn plan(&self) -> Result<Plan, Fault> {
        Ok(self.compose()?.plan(&self.profiles.catalog, &self.launch)?)
    }
}

impl LiveTree {
    /// The rows of `plan`, which have been mounted under `ctx`.
    pub fn new(ctx: Ctx, recipe: Recipe, plan: Plan, rows: Mounted) -> Self {
        Self { ctx, recipe, now: Running { plan, rows }.into(), problem: watch::Sender::new(None) }
    }

    /// Reads the patches again, restarts the rows that have changed, and returns their ids.
    pub async fn reload(&self) -> Result<Vec<String>, Fault> {
        let outcome = self.move_on().await;
        self.problem.send_replace(outcome.as_ref().err().map(ToString::to_string));
        outcome
    }

    /// Whether the patches are sound, and only a restart can apply them.
    pub(crate) async fn needs_restart(&self) -> bool {
        let now = self.now.lock().await;
        self.recipe.plan().is_ok_and(|plan| now.rows.needs_restart(&plan, &KEPT).is_some())
    }

    /// Whether `row` runs as the patches have it.
    pub(crate) async fn follows(&self, row: &str) -> bool {
        let now = self.now.lock().await;
        self.recipe.plan().is_ok_and(|plan| now.rows.follows(&plan, row))
    }

    async fn move_on(&self) -> Result<Vec<String>, Fault> {
        let (profiles, mut now) = (&self.recipe.profiles, self.now.lock().await);
        let plan = self.recipe.plan()?;
        let changed = now.rows.reload(&plan, &KEPT).await?;
        let news = plan.warnings.iter().filter(|warning| !now.plan.warnings.contains(warning));
        news.chain(&now.rows.laggards()).for_each(|problem| profiles.warner()(problem));
        now.plan = plan;
        let faults = self.ctx.parallel(StoreMayHaveChanged).await.err();
        faults.into_iter().flatten().for_each(|fault| profiles.warner()(&fault));
        Ok(changed)
    }
}

impl LiveTree {
    /// Reloads whenever a patch or a plugin's file is saved. It returns only if it cannot watch.
    pub async fn watch(&self) -> Fault {
        let (saved, mut saves) = tokio::sync::mpsc::unbounded_channel();
        let hear = move |event: notify::Result<notify::Event>| {
            let changes = event.into_iter().filter(|event| !event.kind.is_access());
            changes.flat_map(|event| event.paths).for_each(|path| drop(saved.send(path)));
        };
        let mut watcher = match notify::recommended_watcher(hear) {
            Ok(watcher) => watcher,
            Err(error) => return error.into(),
        };
        loop {
            // Editors replace files, so it is their folders that are watched, or while one is
            // missing the nearest above it.
            let files = self.files().await;
            for folder in
                files.iter().filter_map(|file| file.ancestors().skip(1).find(|it| it.is_dir()))
            {
                if let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) {
                    return error.into();
                }
            }
            match self.reload().await {
                Ok(_) if files != self.files().await => continue,
                Ok(_) => {}
                Err(fault) if self.needs_restart().await => self.recipe.profiles.warner()(&fault),
                Err(fault) => self.recipe.profiles.warner()(&format!(
                    "the running set-up stays as it was: {fault}"
                )),
            }
            let matters = |path: &Path| files.iter().any(|file| file.starts_with(path));
            while saves.recv().await.is_some_and(|path| !matters(&path)) {}
            tokio::time::sleep(BURST).await;
            while saves.try_recv().is_ok() {}
        }
    }

    async fn files(&self) -> BTreeSet<PathBuf> {
        let Recipe { launch, patches, .. } = &self.recipe;
        let project = trust::Project::around(&launch.cwd, &launch.home).folder().join(trust::PATCH);
        let others = [
            project,
            layers::settings_file(launch),
            profiles::folder(launch).join(profiles::record::RECORD),
            profiles::shared_folder(launch).join(profiles::record::RECORD),
        ];
        let named = layers::standing(launch).into_iter().chain(others).chain(patches.clone());
        let files = named.chain(self.now.lock().await.plan.files());
        files.flat_map(|file| [file.canonicalize(), std::path::absolute(file)]).flatten().collect()
    }
}
