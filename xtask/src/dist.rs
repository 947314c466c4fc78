//! `cargo xtask dist`: the release archive for this kind of machine.

mod binary;
mod training;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Each generated file, and the word that `dsh completions` prints it for.
const GENERATED: [(&str, &str); 4] = [
    ("share/man/man1/dsh.1", "man"),
    ("share/bash-completion/completions/dsh", "bash"),
    ("share/fish/vendor_completions.d/dsh.fish", "fish"),
    ("share/doc/dsh/completions.zsh", "zsh"),
];

/// Builds the archive's binary, unless it is up to date.
pub(crate) fn binary(root: &Path) -> Result<PathBuf> {
    binary::build(root, &target(root)?)
}

fn target(root: &Path) -> Result<PathBuf> {
    let metadata = cargo_metadata::MetadataCommand::new().current_dir(root).no_deps().exec()?;
    Ok(metadata.target_directory.into())
}

pub(crate) fn run(root: &Path) -> Result<()> {
    let (binary, dist, platform) =
        (binary(root)?, target(root)?.join("dist"), std::env::consts::OS);
    let name = format!("dsh-{}-{}-{platform}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    let folder = dist.join(&name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let place = |path: &str| {
        let file = folder.join(path);
        fs::create_dir_all(file.parent().unwrap_or(&folder)).map(|()| file)
    };

    fs::copy(&binary, place("bin/dsh")?)?;
    fs::copy(root.join("LICENSE"), place("share/doc/dsh/LICENSE")?)?;
    for (path, word) in GENERATED {
        // An empty home, so that none of the builder's own profiles or patches has a say.
        let mut dsh = Command::new(&binary);
        dsh.args(["completions", word]).env("DSH_HOME", dist.join("home"));
        fs::write(place(path)?, output_of(&mut dsh)?)?;
    }
    let archive = format!("{name}.tar.gz");
    output_of(Command::new("tar").args(["-czf", &archive, &name]).current_dir(&dist))?;
    println!("wrote {}", dist.join(archive).display());
    Ok(())
}

pub(crate) fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}
