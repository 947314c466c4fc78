//! The UI's own wordings. The English one is the key of its translation in `messages/`.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::LazyLock;

use crate::Lang;

static CHINESE: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    include_str!("../messages/zh.tsv").lines().filter_map(|line| line.split_once('\t')).collect()
});

impl Lang {
    /// A wording that ships with dsh, in this language.
    pub fn tr(self, english: &'static str) -> &'static str {
        match self {
            Self::English => english,
            Self::Chinese => CHINESE.get(english).copied().unwrap_or(english),
        }
    }

    /// The same, with a value in place of each `{name}`.
    pub fn tr_with(self, english: &'static str, values: &[(&str, &dyn Display)]) -> String {
        let value = |name: &str| {
            values.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string())
        };
        let parts = self.tr(english).split(['{', '}']).enumerate();
        parts
            .map(|(at, part)| value(part).filter(|_| at % 2 == 1).unwrap_or_else(|| part.into()))
            .collect()
    }

    /// `1 step` or `3 steps`, from the wording `{number} step(s)`.
    pub fn counted(self, english: &'static str, number: usize) -> String {
        let plural = if number == 1 { "" } else { "s" };
        self.tr_with(english, &[("number", &number)]).replace("(s)", plural)
    }

    /// A wording in English and in Chinese, for a title that is given before any page is asked for.
    pub fn both(english: &'static str) -> [&'static str; 2] {
        [english, Self::Chinese.tr(english)]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use super::*;

    fn sources(path: &Path) -> String {
        match path.read_dir() {
            Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
            Err(_) => std::fs::read_to_string(path).unwrap(),
        }
    }

    #[test]
    fn every_wording_has_a_translation_and_every_translation_a_use() {
        let crates = ["host-web", "ui-kit", "ui-session", "ui-settings", "ui-trajectory"];
        let code = String::from_iter(crates.map(|name| {
            sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../{name}/src")))
        }));
        let uses =
            regex::Regex::new(r#"(?:\.tr|\.tr_with|\.counted|Lang::both)\(\s*"([^"]*)""#).unwrap();
        let used = BTreeSet::from_iter(
            uses.captures_iter(&code).map(|found| found.get(1).unwrap().as_str()),
        );
        assert_eq!(used, CHINESE.keys().copied().collect());
        assert_eq!(Lang::Chinese.turn(3), "第 3 轮");
    }

    #[test]
    fn a_count_has_the_plural_that_its_language_needs() {
        let steps = |lang: Lang| [1, 2].map(|number| lang.counted("{number} step(s)", number));
        assert_eq!(steps(Lang::English), ["1 step", "2 steps"]);
        assert_eq!(steps(Lang::Chinese), ["1 步", "2 步"]);
    }
}
