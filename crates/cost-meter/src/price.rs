//! The price of a model.

use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::Offset;

/// US dollars per million tokens.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Price {
    /// The day on which it was looked up.
    #[expect(dead_code, reason = "it is for the person who reads the table")]
    as_of: Option<String>,
    /// Input.
    input: f64,
    /// Output.
    output: f64,
    /// Input read from the cache.
    cache_read: Option<f64>,
    /// Input written to the cache.
    cache_write: Option<f64>,
    /// A discount outside the busy hours.
    off_peak: Option<OffPeak>,
}

#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct OffPeak {
    /// What the prices are multiplied by.
    factor: f64,
    /// The hours of the day, in UTC, that have the full price from Monday to Friday.
    peak_hours: Vec<i8>,
}

impl Price {
    pub(crate) fn is_valid(&self) -> bool {
        let factor = self.off_peak.as_ref().map(|off_peak| off_peak.factor);
        let rates =
            [Some(self.input), Some(self.output), self.cache_read, self.cache_write, factor];
        rates.into_iter().flatten().all(|rate| rate >= 0.0)
    }

    pub(crate) fn at(&self, when: Timestamp) -> seam_llm::Price {
        let when = Offset::UTC.to_datetime(when);
        let is_weekend = matches!(when.weekday(), Weekday::Saturday | Weekday::Sunday);
        let discount = self
            .off_peak
            .as_ref()
            .filter(|off| is_weekend || !off.peak_hours.contains(&when.hour()));
        let now = |rate: f64| rate * discount.map_or(1.0, |off_peak| off_peak.factor);
        seam_llm::Price(vec![seam_llm::Rates {
            above: 0,
            input: now(self.input),
            output: now(self.output),
            cache_read: self.cache_read.map(now),
            cache_write: self.cache_write.map(now),
        }])
    }
}

#[cfg(test)]
mod tests {
    use seam_session::Usage;

    use super::*;

    #[test]
    fn each_kind_of_token_has_its_rate_and_each_hour_its_factor() {
        let off_peak = Some(OffPeak { factor: 0.5, peak_hours: vec![1, 2] });
        let price = Price {
            as_of: None,
            input: 2.0,
            output: 8.0,
            cache_read: Some(0.5),
            cache_write: None,
            off_peak,
        };
        let mut usage = Usage {
            input_tokens: 1_000_000,
            output_tokens: 500_000,
            cache_read_tokens: 4_000_000,
            ..Usage::default()
        };
        let at = |usage: &Usage, time: &str| price.at(time.parse().unwrap()).of(usage);
        assert_eq!(at(&usage, "2026-12-21T02:59:00Z"), Some(8.0));
        assert_eq!(at(&usage, "2026-12-21T03:00:00Z"), Some(4.0));
        assert_eq!(at(&usage, "2026-12-20T02:00:00Z"), Some(4.0));
        usage.cache_write_tokens = 1;
        assert_eq!(at(&usage, "2026-12-21T02:00:00Z"), None);
    }
}
