//! `dsh plugin`. It does not start the profile, so it can remove one that stops the start.

use crate::draft::{Draft, Place};
use profiles::bundle::{self, MANIFEST};
use profiles::record::{Record, place_of};
use std::path::Path;
use std::{fs, io};

use kernel::Fault;
use serde_json::Value;
use user_file::Readers;

const EXAMPLES: &str = "\
Examples:
  dsh plugin add ./review-bundle
  dsh plugin add https://example.com/team/bundle.git#v1.2
  dsh plugin add github:acme/claude-plugins reviewer
  dsh plugin --profile team add @acme/dsh-review@1.2.0
  dsh plugin remove review-bundle";

/// Install bundles for every profile, or in the one that --profile names.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Args {
    /// Install a copy of a bundle or a Claude Code plugin, in place of any of its name
    Add(Source),
    /// Say whether a bundle would work here and what it would change, and install nothing
    Check(Source),
    /// Add a bundle again from the newest that its source has, or else all of them, and show what changes
    Update { name: Option<String> },
    /// Remove a bundle
    Remove { name: String },
    /// List the installed bundles, and where each came from
    List,
}

#[derive(clap::Args)]
pub(crate) struct Source {
    /// A folder, `file:FOLDER`, a patch file, a git URL with an optional `#REVISION`, or `NAME[@VERSION]` on npm
    source: String,
    /// If the source is a marketplace, which of its plugins
    plugin: Option<String>,
}

impl Source {
    fn joined(self) -> String {
        self.plugin
            .map_or(self.source.clone(), |name| format!("marketplace:{name}:{}", self.source))
    }
}

pub(crate) fn run(place: &Place) -> Result<u8, Fault> {
    let report = match console::parse_args(place.launch) {
        Err(cause) => return Ok(console::fail("USAGE", cause)),
        Ok(None) => return Ok(0),
        Ok(Some(Args::Add(source))) => add(place, &source.joined())?,
        Ok(Some(Args::Check(source))) => {
            let Draft { name, notes, .. } = place.draft(&source.joined())?;
            format!("{name} can be added to {place}.{notes}")
        }
        Ok(Some(Args::Update { name })) => update(place, name.as_deref())?,
        Ok(Some(Args::Remove { name })) => remove(place, &name)?,
        Ok(Some(Args::List)) => list(place)?,
    };
    Ok(console::answer(&report))
}

/// With no --profile, the bundles of the default profile are reached too.
fn reach<'a>(place: &Place<'a>) -> Vec<Place<'a>> {
    let kinds = if place.is_shared { &[true, false][..] } else { &[false] };
    kinds.iter().map(|&is_shared| Place { is_shared, ..*place }).collect()
}

fn update(place: &Place, name: Option<&str>) -> Result<String, Fault> {
    let mut count = 0;
    for place in reach(place) {
        let installed = Record::read(&place.folder())?.installed;
        for (_, source) in
            installed.iter().filter(|(known, _)| name.is_none_or(|name| name == known))
        {
            console::out(&add(&place, &crate::fetch::newest(source))?)?;
            count += 1;
        }
    }
    match count {
        0 => {
            Err(format!("dsh has installed no such bundle for {place}; `add` installs one").into())
        }
        1 => Ok("1 bundle is up to date.".into()),
        _ => Ok(format!("{count} bundles are up to date.")),
    }
}

fn add(place: &Place, source: &str) -> Result<String, Fault> {
    if !place.profiles.has_profile(place.launch) {
        console::note(&crate::profile::create(place.profiles, place.launch, None)?);
    }
    let (Draft { scratch, folder, name, source, notes }, home) =
        (place.draft(source)?, place.folder());
    Record::update(&home, |record| {
        let place = place_of(&home, &name);
        if place.exists() {
            fs::rename(&place, scratch.path().join("replaced"))?;
        }
        fs::rename(&folder, place)?;
        match record.installed.iter_mut().find(|(known, _)| *known == name) {
            Some((_, old)) => old.clone_from(&source),
            None => record.installed.push((name.clone(), source.clone())),
        }
        Ok(())
    })?;
    Ok(format!("Added {name} to {place}, from {source}{notes}"))
}

fn remove(asked: &Place, name: &str) -> Result<String, Fault> {
    let mut done = Vec::new();
    for place in reach(asked) {
        if remove_from(&place.folder(), name)? {
            done.push(format!("Removed {name} from {place}."));
        }
    }
    if !done.is_empty() {
        return Ok(done.join("\n"));
    }
    let profile = asked.profiles.profile(asked.launch)?;
    let hint = match profile.outside.iter().find(|it| it.name == name && it.is_bundle) {
        Some(shared) => {
            format!(" of its own; every profile has it, until `{} remove {name}`", shared.command)
        }
        None => text::did_you_mean(name, profile.outside.iter().map(|it| &*it.name)),
    };
    Err(format!(
        "the profile {} has no bundle `{}`{hint}",
        asked.launch.profile,
        text::excerpt(name, 80)
    )
    .into())
}

/// Whether it was there.
fn remove_from(home: &Path, name: &str) -> Result<bool, Fault> {
    let is_listed = unlist(&mut bundle::manifest(home)?, name);
    if is_listed {
        user_file::update(&home.join(MANIFEST), Readers::AsBefore, |old| {
            let mut manifest = serde_json::from_str(text::without_bom(old))?;
            unlist(&mut manifest, name);
            Ok(format!("{manifest:#}\n"))
        })?;
    }
    if Record::read(home)?.installed.iter().all(|(known, _)| known != name) {
        return Ok(is_listed);
    }
    Record::update(home, |record| {
        record.installed.retain(|(known, _)| known != name);
        match fs::remove_dir_all(place_of(home, name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    })?;
    Ok(true)
}

/// Takes `name` out of a `package.json`'s bundles, and says whether it was there.
fn unlist(manifest: &mut Value, name: &str) -> bool {
    let listed = manifest.pointer_mut("/dsh/profile/bundles").and_then(Value::as_array_mut);
    listed.is_some_and(|listed| listed.extract_if(.., |known| known == name).count() > 0)
}

fn list(Place { profiles, launch, .. }: &Place) -> Result<String, Fault> {
    let (bundles, shared) = (profiles.profile(launch)?.outside, profiles::shared_folder(launch));
    let row = |it: profiles::Outside| {
        let reach = it.folder.starts_with(&shared).then(|| "(every profile)".into());
        Vec::from_iter([it.name, it.source].into_iter().chain(reach))
    };
    Ok(match &bundles.into_iter().filter(|it| it.is_bundle).map(row).collect::<Vec<_>>()[..] {
        [] => format!("The profile {} has no installed bundles.", launch.profile),
        rows => console::table(rows),
    })
}
