//! The menu that `/` and `@` open.

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use seam_client::Client;
use seam_session::{Failure, SessionId};

use super::Field;
use crate::para::{ACCENT, BOLD, DIM, Fit, PLAIN, Para};
use crate::screen::Frame;

const MAX_FILES: usize = 100_000;
const MAX_QUERY_BYTES: usize = 200;
const VISIBLE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Commands,
    Files,
}

/// A word to insert, and a note on it.
pub(crate) type Candidate = (String, String);

#[derive(Default)]
pub(crate) struct Completions {
    /// What is being completed, and the part of it that has been typed.
    word: Option<(Source, String)>,
    /// They are fetched anew for each word, since files and commands come and go.
    candidates: Vec<Candidate>,
    has_asked: bool,
    matches: Vec<usize>,
    highlighted: usize,
}

impl Completions {
    pub(crate) fn is_open(&self) -> bool {
        !self.matches.is_empty()
    }

    pub(crate) fn close(&mut self) {
        *self = Self::default();
    }

    /// Opens, narrows or closes the menu, by the word before the cursor.
    pub(super) fn follow(&mut self, field: &Field) {
        let (line, typed) = field.before_cursor();
        let last = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let word = match (last.strip_prefix('@'), last.strip_prefix('/')) {
            (Some(query), _) => Some((Source::Files, query.to_owned())),
            (_, Some(query)) if line == 0 && last == typed => {
                Some((Source::Commands, query.into()))
            }
            _ => None,
        };
        if word.as_ref().map(|it| it.0) != self.word.as_ref().map(|it| it.0) {
            self.close();
        }
        self.word = word;
        self.rank();
    }

    /// The candidates that have to be fetched, once for each word.
    pub(crate) fn wanted(&mut self) -> Option<Source> {
        let (source, _) = self.word.as_ref()?;
        (!std::mem::replace(&mut self.has_asked, true)).then_some(*source)
    }

    pub(crate) fn supply(&mut self, source: Source, candidates: Vec<Candidate>) {
        if self.word.as_ref().is_some_and(|(wanted, _)| *wanted == source) {
            self.candidates = candidates;
            self.rank();
        }
    }

    fn rank(&mut self) {
        let Some((source, query)) = &self.word else { return };
        let words = self.candidates.iter().map(|(word, _)| word.as_str());
        (self.matches, self.highlighted) = (best_matches(query, words), 0);
        // Enter runs the first command, so a slip of the finger must not find a distant one.
        if *source == Source::Commands {
            let (query, word) = (query.to_lowercase(), |at: &usize| &self.candidates[*at].0);
            self.matches.retain(|at| word(at).contains(&query));
            self.matches.sort_by_key(|at| (*word(at) != query, !word(at).starts_with(&query)));
        }
    }

    pub(super) fn step(&mut self, by: isize) {
        let count = self.matches.len();
        self.highlighted = (self.highlighted + count).saturating_add_signed(by) % count;
    }

    /// Puts the highlighted word in, and tells what it was.
    pub(super) fn accept(&mut self, field: &mut Field) -> Option<Source> {
        let (word, _) = &self.candidates[*self.matches.get(self.highlighted)?];
        let (source, query) = self.word.take()?;
        let word = if word.contains(' ') { format!("\"{word}\" ") } else { format!("{word} ") };
        field.replace_last(query.chars().count(), &word);
        self.close();
        Some(source)
    }

    pub(super) fn draw(&self, frame: &mut Frame) {
        let first = (self.highlighted + 1).saturating_sub(VISIBLE);
        for (row, at) in self.matches.iter().enumerate().skip(first).take(VISIBLE) {
            let (word, note) = &self.candidates[*at];
            let (lead, style) =
                if row == self.highlighted { ("› ", ACCENT.patch(BOLD)) } else { ("  ", PLAIN) };
            let para = Para::new(format!("{word:12} "), style).and(note, DIM);
            frame.add([para.led_by(format!("  {lead}"), style).fit(Fit::Clip)]);
        }
    }
}

/// The positions of the words that match `query` loosely, the best first.
pub(crate) fn best_matches<'a>(query: &str, words: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let query = text::head(query, MAX_QUERY_BYTES);
    let pattern = Pattern::parse(query, CaseMatching::Ignore, Normalization::Smart);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let mut scored = Vec::from_iter(words.enumerate().filter_map(|(position, word)| {
        Some((pattern.score(Utf32Str::new(word, &mut buffer), &mut matcher)?, position))
    }));
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, position)| position).collect()
}

/// The files below the working directory, in whichever world they are.
pub(crate) async fn files_of(
    client: &dyn Client,
    id: &SessionId,
) -> Result<Vec<Candidate>, Failure> {
    let names = client.files(id, MAX_FILES).await?;
    Ok(names.iter().map(|name| (name.to_string_lossy().into(), String::new())).collect())
}
