//! Finds words in logs without parsing them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use aho_corasick::{AhoCorasick, BuildError, MatchKind};

const BLOCK_BYTES: usize = 128 * 1024;

pub(crate) struct Finder {
    words: AhoCorasick,
    buffer: Vec<u8>,
}

impl Finder {
    pub(crate) fn new(words: &[String]) -> Result<Self, BuildError> {
        // This kind of match can use the vector instructions.
        let words = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words)?;
        Ok(Self { buffer: vec![0; BLOCK_BYTES + words.max_pattern_len()], words })
    }

    pub(crate) fn is_in(&mut self, log: &Path) -> io::Result<bool> {
        let (mut file, mut kept) = (File::open(log)?, 0);
        loop {
            let end = kept + file.read(&mut self.buffer[kept..])?;
            let is_found = self.words.is_match(&self.buffer[..end]);
            if is_found || end == kept {
                return Ok(is_found);
            }
            // A word may lie across two blocks.
            kept = end.min(self.words.max_pattern_len());
            self.buffer.copy_within(end - kept..end, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_wherever_the_blocks_end() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut finder = Finder::new(&["needle".into()]).unwrap();
        for before in BLOCK_BYTES - 8..BLOCK_BYTES + 8 {
            for (word, is_there) in [("needle", true), ("needl", false)] {
                std::fs::write(&log, " ".repeat(before) + word).unwrap();
                assert_eq!(finder.is_in(log.path()).unwrap(), is_there, "{before}");
            }
        }
    }
}
