//! A bundle that has been fetched and checked, and is not installed yet.

use std::fs;
use std::path::{Path, PathBuf};

use kernel::Fault;
use launch::Launch;
use profiles::bundle::{MANIFEST, Package, is_package_name};
use profiles::managed::BundleLimits;
use profiles::record::place_of;
use profiles::{Profiles, layers};
use serde_json::json;

use crate::fetch::Fetched;
use crate::{marketplace, review};

/// Where bundles are installed: in one profile, or for all.
pub(crate) struct Place<'a> {
    pub(crate) profiles: &'a Profiles,
    pub(crate) launch: &'a Launch,
    pub(crate) is_shared: bool,
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.is_shared {
            true => f.write_str("every profile"),
            false => write!(f, "the profile {}", self.launch.profile),
        }
    }
}

pub(crate) struct Draft {
    pub(crate) scratch: tempfile::TempDir,
    pub(crate) folder: PathBuf,
    pub(crate) name: String,
    pub(crate) source: String,
    /// Lines for the user, each after a line break.
    pub(crate) notes: String,
}

impl Place<'_> {
    pub(crate) fn folder(&self) -> PathBuf {
        if self.is_shared {
            profiles::shared_folder(self.launch)
        } else {
            profiles::folder(self.launch)
        }
    }

    pub(crate) fn draft(&self, source: &str) -> Result<Draft, Fault> {
        let home = self.folder();
        fs::create_dir_all(home.join("bundles"))?;
        let scratch = tempfile::Builder::new().prefix(".adding-").tempdir_in(&home)?;
        let folder = scratch.path().join("bundle");
        let Fetched { name, source } =
            marketplace::fetch_from(self.launch, source, scratch.path(), &folder)?;
        // The draft is about to go, so a message has to point at the original.
        let checked = self.check(&folder, &name, &source);
        let (name, mut notes) = checked
            .map_err(|fault| fault.to_string().replace(&*folder.to_string_lossy(), &name))?;
        let installed = place_of(&home, &name);
        if installed.exists() {
            notes.extend(review::changes(&installed, &folder)?);
        }
        let notes = notes.iter().map(|note| format!("\n{}", text::printable(note))).collect();
        Ok(Draft { scratch, folder, name, source, notes })
    }

    /// The bundle's name and what there is to say of it, if the profile is sound with it.
    fn check(
        &self,
        draft: &Path,
        default: &str,
        source: &str,
    ) -> Result<(String, Vec<String>), Fault> {
        let (Self { profiles, launch, .. }, package) = (self, Package::open(draft)?);
        let name = package.name().unwrap_or(default);
        if !is_package_name(name) {
            let fix = format!("give it a `name` of letters, digits and `-` in a {MANIFEST}");
            return Err(
                format!("a bundle cannot be called `{}`; {fix}", text::excerpt(name, 80)).into()
            );
        }
        let mut profile = profiles.profile(launch)?;
        let place = profile.outside.iter().position(|known| known.name == name);
        profile.outside.truncate(place.unwrap_or(usize::MAX));
        let (mut layers, managed) =
            (profiles.bundle_layers(&profile)?, profiles::managed::read(&mut Vec::new())?);
        let without_it =
            loader::compose(&profiles.catalog, &[&layers[..], managed.as_slice()].concat())?;
        BundleLimits::of(&without_it)?.admit(source)?;
        let scratch = draft.parent().unwrap_or(draft);
        review::check_syntax(draft)?;
        self.prepare_module(&package, name, draft, scratch)?;
        layers.push(
            package
                .layer(name, true, &profiles.catalog)
                .map_err(|cause| format!("{name} is not added: {cause}"))?,
        );
        profiles.add_user_layers(launch, &profile, &mut layers)?;
        let plan = loader::compose(&profiles.catalog, &layers)?.plan(&profiles.catalog, launch)?;
        let mut notes = review::parts(&plan, name, draft);
        notes.extend(crate::trial::run(launch, &plan, draft, scratch)?);
        let (warnings, draft) =
            (plan.warnings.iter().map(ToString::to_string), draft.to_string_lossy());
        for own in warnings.filter(|warning| warning.contains(&*draft)) {
            console::warn(own.replace(&*draft, default));
        }
        Ok((name.into(), notes))
    }

    fn prepare_module(
        &self,
        package: &Package,
        name: &str,
        draft: &Path,
        scratch: &Path,
    ) -> Result<(), Fault> {
        let Some(module) = package.module() else { return Ok(()) };
        if !module.exists() {
            let fix = "install it from npm, or build it in a copy of its folder and add that";
            return Err(format!(
                "{name} has no built code: {} is missing; {fix}",
                module.display()
            )
            .into());
        } else if node_packages::needs_node(&module, Some(draft)) {
            node_packages::node(self.launch)?;
            node_packages::install_dependencies(self.launch, draft, &module, scratch)?;
        }
        if package.patch().is_none() {
            // A lone plugin is a bundle of one row.
            let patch = json!([{ "insert": [{ "name": name }] }]);
            fs::write(draft.join(layers::PATCH_FILE), serde_yaml::to_string(&patch)?)?;
        }
        Ok(())
    }
}
