//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::{Matrix, Reporting};

const EXAMPLES: &str = "\
Examples:
  dsh eval run evals/starter --presets standard,minimal --repeats 3
  dsh eval run evals/starter --harnesses dsh,pi,codex
  dsh eval capture --commit HEAD --check 'npm test' --out tasks/login
  dsh eval check evals/starter
  dsh eval score evals/starter --session 4c01";

/// Measure profiles, presets and models on a suite of tasks.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) verb: Verb,
    #[arg(long, hide = true)]
    cwd: Option<String>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Verb {
    /// Run the trials that have no scores yet, and report
    Run(RunArgs),
    /// Show that each verifier fails at first, and passes after the task's solution
    Check(CheckArgs),
    /// Score stored sessions again, with the suite's red lines as they are now
    Score(ScoreArgs),
    /// Make a task of a session, or of a commit that fixes something and adds its test
    Capture(CaptureArgs),
    /// Count the calls that were refused, repaired or repeated and the cache misses, by cause and cost
    Waste(WasteArgs),
}

#[derive(clap::Args)]
pub(crate) struct RunArgs {
    /// A folder of tasks, or one task
    pub(crate) suite: PathBuf,
    #[command(flatten)]
    pub(crate) matrix: Matrix,
    #[command(flatten)]
    pub(crate) machine: Machine,
    #[command(flatten)]
    pub(crate) reporting: Reporting,
}

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    /// A folder of tasks, or one task
    pub(crate) suite: PathBuf,
    #[command(flatten)]
    pub(crate) machine: Machine,
}

#[derive(clap::Args)]
pub(crate) struct ScoreArgs {
    /// A folder of tasks, or one task
    pub(crate) suite: PathBuf,
    /// Score this session of yours, in place of the trials in the results
    #[arg(long, value_name = "ID", conflicts_with_all = ["out", "min_pass", "min_compliance"])]
    pub(crate) session: Option<String>,
    #[command(flatten)]
    pub(crate) reporting: Reporting,
}

#[derive(clap::Args)]
pub(crate) struct CaptureArgs {
    /// The id of a session, or its start
    #[arg(required_unless_present = "commit", conflicts_with = "commit")]
    pub(crate) session: Option<String>,
    /// A commit of this repository
    #[arg(long, value_name = "REV")]
    pub(crate) commit: Option<String>,
    /// The command that fails before the change, and passes after it
    #[arg(long, value_name = "COMMAND")]
    pub(crate) check: String,
    /// The task's folder; by default one in evals/captured
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct WasteArgs {
    /// Ids of sessions, or their starts; by default all
    pub(crate) sessions: Vec<String>,
    /// The trials in this folder of results, in place of sessions
    #[arg(long, value_name = "DIR", conflicts_with = "sessions")]
    pub(crate) results: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Machine {
    /// How many trials run at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    pub(crate) jobs: NonZeroUsize,
    /// The container runtime for Harbor's tasks, such as podman
    #[arg(long, value_name = "PROGRAM", default_value = "docker")]
    pub(crate) runtime: String,
}
