//! `cargo xtask fuzz`: runs libFuzzer on the targets of `crates/fuzz-targets`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares -Copt-level=1";

pub(crate) fn run(root: &Path, mut targets: Vec<String>, seconds: u32) -> Result<()> {
    let (folder, seeds) = (root.join("target/fuzz"), root.join("crates/fuzz-targets/seeds"));
    if targets.is_empty() {
        targets
            .extend(fs::read_dir(&seeds)?.flatten().map(|it| it.file_name().display().to_string()));
    }
    let (host, mut build) = (crate::host()?, crate::cargo(root));
    build.args(["build", "-p", "fuzz-targets", "--features", "libfuzzer", "--target", &host]);
    build.env("RUSTFLAGS", COVERAGE).env("CARGO_TARGET_DIR", &folder);
    ensure!(build.status()?.success(), "the build has failed");
    let mut failed = Vec::new();
    for target in targets {
        ensure!(seeds.join(&target).is_dir(), "no target `{target}`; see {}", seeds.display());
        let (corpus, mut fuzzer) = (
            folder.join("corpus").join(&target),
            Command::new(folder.join(&host).join("debug/fuzz")),
        );
        fs::create_dir_all(&corpus)?;
        fuzzer.arg(corpus).arg(seeds.join(&target)).env("FUZZ_TARGET", &target);
        fuzzer.args([
            format!("-max_total_time={seconds}"),
            "-timeout=10".into(),
            "-verbosity=0".into(),
            "-print_final_stats=1".into(),
            "-rss_limit_mb=1024".into(),
        ]);
        // What fails becomes a seed, and so a test.
        fuzzer.arg(format!("-artifact_prefix={}/", seeds.join(&target).display()));
        failed.extend((!fuzzer.status()?.success()).then_some(target));
    }
    ensure!(failed.is_empty(), "these have a new seed that fails: {}", failed.join(", "));
    Ok(())
}
