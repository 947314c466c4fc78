//! Finds in a provider's error how long it asks us to wait.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use crate::errors::pattern;

const AMOUNT: &str = r"([0-9]+(?:\.[0-9]+)?) ?(ms|milli|h|m|s)[a-z]*";
static PART: LazyLock<Regex> = LazyLock::new(|| pattern(AMOUNT));
static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        "(?:again|retry|wait|resets?)(?: in| after| for)?(?: about)? ((?:{AMOUNT} ?)+)"
    ))
});

/// `error` is the innermost error object, and `words` its message in lower case.
pub(crate) fn wait(error: &Value, words: &str) -> Option<Duration> {
    let details = error["details"].as_array().into_iter().flatten();
    let fields =
        ["/retry_after", "/retryAfter", "/retry_after_seconds", "/metadata/retry_after_seconds"];
    let seconds = fields.iter().find_map(|path| error.pointer(path)?.as_f64());
    let delay = details.filter_map(|detail| detail["retryDelay"].as_str()).find_map(span);
    // Google rounds the field down, and has the exact wait in the sentence.
    let said = SENTENCE.captures(words).and_then(|found| span(&found[1]));
    Duration::try_from_secs_f64([seconds, delay, said].into_iter().flatten().reduce(f64::max)?).ok()
}

/// The seconds of a text such as `1m30.5s`.
fn span(text: &str) -> Option<f64> {
    let seconds = |part: regex::Captures| {
        let unit = match &part[2] {
            "h" => 3600.0,
            "m" => 60.0,
            "s" => 1.0,
            _ => 0.001,
        };
        Some(part[1].parse::<f64>().ok()? * unit)
    };
    PART.captures_iter(text).filter_map(seconds).reduce(|a, b| a + b)
}
