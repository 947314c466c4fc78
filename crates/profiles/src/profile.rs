//! Profiles: the shipped ones, and the folders in `$DSH_HOME/profiles`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kernel::Fault;
use launch::Launch;
use loader::Layer;
use serde_json::Value;

use crate::bundle::{self, MANIFEST, Package};
use crate::{Profiles, record};

use record::{RECORD, Record};

/// A profile that is built into the binary.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shipped {
    /// One line for the help.
    pub description: String,
    bundles: Vec<String>,
    #[serde(default)]
    agentless: bool,
    #[serde(default, rename = "asksForTrust")]
    asks_for_trust: bool,
}

/// A profile, shipped or not.
pub struct Profile {
    name: String,
    /// Whether its host asks the user about a project's patch.
    pub(crate) asks_for_trust: bool,
    /// One line about it.
    pub description: String,
    /// Whether it runs no agent, so that the home and project patches are left out.
    pub agentless: bool,
    /// The bundles that are built in.
    pub built_in: Vec<String>,
    /// What applies after those.
    pub outside: Vec<Outside>,
}

/// A package from outside the binary.
pub struct Outside {
    /// Its name.
    pub name: String,
    /// Where it is.
    pub folder: PathBuf,
    /// How the commands that manage it start.
    pub command: String,
    /// Where it came from.
    pub source: String,
    /// If not, it is only there for rows to name.
    pub is_bundle: bool,
}

/// The folder of `launch`'s profile.
pub fn folder(launch: &Launch) -> PathBuf {
    launch.home.join("profiles").join(&launch.profile)
}

/// The folder of the bundles that every profile has. No profile can have its name.
pub fn shared_folder(launch: &Launch) -> PathBuf {
    launch.home.join("profiles").join("_all")
}

/// Whether `name` is one plain step of a path.
pub fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

impl Profile {
    /// Each takes the place of an earlier one of its name.
    fn add_installed(&mut self, installed: Vec<(String, String)>, home: &Path, command: &str) {
        for (name, source) in installed {
            self.outside.retain(|listed| listed.name != name);
            let folder = record::place_of(home, &name);
            self.outside.push(Outside {
                name,
                folder,
                source,
                command: command.into(),
                is_bundle: true,
            });
        }
    }
}

fn is_profile(folder: &Path) -> bool {
    [RECORD, MANIFEST].iter().any(|file| folder.join(file).exists())
}

impl Profiles {
    /// A profile that is built in.
    pub fn shipped(&self, name: &str) -> Result<Shipped, Fault> {
        let names = self.profiles.iter().map(|(name, _)| name.to_string()).collect();
        let found = self.profiles.iter().find(|(known, _)| *known == name);
        Ok(serde_yaml::from_str(found.ok_or_else(|| unknown(name, names))?.1)?)
    }

    fn ships(&self, name: &str) -> bool {
        self.profiles.iter().any(|(known, _)| *known == name)
    }

    /// The shipped ones, then the user's.
    pub fn profile_names(&self, home: &Path) -> Vec<String> {
        let folders = home.join("profiles").read_dir().into_iter().flatten().flatten();
        let own: BTreeSet<_> = (folders.filter(|entry| is_profile(&entry.path())))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| is_name(name) && !self.ships(name))
            .collect();
        self.profiles.iter().map(|(name, _)| name.to_string()).chain(own).collect()
    }

    /// Whether `launch`'s profile exists.
    pub fn has_profile(&self, launch: &Launch) -> bool {
        self.ships(&launch.profile) || is_name(&launch.profile) && is_profile(&folder(launch))
    }

    /// `launch`'s profile.
    pub fn profile(&self, launch: &Launch) -> Result<Profile, Fault> {
        let (name, folder) = (&launch.profile, folder(launch));
        if !self.has_profile(launch) {
            return Err(unknown(name, self.profile_names(&launch.home)).into());
        }
        let record = Record::read(&folder)?;
        let base = record.extends.as_ref().or(self.ships(name).then_some(name));
        let base = base.map(|base| self.shipped(base)).transpose();
        let base = base.map_err(|cause| format!("{}: {cause}", folder.join(RECORD).display()))?;
        let face = launch.face.as_ref().map(|face| self.shipped(face)).transpose();
        let base = face.map_err(|cause| format!("--face: {cause}"))?.or(base);
        let mut profile = Profile {
            name: name.clone(),
            description: match &base {
                Some(base) if record.extends.is_none() => base.description.clone(),
                _ => record
                    .extends
                    .map_or("Listed in its package.json".into(), |base| format!("Extends {base}")),
            },
            agentless: base.as_ref().is_some_and(|base| base.agentless),
            asks_for_trust: base.as_ref().is_some_and(|base| base.asks_for_trust),
            built_in: base.map(|base| base.bundles).unwrap_or_default(),
            outside: Vec::new(),
        };
        if !profile.agentless {
            let shared = shared_folder(launch);
            profile.add_installed(Record::read(&shared)?.installed, &shared, "dsh plugin");
        }
        self.add_listed(&mut profile, &folder, launch.face.is_some())?;
        profile.add_installed(record.installed, &folder, &format!("dsh plugin --profile {name}"));
        Ok(profile)
    }

    /// Adds what the folder's `package.json` lists, which another harness may have written.
    fn add_listed(
        &self,
        profile: &mut Profile,
        folder: &Path,
        has_face: bool,
    ) -> Result<(), Fault> {
        let manifest = bundle::manifest(folder)?;
        let listed = manifest.pointer("/dsh/profile/bundles").cloned();
        let bundles: Option<Vec<String>> = serde_json::from_value(listed.unwrap_or_default())
            .map_err(|_| {
                let file = folder.join(MANIFEST);
                format!("{}: `dsh.profile.bundles` must be a list of names", file.display())
            })?;
        let (bundles, none) = (bundles.unwrap_or_default(), Default::default());
        let dependencies = manifest["dependencies"].as_object().unwrap_or(&none);
        for name in bundles.iter().chain(dependencies.keys().filter(|it| !bundles.contains(it))) {
            let Some(ours) = self.built_in_as(name) else {
                let source = dependencies.get(name).and_then(Value::as_str).unwrap_or(MANIFEST);
                let is_path = name.starts_with(['.', '/']);
                profile.outside.retain(|shared| shared.name != *name);
                profile.outside.push(Outside {
                    name: name.clone(),
                    command: format!("dsh plugin --profile {}", profile.name),
                    folder: folder.join(if is_path { "" } else { "node_modules" }).join(name),
                    source: source.into(),
                    is_bundle: bundles.contains(name),
                });
                continue;
            };
            for bundle in ours {
                if bundles.contains(name) && !has_face && !profile.built_in.contains(&bundle) {
                    profile.built_in.push(bundle);
                }
            }
        }
        Ok(())
    }

    /// The built-in bundles that `name` stands for. The dialect's bundle for an app is a profile here.
    fn built_in_as(&self, name: &str) -> Option<Vec<String>> {
        let foreign = name.strip_prefix(self.catalog.dialect().prefix);
        let app = foreign.and_then(|name| self.shipped(name.trim_end_matches("-app")).ok());
        let own = self.bundles.iter().find(|(known, _)| *known == foreign.unwrap_or(name));
        app.map(|app| app.bundles).or(own.map(|(name, _)| vec![name.to_string()]))
    }

    /// A layer for each bundle. One that cannot be read is an error, since it may hold a guard.
    pub fn bundle_layers(&self, profile: &Profile) -> Result<Vec<Layer>, Fault> {
        let mut layers = Vec::new();
        for name in &profile.built_in {
            let bundle = self.bundles.iter().find(|(known, _)| known == name);
            let (_, patch) = bundle.ok_or_else(|| format!("there is no bundle `{name}`"))?;
            layers.push(Layer::parse(&format!("bundles/{name}.yml"), patch)?);
        }
        for Outside { name, folder, source, is_bundle, command: plugin } in &profile.outside {
            match Package::open(folder)
                .and_then(|package| package.layer(name, *is_bundle, &self.catalog))
            {
                Ok(layer) => layers.push(layer),
                Err(_) if !is_bundle => {}
                Err(cause) => {
                    let source = if source == MANIFEST { "FOLDER" } else { source };
                    let fix = format!(
                        "restore it with `{plugin} add {source}`, or go on without it after `{plugin} remove {name}`"
                    );
                    return Err(
                        format!("the bundle `{name}` cannot be read: {cause}; {fix}").into()
                    );
                }
            }
        }
        Ok(layers)
    }
}

fn unknown(name: &str, known: Vec<String>) -> String {
    let hint = text::did_you_mean(name, known.iter().map(String::as_str));
    let name = text::excerpt(name, 80);
    format!("`{name}` is not one of the profiles ({}){hint}", known.join(", "))
}
