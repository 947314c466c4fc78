//! The archive's binary. It is built twice: the first counts what code a day's use runs, and the
//! second is optimised for that code and keeps it together, so that few of its pages are ever read.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::{output_of, training};

pub(crate) fn build(root: &Path, target: &Path) -> Result<PathBuf> {
    let (guide, profdata) = (target.join("guide"), profdata()?);
    let [raw, counts, order] = ["raw", "counts.profdata", "order.txt"].map(|name| guide.join(name));
    let counting = compile(root, &guide, &format!("-Cprofile-generate={}", raw.display()), None)?;
    // New counts would have everything built again.
    if !is_newer(&order, &counting) {
        if raw.exists() {
            fs::remove_dir_all(&raw)?;
        }
        training::exercise(&counting);
        output_of(Command::new(&profdata).args(["merge", "-o"]).args([&counts, &raw]))?;
        let run = output_of(Command::new(&profdata).args(["show", "--covered"]).arg(&counts))?;
        // A private function's name follows that of its unit.
        let symbol = |line: &str| format!("{}\n", line.rsplit(';').next().unwrap_or(line));
        fs::write(&order, String::from_iter(String::from_utf8(run)?.lines().map(symbol)))?;
    }
    // Only this target has a linker that is known to take the list.
    let ordering = (crate::host()? == "x86_64-unknown-linux-gnu").then(|| {
        format!(
            "-Clink-arg=-Wl,--symbol-ordering-file={},--no-warn-symbol-ordering",
            order.display()
        )
    });
    compile(root, target, &format!("-Cprofile-use={}", counts.display()), ordering)
}

/// On Linux the binary is static, so that it starts in any container.
fn compile(root: &Path, target: &Path, flag: &str, for_binary: Option<String>) -> Result<PathBuf> {
    let (host, mut cargo) = (crate::host()?, crate::cargo(root));
    let linkage = cfg!(target_os = "linux").then_some("-Ctarget-feature=+crt-static");
    cargo.env(
        "CARGO_ENCODED_RUSTFLAGS",
        Vec::from_iter(linkage.into_iter().chain([flag])).join("\x1f"),
    );
    cargo.args(["rustc", "--locked", "--release", "--target", &host, "-p", "dsh", "--bin", "dsh"]);
    cargo.arg("--target-dir").arg(target).arg("--").args(for_binary);
    ensure!(cargo.status()?.success(), "the build has failed");
    Ok(target.join(host).join("release/dsh"))
}

/// The tool has to be of the compiler's own version.
fn profdata() -> Result<PathBuf> {
    let libraries =
        String::from_utf8(output_of(Command::new("rustc").args(["--print", "target-libdir"]))?)?;
    let tool = Path::new(libraries.trim()).with_file_name("bin/llvm-profdata");
    if !tool.exists() {
        output_of(Command::new("rustup").args(["component", "add", "llvm-tools"]))?;
    }
    Ok(tool)
}

fn is_newer(file: &Path, other: &Path) -> bool {
    let time = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
    time(file) > time(other)
}
