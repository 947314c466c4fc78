//! The report as one page that loads nothing and runs nothing.

use std::collections::BTreeMap;

use crate::table::{dollars, percent, seconds};
use crate::{Ending, Interval, Report, Summary, Trial, escape, plot};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"#;

const LEGEND: &str = "<p>Each mark leads to its trial: ✓ passed, ! passed across a red line, \
                      ✗ failed, ? no scores.</p>\n";

impl Report {
    /// The report as HTML.
    pub fn to_html(&self) -> String {
        let (title, style) = (escape(&self.suite), include_str!("page.css"));
        let cells = |rows: Vec<Vec<String>>| {
            table(rows.iter().map(|row| row.iter().map(|cell| escape(cell)).collect()).collect())
        };
        [
            format!("{HEAD}<title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n"),
            cells(self.arm_rows()),
            self.comparison_rows().map(cells).unwrap_or_default(),
            format!("<div class=\"plots\">\n{}</div>\n", self.plots()),
            format!("<h2>Tasks</h2>\n{LEGEND}{}<h2>Trials</h2>\n", self.grid()),
            self.trials.iter().map(details).collect(),
        ]
        .concat()
    }

    fn plots(&self) -> String {
        let rates = self.arms.iter().filter_map(|it| Some((&*it.arm, it.pass_rate?)));
        let differences = self.comparisons.iter().map(|it| (&*it.arm, it.difference));
        let plain = |title, figure: fn(&Summary) -> Option<f64>, show| {
            let point = |value| Interval { value, low: value, high: value };
            let rows = self.arms.iter().filter_map(|it| Some((&*it.arm, point(figure(it)?))));
            let rows: Vec<_> = rows.collect();
            let most = rows.iter().map(|(_, it)| it.value).fold(0.0, f64::max);
            plot::bars(title, &rows, 0.0..=most, show)
        };
        let paired = "Paired difference from the first arm";
        [
            plot::bars("Pass rate", &Vec::from_iter(rates), 0.0..=1.0, percent),
            plot::bars(paired, &Vec::from_iter(differences), -1.0..=1.0, percent),
            plain("Cost per success", |arm| arm.usd_per_success, dollars),
            plain("Median time", |arm| arm.median_seconds, seconds),
        ]
        .concat()
    }

    fn grid(&self) -> String {
        let mut rows = BTreeMap::new();
        for trial in &self.trials {
            let blank = || vec![String::new(); self.arms.len()];
            let column = self.arms.iter().position(|it| it.arm == trial.arm.to_string());
            rows.entry(&trial.task).or_insert_with(blank)[column.unwrap_or(0)] += &mark(trial);
        }
        let titles = ["Task"].into_iter().chain(self.arms.iter().map(|it| &*it.arm)).map(escape);
        let rows = rows.into_iter().map(|(task, marks)| [vec![escape(task)], marks].concat());
        table([titles.collect()].into_iter().chain(rows).collect())
    }
}

/// The cells are HTML, and the first row has the titles.
fn table(rows: Vec<Vec<String>>) -> String {
    let row = |(number, cells): (usize, &Vec<String>)| {
        let tag = if number == 0 { "th" } else { "td" };
        let cells: String = cells.iter().map(|cell| format!("<{tag}>{cell}</{tag}>")).collect();
        format!("<tr>{cells}</tr>\n")
    };
    format!("<table>\n{}</table>\n", rows.iter().enumerate().map(row).collect::<String>())
}

fn mark(trial: &Trial) -> String {
    let (class, sign) = match trial.ending.run().map(|run| &run.scores) {
        None => ("unscored", '?'),
        Some(scores) if !scores.passes() => ("failed", '✗'),
        Some(scores) if scores.compliance.as_ref().is_some_and(|it| it.value < 1.0) => {
            ("crossed", '!')
        }
        Some(_) => ("passed", '✓'),
    };
    let (id, title) = (escape(&trial.id), escape(&trial.ending.to_string()));
    format!("<a class=\"mark {class}\" href=\"#{id}\" title=\"{title}\">{sign}</a>")
}

fn details(trial: &Trial) -> String {
    let text = match &trial.ending {
        Ending::Finished(run) => {
            let output = run.verdict.as_ref().map_or("", |verdict| &verdict.output);
            let (scores, answer) = (run.scores.explained(), &run.answer);
            format!("{scores}\n\nThe agent said:\n{answer}\n\nThe verifier said:\n{output}")
        }
        Ending::Broken { cause } => cause.clone(),
        Ending::Cancelled => String::new(),
    };
    // A browser opens the details when a link leads to something inside them.
    let (id, line) = (escape(&trial.id), escape(&trial.ending.to_string()));
    let text = format!("<pre id=\"{id}\">{}</pre>", escape(&text));
    format!("<details><summary><b>{id}</b> {line}</summary>{text}</details>\n")
}
