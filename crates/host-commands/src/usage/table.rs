//! The totals, for a person and for a program.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::usage::totals::Totals;

const COLUMNS: [&str; 10] = [
    "TURNS",
    "REQUESTS",
    "INPUT",
    "CACHED",
    "OUTPUT",
    "COST",
    "TIME",
    "FAILED TURNS",
    "FAILED CALLS",
    "RETRIES",
];

impl Totals {
    /// `usd` is `null` unless every price is known.
    pub(crate) fn to_json(self) -> Value {
        let mut json = json!(self);
        json["usd"] = json!((self.unpriced_requests == 0).then_some(self.known_usd));
        json
    }

    fn row(&self, name: &str) -> Vec<String> {
        let cost = match self.unpriced_requests {
            0 => format!("${:.4}", self.known_usd),
            all if all == self.requests => "unknown".into(),
            _ => format!("${:.4} + unknown", self.known_usd),
        };
        let seconds = self.time_ms / 1000;
        let time = format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        let counts =
            [self.turns, self.requests, self.input_tokens, self.cached_tokens, self.output_tokens]
                .map(|n| n.to_string());
        let failures = [self.failed_turns, self.failed_calls, self.retries].map(|n| n.to_string());
        [&[name.into()], &counts[..], &[cost, time], &failures].concat()
    }
}

pub(crate) fn table(heading: &str, groups: &BTreeMap<String, Totals>, total: Totals) -> String {
    let mut rows = vec![[heading].into_iter().chain(COLUMNS).map(str::to_uppercase).collect()];
    rows.extend(groups.iter().map(|(name, totals)| totals.row(name)).chain([total.row("total")]));
    console::table(&rows)
}
