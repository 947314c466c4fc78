//! The folder of results, and the exit code that they earn.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eval_report::{Report, Summary, Trial, VERSION};
use kernel::Fault;
use launch::Launch;
use seam_session::{Entry, Recording};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The exit code if any trial has no scores.
pub const UNSCORED: u8 = 2;

// Flatten it into a command's arguments.
#[expect(missing_docs, reason = "a doc comment would replace the help of the command that has it")]
#[derive(clap::Args)]
pub struct Reporting {
    /// The folder for trials and reports; by default eval-results/NAME
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Exit with 1 if an arm's pass rate is below this, from 0 to 1
    #[arg(long, value_name = "RATE", value_parser = share)]
    min_pass: Option<f64>,
    /// Exit with 1 if an arm's mean compliance is below this
    #[arg(long, value_name = "SCORE", value_parser = share)]
    min_compliance: Option<f64>,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it| (0.0..=1.0).contains(it)).ok_or("give a number from 0 to 1")
}

impl Reporting {
    /// Whether the exit code is to depend on the scores.
    pub fn has_threshold(&self) -> bool {
        self.min_pass.or(self.min_compliance).is_some()
    }

    /// Opens the folder for the results of `suite`.
    pub fn results(&self, launch: &Launch, suite: &str) -> Result<Results, Fault> {
        let default = || Path::new("eval-results").join(suite);
        let folder = launch.path(&self.out.clone().unwrap_or_else(default));
        let blame = |error| format!("cannot keep results in {}: {error}", folder.display());
        fs::create_dir_all(&folder).map_err(blame)?;
        let lock = fs::File::create(folder.join(".lock")).map_err(blame)?;
        lock.try_lock().map_err(|_| blame(io::Error::other("another run is using it")))?;
        Ok(Results { folder: folder.canonicalize()?, _lock: lock })
    }

    /// Writes the reports, prints one, and returns the exit code.
    pub fn publish(&self, results: &Results, report: &Report) -> Result<u8, Fault> {
        let json = serde_json::to_string_pretty(report)?;
        write(&results.folder.join("report.json"), &json)?;
        write(&results.folder.join("report.xml"), &report.to_junit())?;
        write(&results.folder.join("report.html"), &report.to_html())?;
        let printed = console::answer(&if self.json { json } else { report.to_text() });
        console::note(&format!("The reports are in {}", results.folder.display()));
        let missed = report.arms.iter().flat_map(|arm| self.shortfalls(arm));
        let missed = missed.map(|shortfall| console::fail("THRESHOLD", shortfall)).max();
        let is_partial = report.arms.iter().any(|arm| arm.unscored > 0);
        Ok(if is_partial { UNSCORED } else { missed.unwrap_or(printed) })
    }

    fn shortfalls(&self, arm: &Summary) -> Vec<String> {
        let figures = [
            ("pass rate", arm.pass_rate.map(|rate| rate.value), self.min_pass),
            ("compliance", arm.compliance, self.min_compliance),
        ];
        let short = |(name, figure, least): (&str, Option<f64>, Option<f64>)| {
            // A mean of equal numbers can fall a rounding error short of them.
            let (figure, least) = figure.zip(least).filter(|(it, least)| it + 1e-9 < *least)?;
            Some(format!("{} has a {name} of {figure:.3}, below {least}", arm.arm))
        };
        figures.into_iter().filter_map(short).collect()
    }
}

/// A folder of results, which one run at a time has.
pub struct Results {
    pub(crate) folder: PathBuf,
    _lock: fs::File,
}

impl Results {
    /// A trial's folder. It has the layout of a `DSH_HOME`, so `dsh sessions` can read its logs.
    pub fn folder_of(&self, id: &str) -> PathBuf {
        self.folder.join("trials").join(id)
    }

    pub(crate) fn logs_folder(&self, id: &str) -> PathBuf {
        self.folder_of(id).join("session-logs")
    }

    pub(crate) fn trial(&self, id: &str) -> Result<Option<Trial>, Fault> {
        let file = self.folder_of(id).join("trial.json");
        file.exists().then(|| read(&file, "")).transpose()
    }

    /// The trials of the last report.
    pub(crate) fn reported(&self) -> Result<Vec<Trial>, Fault> {
        read(&self.folder.join("report.json"), "/trials")
    }

    /// Saves a trial's record.
    pub fn keep(&self, trial: &Trial) -> Result<(), Fault> {
        fs::create_dir_all(self.folder_of(&trial.id))?;
        write(&self.folder_of(&trial.id).join("trial.json"), &serde_json::to_string_pretty(trial)?)
    }

    /// A trial's logs, with the agent's own first.
    pub(crate) fn logs(&self, id: &str) -> Vec<Recording> {
        logs_in(&self.logs_folder(id))
    }
}

pub(crate) fn logs_in(folder: &Path) -> Vec<Recording> {
    let read = |file: fs::DirEntry| {
        let text = fs::read_to_string(file.path()).ok()?;
        let mut lines = text.lines();
        let mut log = Recording::new(serde_json::from_str(lines.next()?).ok()?);
        log.entries = lines.flat_map(|line| Entry::parse(line.into())).map(Arc::new).collect();
        Some(log)
    };
    let files = folder.read_dir().into_iter().flatten().flatten();
    let mut logs: Vec<_> = files.filter_map(read).collect();
    logs.sort_by_key(|log| (log.header.parent_session.is_some(), log.header.id.clone()));
    logs
}

fn read<T: DeserializeOwned>(file: &Path, pointer: &str) -> Result<T, Fault> {
    let parsed = || -> Result<T, Fault> {
        let stored: Value = serde_json::from_slice(&fs::read(file)?)?;
        if stored["version"] != VERSION {
            return Err(format!("it has version {}; upgrade dsh", stored["version"]).into());
        }
        Ok(T::deserialize(stored.pointer(pointer).unwrap_or(&Value::Null))?)
    };
    Ok(parsed().map_err(|error| format!("cannot read {}: {error}", file.display()))?)
}

/// Whole or not at all.
fn write(file: &Path, text: &str) -> Result<(), Fault> {
    let written = || -> io::Result<()> {
        let draft = file.with_extension("draft");
        let mut open = fs::File::create(&draft)?;
        writeln!(open, "{}", text.trim_end())?;
        open.sync_data()?;
        fs::rename(draft, file)
    };
    Ok(written().map_err(|error| format!("cannot write {}: {error}", file.display()))?)
}
