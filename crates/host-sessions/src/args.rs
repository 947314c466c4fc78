//! The command line.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

const EXAMPLES: &str = "\
An ID can be cut to any start that fits one session, with or without `session-`.

Examples:
  dsh sessions search flaky login test
  dsh sessions diff 4c01
  dsh sessions rewind 4c01 --turn 3
  dsh sessions export 4c01 --output session.html";

/// Look back at sessions, take them back, and tidy them up.
#[derive(Parser)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// What to do; by default, list
    #[command(subcommand)]
    pub(crate) action: Option<Action>,
    /// Print one JSON value
    #[arg(long, global = true)]
    pub(crate) json: bool,
    #[arg(long, global = true, hide = true)]
    cwd: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum Action {
    /// List sessions, the newest first
    List {
        /// Only those of this folder
        #[arg(long)]
        here: bool,
    },
    /// Print a session's transcript, or one of its requests
    Show {
        id: String,
        /// Print exactly what the model saw at this request, counted from 1
        #[arg(long, value_name = "N")]
        request: Option<NonZeroUsize>,
    },
    /// Find the passages that hold all of some words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// Only in the sessions of this folder
        #[arg(long)]
        here: bool,
        /// The most matches
        #[arg(long, value_name = "N", default_value = "20")]
        limit: NonZeroU32,
    },
    /// Start a new session from a copy of this one, and print its id
    Fork {
        id: String,
        /// The last turn to copy; by default, the last that has ended
        #[arg(long, value_name = "N")]
        turn: Option<u32>,
    },
    /// Write a transcript to share, with known secrets masked
    Export(Export),
    /// Run a session's tools again in a scratch copy, with no model, and compare each request
    Replay { id: String },
    /// Check a session's log against every invariant; with no ID, all of them
    Verify { id: Option<String> },
    /// Print what a session has changed in its workspace
    Diff { id: String },
    /// Go back to before a turn; it shows the diff and asks first
    Rewind(Rewind),
    /// Let a session go on without the guards and rules that this profile lacks
    Adopt { id: String },
    /// Delete the oldest sessions that are not running, and the files that only they need
    Prune {
        /// Those that have gone unused for longer
        #[arg(long, value_name = "DAYS")]
        older_than: Option<u32>,
        /// Until all fit in this, such as 500M or 2G
        #[arg(long, value_name = "SIZE", value_parser = bytes)]
        max_size: Option<u64>,
        /// Only say what would be deleted
        #[arg(long)]
        dry_run: bool,
    },
    /// Delete a session, and the files that only it needs
    Delete {
        id: String,
        /// Only say what would be deleted
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Export {
    pub(crate) id: String,
    /// By default HTML for a file that ends in .html, and otherwise Markdown
    #[arg(long)]
    pub(crate) format: Option<Format>,
    /// The file to write; by default, stdout
    #[arg(long, short, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    #[value(alias = "md")]
    Markdown,
    Html,
    /// Harbor's trajectory format
    Atif,
}

#[derive(clap::Args)]
pub(crate) struct Rewind {
    pub(crate) id: String,
    /// The first turn to take back; by default, the last
    #[arg(long, value_name = "N")]
    pub(crate) turn: Option<u32>,
    /// Take back only this; by default, both
    #[arg(long)]
    pub(crate) only: Option<Part>,
    /// Put the files as they were before the last rewind
    #[arg(long, conflicts_with_all = ["turn", "only"])]
    pub(crate) undo: bool,
    /// What to do with a file that is in conflict; by default nothing at all is rewound
    #[arg(long)]
    pub(crate) conflicts: Option<Conflicts>,
    /// Do it without asking
    #[arg(long, short)]
    pub(crate) yes: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Part {
    Conversation,
    Files,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Conflicts {
    Keep,
    Overwrite,
}

fn bytes(size: &str) -> Result<u64, &'static str> {
    let size = size.to_uppercase();
    let (number, unit) =
        size.split_at(size.find(|c: char| !c.is_ascii_digit()).unwrap_or(size.len()));
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|known| *known == unit.trim_end_matches('B').trim_end_matches('I'));
    let bytes = power
        .zip(number.parse::<u64>().ok())
        .and_then(|(power, number)| number.checked_mul(1 << (10 * power)));
    bytes.ok_or("give a whole number of bytes, or of K, M, G or T")
}
