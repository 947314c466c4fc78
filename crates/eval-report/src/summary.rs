//! One arm's figures, and two arms side by side.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::stats::{self, Interval, mean};
use crate::{Arm, Run, Trial};

/// What one arm's trials come to. A figure is `None` if nothing tells it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The arm's name.
    pub arm: String,
    /// The trials that have scores. The figures are of these alone.
    pub scored: usize,
    /// The trials that have none, through no fault of the agent.
    pub unscored: usize,
    /// The trials with a full outcome.
    pub passed: usize,
    /// The mean of the tasks' pass rates.
    pub pass_rate: Option<Interval>,
    /// The mean outcome.
    pub outcome: Option<f64>,
    /// The mean compliance.
    pub compliance: Option<f64>,
    /// The mean process score.
    pub process: Option<f64>,
    /// The cost of all trials, divided by those that passed.
    pub usd_per_success: Option<f64>,
    /// The share of input tokens that came from the provider's cache.
    pub cache_hit_rate: Option<f64>,
    /// The median of the agent's time.
    pub median_seconds: Option<f64>,
    /// Each task's pass rate.
    pub tasks: BTreeMap<String, f64>,
}

/// An arm against another, on the tasks for which both have scores.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The arm.
    pub arm: String,
    /// The other.
    pub baseline: String,
    /// The mean of the differences in each task's pass rate.
    pub difference: Interval,
    /// The tasks on which it does better.
    pub better: usize,
    /// Those on which it does worse.
    pub worse: usize,
    /// Those on which they tie.
    pub same: usize,
    /// How likely so uneven a split is between equal arms.
    pub p: f64,
}

impl Summary {
    pub(crate) fn of(arm: &Arm, trials: &[&Trial]) -> Self {
        let (mut runs, mut passes) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (task, run) in trials.iter().filter_map(|it| Some((&it.task, it.ending.run()?))) {
            runs.push(run);
            passes.entry(task.clone()).or_default().push(f64::from(run.scores.passes()));
        }
        let tasks: BTreeMap<_, _> =
            passes.into_iter().filter_map(|(task, all)| Some((task, mean(all)?))).collect();
        let each = |figure: fn(&Run) -> Option<f64>| mean(runs.iter().filter_map(|it| figure(it)));
        let passed = runs.iter().filter(|run| run.scores.passes()).count();
        let usd: Option<f64> = runs.iter().map(|run| run.usd).sum();
        let cached: f64 = runs.iter().map(|run| run.tokens.cached as f64).sum();
        let input = cached + runs.iter().map(|run| run.tokens.input as f64).sum::<f64>();
        Self {
            arm: arm.to_string(),
            scored: runs.len(),
            unscored: trials.len() - runs.len(),
            passed,
            pass_rate: stats::rate(&Vec::from_iter(tasks.values().copied())),
            outcome: each(|run| Some(run.scores.outcome.as_ref()?.value)),
            compliance: each(|run| Some(run.scores.compliance.as_ref()?.value)),
            process: each(|run| Some(run.scores.process.as_ref()?.value)),
            usd_per_success: usd.filter(|_| passed > 0).map(|usd| usd / passed as f64),
            cache_hit_rate: (input > 0.0).then(|| cached / input),
            median_seconds: stats::median(runs.iter().map(|run| run.seconds).collect()),
            tasks,
        }
    }

    pub(crate) fn against(&self, baseline: &Self) -> Option<Comparison> {
        let paired = |(task, rate): (&String, &f64)| Some(rate - baseline.tasks.get(task)?);
        let differences: Vec<_> = self.tasks.iter().filter_map(paired).collect();
        let count = |sign: f64| differences.iter().filter(|it| **it * sign > 0.0).count();
        let (better, worse) = (count(1.0), count(-1.0));
        Some(Comparison {
            arm: self.arm.clone(),
            baseline: baseline.arm.clone(),
            difference: stats::difference(&differences)?,
            better,
            worse,
            same: differences.len() - better - worse,
            p: stats::sign_test(better, worse),
        })
    }
}
