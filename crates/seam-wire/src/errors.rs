//! Reads the many shapes of a provider's error into one code.

use seam_llm::code;
use seam_session::Failure;
use serde_json::Value;

use std::sync::LazyLock;

use regex::Regex;

const MAX_MESSAGE_BYTES: usize = 1000;
const MAX_READ_BYTES: usize = 16 * 1024;

const QUOTA_SIGNS: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "exceeded your current quota",
    "spend_limit",
    "credit balance",
    "quota exhausted",
    "billing_hard_limit",
];
const RATE_SIGNS: &[&str] = &["rate limit", "rate_limit", "too many requests"];
const PER_MINUTE_SIGNS: &[&str] =
    &["per min", "perminute", "per_minute", "per-minute", "per second"];
const OVERFLOW_SIGNS: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "request_too_large",
    "maximum context length",
    "available context size",
    "maximum prompt length",
    "reduce the length",
];
const REJECTED_CALL_SIGNS: &[&str] = &[
    "tool_use_failed",
    "output_parse_failed",
    "error parsing tool call",
    "failed to parse tool call",
];
/// What else is refused for its size, and is not cured by a shorter history.
const OTHER_EXCESSES: &[&str] = &["image", "tools[", "tools.", "description"];

static OVERFLOW: LazyLock<Regex> = LazyLock::new(|| {
    let (what, excess) =
        ("input|prompt|context|conversation|messages", "exceed|(longer|greater|larger|more) than");
    pattern(&format!(
        r"({what}).{{0,60}}(too (long|large|big)|{excess}|length should be)|({excess}|too many|too long).{{0,50}}(context|token|window|max.{{0,12}}length)"
    ))
});
static OUTPUT_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"max_?(completion_|output_?|new_)?tokens.{0,80}(too large|less than|at most|exceed|range|above|maximum|<=| > )|range of max_tokens|maximum tokens you requested",
    )
});

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant, and tested")
}

/// The error object in `body`, and its message.
fn unwrapped(body: &str) -> (Value, String) {
    let json: Value = serde_json::from_str(&text::mend_surrogates(body)).unwrap_or_default();
    let json = json.get(0).unwrap_or(&json);
    let paths = ["/error/message", "/message", "/error", "/detail", "/errors/0/message"];
    let words = paths.iter().find_map(|path| json.pointer(path)?.as_str()).unwrap_or(body);
    (json.get("error").filter(|it| it.is_object()).unwrap_or(json).clone(), words.into())
}

/// The failure for an error `body`, sent with an HTTP `status` or inside a stream.
pub fn provider_failure(status: Option<u16>, body: &str) -> Failure {
    let (error, mut words) = unwrapped(body);
    let wrapped = &error["metadata"]["raw"];
    if !wrapped.is_null() {
        let (_, cause) =
            unwrapped(&wrapped.as_str().map_or_else(|| wrapped.to_string(), Into::into));
        let by = error["metadata"]["provider_name"].as_str().map(|name| format!(" ({name})"));
        words = format!("{words}{}: {cause}", by.unwrap_or_default());
    }
    let inner_status =
        ["code", "status_code"].iter().find_map(|key| error[key].as_u64().filter(|it| *it < 600));
    let said = text::head(&words, MAX_READ_BYTES).to_lowercase();
    let retry_after = crate::waits::wait(&error, &said);
    let code =
        sort(status.map(u64::from).or(inner_status), &error, &said, body, retry_after.is_some());
    let words = text::excerpt(&words, MAX_MESSAGE_BYTES);
    let mut failure = match status {
        Some(status) => Failure::new(code, format!("{words} (HTTP {status})").trim()),
        None => Failure::new(code, words),
    };
    (failure.status, failure.retry_after) = (status, retry_after);
    failure
}

fn sort(
    status: Option<u64>,
    error: &Value,
    said: &str,
    body: &str,
    has_wait: bool,
) -> &'static str {
    let whole = text::head(body, MAX_READ_BYTES).to_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| whole.contains(sign));
    let is_daily = error["details"].to_string().contains("PerDay");
    // Whatever else it says, a refusal that sets two counts of tokens side by side is about length.
    let numbers = said.split_whitespace().filter(|word| {
        word.trim_matches(|c: char| c.is_ascii_punctuation())
            .parse::<u32>()
            .is_ok_and(|it| it >= 1000)
    });
    let compares_counts =
        status.is_some_and(|it| it < 500) && said.contains("token") && numbers.count() >= 2;
    let is_too_long = || {
        (compares_counts || OVERFLOW.is_match(said))
            && !OTHER_EXCESSES.iter().any(|it| said.contains(it))
    };
    match status {
        Some(402) if said.contains("fewer max_tokens") => code::OUTPUT_LIMIT_REFUSED,
        Some(402) => code::QUOTA,
        Some(413) => code::CONTEXT_WINDOW_EXCEEDED,
        // No wait helps a request that is larger than the limit for a minute.
        Some(429) if said.starts_with("request too large") => code::CONTEXT_WINDOW_EXCEEDED,
        Some(429) if is_daily => code::QUOTA,
        Some(429) if has_wait || shows(PER_MINUTE_SIGNS) => code::RATE_LIMIT,
        // These two quote what the model or the user wrote, whose words must not decide.
        _ if error.get("failed_generation").is_some() => code::REJECTED_CALL,
        _ if error["metadata"].get("flagged_input").is_some() => code::INVALID_REQUEST,
        _ if shows(QUOTA_SIGNS) => code::QUOTA,
        Some(429) => code::RATE_LIMIT,
        Some(401 | 403) => code::AUTH,
        Some(408) => code::TIMEOUT,
        _ if shows(&["api_key_invalid"]) => code::AUTH,
        _ if shows(REJECTED_CALL_SIGNS) => code::REJECTED_CALL,
        _ if shows(RATE_SIGNS) => code::RATE_LIMIT,
        _ if shows(OVERFLOW_SIGNS) => code::CONTEXT_WINDOW_EXCEEDED,
        _ if OUTPUT_LIMIT.is_match(said)
            && !["context length", "context limit", "input", "prompt"]
                .iter()
                .any(|it| said.contains(it)) =>
        {
            code::OUTPUT_LIMIT_REFUSED
        }
        // Go's words for a timeout.
        _ if said.contains("deadline exceeded") => code::SERVER,
        _ if is_too_long() => code::CONTEXT_WINDOW_EXCEEDED,
        Some(300..500) => code::INVALID_REQUEST,
        None if shows(&["authentication_error"]) => code::AUTH,
        None if shows(&["invalid_request_error", "invalid_prompt", "invalid_image"]) => {
            code::INVALID_REQUEST
        }
        _ => code::SERVER,
    }
}

/// The failure for a reply that the provider has withheld.
pub fn filtered() -> Failure {
    Failure::new(code::CONTENT_FILTER, "the provider's filter withheld the reply")
}

/// The failure for a setting that the wire cannot carry.
pub fn unsupported(cause: impl ToString) -> Failure {
    Failure::new(code::UNSUPPORTED_OPTION, cause)
}

/// The failure for an event that does not follow the protocol.
pub fn malformed(data: &str, error: &serde_json::Error) -> Failure {
    let message =
        format!("cannot read the provider's event `{}`: {error}", text::excerpt(data, 200));
    Failure::new(code::MALFORMED_RESPONSE, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_told_apart_by_status_and_words() {
        for (status, body, expected) in [
            (Some(429), r#"{"error":{"message":"slow down"}}"#, code::RATE_LIMIT),
            (Some(429), r#"{"error":{"message":"x","code":"insufficient_quota"}}"#, code::QUOTA),
            (Some(429), "Rate limit: maximum context length per minute", code::RATE_LIMIT),
            (
                Some(500),
                r#"{"error":{"type":"exceed_context_size_error"}}"#,
                code::CONTEXT_WINDOW_EXCEEDED,
            ),
            (Some(400), "This model's Maximum Context Length is 9", code::CONTEXT_WINDOW_EXCEEDED),
            (Some(422), "bad", code::INVALID_REQUEST),
            (Some(502), "<html>", code::SERVER),
            (None, r#"{"error":{"type":"overloaded_error"}}"#, code::SERVER),
            (None, r#"{"error":{"code":401,"message":"no"}}"#, code::AUTH),
        ] {
            assert_eq!(provider_failure(status, body).code, expected, "{body}");
        }
    }
}
