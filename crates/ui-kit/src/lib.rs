//! The pieces that the web UI is drawn with. Each takes text from anywhere, and none lets that
//! text become markup or load anything.

mod code;
mod figures;
mod icon;
mod invariant;
mod markdown;
mod math;
mod messages;
mod widgets;

pub use code::{code, diff, diff_between, json, plain, whole};
pub use figures::{count, duration, money, percent};
pub use icon::Icon;
pub use markdown::markdown;
pub use widgets::{Tone, badge, callout, empty, fold, hidden, options, sentence, url};

/// A language of the UI.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Lang {
    /// English.
    #[default]
    English,
    /// Simplified Chinese.
    Chinese,
}

impl Lang {
    /// The language for a tag such as `zh-CN`.
    pub fn of(tag: &str) -> Self {
        if tag.starts_with("zh") { Self::Chinese } else { Self::English }
    }

    /// Its tag.
    pub fn code(self) -> &'static str {
        self.t("en", "zh")
    }

    /// Picks one of two wordings, for a plugin that has no message file.
    pub fn t<T>(self, english: T, chinese: T) -> T {
        match self {
            Self::English => english,
            Self::Chinese => chinese,
        }
    }

    /// `Turn 3`.
    pub fn turn(self, turn: u32) -> String {
        self.tr_with("Turn {turn}", &[("turn", &turn)])
    }

    /// Why something cannot be done while `row` is off.
    pub fn needs_row(self, row: &str) -> String {
        self.tr_with(
            "This needs the row {row}. Turn it on in the settings, under Plugins.",
            &[("row", &row)],
        )
    }
}
