//! `dsh plugin`. It does not start the profile, so it can remove one that stops the start.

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
  dsh plugin --profile team add @acme/dsh-review@1.2.0
  dsh plugin --profile team add https://example.com/team/bundle.git#v1.2
  dsh plugin --profile team remove review-bundle";

/// Install bundles in the profile that --profile names.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Args {
    /// Copy a bundle into the profile, in place of any of its name
    Add {
        /// A folder, `file:FOLDER`, a patch file, a git URL with an optional `#REVISION`, or `NAME[@VERSION]` on npm
        source: String,
    },
    /// Say whether a bundle would work here, and install nothing
    Check {
        /// As for `add`
        source: String,
    },
    /// Add a bundle again from the newest that its source has, or else all of them
    Update { name: Option<String> },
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
        Ok(Some(Args::Check { source })) => {
            let Draft { name, notes, .. } = draft(profiles, launch, &source)?;
            format!("{name} can be added to the profile {}.{notes}", launch.profile)
        }
        Ok(Some(Args::Update { name })) => update(profiles, launch, name.as_deref())?,
        Ok(Some(Args::Remove { name })) => remove(profiles, launch, &name)?,
        Ok(Some(Args::List)) => list(profiles, launch)?,
    };
    Ok(console::answer(&report))
}

/// A bundle that has been fetched and checked.
struct Draft {
    scratch: tempfile::TempDir,
    name: String,
    source: String,
    /// Lines for the user, each after a line break.
    notes: String,
}

fn draft(profiles: &Profiles, launch: &Launch, source: &str) -> Result<Draft, Fault> {
    let home = folder(launch);
    fs::create_dir_all(home.join("bundles"))?;
    let scratch = tempfile::Builder::new().prefix(".adding-").tempdir_in(&home)?;
    let draft = scratch.path().join("bundle");
    let Fetched { name, source } = fetch(launch, source, scratch.path(), &draft)?;
    // The draft is about to go, so a message has to point at the original.
    let (name, notes) = check(profiles, launch, &draft, &name)
        .map_err(|fault| fault.to_string().replace(&*draft.to_string_lossy(), &name))?;
    Ok(Draft {
        scratch,
        name,
        source,
        notes: notes.iter().map(|note| format!("\n{note}")).collect(),
    })
}

fn update(profiles: &Profiles, launch: &Launch, name: Option<&str>) -> Result<String, Fault> {
    let mut installed = Record::read(&folder(launch))?.installed;
    installed.retain(|(known, _)| name.is_none_or(|name| name == known));
    let none = || {
        format!(
            "dsh has installed no such bundle in the profile {}; `add` installs one",
            launch.profile
        )
    };
    let (last, others) = installed.split_last().ok_or_else(none)?;
    for (_, source) in others {
        console::out(&add(profiles, launch, &crate::fetch::newest(source))?)?;
    }
    add(profiles, launch, &crate::fetch::newest(&last.1))
}

fn add(profiles: &Profiles, launch: &Launch, source: &str) -> Result<String, Fault> {
    if !profiles.has_profile(launch) {
        console::note(&crate::profile::create(profiles, launch, None)?);
    }
    let Draft { scratch, name, source, notes } = draft(profiles, launch, source)?;
    let (home, draft) = (folder(launch), scratch.path().join("bundle"));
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
    Ok(format!("Added {name} to the profile {}, from {source}{notes}", launch.profile))
}

/// The bundle's name and what its trial has shown, if the profile is sound with it.
fn check(
    profiles: &Profiles,
    launch: &Launch,
    draft: &Path,
    default: &str,
) -> Result<(String, Vec<String>), Fault> {
    let package = Package::open(draft)?;
    let name = package.name().unwrap_or(default);
    if !is_package_name(name) {
        let fix = format!("give it a `name` of letters, digits and `-` in a {MANIFEST}");
        return Err(
            format!("a bundle cannot be called `{}`; {fix}", text::excerpt(name, 80)).into()
        );
    }
    let scratch = draft.parent().unwrap_or(draft);
    if let Some(module) = package.module().filter(|it| !it.exists()) {
        let fix = "install it from npm, or build it in a copy of its folder and add that";
        return Err(
            format!("{name} has no built code: {} is missing; {fix}", module.display()).into()
        );
    } else if let Some(module) =
        package.module().filter(|it| node_packages::needs_node(it, Some(draft)))
    {
        node_packages::node(launch)?;
        node_packages::install_dependencies(launch, draft, &module, scratch)?;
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
    profiles.add_user_layers(launch, &profile, &mut layers)?;
    let plan = loader::compose(&profiles.catalog, &layers)?.plan(&profiles.catalog, launch)?;
    let notes = crate::trial::run(launch, &plan, draft, scratch)?;
    let (warnings, draft) =
        (plan.warnings.iter().map(ToString::to_string), draft.to_string_lossy());
    for own in warnings.filter(|warning| warning.contains(&*draft)) {
        console::warn(own.replace(&*draft, default));
    }
    Ok((name.into(), notes))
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
