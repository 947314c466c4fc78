//! The benchmarks that `cargo xtask bench` runs. Each drives the archive's binary against a model
//! on loopback that answers at once. To add one, write a module and list it here.
#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr)]

mod code_mode;
mod crowd;
mod grep;
mod library;
mod measure;
mod node;
mod peers;
mod resume;
mod sandbox;
mod snapshot;
mod startup;
mod steps;
mod terminal;
mod turns;
mod web;

use std::process::ExitCode;

use measure::Report;

type Benchmark = fn(&mut Report);

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("code", code_mode::run),
    ("crowd", crowd::run),
    ("grep", grep::run),
    ("library", library::run),
    ("node", node::run),
    ("resume", resume::run),
    ("sandbox", sandbox::run),
    ("snapshot", snapshot::run),
    ("startup", startup::run),
    ("steps", steps::run),
    ("terminal", terminal::run),
    ("web", web::run),
];

fn main() -> ExitCode {
    // Cargo adds `--bench`.
    let named: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let known: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = named.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("there is no benchmark `{unknown}`; choose from {}", known.join(", "));
        return ExitCode::FAILURE;
    }
    let mut report = Report::default();
    for (name, run) in BENCHMARKS {
        if named.is_empty() || named.iter().any(|chosen| chosen == name) {
            println!("{name}");
            run(&mut report);
        }
    }
    report.exit_code()
}
