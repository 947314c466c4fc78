//! What trials have come to, and the ways to show it.

mod html;
mod invariant;
mod junit;
mod plot;
mod stats;
mod summary;
mod table;
mod trial;

use serde::Serialize;

pub use stats::Interval;
pub use summary::{Comparison, Summary};
pub use trial::{
    Arm, Ending, Finding, Harness, Run, Score, Scores, Tokens, Trial, VERSION, Verdict,
};

/// A whole sweep. Its JSON form is `report.json`.
#[derive(Serialize)]
pub struct Report {
    version: u32,
    /// The suite's name.
    pub suite: String,
    /// Each arm, in the order of the trials.
    pub arms: Vec<Summary>,
    /// Each later arm against the first.
    pub comparisons: Vec<Comparison>,
    /// The trials.
    pub trials: Vec<Trial>,
}

impl Report {
    /// Sums up `trials`.
    pub fn new(suite: &str, trials: Vec<Trial>) -> Self {
        let mut names: Vec<&Arm> = Vec::new();
        for trial in &trials {
            if !names.contains(&&trial.arm) {
                names.push(&trial.arm);
            }
        }
        let of = |arm: &&Arm| trials.iter().filter(|trial| trial.arm == **arm).collect::<Vec<_>>();
        let arms: Vec<_> = names.iter().map(|arm| Summary::of(arm, &of(arm))).collect();
        let comparisons = arms.iter().skip(1).filter_map(|arm| arm.against(&arms[0])).collect();
        Self { version: VERSION, suite: suite.into(), arms, comparisons, trials }
    }
}

/// Text for HTML or XML, in an element or an attribute.
fn escape(text: &str) -> String {
    let plain = text::printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    plain.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
