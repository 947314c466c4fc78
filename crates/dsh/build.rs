//! Packs a static binary's relocations, which are 1.6 MB that every start would read.

use std::process::Command;

/// The first glibc whose start-up code can unpack them.
const GLIBC_MINOR: u32 = 36;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| std::env::var(name).unwrap_or_default();
    let is_static_here = setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
        && setting("TARGET") == "x86_64-unknown-linux-gnu"
        && setting("HOST") == setting("TARGET");
    if is_static_here && glibc_minor() >= Some(GLIBC_MINOR) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_minor() -> Option<u32> {
    let printed = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    str::from_utf8(&printed).ok()?.trim().split('.').nth(1)?.parse().ok()
}
