//! `cargo xtask cross`: what can be checked of other machines on x86-64 Linux.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::interop::Packages;

const MAC: &str = "aarch64-apple-darwin";
const ARM: &str = "aarch64-unknown-linux-gnu";
/// The newest for which conda-forge has both standard libraries.
const RUST: &str = "1.94.0";
/// What is stable in the project's own Rust, and not yet in that one.
const SINCE: &str = "-Zcrate-attr=feature(cfg_select,ptr_as_ref_unchecked,if_let_guard,atomic_try_update,cold_path)";
/// More of that, by crate, since the others may not know these.
const SINCE_IN: [(&str, &str); 2] =
    [("oxc_allocator", "push_mut"), ("oxc_ecmascript", "stdarch_aarch64_jscvt")];
const ARM_CC: &str = "aarch64-linux-gnu-gcc";
const ARM_LIB: &str = "/usr/aarch64-linux-gnu/lib";
/// Clippy links nothing, so the dependencies' C code only has to seem built. That spares an SDK.
/// A compiler that takes `-?` would be taken for MSVC.
const EMPTY_CC: &str =
    "#!/bin/sh\nfor arg; do case $arg in *.o) : >\"${arg#-o}\" ;; '-?') exit 1 ;; esac; done\n";

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Step {
    /// Clippy for macOS on Apple silicon
    Mac,
    /// Clippy for Linux on Arm
    Arm,
    /// The demo on Arm; it needs Debian's gcc-aarch64-linux-gnu and qemu-user
    Demo,
}

pub(crate) fn run(root: &Path, steps: &[Step]) -> Result<()> {
    let (folder, all) = (root.join("target/cross"), [Step::Mac, Step::Arm, Step::Demo]);
    let packages = ["rust".into(), format!("rust-std-{MAC}"), format!("rust-std-{ARM}")];
    Packages::Conda(packages.map(|name| format!("{name}={RUST}")).into())
        .install(&folder.join("rust"))?;
    for step in if steps.is_empty() { &all } else { steps } {
        match step {
            Step::Mac => clippy(root, &folder, MAC)?,
            Step::Arm => clippy(root, &folder, ARM)?,
            Step::Demo => demo(root, &folder)?,
        }
    }
    Ok(())
}

fn cargo(root: &Path, folder: &Path, verb: &str, target: &str) -> Result<Command> {
    let (programs, path) = (folder.join("rust/bin"), std::env::var_os("PATH").unwrap_or_default());
    let path =
        std::env::join_paths([programs.clone()].into_iter().chain(std::env::split_paths(&path)))?;
    let mut cargo = Command::new(programs.join("cargo"));
    cargo.args([verb, "--locked", "--ignore-rust-version", "-p", "dsh", "--target", target]);
    cargo.current_dir(root).env("PATH", path).env("CARGO_TARGET_DIR", folder);
    cargo.arg("-Zprofile-rustflags").args(SINCE_IN.map(|(name, feature)| {
        format!("--config=profile.dev.package.{name}.rustflags=['-Zcrate-attr=feature({feature})']")
    }));
    cargo.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", SINCE);
    cargo.env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc");
    cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", ARM_CC);
    Ok(cargo)
}

fn clippy(root: &Path, folder: &Path, target: &str) -> Result<()> {
    let cc = folder.join("empty-cc");
    fs::write(&cc, EMPTY_CC)?;
    fs::set_permissions(&cc, fs::Permissions::from_mode(0o755))?;
    let mut clippy = cargo(root, folder, "clippy", target)?;
    clippy.env(format!("CC_{target}"), cc).env(format!("AR_{target}"), "ar");
    clippy.args(["--keep-going", "--all-targets", "--", "-D", "warnings"]);
    ensure!(clippy.status()?.success(), "clippy has failed for {target}");
    println!("clippy passes for {target}");
    Ok(())
}

fn demo(root: &Path, folder: &Path) -> Result<()> {
    let mut build = cargo(root, folder, "rustc", ARM)?;
    // The emulator's own `-L` would also redirect the paths that dsh opens.
    let libraries =
        format!("-Clink-arg=-Wl,--dynamic-linker={ARM_LIB}/ld-linux-aarch64.so.1,-rpath={ARM_LIB}");
    build.env(format!("CC_{ARM}"), ARM_CC).args(["--bin", "dsh", "--", &libraries]);
    ensure!(build.status()?.success(), "the build has failed; is {ARM_CC} installed?");
    let mut qemu = Command::new("qemu-aarch64");
    qemu.arg(folder.join(ARM).join("debug/dsh"));
    // The emulator has neither Landlock nor seccomp.
    qemu.arg("demo")
        .env("DSH_PERMISSION_MODE", "danger-full-access")
        .env("DSH_HOME", folder.join("home"));
    let ran = qemu.status().context("cannot run qemu-aarch64; install qemu-user")?;
    ensure!(ran.success(), "the demo has failed on {ARM}");
    Ok(())
}
