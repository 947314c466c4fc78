//! From a suite and a matrix to a list of trials.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use eval_report::{Arm, Ending, Trial, VERSION};
use eval_suite::{Suite, Task};
use serde::{Deserialize, Serialize};

const HARNESSES: [(&str, &str); 5] = [
    ("dsh", include_str!("../harnesses/dsh.sh")),
    ("pi", include_str!("../harnesses/pi.sh")),
    ("codex", include_str!("../harnesses/codex.sh")),
    ("claude", include_str!("../harnesses/claude.sh")),
    ("original", include_str!("../harnesses/original.sh")),
];
const MAX_TRIALS: usize = 100_000;

// Flatten it into a command's arguments.
#[expect(missing_docs, reason = "a doc comment would replace the help of the command that has it")]
#[derive(clap::Args)]
pub struct Matrix {
    /// The profiles to compare, with commas between
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    profiles: Vec<String>,
    /// The presets to compare
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    presets: Vec<String>,
    /// The models to compare, each as NAME or PROVIDER/NAME
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    models: Vec<String>,
    /// Agents to compare through a proxy: dsh, pi, codex, claude, original, or one of suite.yml
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with_all = ["profiles", "presets"])]
    harnesses: Vec<String>,
    /// Run these tasks alone
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    tasks: Vec<String>,
    /// How often each arm runs each task
    #[arg(long, value_name = "N")]
    repeats: Option<NonZeroU32>,
}

/// A trial that is yet to run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    /// Its name in its sweep, fit for a file.
    pub id: String,
    /// What is to be done.
    pub task: Task,
    /// By whom.
    pub arm: Arm,
    /// Which of the repeats it is, from 1.
    pub repeat: u32,
}

impl Job {
    /// Its record.
    pub fn ended(&self, fingerprint: &str, ending: Ending) -> Trial {
        Trial {
            version: VERSION,
            id: self.id.clone(),
            task: self.task.name.clone(),
            arm: self.arm.clone(),
            repeat: self.repeat,
            fingerprint: fingerprint.into(),
            ending,
        }
    }
}

/// Every trial of a matrix.
pub struct Sweep {
    /// The arms take turns, so that a provider's bad hour falls on all alike.
    pub jobs: Vec<Job>,
}

impl Sweep {
    /// `profile` is for a matrix that names none.
    pub fn plan(suite: &Suite, matrix: &Matrix, profile: &str) -> Result<Self, String> {
        let (arms, tasks) = (matrix.arms(suite, profile)?, matrix.tasks(suite)?);
        let repeats = matrix.repeats.or(suite.settings.repeats).map_or(1, NonZeroU32::get);
        if (arms.len() * tasks.len()).saturating_mul(repeats as usize) > MAX_TRIALS {
            return Err(format!("a sweep may have at most {MAX_TRIALS} trials"));
        }
        let mut jobs = Vec::new();
        for (repeat, task) in (1..=repeats).flat_map(|n| tasks.iter().map(move |task| (n, *task))) {
            for arm in &arms {
                let id = format!("{}.{}.{repeat}", task.name, slug(arm));
                jobs.push(Job { id, task: task.clone(), arm: arm.clone(), repeat });
            }
        }
        Ok(Self { jobs })
    }
}

fn slug(arm: &Arm) -> String {
    let name = arm.to_string();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    text::head(&words.collect::<Vec<_>>().join("-"), 120).into()
}

impl Matrix {
    fn arms(&self, suite: &Suite, profile: &str) -> Result<Vec<Arm>, String> {
        let axis = |given: &[String], written: &[String]| -> Vec<Option<String>> {
            let names = if given.is_empty() { written } else { given };
            let own = names.is_empty().then_some(None);
            names.iter().map(|name| Some(name.trim().into())).chain(own).collect()
        };
        let (mut arms, mut slugs) = (Vec::new(), BTreeSet::new());
        let mut kinds = Vec::new();
        for name in &self.harnesses {
            let shipped = HARNESSES
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, script)| (*script).to_owned());
            let script = suite.settings.harnesses.get(name).cloned().or(shipped);
            let script = script.ok_or_else(|| {
                format!(
                    "there is no harness `{name}`; give its script under `harnesses` in suite.yml"
                )
            })?;
            kinds.push((None, None, Some(eval_report::Harness { name: name.clone(), script })));
        }
        for name in axis(&self.profiles, &suite.settings.profiles)
            .into_iter()
            .filter(|_| self.harnesses.is_empty())
        {
            kinds.extend(
                axis(&self.presets, &suite.settings.presets)
                    .into_iter()
                    .map(|preset| (name.clone(), preset, None)),
            );
        }
        for (name, preset, harness) in kinds {
            for model in axis(&self.models, &suite.settings.models) {
                let profile = name.as_deref().unwrap_or(profile).into();
                let arm = Arm { profile, preset: preset.clone(), model, harness: harness.clone() };
                if !slugs.insert(slug(&arm)) {
                    return Err(format!("the matrix has `{arm}` twice, or a name much like it"));
                } else if arms.len() == MAX_TRIALS {
                    return Err(format!("a sweep may have at most {MAX_TRIALS} trials"));
                }
                arms.push(arm);
            }
        }
        Ok(arms)
    }

    fn tasks<'a>(&self, suite: &'a Suite) -> Result<Vec<&'a Task>, String> {
        let names = || suite.tasks.iter().map(|task| &*task.name);
        if let Some(unknown) = self.tasks.iter().find(|name| !names().any(|known| known == *name)) {
            let hint = text::did_you_mean(unknown, names());
            return Err(format!("the suite has no task `{unknown}`{hint}"));
        }
        let is_chosen = |task: &&Task| self.tasks.is_empty() || self.tasks.contains(&task.name);
        let mut chosen = Vec::new();
        for task in suite.tasks.iter().filter(is_chosen) {
            let apart = task
                .container
                .as_ref()
                .filter(|_| !self.harnesses.is_empty())
                .map(|_| "a harness cannot work in a container");
            match task.obstacle.as_deref().or(apart) {
                Some(why) => console::warn(format!("{} is skipped: {why}", task.name)),
                None => chosen.push(task),
            }
            if !task.unused.is_empty() {
                console::warn(format!(
                    "{}: dsh does not use these keys of its task.toml: {}",
                    task.name,
                    task.unused.join(", ")
                ));
            }
        }
        if chosen.is_empty() { Err("no task can run here".into()) } else { Ok(chosen) }
    }
}
