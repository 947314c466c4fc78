//! What each role may depend on, and do.

use crate::workspace::Crate;

/// Each role, and the roles that it may link.
const ROLES: [(&str, &[&str]); 6] = [
    ("foundation", &["foundation"]),
    ("definition", &["foundation", "definition"]),
    ("provider", &["foundation", "definition"]),
    ("consumer", &["foundation", "definition"]),
    ("assembly", &["foundation", "definition", "provider", "consumer", "assembly"]),
    ("test", &["foundation", "definition", "test"]),
];

/// The ways to the outside that a seam exists for.
const DIRECT_IO: [&str; 7] = [
    "std::fs",
    "tokio::fs",
    "std::net",
    "tokio::net",
    "tokio::process",
    "std::env::var",
    "reqwest::",
];

pub(super) fn dependencies(one: &Crate, all: &[Crate]) -> Vec<String> {
    let Some((role, allowed)) = ROLES.iter().find(|(role, _)| *role == one.role) else {
        let roles = ROLES.map(|(role, _)| role).join(", ");
        return vec![format!("set `role` under [package.metadata.dsh] to one of: {roles}")];
    };
    let linked = all.iter().filter(|other| one.dependencies.contains(&other.name));
    let finding = |other: &Crate| {
        let fix = match (&*one.name, &*other.role) {
            (_, "test") if *role != "test" => "move it to [dev-dependencies]",
            ("kernel", _) => "the kernel links no crate of this workspace",
            ("dsh-boot", "provider" | "consumer") => {
                "dsh-boot names no plugin; add it to a catalog instead"
            }
            (_, other) if allowed.contains(&other) => return None,
            _ => "move what the two share into a seam-* crate, and depend on that",
        };
        Some(format!("a {role} cannot depend on the {} `{}`; {fix}", other.role, other.name))
    };
    linked.filter_map(finding).collect()
}

pub(super) fn direct_io(one: &Crate, _: &[Crate]) -> Vec<String> {
    let mut findings = Vec::new();
    for (path, code) in
        one.sources().iter().filter(|_| ["definition", "consumer"].contains(&&*one.role))
    {
        // A definition may name the type, for a provider to fill in; only a provider runs one.
        let spawns = (one.role == "consumer").then_some("std::process");
        for way in DIRECT_IO.into_iter().chain(spawns).filter(|way| code.contains(way)) {
            let fix = "use a seam (seam-fs, seam-process, Launch), or move this into a provider";
            findings.push(format!(
                "{} uses `{way}`, which a {} cannot; {fix}",
                path.display(),
                one.role
            ));
        }
    }
    findings
}

pub(super) fn uncatalogued(one: &Crate, all: &[Crate]) -> Vec<String> {
    let assemblies = all.iter().filter(|other| other.role == "assembly");
    let catalogs: String = assemblies.flat_map(Crate::sources).map(|(_, code)| code).collect();
    let mut findings = Vec::new();
    for (_, code) in one.sources().iter().filter(|_| !["assembly", "test"].contains(&&*one.role)) {
        for plugin in code
            .split("impl Plugin for ")
            .skip(1)
            .filter_map(|rest| rest.split_whitespace().next())
            .filter(|name| !name.starts_with('$'))
        {
            let entry = format!(".with::<{}::{plugin}>()", one.name.replace('-', "_"));
            if !catalogs
                .replace(".with_extension::", ".with::")
                .replace(".with_policy::", ".with::")
                .contains(&entry)
            {
                findings.push(format!(
                    "`{plugin}` is in no catalog; add `{entry}` in crates/dsh/src/lib.rs"
                ));
            }
        }
    }
    findings
}

/// What only the provider of `client` may do.
const SESSION_CONTROL: [&str; 7] = [
    "Agents>",
    ".launch(",
    "sessions.resume(",
    "sessions.reopen(",
    "sessions.create(",
    "seam_commands::run(",
    "Feed::",
];

/// A seam holds contracts, and a host only translates.
pub(super) fn overreach(one: &Crate, _: &[Crate]) -> Vec<String> {
    let sources = one.sources();
    let has = |mark: &str| sources.iter().any(|(_, code)| code.contains(mark));
    let mut findings = Vec::new();
    if one.role == "definition" && has("impl Plugin for ") {
        findings
            .push("a definition cannot implement `Plugin`; move what runs into a provider".into());
    }
    // A program that uses the client has no need to be handed a session by the desk.
    let by_desk = ["desk.open", "desk.start("].into_iter().filter(|_| has("dyn Client>"));
    for way in SESSION_CONTROL.into_iter().chain(by_desk).filter(|_| has("impl Host for ")) {
        let is_used = |code: &String| code.split_whitespace().collect::<String>().contains(way);
        for (path, _) in sources.iter().filter(|(_, code)| is_used(code)) {
            findings.push(format!("{} uses `{way}`, but a host does not open or run a session by itself; use `seam_client::Client`", path.display()));
        }
    }
    findings
}
