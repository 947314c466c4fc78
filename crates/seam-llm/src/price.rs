//! What a model's tokens cost.

use std::fmt;

use kernel::{Bail, Event};
use seam_session::Usage;
use serde::Serialize;

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rates {
    /// They apply to all of a request whose input has more tokens than this.
    pub above: u64,
    /// Input.
    pub input: f64,
    /// Output.
    pub output: f64,
    /// Input read from the cache.
    pub cache_read: Option<f64>,
    /// Input written to the cache.
    pub cache_write: Option<f64>,
}

/// A model's rates: the usual ones, and then those for ever longer input.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Price(pub Vec<Rates>);

impl Price {
    /// In US dollars; `None` if there are tokens of a kind that has no rate.
    pub fn of(&self, usage: &Usage) -> Option<f64> {
        let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
        let input = usage.input_tokens.saturating_add(cached);
        let rates = self.0.iter().rfind(|rates| input > rates.above).or(self.0.first())?;
        let kinds = [
            (usage.input_tokens, Some(rates.input)),
            (usage.output_tokens, Some(rates.output)),
            (usage.cache_read_tokens, rates.cache_read),
            (usage.cache_write_tokens, rates.cache_write),
        ];
        let used = kinds.into_iter().filter(|(tokens, _)| *tokens > 0);
        used.map(|(tokens, rate)| Some(tokens as f64 * rate? / 1e6)).sum()
    }
}

impl fmt::Display for Price {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.first().map_or(Ok(()), |it| write!(f, "${} in, ${} out", it.input, it.output))
    }
}

/// A listener that has a price for the model `PROVIDER/NAME` answers, and outranks the adapter.
pub struct PriceWanted(pub String);

impl Event for PriceWanted {
    const NAME: &'static str = "llm/price";
    type Mode = Bail;
    type Out = Price;
}
