//! Editable text, with the keys of readline.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use ratatui::widgets::Widget;
use ratatui_textarea::{DataCursor, TextArea, WrapMode};

use crate::input::control;
use crate::para::{ACCENT, BOLD, DIM, Fit, PLAIN, Para, is_hazard};
use crate::screen::Frame;

pub(crate) const MAX_DRAFT_BYTES: usize = 1 << 20;
const MAX_ROWS: u16 = 10;
const PROMPT: &str = "› ";
const INDENT: &str = "  ";

pub(crate) struct Field(TextArea<'static>);

impl Default for Field {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        Self(area)
    }
}

impl Field {
    pub(crate) fn masked() -> Self {
        let mut field = Self::default();
        field.0.set_mask_char('*');
        field
    }

    pub(crate) fn text(&self) -> String {
        self.0.lines().join("\n")
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn set(&mut self, text: &str) {
        *self = Self::default();
        self.paste(text);
    }

    /// Whether there was room for it.
    pub(crate) fn paste(&mut self, text: &str) -> bool {
        if self.text().len() + text.len() > MAX_DRAFT_BYTES {
            return false;
        }
        self.0.insert_str(cleaned(text));
        true
    }

    pub(crate) fn press(&mut self, key: KeyEvent) {
        match (key.code, control(key)) {
            (KeyCode::Enter, _) | (_, Some('j')) => self.0.insert_newline(),
            (_, Some('u')) => drop(self.0.delete_line_by_head()),
            // Terminals report Ctrl-_ in one of these ways.
            (_, Some('_' | '7' | '-')) => drop(self.0.undo()),
            _ => drop(self.0.input(key)),
        }
        // A selection would be invisible, and the next key would replace it.
        self.0.cancel_selection();
    }

    /// Presses `key`, and tells whether the cursor has moved.
    pub(crate) fn moves(&mut self, key: KeyEvent) -> bool {
        let before = self.0.cursor();
        self.press(key);
        self.0.cursor() != before
    }

    /// Turns a backslash before the cursor into a new line, if there is one.
    pub(crate) fn continue_line(&mut self) -> bool {
        let continues = self.before_cursor().1.ends_with('\\');
        if continues {
            self.replace_last(1, "\n");
        }
        continues
    }

    /// The cursor's line number, and that line up to it.
    pub(crate) fn before_cursor(&self) -> (usize, String) {
        let DataCursor(line, column) = self.0.cursor();
        (line, self.0.lines()[line].chars().take(column).collect())
    }

    pub(crate) fn replace_last(&mut self, characters: usize, text: &str) {
        for _ in 0..characters {
            self.0.delete_char();
        }
        self.paste(text);
    }

    pub(crate) fn draw(&self, frame: &mut Frame, placeholder: &str) {
        // One column is left for the cursor after a full row.
        let area = Rect::new(0, 0, (frame.width() - INDENT.len() - 1) as u16, MAX_ROWS);
        let mut buffer = Buffer::empty(area);
        self.0.render(area, &mut buffer);
        let (cursor, (scrolled, _)) = (self.0.screen_cursor(), self.0.scroll_offset());
        let cursor_row = (cursor.row as u16).saturating_sub(scrolled).min(MAX_ROWS - 1);
        let mut rows = Vec::from_iter((0..MAX_ROWS).map(|row| row_text(&buffer, row)));
        let used = rows.iter().rposition(|row| !row.is_empty()).unwrap_or(0);
        rows.truncate(used.max(cursor_row.into()) + 1);

        let column = (INDENT.len() + cursor.col).min(frame.width());
        frame.cursor = Some(Position::new(column as u16, frame.rows.len() as u16 + cursor_row));
        frame.add(rows.into_iter().enumerate().map(|(position, row)| {
            let para =
                if self.is_empty() { Para::new(placeholder, DIM) } else { Para::new(row, PLAIN) };
            para.led_by(if position == 0 { PROMPT } else { INDENT }, ACCENT.patch(BOLD))
                .fit(Fit::Clip)
        }));
    }
}

pub(super) fn cleaned(text: &str) -> String {
    let lines = text.replace("\r\n", "\n").replace('\r', "\n");
    text::printable(&lines).replace(|c| is_hazard(c) && !matches!(c, '\n' | '\t'), "")
}

fn row_text(buffer: &Buffer, row: u16) -> String {
    let (mut text, mut column) = (String::new(), 0);
    while let Some(cell) = buffer.cell((column, row)) {
        text += cell.symbol();
        column += Span::raw(cell.symbol()).width().max(1) as u16;
    }
    text.trim_end().into()
}
