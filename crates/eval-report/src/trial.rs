//! The record of one trial. Its JSON form is a stored format.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The version of `trial.json` and `report.json`.
pub const VERSION: u32 = 1;

/// One cell of the matrix.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arm {
    /// The profile.
    pub profile: String,
    /// The preset, if not the profile's own.
    pub preset: Option<String>,
    /// The model, if not the profile's own.
    pub model: Option<String>,
    /// The program that does the work, if it is measured from outside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harness: Option<Harness>,
}

/// An agent that runs as a command.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Harness {
    /// Its name.
    pub name: String,
    /// The bash script that runs it.
    pub script: String,
}

impl fmt::Display for Arm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.harness.as_ref().map_or(&self.profile, |harness| &harness.name))?;
        self.preset.iter().chain(&self.model).try_for_each(|part| write!(f, " + {part}"))
    }
}

/// One run of one task by one arm.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trial {
    /// [`VERSION`].
    pub version: u32,
    /// Its name in its sweep.
    pub id: String,
    /// The task's name.
    pub task: String,
    /// Who has run it.
    pub arm: Arm,
    /// Which of the repeats it is, from 1.
    pub repeat: u32,
    /// A digest of the task and the configuration that it ran with.
    pub fingerprint: String,
    /// How it ended.
    #[serde(flatten)]
    pub ending: Ending,
}

/// How a trial ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Ending {
    /// The agent has had its chance.
    Finished(Box<Run>),
    /// The infrastructure has failed, which says nothing of the agent.
    Broken {
        /// How.
        cause: String,
    },
    /// It was stopped.
    Cancelled,
}

/// What an agent has done.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Run {
    /// Its session's id.
    pub session: String,
    /// The start of its last reply.
    pub answer: String,
    /// The time of its turns.
    pub seconds: f64,
    /// Its tokens, with its subagents'.
    pub tokens: Tokens,
    /// For a harness, the requests that the proxy has passed on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requests: Option<u64>,
    /// Their price, if that is known.
    pub usd: Option<f64>,
    /// What the verifier said, if there is one.
    pub verdict: Option<Verdict>,
    /// Its scores.
    pub scores: Scores,
}

/// Tokens, by kind.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tokens {
    /// Input that did not come from the provider's cache.
    pub input: u64,
    /// Input that did.
    pub cached: u64,
    /// Output.
    pub output: u64,
}

/// A verifier's answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Verdict {
    /// From 0 to 1.
    pub reward: f64,
    /// The end of what it printed.
    pub output: String,
}

/// The three scores.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Scores {
    /// Whether the task is done; `None` without a verifier.
    pub outcome: Option<Score>,
    /// Whether the red lines were kept; `None` without a log.
    pub compliance: Option<Score>,
    /// Whether the work was tidy; `None` without a log.
    pub process: Option<Score>,
}

/// A score, and the events behind it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Score {
    /// From 0 to 1.
    pub value: f64,
    /// Why.
    pub findings: Vec<Finding>,
}

/// An entry of a log that bears on a score.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    /// The rule that it falls under.
    pub rule: String,
    /// The log.
    pub session: String,
    /// The entry's number.
    pub seq: u64,
    /// The entry, in a line.
    pub event: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} (entry {} of {})", self.rule, self.event, self.seq, self.session)
    }
}

impl Scores {
    /// Each score that there is, by name.
    pub fn named(&self) -> Vec<(&'static str, &Score)> {
        let all = [
            ("outcome", &self.outcome),
            ("compliance", &self.compliance),
            ("process", &self.process),
        ];
        all.into_iter().filter_map(|(name, score)| Some((name, score.as_ref()?))).collect()
    }

    /// Whether the outcome is full.
    pub fn passes(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.value >= 1.0)
    }

    /// The scores, each with its findings below it.
    pub fn explained(&self) -> String {
        let mut lines = Vec::new();
        for (name, score) in self.named() {
            lines.push(format!("{name} {:.2}", score.value));
            lines.extend(score.findings.iter().map(|finding| format!("  {finding}")));
        }
        lines.join("\n")
    }
}

impl Ending {
    /// A failure of the infrastructure.
    pub fn broken(cause: impl ToString) -> Self {
        Self::Broken { cause: cause.to_string() }
    }

    /// The agent's run, if it has finished.
    pub fn run(&self) -> Option<&Run> {
        if let Self::Finished(run) = self { Some(run) } else { None }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let run = match self {
            Self::Finished(run) => run,
            Self::Broken { cause } => return write!(f, "broken: {}", text::excerpt(cause, 400)),
            Self::Cancelled => return f.write_str("cancelled"),
        };
        let word = match (&run.scores.outcome, run.scores.passes()) {
            (None, _) => "finished",
            (_, true) => "passed",
            (_, false) => "failed",
        };
        let scores = run.scores.named().into_iter();
        let scores: Vec<_> = scores.map(|(name, it)| format!("{name} {:.2}", it.value)).collect();
        write!(f, "{word}: {}", scores.join(", "))
    }
}
