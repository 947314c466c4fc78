//! Reads an HTTP error response.

use std::time::{Duration, SystemTime};

use reqwest::Response;
use reqwest::header::HeaderMap;
use seam_llm::code;
use seam_session::Failure;

const MAX_BODY_BYTES: usize = 64 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) async fn read(mut response: Response, place: &str) -> Failure {
    let mut body = Vec::new();
    let gather = async {
        while let (Ok(Some(bytes)), true) = (response.chunk().await, body.len() < MAX_BODY_BYTES) {
            body.extend(bytes);
        }
    };
    // The status says enough if the body never comes.
    let _ = tokio::time::timeout(BODY_TIMEOUT, gather).await;

    let status = response.status().as_u16();
    let mut failure = seam_wire::provider_failure(Some(status), &String::from_utf8_lossy(&body));
    failure.retry_after =
        retry_after(response.headers(), SystemTime::now()).or(failure.retry_after);
    match status {
        300..400 => {
            failure.message += &format!("; {place} redirects, so set the base URL to its target")
        }
        404 => {
            failure.message +=
                &format!("; check the model's name, and that {place} is the right URL")
        }
        // Some gateways say this while a payment is on its way.
        402 if response.headers().contains_key("retry-after") => {
            failure.code = code::RATE_LIMIT.into()
        }
        _ => {}
    }
    failure
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let until =
        |date| Some(httpdate::parse_http_date(date).ok()?.duration_since(now).unwrap_or_default());
    let milliseconds = header("retry-after-ms").and_then(seconds).map(|scaled| scaled / 1000);
    milliseconds
        .or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_comes_in_milliseconds_seconds_or_as_a_date() {
        for (name, value, expected) in [
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "1.5", Some(1500)),
            ("retry-after", "Thu, 01 Jan 1970 00:00:30 GMT", Some(30_000)),
            ("retry-after", "-1", None),
            ("retry-after", "1e400", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(
                retry_after(&headers, SystemTime::UNIX_EPOCH),
                expected.map(Duration::from_millis)
            );
        }
    }
}
