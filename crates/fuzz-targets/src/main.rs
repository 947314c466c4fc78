//! The target that `FUZZ_TARGET` names, under libFuzzer.
#![no_main]

use std::sync::LazyLock;

use fuzz_targets::{Target, named};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    named(&std::env::var("FUZZ_TARGET").unwrap_or_default()).expect("FUZZ_TARGET names a target")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(&String::from_utf8_lossy(bytes));
});
