//! When a prompt is due.

use croner::parser::{CronParser, Seconds};
use jiff::civil::Time;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use kernel::Fault;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Exactly one of these is set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub(crate) struct Rule {
    #[serde(skip_serializing_if = "Option::is_none")]
    after_seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 60))]
    every_seconds: Option<u32>,
    /// Such as 2030-01-31T09:00:00+01:00.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<String>,
    /// Such as 09:30.
    #[serde(skip_serializing_if = "Option::is_none")]
    daily: Option<String>,
    /// Such as mon,thu 09:30.
    #[serde(skip_serializing_if = "Option::is_none")]
    weekly: Option<String>,
    /// Five fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    cron: Option<String>,
}

impl Rule {
    pub(crate) fn repeats(&self) -> bool {
        self.after_seconds.is_none() && self.at.is_none()
    }

    pub(crate) fn next(&self, now: &ZonedDateTime) -> Result<Timestamp, Fault> {
        let by_cron = |pattern: &str| -> Result<Timestamp, Fault> {
            let cron = CronParser::builder().seconds(Seconds::Disallowed).build().parse(pattern)?;
            Ok(cron.find_next_occurrence(now, false)?.timestamp())
        };
        let on_days = |days: &str, time: &str| {
            let time: Time = time.trim().parse()?;
            by_cron(&format!("{} {} * * {days}", time.minute(), time.hour()))
        };
        let Self { after_seconds, every_seconds, at, daily, weekly, cron } = self;
        let next = match (after_seconds, every_seconds, at, daily, weekly, cron) {
            (Some(wait), None, None, None, None, None)
            | (None, Some(wait), None, None, None, None) => {
                now.timestamp().checked_add(SignedDuration::from_secs((*wait).into()))?
            }
            (None, None, Some(at), None, None, None) => at.parse()?,
            (None, None, None, Some(time), None, None) => on_days("*", time)?,
            (None, None, None, None, Some(weekly), None) => {
                let (days, time) =
                    weekly.trim().rsplit_once(' ').ok_or("write weekly as: mon,thu 09:30")?;
                on_days(&days.replace(' ', ""), time)?
            }
            (None, None, None, None, None, Some(pattern)) => by_cron(pattern)?,
            _ => {
                return Err(
                    "give one of after_seconds, every_seconds, at, daily, weekly and cron".into()
                );
            }
        };
        // A repeating schedule that did not move on would fire in a loop.
        if next > now.timestamp() { Ok(next) } else { Err("that time is not in the future".into()) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_rule_gives_its_next_time_in_the_local_zone() {
        let friday: ZonedDateTime = "2030-01-04T10:00:00+02:00[+02:00]".parse().unwrap();
        let next =
            |rule| Rule::deserialize(rule).unwrap().next(&friday).map(|it| it.to_string()).ok();
        for (rule, expected) in [
            (json!({ "every_seconds": 90 }), "2030-01-04T08:01:30Z"),
            (json!({ "at": "2030-02-01T00:00:00+01:00" }), "2030-01-31T23:00:00Z"),
            (json!({ "daily": "10:00" }), "2030-01-05T08:00:00Z"),
            (json!({ "weekly": "mon, thu 09:30" }), "2030-01-07T07:30:00Z"),
            (json!({ "cron": "*/15 * * * *" }), "2030-01-04T08:15:00Z"),
        ] {
            assert_eq!(next(rule).as_deref(), Some(expected));
        }
        for bad in [
            json!({}),
            json!({ "at": "2020-01-01T00:00:00Z" }),
            json!({ "cron": "* * * * * *" }),
            json!({ "daily": "9", "cron": "" }),
        ] {
            assert_eq!(next(bad), None);
        }
    }
}
