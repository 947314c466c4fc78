//! A server with no parser for reasoning leaves it at the start of the text, in tags.

use std::mem::take;

use seam_llm::Chunk;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub(crate) struct ThinkTags {
    place: Place,
    /// Text that may turn out to be part of a tag.
    held: String,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Inside,
    /// In the blank lines between the closing tag and the answer.
    Gap,
    Answer,
}

impl ThinkTags {
    pub(crate) fn split(&mut self, more: &str) -> Vec<Chunk> {
        self.held += more;
        let mut reasoning = String::new();
        if self.place == Place::Start {
            match self.held.trim_start() {
                start if start.starts_with(OPEN) => {
                    (self.held, self.place) = (start[OPEN.len()..].into(), Place::Inside)
                }
                start if OPEN.starts_with(start) => {}
                _ => self.place = Place::Answer,
            }
        }
        if self.place == Place::Inside {
            if let Some((before, after)) = self.held.split_once(CLOSE) {
                (reasoning, self.held, self.place) = (before.into(), after.into(), Place::Gap);
            } else {
                let unsure = self.held.rfind('<').filter(|at| CLOSE.starts_with(&self.held[*at..]));
                reasoning = self.held.drain(..unsure.unwrap_or(self.held.len())).collect();
            }
        }
        if self.place == Place::Gap && !self.held.trim_start().is_empty() {
            (self.held, self.place) = (self.held.trim_start().into(), Place::Answer);
        }
        let reasoning = (!reasoning.is_empty()).then_some(Chunk::Reasoning(reasoning));
        let answer = if self.place == Place::Answer { self.rest() } else { None };
        reasoning.into_iter().chain(answer).collect()
    }

    /// What is still held back.
    pub(crate) fn rest(&mut self) -> Option<Chunk> {
        let held = Some(take(&mut self.held)).filter(|held| !held.is_empty())?;
        match self.place {
            Place::Start | Place::Answer => Some(Chunk::Text(held)),
            Place::Inside => Some(Chunk::Reasoning(held)),
            Place::Gap => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leading_tags_count_wherever_the_text_is_cut() {
        for (text, expected) in [
            ("\n<think>a <b</think>\n\nc </think>", ["a <b", "c </think>"]),
            ("<think>a</thi", ["a</thi", ""]),
            ("use <think> tags", ["", "use <think> tags"]),
            (" <thin", ["", " <thin"]),
        ] {
            for size in 1..=text.len() {
                let mut tags = ThinkTags::default();
                let pieces =
                    text.as_bytes().chunks(size).map(|piece| str::from_utf8(piece).unwrap());
                let chunks: Vec<_> = pieces.flat_map(|piece| tags.split(piece)).collect();
                let mut found = [String::new(), String::new()];
                for chunk in chunks.into_iter().chain(tags.rest()) {
                    match chunk {
                        Chunk::Reasoning(more) => found[0] += &more,
                        Chunk::Text(more) => found[1] += &more,
                        other => panic!("{other:?}"),
                    }
                }
                assert_eq!(found, expected);
            }
        }
    }
}
