//! The report for a terminal, whose rows the page shares.

use crate::{Comparison, Interval, Report, Summary};

const MAX_LISTED: usize = 10;

pub(crate) fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub(crate) fn dollars(usd: f64) -> String {
    format!("${usd:.4}")
}

pub(crate) fn seconds(seconds: f64) -> String {
    format!("{seconds:.1}s")
}

fn arm_row(it: &Summary) -> Vec<String> {
    let rate = |Interval { value, low, high }| {
        format!("{} ({} to {})", percent(value), percent(low), percent(high))
    };
    // What a success would cost at either end of the pass rate's interval.
    let cost = |(usd, rate): (f64, Interval)| {
        let at = |end: f64| dollars(usd * rate.value / end);
        format!("{} ({} to {})", dollars(usd), at(rate.high), at(rate.low))
    };
    let score = |value: f64| format!("{value:.2}");
    let cells = [
        Some(it.arm.clone()),
        Some(format!("{}/{}", it.passed, it.scored)),
        it.pass_rate.map(rate),
        it.usd_per_success.zip(it.pass_rate).map(cost),
        it.outcome.map(score),
        it.compliance.map(score),
        it.process.map(score),
        it.cache_hit_rate.map(percent),
        it.median_seconds.map(seconds),
    ];
    cells.map(|cell| cell.unwrap_or("-".into())).into()
}

fn comparison_row(it: &Comparison) -> Vec<String> {
    let Interval { value, low, high } = it.difference;
    let [value, low, high] = [value, low, high].map(|share| format!("{:+.0}", share * 100.0));
    let counts = [it.better, it.worse, it.same].map(|count| count.to_string());
    let start = [it.arm.clone(), format!("{value} ({low} to {high})")];
    [&start[..], &counts, &[format!("{:.4}", it.p)]].concat()
}

fn headed(titles: &str, rows: impl Iterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    [titles.split('|').map(String::from).collect()].into_iter().chain(rows).collect()
}

impl Report {
    pub(crate) fn arm_rows(&self) -> Vec<Vec<String>> {
        let titles = "Arm|Passed|Rate (95%)|Per success|Outcome|Compliance|Process|Cached|Time";
        headed(titles, self.arms.iter().map(arm_row))
    }

    pub(crate) fn comparison_rows(&self) -> Option<Vec<Vec<String>>> {
        let baseline = self.comparisons.first()?.baseline.replace('|', "/");
        let titles = format!("Against {baseline}|Points (95%)|Better|Worse|Same|p");
        Some(headed(&titles, self.comparisons.iter().map(comparison_row)))
    }

    /// The report as plain text.
    pub fn to_text(&self) -> String {
        let mut parts = vec![console::table(&self.arm_rows())];
        parts.extend(self.comparison_rows().map(|rows| console::table(&rows)));
        let unscored = self.trials.iter().filter(|trial| trial.ending.run().is_none());
        let lines: Vec<_> = unscored.map(|it| format!("\n  {}: {}", it.id, it.ending)).collect();
        if !lines.is_empty() {
            let (count, listed) = (lines.len(), lines[..lines.len().min(MAX_LISTED)].concat());
            parts.push(format!("{count} trial(s) have no scores, and count for no arm:{listed}"));
        }
        parts.join("\n\n")
    }
}
