//! `dsh plugin add|remove|list`. They start no plugin, so they can remove one that stops the start.

use crate::fetch::{Fetched, fetch};
use profiles::bundle::{self, MANIFEST, Package, is_package_name};
use profiles::record::{Record, place_of};
use profiles::{Profiles, folder, layers};
use std::path::Path;
use std::{fs, io};

use kernel::Fault;
use launch::Launch;
use serde_json::{Value, json};
use user_file::Readers;

const EXAMPLES: &str = "\
Examples:
  dsh plugin --profile team add ./review-bundle
  dsh plugin --profile team add https://example.com/team/bundle.git#v1.2
  dsh plugin --profile team remove review-bundle";

/// Install bundles in the profile that --profile names.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Args {
    /// Copy a bundle into the profile, in place of any of its name
    Add {
        /// A folder, `file:FOLDER`, a patch file, or a git URL with an optional `#REVISION`
        source: String,
    },
    /// Remove a bundle
    Remove { name: String },
    /// List the installed bundles, and where each came from
    List,
}

pub(crate) fn run(profiles: &Profiles, launch: &Launch) -> Result<u8, Fault> {
    let report = match console::parse_args(launch) {
        Err(cause) => return Ok(console::fail("USAGE", cause)),
        Ok(None) => return Ok(0),
        Ok(Some(Args::Add { source })) => add(profiles, launch, &source)?,
        Ok(Some(Args::Remove { name })) => remove(profiles, launch, &name)?,
        Ok(Some(Args::List)) => list(profiles, launch)?,
    };
    Ok(console::answer(&report))
}

fn add(profiles: &Profiles, launch: &Launch, source: &str) -> Result<String, Fault> {
    if !profiles.has_profile(launch) {
        console::note(&crate::profile::create(profiles, launch, None)?);
    }
    let home = folder(launch);
    fs::create_dir_all(home.join("bundles"))?;
    let scratch = tempfile::Builder::new().prefix(".adding-").tempdir_in(&home)?;
    let draft = scratch.path().join("bundle");
    let Fetched { name, source } = fetch(launch, source, scratch.path(), &draft)?;
    // The draft is about to go, so a message has to point at the original.
    let name = check(profiles, launch, &draft, &name)
        .map_err(|fault| fault.to_string().replace(&*draft.to_string_lossy(), &name))?;
    Record::update(&home, |record| {
        let place = place_of(&home, &name);
        if place.exists() {
            fs::rename(&place, scratch.path().join("replaced"))?;
        }
        fs::rename(&draft, place)?;
        match record.installed.iter_mut().find(|(known, _)| *known == name) {
            Some((_, old)) => old.clone_from(&source),
            None => record.installed.push((name.clone(), source.clone())),
        }
        Ok(())
    })?;
    Ok(format!("Added {name} to the profile {}, from {source}", launch.profile))
}

/// The bundle's name, if the profile is sound with it.
fn check(
    profiles: &Profiles,
    launch: &Launch,
    draft: &Path,
    default: &str,
) -> Result<String, Fault> {
    let package = Package::open(draft)?;
    let name = package.name().unwrap_or(default);
    if !is_package_name(name) {
        let fix = format!("give it a `name` of letters, digits and `-` in a {MANIFEST}");
        return Err(
            format!("a bundle cannot be called `{}`; {fix}", text::excerpt(name, 80)).into()
        );
    }
    if package.patch().is_none() && package.module().is_some() {
        // A lone plugin is a bundle of one row.
        let patch = json!([{ "insert": [{ "name": name }] }]);
        fs::write(draft.join(layers::PATCH_FILE), serde_yaml::to_string(&patch)?)?;
    }
    let layer =
        package.layer(name, true).map_err(|cause| format!("{name} is not added: {cause}"))?;
    let mut profile = profiles.profile(launch)?;
    let place = profile.outside.iter().position(|known| known.name == name);
    profile.outside.truncate(place.unwrap_or(usize::MAX));
    let mut layers = profiles.bundle_layers(&profile)?;
    layers.push(layer);
    layers.extend(layers::of_user(launch, &profile)?);
    let plan = loader::compose(&profiles.catalog, &layers)?.plan(&profiles.catalog, launch)?;
    let (warnings, draft) =
        (plan.warnings.iter().map(ToString::to_string), draft.to_string_lossy());
    for own in warnings.filter(|warning| warning.contains(&*draft)) {
        console::warn(own.replace(&*draft, default));
    }
    Ok(name.into())
}

fn remove(profiles: &Profiles, launch: &Launch, name: &str) -> Result<String, Fault> {
    let (home, profile) = (folder(launch), profiles.profile(launch)?);
    let bundles = || profile.outside.iter().filter(|it| it.is_bundle).map(|it| &*it.name);
    if !bundles().any(|known| known == name) {
        let (hint, name) = (text::did_you_mean(name, bundles()), text::excerpt(name, 80));
        return Err(format!("the profile {} has no bundle `{name}`{hint}", launch.profile).into());
    }
    if unlist(&mut bundle::manifest(&home)?, name) {
        user_file::update(&home.join(MANIFEST), Readers::AsBefore, |old| {
            let mut manifest = serde_json::from_str(text::without_bom(old))?;
            unlist(&mut manifest, name);
            Ok(format!("{manifest:#}\n"))
        })?;
    }
    Record::update(&home, |record| {
        let Some(index) = record.installed.iter().position(|(known, _)| known == name) else {
            return Ok(());
        };
        record.installed.remove(index);
        match fs::remove_dir_all(place_of(&home, name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    })?;
    Ok(format!("Removed {name} from the profile {}.", launch.profile))
}

/// Takes `name` out of a `package.json`'s bundles, and says whether it was there.
fn unlist(manifest: &mut Value, name: &str) -> bool {
    let listed = manifest.pointer_mut("/dsh/profile/bundles").and_then(Value::as_array_mut);
    listed.is_some_and(|listed| listed.extract_if(.., |known| known == name).count() > 0)
}

fn list(profiles: &Profiles, launch: &Launch) -> Result<String, Fault> {
    let bundles = profiles.profile(launch)?.outside.into_iter().filter(|it| it.is_bundle);
    Ok(match &bundles.map(|it| vec![it.name, it.source]).collect::<Vec<_>>()[..] {
        [] => format!("The profile {} has no installed bundles.", launch.profile),
        rows => console::table(rows),
    })
}
