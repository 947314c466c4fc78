//! Server-sent events. It works on bytes, since a read can end inside a character or a CRLF.

/// One event.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// Its `data:` lines.
    Data(String),
    /// Some servers send an `error:` field in place of `data:`.
    Error(String),
}

/// Reads one stream.
#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    data: Option<String>,
    after_carriage_return: bool,
    is_of_lines: bool,
}

impl Parser {
    /// For a stream in which each line is the data of one event.
    pub fn of_lines() -> Self {
        Self { is_of_lines: true, ..Self::default() }
    }

    /// The size of the event that is not complete yet.
    pub fn held_bytes(&self) -> usize {
        self.line.len() + self.data.as_ref().map_or(0, String::len)
    }

    /// The events that `bytes` completes.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let completes_crlf = self.after_carriage_return && end == 0 && bytes[0] == b'\n';
            self.after_carriage_return = bytes[end] == b'\r';
            if !completes_crlf {
                self.line.extend(&bytes[..end]);
                events.extend(self.end_line());
            }
            bytes = &bytes[end + 1..];
        }
        self.after_carriage_return &= bytes.is_empty();
        self.line.extend(bytes);
        events
    }

    /// The last event, if the stream ends without the blank line after it.
    pub fn finish(&mut self) -> Option<Event> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<Event> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        if self.is_of_lines {
            return (!line.trim().is_empty()).then(|| Event::Data(line.into()));
        } else if line.is_empty() {
            return self.data.take().filter(|data| !data.trim().is_empty()).map(Event::Data);
        }
        let (field, value) = text::without_bom(&line).split_once(':')?;
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field, &mut self.data) {
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", None) => self.data = Some(value.into()),
            ("error", _) => return Some(Event::Error(value.into())),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(pieces: &[&[u8]]) -> Vec<Event> {
        let mut parser = Parser::default();
        let mut events: Vec<_> = pieces.iter().flat_map(|piece| parser.feed(piece)).collect();
        events.extend(parser.finish());
        events
    }

    #[test]
    fn every_line_ending_and_field_is_read() {
        let stream =
            "\u{feff}data: a\r\ndata:深\r\n\r\n: ping\n\nevent: x\rdata: b\r\rerror: e\n\ndata: c";
        let data = |text: &str| Event::Data(text.into());
        assert_eq!(
            parse(&[stream.as_bytes()]),
            [data("a\n深"), data("b"), Event::Error("e".into()), data("c")]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_split_of_the_bytes_does_not_matter(
            bytes in prop::string::bytes_regex(r"(data: |error:|: |\r|\n|\r\n|深|😀|(?-u:.)){0,60}").unwrap(),
            size in 1..9usize,
        ) {
            prop_assert_eq!(parse(&bytes.chunks(size).collect::<Vec<_>>()), parse(&[&bytes]));
        }
    }
}
