//! `dsh profile`, and `--from-default-profile`.

use profiles::bundle::MANIFEST;
use profiles::layers::{self, PATCH_FILE};
use profiles::record::{RECORD, Record};
use profiles::{Profiles, folder, is_name};
use std::fs;

use kernel::Fault;
use launch::Launch;

/// List, make and show profiles. Run one with `dsh NAME`.
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  dsh profile new team --from tui\n  dsh profile show team")]
pub(crate) enum Args {
    /// List the shipped profiles, and yours
    List,
    /// Make a profile, to patch and to install bundles in
    New {
        name: String,
        /// The shipped profile that it extends; by default the first
        #[arg(long, value_name = "PROFILE")]
        from: Option<String>,
    },
    /// Show a profile's layers, in the order in which they apply
    Show { name: Option<String> },
}

pub(crate) fn run(profiles: &Profiles, launch: &Launch) -> Result<u8, Fault> {
    let report = match console::parse_args(launch) {
        Err(cause) => return Ok(console::fail("USAGE", cause)),
        Ok(None) => return Ok(0),
        Ok(Some(Args::List)) => list(profiles, launch),
        Ok(Some(Args::New { name, from })) => create(profiles, &of(launch, name), from.as_deref())?,
        Ok(Some(Args::Show { name: Some(name) })) => show(profiles, &of(launch, name))?,
        Ok(Some(Args::Show { name: None })) => show(profiles, launch)?,
    };
    Ok(console::answer(&report))
}

fn of(launch: &Launch, profile: String) -> Launch {
    let mut launch = launch.clone();
    launch.profile = profile;
    launch
}

fn list(profiles: &Profiles, launch: &Launch) -> String {
    let row = |name: String| match profiles.profile(&of(launch, name.clone())) {
        Ok(profile) => vec![name, profile.description],
        Err(fault) => vec![name, format!("Broken: {fault}")],
    };
    console::table(&profiles.profile_names(&launch.home).into_iter().map(row).collect::<Vec<_>>())
}

fn show(profiles: &Profiles, launch: &Launch) -> Result<String, Fault> {
    let profile = profiles.profile(launch)?;
    if let Err(fault) = profiles.bundle_layers(&profile) {
        console::warn(fault);
    }
    let built_in = profile.built_in.iter().map(|name| ["bundle", name, "built in"]);
    let outside = profile.outside.iter().filter(|it| it.is_bundle);
    let bundles = built_in.chain(outside.map(|it| ["bundle", &it.name, &it.source]));
    let mut rows: Vec<Vec<String>> = bundles.map(|row| row.map(Into::into).into()).collect();
    for patch in layers::standing(launch).iter().take(if profile.agentless { 1 } else { 2 }) {
        let state = if patch.exists() { "yours" } else { "none yet" };
        rows.push(vec!["patch".into(), state.into(), patch.display().to_string()]);
    }
    if !profile.agentless && profiles::managed::read(&mut Vec::new())?.is_some() {
        rows.push(
            ["patch", "administrator's", profiles::managed::MANAGED_PATCH].map(Into::into).into(),
        );
    }
    let (name, layers) = (&launch.profile, console::table(&rows));
    Ok(format!("{name}: {}\n\n{}", profile.description, layers.trim_end()))
}

pub(crate) fn create(
    profiles: &Profiles,
    launch: &Launch,
    from: Option<&str>,
) -> Result<String, Fault> {
    let (name, first) = (&launch.profile, profiles.profiles.first().map(|(name, _)| *name));
    let base = from.or(first).unwrap_or_default();
    check_choice(profiles, name, base)?;
    if profiles.has_profile(launch) {
        return Err(format!("there is a profile `{name}` already").into());
    }
    extend(launch, base)?;
    Ok(format!("Made the profile {name}, which extends {base}, in {}", folder(launch).display()))
}

/// Makes the profile a plain extension of `base`. What it was is kept, in `.bak` files.
pub fn reset(profiles: &Profiles, launch: &Launch, base: &str) -> Result<(), Fault> {
    check_choice(profiles, &launch.profile, base)?;
    let home = folder(launch);
    let is_plain = Record::read(&home).is_ok_and(|record| record.installed.is_empty());
    for file in [PATCH_FILE, MANIFEST].into_iter().chain((!is_plain).then_some(RECORD)) {
        let (file, kept) = (home.join(file), home.join(format!("{file}.bak")));
        if file.symlink_metadata().is_ok() {
            fs::rename(&file, &kept)?;
            console::warn(format!("{} is now {}", file.display(), kept.display()));
        }
    }
    extend(launch, base)
}

fn check_choice(profiles: &Profiles, name: &str, base: &str) -> Result<(), Fault> {
    profiles.shipped(base)?;
    let own = crate::Setup::ALL.into_iter().map(crate::Setup::name).chain(["help"]);
    if own.chain(profiles.commands.iter().map(|command| command.name)).any(|word| word == name) {
        return Err(format!("`dsh {name}` is a command; give the profile another name").into());
    } else if !is_name(name) {
        return Err("a profile's name is up to 64 letters, digits, `-`, `_` and `.`".into());
    }
    Ok(())
}

fn extend(launch: &Launch, base: &str) -> Result<(), Fault> {
    Record::update(&folder(launch), |record| {
        record.extends = (base != launch.profile).then(|| base.into());
        Ok(())
    })
}
