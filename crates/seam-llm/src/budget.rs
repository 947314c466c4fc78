//! How much a run may spend.

use seam_session::{Entry, Projection, Resumed};
use serde::{Deserialize, Serialize};

/// The most that a run may spend, from when a person opens its session.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Budget {
    /// The most steps.
    pub max_steps: Option<u64>,
    /// The most tokens of input and output, cached ones included.
    pub max_total_tokens: Option<u64>,
    /// The most US dollars.
    #[serde(deserialize_with = "dollars")]
    #[schemars(with = "Option<f64>")]
    pub max_usd: Option<f64>,
}

impl Budget {
    /// Each limit of this one, or else of `other`.
    fn or(self, other: Self) -> Self {
        Self {
            max_steps: self.max_steps.or(other.max_steps),
            max_total_tokens: self.max_total_tokens.or(other.max_total_tokens),
            max_usd: self.max_usd.or(other.max_usd),
        }
    }

    /// The lower of each pair of limits.
    pub fn narrowest(self, other: Self) -> Self {
        fn lower<T: PartialOrd>(a: Option<T>, b: Option<T>) -> Option<T> {
            a.into_iter().chain(b).reduce(|a, b| if b < a { b } else { a })
        }
        Self {
            max_steps: lower(self.max_steps, other.max_steps),
            max_total_tokens: lower(self.max_total_tokens, other.max_total_tokens),
            max_usd: lower(self.max_usd, other.max_usd),
        }
    }
}

impl std::fmt::Display for Budget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let limits = [
            self.max_steps.map(|most| format!("{most} steps")),
            self.max_total_tokens.map(|most| format!("{most} tokens")),
            self.max_usd.map(|most| format!("${most}")),
        ];
        match &*Vec::from_iter(limits.into_iter().flatten()).join(", ") {
            "" => f.write_str("unlimited"),
            limits => f.write_str(limits),
        }
    }
}

/// The user has lifted the session's own limits.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BudgetLifted {}

seam_session::log_events!(Budget => "budget/set", BudgetLifted => "budget/lifted");

/// The limits that a session has been given.
#[derive(Default)]
pub struct BudgetLimits {
    earlier_runs: Budget,
    this_run: Budget,
}

impl BudgetLimits {
    /// What holds now. A limit from an earlier run holds only where it is below the `default`.
    pub fn within(&self, default: Budget) -> Budget {
        self.this_run.or(self.earlier_runs.narrowest(default))
    }
}

impl Projection for BudgetLimits {
    fn apply(&mut self, entry: &Entry) {
        if let Some(set) = entry.read::<Budget>() {
            self.this_run = set.or(self.this_run);
        } else if entry.is::<BudgetLifted>() {
            *self = Self::default();
        } else if Resumed::starts_run(entry) {
            self.earlier_runs = std::mem::take(&mut self.this_run).or(self.earlier_runs);
        }
    }
}

fn dollars<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    match Option::<f64>::deserialize(from)? {
        Some(usd) if usd < 0.0 => Err(serde::de::Error::custom("give an amount of 0 or more")),
        usd => Ok(usd),
    }
}
