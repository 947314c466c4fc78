//! A patch file's text, and problems that point into it.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// The size of the largest patch file.
pub const MAX_PATCH_BYTES: usize = 256 * 1024;

/// Something wrong with the configuration, in words for the user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    words: String,
    /// The setting whose value is at fault, as in `config.rules`, and what is wrong with it.
    pub setting: Option<(String, String)>,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words)
    }
}

impl std::error::Error for Problem {}

impl From<String> for Problem {
    fn from(words: String) -> Self {
        Self { words, setting: None }
    }
}

/// One or more problems, a line each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problems(pub Vec<Problem>);

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(|problem| &*problem.words).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Problems {}

/// A place in a patch file, as the keys and list indexes that lead to it.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub(crate) file: Arc<str>,
    text: Arc<str>,
    path: Vec<String>,
}

impl Origin {
    pub(crate) fn new(file: &str, text: &str) -> Self {
        Self { file: file.into(), text: text.into(), path: Vec::new() }
    }

    pub(crate) fn at(&self, step: impl ToString) -> Self {
        self.below(&[step.to_string()])
    }

    pub(crate) fn below(&self, steps: &[String]) -> Self {
        Self { path: [&self.path, steps].concat(), ..self.clone() }
    }

    pub(crate) fn is_written(&self) -> bool {
        self.line_of(&self.path).is_some()
    }

    /// Names the line of this place, or else of the nearest enclosing one that is written.
    pub(crate) fn problem(&self, message: impl fmt::Display) -> Problem {
        let line = (0..=self.path.len()).rev().find_map(|depth| self.line_of(&self.path[..depth]));
        Problem::from(format!("{}:{}: {message}", self.file, line.unwrap_or(1)))
    }

    /// The YAML library gives positions only with errors, so this provokes one at `path`.
    fn line_of(&self, path: &[String]) -> Option<usize> {
        let stopped =
            Seek(path).deserialize(serde_yaml::Deserializer::from_str(&self.text)).err()?;
        stopped.to_string().contains(ARRIVED).then(|| Some(stopped.location()?.line()))?
    }
}

const ARRIVED: &str = "the place that was sought";

/// Refuses whatever it is shown.
struct Stop;

impl Visitor<'_> for Stop {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(ARRIVED)
    }
}

struct Seek<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        if self.0.is_empty() { input.deserialize_any(Stop) } else { input.deserialize_any(self) }
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a mapping")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for _ in 0..self.0[0].parse().unwrap_or(0) {
            items.next_element::<IgnoredAny>()?;
        }
        items.next_element_seed(Seek(&self.0[1..])).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            if key == self.0[0] {
                return entries.next_value_seed(Seek(&self.0[1..]));
            }
            entries.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
