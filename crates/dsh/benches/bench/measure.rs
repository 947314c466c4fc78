//! Timing, and the report.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use testkit::{Model, Project};

/// What is measured.
pub(crate) fn binary() -> std::ffi::OsString {
    std::env::var_os("DSH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_dsh").into())
}

pub(crate) fn project() -> Project {
    Project::new(binary())
}

pub(crate) fn git(project: &Project, args: &str) {
    let mut git = std::process::Command::new("git");
    git.args(args.split(' ')).current_dir(&project.work).env("HOME", &project.user_home);
    testkit::Outcome::of(&mut git).succeeds();
}

/// The median of `rounds` samples of each case. The cases take turns, so that a change in the
/// machine's load falls on all alike, and a first round that warms the caches is not counted.
pub(crate) fn medians<const N: usize>(
    rounds: usize,
    cases: [&dyn Fn() -> Duration; N],
) -> [Duration; N] {
    let samples: Vec<_> = (0..=rounds).map(|_| cases.map(|case| case())).collect();
    std::array::from_fn(|case| median(samples[1..].iter().map(|round| round[case])))
}

pub(crate) fn median<T: PartialOrd>(samples: impl Iterator<Item = T>) -> T {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(|a, b| a.partial_cmp(b).unwrap());
    samples.swap_remove(samples.len() / 2)
}

pub(crate) fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// From the start of a headless run until `model` has all of its only request.
pub(crate) fn time_to_request(project: &Project, model: &Model, args: &[&str]) -> Duration {
    let start = Instant::now();
    project.run(model, args).succeeds();
    model.last().received - start
}

/// A line of a live process's status, such as `VmHWM`, in megabytes.
pub(crate) fn memory(process: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// Prints figures, and remembers whether one has missed its target.
#[derive(Default)]
pub(crate) struct Report {
    has_missed: bool,
}

impl Report {
    pub(crate) fn time(&self, what: &str, time: Duration) {
        println!("  {what:56}{:9.1} ms", time.as_secs_f64() * 1000.0);
    }

    pub(crate) fn ratio(&mut self, what: &str, [time, base]: [Duration; 2], at_most: f64) {
        self.amount(what, time.div_duration_f64(base), "x", Some(at_most));
    }

    pub(crate) fn amount(&mut self, what: &str, amount: f64, unit: &str, at_most: Option<f64>) {
        let is_missed = at_most.is_some_and(|most| amount > most);
        self.has_missed |= is_missed;
        let verdict = if is_missed { "MISSED" } else { "met" };
        let target = at_most.map(|most| format!("at most {most}: {verdict}")).unwrap_or_default();
        println!("  {what:56}{amount:9.2} {unit:4}{target}");
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        u8::from(self.has_missed).into()
    }
}
