//! How a model's window is shared out.

use std::collections::HashMap;

use parking_lot::Mutex;
use seam_llm::CallConfig;
use seam_session::Session;

use crate::Config;

/// The words after which providers' refusals give the window.
const BEFORE_THE_SIZE: [&str; 7] = [
    "context length (",
    "tokens allowed (",
    "should be [1 ",
    "maximum context length is ",
    "available context size (",
    "tokens > ",
    "context length of ",
];
/// No model has a smaller window, so a smaller number in a refusal means something else.
const MIN_TOKENS: u64 = 1024;

/// A window's marks, in tokens.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Window {
    /// All of it, less a margin for the error of our count.
    pub(crate) usable: u64,
    /// The input at which compaction starts.
    pub(crate) threshold: u64,
    /// The recent history that stays word for word.
    pub(crate) retained: u64,
    /// The summary's output cap.
    pub(crate) summary: u64,
    tokens: u64,
    wanted_cap: Option<u64>,
    /// The output that fits beside any input below the threshold.
    headroom: u64,
}

impl Window {
    pub(crate) fn new(tokens: u64, wanted_cap: Option<u64>, config: &Config) -> Self {
        let part = |ratio: f64| (tokens as f64 * ratio) as u64;
        let usable = part(0.97);
        let headroom = config.headroom_tokens.map_or(tokens / 4, |room| room.get().min(tokens / 2));
        let headroom = headroom.min(wanted_cap.unwrap_or(u64::MAX));
        let threshold = part(config.threshold_ratio).min(usable.saturating_sub(headroom));
        let retained = config.retain_tokens.unwrap_or(part(config.retain_ratio)).min(threshold / 3);
        let summary = config.max_tokens.get().min(tokens / 10).max(1);
        Self { usable, threshold, retained, summary, tokens, wanted_cap, headroom }
    }

    /// The output cap beside `input`. It falls to the headroom in one go rather than a little
    /// at each step, so that requests stay alike.
    pub(crate) fn cap(&self, input: u64) -> Option<u64> {
        let room = self.usable.saturating_sub(input);
        let fitting = |wanted: u64| match room {
            _ if wanted <= room => wanted,
            // Our count may be too high; the provider decides.
            0 => self.headroom.min(MIN_TOKENS),
            _ => self.headroom.min(room),
        };
        self.wanted_cap.map(|wanted| fitting(wanted).max(1))
    }

    /// The window to assume once a request of `asked` tokens was refused with `message`.
    pub(crate) fn after_refusal(&self, asked: u64, message: &str) -> u64 {
        let message = message.to_lowercase().replace(',', "");
        let stated = BEFORE_THE_SIZE.iter().find_map(|words| {
            let (_, rest) = message.split_once(words)?;
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok()
        });
        let explains = |stated: &u64| (MIN_TOKENS..self.tokens.min(asked)).contains(stated);
        let ceiling = stated.filter(|stated| *stated >= MIN_TOKENS).unwrap_or(u64::MAX);
        stated.filter(explains).unwrap_or((self.tokens.min(asked) / 10 * 7).min(ceiling))
    }
}

/// The windows that refusals have shown, by provider and model.
#[derive(Default)]
pub(crate) struct Learnt(Mutex<HashMap<(String, String), u64>>);

impl Learnt {
    pub(crate) fn of(session: &Session, model: &CallConfig) -> Option<u64> {
        session.local::<Self>().0.lock().get(&Self::key(model)).copied()
    }

    pub(crate) fn set(session: &Session, model: &CallConfig, tokens: u64) {
        session.local::<Self>().0.lock().insert(Self::key(model), tokens);
    }

    fn key(model: &CallConfig) -> (String, String) {
        (model.provider.clone(), model.model.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(tokens: u64, cap: u64) -> Window {
        Window::new(tokens, Some(cap), &Config::default())
    }

    #[test]
    fn the_cap_shrinks_to_fit_beside_the_input() {
        let window = window(1_048_576, 256_000);
        assert_eq!(window.cap(1000), Some(256_000));
        assert!(window.threshold + 256_000 < 1_048_576);
        assert_eq!(window.cap(795_000), Some(222_118));
    }

    #[test]
    fn every_window_has_room_for_output_and_a_summary_at_its_threshold() {
        for tokens in (13..=20).map(|power| 1 << power) {
            for wanted in [100, 8192, 256_000] {
                let window = window(tokens, wanted);
                let cap = window.cap(window.threshold).unwrap();
                assert!(cap >= wanted.min(tokens / 4), "{window:?}");
                assert!(window.threshold + cap.max(window.summary) < tokens, "{window:?}");
                assert!(window.threshold > tokens / 10 * 7, "{window:?}");
            }
        }
    }

    #[test]
    fn a_refusal_gives_its_window_or_else_shrinks_ours() {
        let window = window(1_000_000, 1000);
        for (message, expected) in [
            ("This model's maximum context length is 40,000 tokens. However", 40_000),
            ("request (9021 tokens) exceeds the available context size (8192 tokens)", 8192),
            ("prompt is too long: 110000 tokens > 64000 maximum", 64_000),
            ("Your input exceeds the context window of this model", 70_000),
            ("maximum context length is 200000 tokens", 70_000),
            ("maximum context length is 3 tokens", 70_000),
        ] {
            assert_eq!(window.after_refusal(100_000, message), expected, "{message}");
        }
    }
}
