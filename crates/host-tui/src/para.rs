//! Styled text, and its layout in rows. All that reaches the screen passes through here, and
//! loses its control characters on the way.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

mod columns;

// Only the terminal's own palette is used, which its theme makes readable, light or dark.
pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub(crate) const DIM: Style = Style::new().add_modifier(Modifier::DIM);
pub(crate) const ACCENT: Style = Style::new().fg(Color::Cyan);
pub(crate) const GOOD: Style = Style::new().fg(Color::Green);
pub(crate) const BAD: Style = Style::new().fg(Color::Red);
pub(crate) const NOTICE: Style = Style::new().fg(Color::Magenta);

pub(crate) type Row = Line<'static>;

/// What happens to text that is wider than the screen.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Fit {
    /// It breaks between words.
    #[default]
    Words,
    /// It keeps every space, and breaks after one unless that is near the start of the row.
    Exact,
    /// In scrollback the terminal breaks it, so that it is copied as one line.
    Copyable,
    /// It is cut, and ends in an ellipsis.
    Clip,
    /// It is cut with no sign.
    Cut,
}

/// One logical line.
#[derive(Debug, Clone, Default)]
pub(crate) struct Para {
    /// What stands before it. Further rows are indented as far.
    lead: Span<'static>,
    spans: Vec<Span<'static>>,
    fit: Fit,
    /// How much more than the first the further rows are indented.
    hang: usize,
    /// For a cell, whether it stands at the right of its column.
    pub(crate) is_right: bool,
    /// For a row of a table: each cell, and the width of its column's widest.
    cells: Vec<(Para, usize)>,
}

impl Para {
    /// For a row of a table, a line as wide as each of its columns.
    pub(crate) fn underline(&self) -> Self {
        let rule =
            |(_, width): &(Self, usize)| (Self::new("─".repeat(*width), DIM).fit(Fit::Cut), *width);
        Self { cells: self.cells.iter().map(rule).collect(), ..Self::default() }
    }

    /// Rows whose cells are aligned, and wrap in their columns.
    pub(crate) fn table(rows: Vec<Vec<Self>>) -> Vec<Self> {
        let widest =
            |column: usize| rows.iter().filter_map(|row| row.get(column)).map(Self::width).max();
        let widths = Vec::from_iter((0..).map_while(widest));
        let row = |cells: Vec<Self>| {
            let cells = cells.into_iter().chain(std::iter::repeat_with(Self::default));
            Self { cells: cells.zip(widths.iter().copied()).collect(), ..Self::default() }
        };
        rows.into_iter().map(row).collect()
    }
    pub(crate) fn new(text: impl Into<String>, style: Style) -> Self {
        Self::default().and(text, style)
    }

    /// One for each line of `text`.
    pub(crate) fn lines(text: &str, style: Style) -> impl DoubleEndedIterator<Item = Self> {
        text.lines().map(move |line| Self::new(line, style))
    }

    pub(crate) fn and(mut self, text: impl Into<String>, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub(crate) fn push(&mut self, text: impl Into<String>, style: Style) {
        self.spans.push(Span::styled(visible(text.into()), style));
    }

    pub(crate) fn led_by(mut self, lead: impl Into<String>, style: Style) -> Self {
        self.lead = Span::styled(visible(lead.into()), style);
        self
    }

    pub(crate) fn fit(mut self, fit: Fit) -> Self {
        self.fit = fit;
        self
    }

    /// Indents its further rows past the text that it has so far.
    pub(crate) fn hanging(self) -> Self {
        Self { hang: self.width(), ..self }
    }

    /// Gives `style` to the text that has none.
    pub(crate) fn tinted(mut self, style: Style) -> Self {
        self.spans
            .iter_mut()
            .filter(|span| span.style == PLAIN)
            .for_each(|span| span.style = style);
        self
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.spans.extend(other.spans);
    }

    pub(crate) fn width(&self) -> usize {
        self.spans.iter().map(Span::width).sum()
    }

    /// Its rows for the scrollback.
    pub(crate) fn finished_rows(&self, width: usize) -> Vec<Row> {
        self.rows(if self.fit == Fit::Copyable { usize::MAX } else { width })
    }

    /// Its rows, none of them wider than `width`.
    pub(crate) fn rows(&self, width: usize) -> Vec<Row> {
        let lead = Some(self.lead.clone()).filter(|lead| lead.width() <= width / 2);
        let (mut lead, mut rows) = (lead.unwrap_or_default(), Vec::new());
        if !self.cells.is_empty() {
            return columns::rows(&self.cells, lead, width);
        }
        let glyphs = Vec::from_iter(self.spans.iter().flat_map(|span| {
            let graphemes = span.styled_graphemes(PLAIN);
            graphemes.map(|it| Glyph::new(it.symbol, it.style))
        }));
        let mut rest = &glyphs[..];
        loop {
            let room = width - lead.width();
            let (mut row, count) = (Line::from(lead.clone()), self.break_after(rest, room));
            for run in rest[..count].chunk_by(|a, b| a.style == b.style) {
                row.push_span(Span::styled(
                    String::from_iter(run.iter().map(|it| it.text)),
                    run[0].style,
                ));
            }
            rest = &rest[count..];
            if self.fit == Fit::Clip && !rest.is_empty() {
                row.push_span(Span::styled("…", DIM));
                rest = &[];
            }
            while let (Fit::Words, [Glyph { text: " ", .. }, after @ ..]) = (self.fit, rest) {
                rest = after;
            }
            rows.push(row);
            if rest.is_empty() || self.fit == Fit::Cut {
                return rows;
            }
            if rows.len() == 1 && self.hang <= room / 3 {
                lead.content.to_mut().push_str(&" ".repeat(self.hang));
            }
            lead.content = lead.content.replace(|c| c != '│', " ").into();
        }
    }

    /// How many of `glyphs` go on a row of `room` columns.
    fn break_after(&self, glyphs: &[Glyph], room: usize) -> usize {
        let fitting = |room: usize| {
            let ends = glyphs.iter().scan(0, |end, glyph| {
                *end += glyph.width;
                Some(*end)
            });
            ends.take_while(|end| *end <= room).count()
        };
        let most = fitting(room);
        // Scripts with wide characters have no spaces, and may break anywhere.
        let is_gap = |at: &usize| glyphs[*at].text == " " || glyphs[*at].width > 1;
        let after = |sign: &str| (most / 4 + 1..=most).rev().find(|at| glyphs[at - 1].text == sign);
        match self.fit {
            _ if most == glyphs.len() => most,
            Fit::Clip => fitting(room.saturating_sub(1)),
            Fit::Words => {
                (1..=most).rev().find(is_gap).or_else(|| after("/")).unwrap_or(most.max(1))
            }
            Fit::Exact => after(" ").unwrap_or(most.max(1)),
            Fit::Copyable | Fit::Cut => most.max(1),
        }
    }
}

struct Glyph<'a> {
    text: &'a str,
    style: Style,
    width: usize,
}

impl<'a> Glyph<'a> {
    fn new(text: &'a str, style: Style) -> Self {
        Self { text, style, width: Span::raw(text).width() }
    }
}

/// Characters that a terminal would obey, or that would reorder what is shown.
pub(crate) fn is_hazard(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn visible(text: String) -> String {
    if !text.contains(is_hazard) {
        return text;
    }
    let spell = |c: char| match c {
        '\t' => "    ".to_owned(),
        _ if is_hazard(c) => c.escape_default().collect(),
        _ => c.into(),
    };
    text.chars().map(spell).collect()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn shown(paras: &[Para], width: usize) -> Vec<String> {
        let rows = paras.iter().flat_map(|para| para.rows(width));
        rows.map(|row| row.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn text_breaks_between_words_and_wide_characters_under_its_lead() {
        let para = Para::new("one two three 你好世界你好", PLAIN).led_by("│ • ", DIM);
        assert_eq!(shown(&[para], 12), ["│ • one two", "│   three 你", "│   好世界你", "│   好"]);
        assert_eq!(shown(&[Para::new("abcdefgh", PLAIN).fit(Fit::Clip)], 5), ["abcd…"]);
    }

    #[test]
    fn cells_wrap_in_their_columns_or_stand_one_below_the_other() {
        let cells = |row: [&str; 2]| row.map(|it| Para::new(it, PLAIN)).into();
        let table = Para::table(vec![cells(["/a", "one two three four"]), cells(["/bbb", "five"])]);
        assert_eq!(shown(&table, 16), ["/a    one two", "      three four", "/bbb  five"]);
        assert_eq!(shown(&table[1..], 9), ["/bbb", "five", ""]);
        assert_eq!(shown(&[table[0].underline()], 16), ["────  ──────────"]);
    }

    #[test]
    fn code_breaks_after_a_space_and_hangs_past_its_number() {
        let line = Para::new("6 + ", DIM).hanging().and("return total(a, long_name)", PLAIN);
        assert_eq!(shown(&[line.fit(Fit::Exact)], 24), ["6 + return total(a,", "    long_name)"]);
    }

    #[test]
    fn no_row_holds_a_control_character_or_outgrows_the_screen() {
        let pieces = [
            "a",
            "word ",
            " ",
            "你",
            "e\u{301}",
            "👩‍💻",
            "\x1b[2J",
            "\u{9b}",
            "\t",
            "\r\n",
            "\u{202e}",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut text = |most| {
                String::from_iter((0..random.usize(..most)).filter_map(|_| random.choice(pieces)))
            };
            let para = Para::new(text(40), PLAIN).led_by("- ".repeat(text(4).len()), DIM);
            let fit = random.choice([Fit::Words, Fit::Exact, Fit::Copyable, Fit::Clip]).unwrap();
            let width = random.usize(8..50);
            for row in para.fit(fit).rows(width) {
                assert!(row.width() <= width && !row.to_string().contains(is_hazard), "{row:?}");
            }
        }
    }
}
