//! The same settings for a tree that runs, where a change takes effect at once.

use crate::command::Settings;
use crate::edit::{self, Key};
use crate::reload::{LiveTree, Recipe};
use profiles::layers;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Fault, FiberHandle, State};
use seam_settings::{Edit, Row, Saved, Standing};
use serde_json::Value;
use tokio::sync::watch;

/// The `settings` service of a running tree.
pub struct LiveSettings(pub Arc<LiveTree>);

#[async_trait]
impl seam_settings::Settings for LiveSettings {
    async fn rows(&self) -> Result<Vec<Row>, Fault> {
        let (tree, now) = (self.0.recipe.compose()?, self.0.now.lock().await);
        let schemas = self.0.recipe.profiles.catalog.patch_schema(&tree);
        let describe = |(mut row, group, layers): (Value, Option<&str>, Vec<&str>)| {
            let [id, plugin] = ["id", "name"].map(|key| row[key].as_str().unwrap_or("").to_owned());
            let is_disabled = row["disabled"] == true;
            Row {
                standing: match row["group"] == true && !is_disabled {
                    true => Standing::Group,
                    false => standing(now.rows.fiber(&id)),
                },
                schema: schemas["$defs"][&plugin].clone(),
                provides: self.0.recipe.profiles.catalog.provided_by(&plugin),
                group: group.map(Into::into),
                layers: layers.into_iter().map(Into::into).collect(),
                config: row["config"].take(),
                is_disabled,
                id,
                plugin,
            }
        };
        Ok(tree.listing().into_iter().map(describe).collect())
    }

    async fn change(&self, row: &str, edits: Vec<Edit>) -> Result<Saved, Fault> {
        // A task of its own, since the change may unload the plugin that asks for it.
        tokio::spawn(save(self.0.clone(), row.to_owned(), edits)).await?
    }

    fn bundles(&self) -> Result<Vec<seam_settings::InstalledBundle>, Fault> {
        let Recipe { profiles, launch, .. } = &self.0.recipe;
        let (all, shared) =
            (profiles.profile(launch)?.outside.into_iter(), profiles::shared_folder(launch));
        let own = all.filter(|it| it.is_bundle && it.folder.starts_with(&shared));
        Ok(own
            .map(|it| seam_settings::InstalledBundle {
                name: it.name,
                source: it.source,
                folder: it.folder,
            })
            .collect())
    }

    fn file(&self, row: &str) -> std::path::PathBuf {
        settings_for(&self.0.recipe, row).file
    }

    fn problem(&self) -> watch::Receiver<Option<String>> {
        self.0.problem.subscribe()
    }
}

fn standing(fiber: Option<&FiberHandle>) -> Standing {
    let Some(fiber) = fiber else { return Standing::Off };
    match (fiber.state(), fiber.failure()) {
        (State::Active, _) => Standing::Active,
        (_, Some(failure)) => Standing::Failed(failure),
        _ => Standing::Waiting(fiber.missing().join(", ")),
    }
}

/// A row that only this profile has is set in its own patch, so that the others do not warn.
fn settings_for<'a>(Recipe { profiles, launch, patches }: &'a Recipe, row: &str) -> Settings<'a> {
    let mut usual = launch.clone();
    usual.profile = profiles.profiles.first().map_or("", |(name, _)| name).into();
    let is_shared = profiles.compose(&usual, Some(&[])).is_ok_and(|tree| tree.row(row).is_ok());
    let [of_profile, of_home] = layers::standing(launch);
    Settings { profiles, launch, patches, file: if is_shared { of_home } else { of_profile } }
}

async fn save(tree: Arc<LiveTree>, row: String, edits: Vec<Edit>) -> Result<Saved, Fault> {
    let (settings, mut texts) = (settings_for(&tree.recipe, &row), Default::default());
    let mut refusal = None;
    let changed = settings.change(|old| {
        let mut new = edits.iter().try_fold(old.to_owned(), |text, it| edited(&text, &row, it))?;
        // With no leaves to compare, this checks the tree alone.
        let check = |text: &str| settings.check(text, &Key::of(&row, &[]), &serde_json::json!({}));
        check(&new).inspect_err(|fault| refusal = refusal_in(fault))?;
        // Taking our own line back must not bring back a value that lies below it, unless one is needed.
        for key in edits.iter().filter(|it| it.value.is_null()).map(|it| Key::of(&row, &it.path)) {
            let cleared = edit::with(&new, &key, &Value::Null)?;
            if !settings.value_with(&new, &key)?.is_null() && check(&cleared).is_ok() {
                new = cleared;
            }
        }
        texts = (old.to_owned(), new.clone());
        Ok(new)
    });
    changed.map_err(|fault| refusal.map_or(fault, Fault::from))?;
    let Err(fault) = tree.reload().await else { return outcome(&tree, &row, &edits) };
    if tree.needs_restart().await {
        return if tree.follows(&row).await {
            outcome(&tree, &row, &edits)
        } else {
            Ok(Saved::ForNextStart)
        };
    }
    // What cannot run now would also stop the next start.
    let (old, new): (String, String) = texts;
    let old = if edit::is_blank(&old) { old + "\n[]\n" } else { old };
    settings.change(|now| Ok(if now == new { old } else { now.into() }))?;
    tree.reload().await.and(Err(fault))
}

fn refusal_in(fault: &Fault) -> Option<seam_settings::Refusal> {
    let loader::Problems(problems) = fault.downcast_ref()?;
    let (setting, cause) = problems.iter().find_map(|problem| problem.setting.clone())?;
    Some(seam_settings::Refusal { setting, cause })
}

fn edited(patch: &str, row: &str, Edit { path, value }: &Edit) -> Result<String, String> {
    let key = Key::of(row, path);
    match edit::without(patch, &key).filter(|_| value.is_null()) {
        Some(without) => Ok(without),
        None => edit::with(patch, &key, value),
    }
}

fn outcome(tree: &LiveTree, row: &str, edits: &[Edit]) -> Result<Saved, Fault> {
    let now = tree.recipe.compose()?.row(row)?;
    let holds = |Edit { path, value }: &Edit| {
        let leaves = Key::of(row, path).leaves(value);
        leaves.iter().all(|(leaf, value)| leaf.value_in(&now) == **value)
    };
    Ok(if edits.iter().all(holds) { Saved::InForce } else { Saved::Outranked })
}
