//! Builds the scratch workspace of a replay.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use kernel::{CancellationToken, Fault};

use crate::apply::apply;
use crate::objects::Objects;
use crate::spans::Span;
use crate::vault::Vault;
use crate::version::{Kind, Wanted};

/// For build output, dependencies and `.git`, which no snapshot has.
const MAX_LEFT_OUT_BYTES: u64 = 2 * 1024 * 1024 * 1024;

/// Fills `scratch` with the workspace as `spans` found it. Returns what the user should know.
pub(crate) fn fill(
    vault: &Vault,
    spans: &[Span],
    scope: &crate::scan::Scope,
    scratch: &Path,
) -> Result<Vec<String>, Fault> {
    let workspace = &scope.root;
    let (mut objects, mut notes) = (Objects::new(vault, spans, None)?, Vec::new());
    let first = spans.iter().find(|span| span.before.is_some() || span.may_have_changed);
    let start = match first.and_then(|span| span.before.clone()).filter(|start| objects.has(start))
    {
        Some(start) => start,
        None => {
            notes.push(
                "the session has no snapshot of its start, so the files are those of today".into(),
            );
            let (today, _) = vault.take(scope, &CancellationToken::new())?;
            objects = Objects::new(vault, &[], Some(&today))?;
            today
        }
    };
    let listing = objects.listing(&start)?.into_iter().map(|(path, version)| (path, Some(version)));
    // In the copy, a secret would no longer be where the sandbox hides it.
    let listing = listing.filter(|(path, _)| path.is_relative() && !scope.hides(path));
    let (left_out, kept): (Wanted, Wanted) =
        listing.partition(|(_, version)| Kind::LeftOut.is(version.as_ref()));
    apply(&objects, scratch, &kept)?;

    let (mut room, home) = (MAX_LEFT_OUT_BYTES, vault.home.canonicalize()?);
    // No snapshot so much as names it, and it may hold skills.
    let settings = Some(".dsh".into())
        .filter(|path| workspace.join(path).exists() && !scratch.join(path).exists());
    let mut paths: BTreeSet<_> = left_out.into_keys().chain(settings).collect();
    paths.retain(|path| workspace.join(path) != home);
    for path in &paths {
        if let Err(error) = copy(scope, &workspace.join(path), &scratch.join(path), &mut room) {
            notes.push(format!("{} is not copied whole: {error}", path.display()));
        }
    }
    Ok(notes)
}

/// Gives `scratch` what has changed between the end of one turn and the start of another.
pub(crate) fn catch_up(
    vault: &Vault,
    spans: &[Span],
    previous: u32,
    turn: u32,
    scratch: &Path,
) -> Result<(), Fault> {
    let objects = Objects::new(vault, spans, None)?;
    let earlier = spans.iter().rev().filter(|span| span.turn.is_some_and(|turn| turn <= previous));
    let from = earlier.flat_map(|span| [&span.after, &span.before]).flatten().next();
    let to =
        spans.iter().find(|span| span.turn == Some(turn)).and_then(|span| span.before.as_ref());
    let Some((from, to)) = from.zip(to).filter(|(from, to)| objects.has(from) && objects.has(to))
    else {
        return Ok(());
    };
    let mut delta = objects.delta(from, to)?;
    delta.retain(|path, versions| {
        path.is_relative() && !versions.iter().any(|version| Kind::LeftOut.is(version.as_ref()))
    });
    apply(&objects, scratch, &delta.into_iter().map(|(path, [_, after])| (path, after)).collect())
}

fn copy(scope: &crate::scan::Scope, from: &Path, to: &Path, room: &mut u64) -> io::Result<()> {
    if scope.hides(from) {
        return Ok(());
    }
    let found = from.symlink_metadata()?;
    *room = room.checked_sub(found.len()).ok_or_else(|| io::Error::other("the limit is 2 GiB"))?;
    if found.is_dir() {
        fs::create_dir(to)?;
        for child in fs::read_dir(from)? {
            let name = child?.file_name();
            copy(scope, &from.join(&name), &to.join(&name), room)?;
        }
    } else if found.is_symlink() {
        symlink(fs::read_link(from)?, to)?;
    } else if found.is_file() {
        fs::copy(from, to)?;
    }
    Ok(())
}
