//! Profiles, their bundles and patches, and the rows that they add up to. It starts nothing.

pub mod bundle;
mod invariant;
pub mod layers;
pub mod managed;
mod profile;
pub mod record;

use std::path::PathBuf;

use kernel::{Fault, Service};
use launch::Launch;
use loader::{Catalog, Plan, Problems, Tree};
use seam_host::Host;

use crate::managed::BundleLimits;

pub use profile::{Outside, Profile, Shipped, folder, is_name, shared_folder};

/// What a binary ships, and the way from there to the rows of a profile.
#[derive(Clone)]
pub struct Profiles {
    /// The plugins.
    pub catalog: Catalog,
    /// The bundles, as names and patch texts.
    pub bundles: Vec<(&'static str, &'static str)>,
    /// The profiles, as names and YAML texts.
    pub profiles: Vec<(&'static str, &'static str)>,
    /// The commands.
    pub commands: Vec<Command>,
    /// Tells the user of a problem that stops nothing.
    pub on_warning: fn(&str),
}

/// `dsh <name>`: a profile, the first by default, booted with another host in place of its own.
/// So a command sees the same providers, stores and patches as the agent does.
#[derive(Clone)]
pub struct Command {
    /// The word on the command line.
    pub name: &'static str,
    /// One line for the help.
    pub description: &'static str,
    /// The name of the plugin that provides the host.
    pub host: &'static str,
}

impl Profiles {
    /// The rows of `launch`'s profile: its bundles, then the profile's patch, the home patch, the
    /// project's if it is trusted, `patches`, and the administrator's. With `None`, the bundles alone.
    /// Boot and every dump go through here.
    pub fn compose(&self, launch: &Launch, patches: Option<&[PathBuf]>) -> Result<Tree, Fault> {
        let (mut profile, mut warnings) = (self.profile(launch)?, Vec::new());
        let mut layers = self.bundle_layers(&profile)?;
        let (bundles, mut last) = (layers.len(), None);
        if let Some(patches) = patches {
            self.add_user_layers(launch, &profile, &mut layers)?;
            if !profile.agentless {
                layers.extend(layers::of_project(launch, profile.asks_for_trust, &mut warnings)?);
                last = managed::read(&mut warnings)?;
            }
            for patch in patches {
                layers.push(layers::read(patch)?);
            }
        }
        layers.extend(last.clone());
        let mut tree = loader::compose(&self.catalog, &layers)?;
        let limits = BundleLimits::of(&tree)?;
        if !limits.required.is_empty() {
            let required = self.take_required(&limits, &mut profile)?;
            layers.truncate(layers.len() - usize::from(last.is_some()));
            layers.splice(..bundles, self.bundle_layers(&profile)?);
            layers.extend(required.into_iter().chain(last));
            tree = loader::compose(&self.catalog, &layers)?;
        }
        limits.check(&profile, &tree, &self.catalog)?;
        if let Some(command) =
            self.commands.iter().find(|known| launch.command.as_deref() == Some(known.name))
        {
            layers.push(layers::of_command(
                command,
                &tree.providers_of(&self.catalog, <dyn Host>::KEY),
            )?);
            tree = loader::compose(&self.catalog, &layers)?;
        }
        tree.warnings.extend(warnings);
        Ok(tree)
    }

    /// Tells the user of a problem that stops nothing.
    pub fn warner(&self) -> impl Fn(&dyn std::fmt::Display) + Copy + use<> {
        let tell = self.on_warning;
        move |problem| tell(&problem.to_string())
    }

    /// Checks a tree. Warnings are told, or with `strict` are errors.
    pub fn plan(&self, tree: &Tree, launch: &Launch, strict: bool) -> Result<Plan, Fault> {
        let plan = tree.plan(&self.catalog, launch)?;
        if strict && !plan.warnings.is_empty() {
            return Err(Problems(plan.warnings).into());
        }
        plan.warnings.iter().for_each(|problem| self.warner()(problem));
        Ok(plan)
    }
}
