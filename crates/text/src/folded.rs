//! A program's output as a terminal would leave it: without colours, and with each line that it
//! has redrawn in its last state. Only the two ends of long output are kept.

const ESCAPE: u8 = 0x1b;
/// A terminal has no more lines for a program to go back to.
const MAX_LINES_UP: usize = 200;

/// The start and the end of a text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ends {
    /// The start; all of it, if nothing is skipped.
    pub start: String,
    /// How many bytes lie between the two.
    pub skipped: u64,
    /// The end.
    pub end: String,
}

impl Ends {
    /// Whether the whole text is here, in at most `bytes`.
    pub fn fits(&self, bytes: usize) -> bool {
        self.skipped == 0 && self.start.len() <= bytes
    }

    /// The length of the whole text.
    pub fn bytes(&self) -> u64 {
        (self.start.len() + self.end.len()) as u64 + self.skipped
    }

    /// About `bytes` of it, cut between lines where that costs little. `remark` goes into the mark for the rest.
    pub fn within(&self, bytes: usize, remark: &str) -> String {
        if self.fits(bytes) {
            return self.start.clone();
        }
        let end = if self.skipped == 0 { &self.start } else { &self.end };
        let (start, end) = (crate::head(&self.start, bytes / 2), crate::tail(end, bytes / 2));
        let start =
            start.rfind('\n').filter(|at| *at > start.len() / 2).map_or(start, |at| &start[..at]);
        let end = end.find('\n').filter(|at| *at < end.len() / 2).map_or(end, |at| &end[at + 1..]);
        let omitted = self.bytes() - (start.len() + end.len()) as u64;
        format!("{start}\n[... {omitted} bytes omitted{remark} ...]\n{end}")
    }
}

#[derive(Default, Clone, Copy)]
enum State {
    #[default]
    Text,
    Escape,
    /// In a control sequence, with its number so far.
    Control(usize),
    /// In a title or a link, which a bell or another escape ends.
    Command,
}

/// Takes in output in pieces of any size.
#[derive(Default, Clone)]
pub struct Folded {
    half: usize,
    bytes: Vec<u8>,
    /// How many bytes have been taken out, after the first `half`.
    skipped: u64,
    state: State,
    /// Whether the next text replaces the line.
    is_at_margin: bool,
    /// The lines under the cursor, nearest last.
    below: Vec<Vec<u8>>,
}

impl Folded {
    /// It keeps at least `bytes`, half at each end.
    pub fn new(bytes: usize) -> Self {
        Self { half: bytes / 2, ..Self::default() }
    }

    /// All of `text`, folded.
    pub fn whole(text: &str) -> String {
        let mut folded = Self::new(text.len());
        folded.push(text.as_bytes());
        folded.take(true).start
    }

    /// Takes in more.
    pub fn push(&mut self, mut more: &[u8]) {
        while let [first, rest @ ..] = more {
            let plain = match self.state {
                State::Text if self.below.is_empty() && !self.is_at_margin => {
                    memchr::memchr3(ESCAPE, b'\r', 0x08, more).unwrap_or(more.len())
                }
                _ => 0,
            };
            self.bytes.extend(&more[..plain]);
            if plain == 0 {
                self.take_in(*first);
            }
            more = if plain == 0 { rest } else { &more[plain..] };
            if self.bytes.len() > self.half.saturating_mul(4) {
                self.skipped +=
                    self.bytes.drain(self.half..self.bytes.len() - self.half).len() as u64;
            }
        }
    }

    /// Whether what has not been taken yet has `text`.
    pub fn contains(&self, text: &str) -> bool {
        memchr::memmem::find(&self.bytes, text.as_bytes()).is_some()
    }

    /// What has come since the last call. Half a character at the end waits, unless the output `is_over`.
    pub fn take(&mut self, is_over: bool) -> Ends {
        (0..self.below.len()).for_each(|_| self.go_down());
        let mut bytes = std::mem::take(&mut self.bytes);
        let unfinished = bytes
            .utf8_chunks()
            .last()
            .filter(|_| !is_over)
            .map_or(0, |chunk| chunk.invalid().len());
        self.bytes = bytes.split_off(bytes.len() - unfinished);
        let (start, end) =
            bytes.split_at(if self.skipped > 0 { self.half.min(bytes.len()) } else { bytes.len() });
        let [start, end] =
            [start, end].map(|part| String::from_utf8_lossy(part).replace('\0', "\u{fffd}"));
        Ends { start, skipped: std::mem::take(&mut self.skipped), end }
    }

    /// No sequence goes on past a line, so a stray escape hides little.
    fn take_in(&mut self, byte: u8) {
        match (std::mem::take(&mut self.state), byte) {
            (_, b'\n') => self.go_down(),
            (_, ESCAPE) => self.state = State::Escape,
            (State::Text, b'\r') => self.is_at_margin = true,
            (State::Text, 0x08) => {
                let is_in_line = self.bytes.len() > self.floor();
                self.bytes.pop_if(|last| is_in_line && last.is_ascii() && *last != b'\n');
            }
            (State::Text, _) => {
                if std::mem::take(&mut self.is_at_margin) {
                    self.cut_line();
                }
                self.bytes.push(byte);
            }
            (State::Escape, b'[') => self.state = State::Control(0),
            (State::Escape, b']') => self.state = State::Command,
            (State::Escape, b' '..=b'/') => self.state = State::Escape,
            (State::Command, 0x07) | (State::Escape, _) => {}
            (State::Command, _) => self.state = State::Command,
            (State::Control(number), b'0'..=b'9') => {
                self.state =
                    State::Control((number * 10 + usize::from(byte - b'0')).min(MAX_LINES_UP))
            }
            (State::Control(number), b' '..=b'?') => self.state = State::Control(number),
            (State::Control(number), _) => self.obey(byte, number),
        }
    }

    fn obey(&mut self, action: u8, number: usize) {
        match action {
            b'A' | b'F' => (0..number.max(1)).for_each(|_| self.go_up()),
            b'B' | b'E' => (0..number.max(1).min(self.below.len())).for_each(|_| self.go_down()),
            b'G' if number <= 1 => self.is_at_margin = true,
            b'K' if number > 0 || self.is_at_margin => drop(self.cut_line()),
            b'J' if number == 0 => {
                self.below.clear();
                self.obey(b'K', 0);
            }
            _ => {}
        }
    }

    /// What is before this has a gap after it, and cannot be redrawn.
    fn floor(&self) -> usize {
        if self.skipped > 0 { self.half } else { 0 }
    }

    fn cut_line(&mut self) -> Vec<u8> {
        let start = memchr::memrchr(b'\n', &self.bytes).map_or(0, |at| at + 1);
        self.bytes.split_off(start.max(self.floor()).min(self.bytes.len()))
    }

    fn go_up(&mut self) {
        if self.below.len() < MAX_LINES_UP
            && memchr::memrchr(b'\n', &self.bytes).is_some_and(|at| at >= self.floor())
        {
            let line = self.cut_line();
            self.below.push(line);
            self.bytes.pop();
            self.is_at_margin = true;
        }
    }

    fn go_down(&mut self) {
        let next = self.below.pop();
        self.is_at_margin = next.is_some();
        self.bytes.push(b'\n');
        self.bytes.extend(next.unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_what_a_terminal_would_show_however_it_is_split() {
        for (output, shown) in [
            ("\x1b[1;31mred\x1b[0m\r\nnext\r\n", "red\nnext\n"),
            ("kept\n10%\r50%\r100%\r", "kept\n100%"),
            ("a 1\nb 1\n\x1b[2A\x1b[Ka 2\n\x1b[1Bdone", "a 2\nb 1\ndone"),
            ("one\ntwo\n\x1b[2F\x1b[Jonly\n", "only\n"),
            ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x07 |\x08/ é", "link / é"),
            ("stray \x1b]x\nseen", "stray \nseen"),
        ] {
            let mut folded = Folded::new(1000);
            output.bytes().for_each(|byte| folded.push(&[byte]));
            assert_eq!((&*folded.take(true).start, &*Folded::whole(output)), (shown, shown));
        }
    }

    #[test]
    fn long_output_keeps_both_ends_and_counts_the_rest() {
        let mut folded = Folded::new(20);
        (0..1000).for_each(|number| folded.push(format!("{number:03}\n").as_bytes()));
        assert_eq!(
            folded.take(true).within(20, ""),
            "000\n001\n[... 3985 bytes omitted ...]\n998\n999\n"
        );
    }
}
