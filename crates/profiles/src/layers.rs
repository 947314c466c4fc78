//! Finds and reads the user's patches.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use kernel::Fault;
use launch::Launch;
use loader::{Layer, MAX_PATCH_BYTES, Problem};
use serde_json::{Value, json};
use trust::{Guarded, PATCH, Project};

use crate::{Command, Profile};

/// The name of a patch that applies by its place.
pub const PATCH_FILE: &str = "cordis.patch.yml";

/// The profile's patch and the home patch, whether or not they exist.
pub fn standing(launch: &Launch) -> [PathBuf; 2] {
    [crate::folder(launch), launch.home.clone()].map(|folder| folder.join(PATCH_FILE))
}

/// DeepSeek Harness's settings file.
pub fn settings_file(launch: &Launch) -> PathBuf {
    launch.home.join("settings.yaml")
}

impl crate::Profiles {
    /// Adds the user's own to the `layers` of the bundles: the profile's patch, DeepSeek Harness's
    /// settings file, and the home patch.
    pub fn add_user_layers(
        &self,
        launch: &Launch,
        profile: &Profile,
        layers: &mut Vec<Layer>,
    ) -> Result<(), Fault> {
        let ([of_profile, of_home], settings) = (standing(launch), settings_file(launch));
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        if exists(&of_profile) {
            layers.push(read(&of_profile)?);
        }
        if exists(&settings) && !profile.agentless {
            let (text, below) = (text_of(&settings)?, loader::compose(&self.catalog, layers)?);
            layers.push(Layer::of_settings(
                &settings.to_string_lossy(),
                &text,
                &self.catalog,
                &below,
            )?);
        }
        if exists(&of_home) && !profile.agentless {
            layers.push(read(&of_home)?);
        }
        Ok(())
    }
}

pub(crate) fn of_command(command: &Command, hosts: &[&str]) -> Result<Layer, Fault> {
    let disable = hosts.iter().map(|id| json!({ "id": id, "disabled": true }));
    let patch: Value = disable.chain([json!({ "insert": [{ "name": command.host }] })]).collect();
    Ok(Layer::parse(&format!("dsh {}", command.name), &patch.to_string())?)
}

/// Reads a patch file.
pub fn read(path: &Path) -> Result<Layer, Fault> {
    Ok(Layer::parse(&path.to_string_lossy(), &text_of(path)?)?)
}

fn text_of(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let text = File::open(path).and_then(|file| {
        file.take(MAX_PATCH_BYTES as u64 + 4).read_to_end(&mut bytes)?;
        match bytes.len() {
            // What is too long is refused for its size, wherever it was cut.
            ..=MAX_PATCH_BYTES => String::from_utf8(bytes)
                .map_err(|_| io::Error::new(ErrorKind::InvalidData, "save it as UTF-8")),
            length => Ok(" ".repeat(length)),
        }
    });
    text.map_err(|error| format!("cannot read the patch {}: {error}", path.display()))
}

/// The project's patch if it is trusted. If it is not, an agent starts only where the user has
/// declined it, or is about to be asked.
pub(crate) fn of_project(
    launch: &Launch,
    is_user_asked: bool,
    warnings: &mut Vec<Problem>,
) -> Result<Option<Layer>, Fault> {
    let project = Project::around(&launch.cwd, &launch.home);
    let file = project.folder().join(PATCH).display().to_string();
    let (state, may_go_on) = match project.read(PATCH)? {
        Guarded::Absent => return Ok(None),
        Guarded::Text(text) => return Ok(Some(Layer::parse(&file, &text)?)),
        Guarded::New => ("is not trusted", is_user_asked || project.is_declined(PATCH)?),
        Guarded::Changed => ("or a script that it names has changed since you trusted it", false),
    };
    // An agent must not run without the restrictions that the project expects of it.
    if !may_go_on && launch.command.is_none() {
        let fix = "review it with `dsh trust` (in a script, `dsh trust --yes`), or go on without it after `dsh trust --skip`";
        return Err(format!("{file} {state}; {fix}").into());
    }
    warnings
        .push(format!("{file} {state}, so it does not apply; review it with `dsh trust`").into());
    Ok(None)
}
