//! Markdown as it arrives. What can no longer change is handed out, so only the last block, or the
//! last item or line of one, is ever drawn again.

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use super::highlight::Highlighter;
use super::markdown::{parser, render};
use crate::para::{Fit, PLAIN, Para};

/// A longer block is handed out as far as it has come.
const MAX_OPEN_BYTES: usize = 8 * 1024;

#[derive(Default)]
pub(super) struct Stream {
    open: String,
    /// Inside a block of code: its fence, and its colours so far.
    code: Option<(String, Highlighter)>,
    /// Whether what is open goes on from what has been handed out, with no gap.
    is_continued: bool,
}

impl Stream {
    pub(super) fn push(&mut self, more: &str) -> Vec<Para> {
        let mut settled = Vec::new();
        for piece in more.split_inclusive('\n') {
            self.open += piece;
            if piece.ends_with('\n') {
                self.settle(&mut settled);
            }
        }
        settled
    }

    pub(super) fn finish(mut self) -> Vec<Para> {
        let mut settled = if self.open.is_empty() { Vec::new() } else { self.push("\n") };
        settled.extend(self.block(&self.open));
        settled
    }

    pub(super) fn preview(&self) -> Vec<Para> {
        let open = text::tail(&self.open, MAX_OPEN_BYTES);
        match self.code {
            Some(_) => vec![Para::new(open, PLAIN).fit(Fit::Exact)],
            None => self.block(open),
        }
    }

    fn block(&self, source: &str) -> Vec<Para> {
        let mut paras = render(source);
        if !paras.is_empty() && !self.is_continued {
            paras.insert(0, Para::default());
        }
        paras
    }

    /// The open text has just gained a whole line.
    fn settle(&mut self, settled: &mut Vec<Para>) {
        if let Some((fence, highlighter)) = &mut self.code {
            let line = std::mem::take(&mut self.open);
            let (line, mark) = (line.trim_end_matches(['\r', '\n']), &fence[..1]);
            match line.trim().strip_prefix(&**fence) {
                Some(rest) if rest.trim_start_matches(mark).is_empty() => self.code = None,
                _ => settled.push(highlighter.line(line)),
            }
            return;
        }
        let LastPart { start, is_later_item, fence_info } = last_part(&self.open);
        if start > 0 {
            settled.extend(self.block(&self.open[..start]));
            self.open.drain(..start);
            self.is_continued = is_later_item;
        }
        if let Some(info) = fence_info {
            let opening = std::mem::take(&mut self.open);
            let fence = opening.trim_start().chars().take_while(|c| matches!(c, '`' | '~'));
            self.code = Some((fence.collect(), Highlighter::new(&info)));
            settled.push(Para::default());
        } else if self.open.len() > MAX_OPEN_BYTES {
            settled.extend(self.block(&self.open));
            self.open.clear();
        }
    }
}

/// The last block at the top level, or if that is a list its last item.
#[derive(Default)]
struct LastPart {
    /// Where its line starts.
    start: usize,
    is_later_item: bool,
    fence_info: Option<String>,
}

fn last_part(source: &str) -> LastPart {
    let (mut last, mut depth) = (LastPart::default(), 0);
    for (event, range) in parser(source).into_offset_iter() {
        let start = || source[..range.start].rfind('\n').map_or(0, |end| end + 1);
        match (&event, depth) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), 0) => {
                // A lone carriage return can put a whole block on one of our lines.
                let is_bare = source[start()..].trim_start().starts_with(['`', '~'])
                    && !source[start()..].trim_end().contains('\r');
                last = LastPart {
                    start: start(),
                    is_later_item: false,
                    fence_info: is_bare.then(|| info.to_string()),
                };
            }
            (Event::Start(_) | Event::Rule, 0) => {
                last = LastPart { start: start(), ..LastPart::default() }
            }
            (Event::Start(Tag::Item), 1) if start() > last.start => {
                (last.start, last.is_later_item) = (start(), true)
            }
            _ => {}
        }
        depth +=
            i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::para::is_hazard;
    use crate::para::tests::shown;

    const SAMPLE: &str = "# Title\nSome *words*, `code` and [a link](http://a.example).\n\n\
        1. one\n   - inner\n2. two\n\n````rust\nfn main() {}\n\n```\n````\n> quoted\n\n\
        | a | 你好 |\n|---|--:|\n| long | b |\n\n&#27;[2J end";

    fn streamed(source: &str, random: &mut fastrand::Rng) -> Vec<Para> {
        let (mut stream, mut paras, mut rest) = (Stream::default(), Vec::new(), source);
        while !rest.is_empty() {
            let (piece, after) =
                rest.split_at(rest.ceil_char_boundary(random.usize(1..12).min(rest.len())));
            paras.extend(stream.push(piece));
            stream.preview();
            rest = after;
        }
        paras.extend(stream.finish());
        paras
    }

    #[test]
    fn the_result_is_the_same_however_the_text_arrives() {
        let expected = [
            "",
            "Title",
            "",
            "Some words, code and a link (http://a.example).",
            "",
            "1. one",
            "   • inner",
            "2. two",
            "",
            "fn main() {}",
            "",
            "```",
            "",
            "│ quoted",
            "",
            "a     你好",
            "────  ────",
            "long     b",
            "",
            "\\u{1b}[2J end",
        ];
        assert_eq!(shown(&render(SAMPLE), 80), expected[1..]);
        for seed in 0..50 {
            assert_eq!(shown(&streamed(SAMPLE, &mut fastrand::Rng::with_seed(seed)), 80), expected);
        }
    }

    #[test]
    fn any_markup_is_survived_and_stays_text() {
        let pieces = [
            "\n", "\n", "\r", "```", "~~~", "- ", "1. ", "> ", "  ", "|", "---", "[", "](", ")",
            "*", "<a>", "你", "x", "&#27;",
        ];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let source = String::from_iter((0..40).filter_map(|_| random.choice(pieces)));
            assert!(!shown(&streamed(&source, &mut random), 20).concat().contains(is_hazard));
        }
    }
}
