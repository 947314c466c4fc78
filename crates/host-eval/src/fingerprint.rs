//! A digest of all that can change a trial. A stored trial is kept only while that is the same.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use eval_suite::{Packing, digest};
use kernel::Fault;
use launch::Launch;
use serde_json::json;

use crate::{Job, Venue};

/// The endings of the variables that say where a model is.
const ENDPOINTS: [&str; 4] = ["_BASE_URL", "_HOST", "_ENDPOINT", "_REGION"];

/// This also checks each profile.
pub(crate) async fn of(jobs: &[Job], venue: &Venue, launch: &Launch) -> Result<Vec<String>, Fault> {
    // Two builds can have one version.
    let binary = std::env::current_exe()?.metadata()?.len();
    let folders = ["presets", "bundles", "profiles"].map(|name| content(&launch.home.join(name)));
    let (mut profiles, mut tasks, mut all) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for Job { task, arm, .. } in jobs {
        if !profiles.contains_key(&arm.profile) {
            profiles.insert(&arm.profile, of_rows(&venue.rows(&arm.profile).await?, launch));
        }
        if !tasks.contains_key(&task.name) {
            tasks.insert(&task.name, digest(eval_suite::pack(&task.folder, Packing::All, "")?));
        }
        let facts = json!([
            env!("CARGO_PKG_VERSION"),
            binary,
            folders,
            profiles[&arm.profile],
            tasks[&task.name],
            task.limits,
            arm.harness.as_ref().map(|harness| of_script(&harness.script, launch)),
            arm
        ]);
        all.push(digest(facts.to_string()));
    }
    Ok(all)
}

/// The rows, with the variables and the files that they name.
fn of_rows(rows: &str, launch: &Launch) -> String {
    let words = Vec::from_iter(rows.split(|c: char| c.is_whitespace() || "\"',[]{}".contains(c)));
    let is_named = |name: &str| {
        name.starts_with("DSH_") || words.contains(&name) || rows.contains(&format!("env.{name}"))
    };
    let matters = |name: &str| {
        !seam_credentials::is_secret_name(name)
            && name != "DSH_HOME"
            && name != "DSH_SESSION_ID"
            && (is_named(name) || ENDPOINTS.iter().any(|end| name.ends_with(end)))
    };
    let variables = BTreeMap::from_iter(
        launch
            .env
            .iter()
            .map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()))
            .filter(|(name, _)| matters(name)),
    );
    let patches = launch.patches.iter().cloned().chain([launch.home.join("cordis.patch.yml")]);
    let folders = Vec::from_iter(
        patches.filter_map(|patch| Some(std::path::absolute(patch).ok()?.parent()?.to_owned())),
    );
    let files = words
        .iter()
        .filter(|word| word.starts_with(['/', '.']))
        .flat_map(|word| folders.iter().map(move |folder| folder.join(word)));
    let files = Vec::from_iter(
        files.filter(|file| file.is_file()).map(|file| std::fs::read(file).map(digest).ok()),
    );
    digest(json!([rows, variables, files]).to_string())
}

/// The size and time of each program that a harness's script names, directly or by a variable.
fn of_script(script: &str, launch: &Launch) -> Vec<(u64, Option<SystemTime>)> {
    let folders = Vec::from_iter(std::env::split_paths(launch.var("PATH").unwrap_or_default()));
    let words = script.split(|c: char| !(c.is_alphanumeric() || "_./-".contains(c)));
    // As in `${PI:-pi}`.
    let names = words.map(|word| launch.var(word).unwrap_or(word.trim_start_matches('-')));
    let file = |name| {
        folders.iter().find_map(|it| it.join(name).metadata().ok().filter(Metadata::is_file))
    };
    names.filter_map(file).map(|file| (file.len(), file.modified().ok())).collect()
}

fn content(folder: &Path) -> Option<String> {
    eval_suite::pack(folder, Packing::Sources, "").map(digest).ok()
}
