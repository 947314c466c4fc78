//! The terminal: its modes, and the live rows at the bottom.
//!
//! Every move is relative to the cursor, so nothing has to be asked of the terminal.

use std::io::{self, Write};

use crossterm::event::{
    DisableBracketedPaste, EnableBracketedPaste, KeyboardEnhancementFlags,
    PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::style::{ContentStyle, Print, PrintStyledContent};
use crossterm::terminal::{self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use crossterm::{cursor, execute, queue};
use ratatui::backend::IntoCrossterm;
use ratatui::layout::Position;
use ratatui::style::Style;

use crate::para::{Para, Row};

const SAVE_TITLE: &str = "\x1b[22;2t";
const RESTORE_TITLE: &str = "\x1b[23;2t";
const MIN_COLUMNS: u16 = 12;

/// The rows that can still change.
#[derive(Default)]
pub(crate) struct Frame {
    pub(crate) rows: Vec<Row>,
    /// Where typing goes, which is also where an input method shows its candidates.
    pub(crate) cursor: Option<Position>,
    width: usize,
    height: usize,
}

impl Frame {
    pub(crate) fn height(&self) -> usize {
        self.height
    }
    pub(crate) fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn add(&mut self, paras: impl IntoIterator<Item = Para>) {
        let width = self.width;
        self.rows.extend(paras.into_iter().flat_map(|para| para.rows(width)));
    }

    pub(crate) fn gap(&mut self) {
        self.rows.push(Row::default());
    }
}

pub(crate) struct Screen {
    has_colour: bool,
    columns: u16,
    lines: u16,
    drawn: Vec<Row>,
    /// The cursor, from the first live row.
    cursor: Position,
    is_taken: bool,
    title: String,
}

impl Screen {
    pub(crate) fn open(has_colour: bool) -> io::Result<Self> {
        let (drawn, cursor) = Default::default();
        let mut screen = Self {
            has_colour,
            columns: 80,
            lines: 24,
            drawn,
            cursor,
            is_taken: false,
            title: String::new(),
        };
        screen.take().map(|()| screen)
    }

    pub(crate) fn take(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        self.is_taken = true;
        let (columns, lines) = terminal::size()?;
        self.resize(columns, lines);
        // Where it is understood, this tells Shift-Enter from Enter.
        let keys =
            PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
        self.title.clear();
        execute!(io::stdout(), EnableBracketedPaste, keys, Print(SAVE_TITLE))
    }

    /// Removes the live rows, and leaves the terminal as it was found.
    pub(crate) fn give_back(&mut self) -> io::Result<()> {
        if !std::mem::take(&mut self.is_taken) {
            return Ok(());
        }
        let cleared = self.draw(&[], self.frame());
        let reset = execute!(
            io::stdout(),
            PopKeyboardEnhancementFlags,
            DisableBracketedPaste,
            cursor::Show,
            Print(RESTORE_TITLE)
        );
        terminal::disable_raw_mode().and(cleared).and(reset)
    }

    /// An empty frame. Its rows stop short of the last column, where terminals differ.
    pub(crate) fn frame(&self) -> Frame {
        Frame {
            width: usize::from(self.columns - 1),
            height: self.lines.into(),
            ..Frame::default()
        }
    }

    /// Terminals wrap the drawn rows anew, which can push the cursor further down.
    pub(crate) fn resize(&mut self, columns: u16, lines: u16) {
        if columns == 0 || lines == 0 {
            return;
        }
        (self.columns, self.lines) = (columns.max(MIN_COLUMNS), lines.max(2));
        let height = |row: &Row| (row.width() as u16).div_ceil(columns).max(1);
        let above: u16 =
            self.drawn.drain(..).take(self.cursor.y.into()).map(|row| height(&row)).sum();
        // With nothing drawn since the last resize, the place is as that one has left it.
        self.cursor.y = above.max(self.cursor.y) + self.cursor.x / columns;
        self.cursor.x %= columns;
    }

    pub(crate) fn clear(&mut self) -> io::Result<()> {
        (self.drawn, self.cursor) = Default::default();
        execute!(io::stdout(), Clear(ClearType::All), cursor::MoveTo(0, 1))
    }

    pub(crate) fn ring(&self) -> io::Result<()> {
        execute!(io::stdout(), Print('\x07'))
    }

    pub(crate) fn set_title(&mut self, title: String) -> io::Result<()> {
        if std::mem::replace(&mut self.title, title) == self.title {
            Ok(())
        } else {
            command(2, &self.title)
        }
    }

    /// A notification on the desktop, where the terminal makes them.
    pub(crate) fn notify(&self, news: &str) -> io::Result<()> {
        // With a number at its start, it would be another command.
        command(9, &format!("dsh: {news}"))
    }

    pub(crate) fn copy(&self, text: &str) -> io::Result<()> {
        use base64::prelude::{BASE64_STANDARD, Engine};
        command(52, &format!("c;{}", BASE64_STANDARD.encode(text)))
    }

    /// Prints `finished` for good, and `frame` below it in place of the last one.
    pub(crate) fn draw(&mut self, finished: &[Para], mut frame: Frame) -> io::Result<()> {
        let excess = frame.rows.len().saturating_sub(usize::from(self.lines - 1));
        frame.rows.drain(..excess);
        frame.rows.extend(frame.rows.is_empty().then(Row::default));
        let last = frame.rows.len() as u16 - 1;
        let cursor = frame.cursor.map(|at| Position::new(at.x, at.y.saturating_sub(excess as u16)));
        let same = self.drawn.iter().zip(&frame.rows).take_while(|(old, new)| old == new).count();
        // The last of the same rows is written again, since moving down cannot make a new row.
        let first = if finished.is_empty() { same.saturating_sub(1) } else { 0 };

        let mut out = Vec::new();
        queue!(out, BeginSynchronizedUpdate, cursor::Hide)?;
        self.go(&mut out, Position::new(0, first as u16))?;
        if !finished.is_empty() {
            queue!(out, Clear(ClearType::FromCursorDown))?;
        }
        for row in finished.iter().flat_map(|para| para.finished_rows(frame.width)) {
            self.print(&mut out, &row)?;
            queue!(out, Print("\r\n"))?;
        }
        for (position, row) in frame.rows.iter().enumerate().skip(first) {
            queue!(
                out,
                Print(if position > first { "\r\n" } else { "" }),
                Clear(ClearType::CurrentLine)
            )?;
            self.print(&mut out, row)?;
        }
        queue!(out, Clear(ClearType::FromCursorDown))?;
        self.cursor.y = last;
        self.go(&mut out, cursor.unwrap_or(Position::new(0, last)))?;
        if cursor.is_some() {
            queue!(out, cursor::Show)?;
        }
        queue!(out, EndSynchronizedUpdate)?;
        self.drawn = frame.rows;
        io::stdout().write_all(&out).and_then(|()| io::stdout().flush())
    }

    fn go(&mut self, out: &mut Vec<u8>, to: Position) -> io::Result<()> {
        match to.y.cmp(&self.cursor.y) {
            std::cmp::Ordering::Less => queue!(out, cursor::MoveUp(self.cursor.y - to.y))?,
            std::cmp::Ordering::Greater => queue!(out, cursor::MoveDown(to.y - self.cursor.y))?,
            std::cmp::Ordering::Equal => {}
        }
        self.cursor = to;
        queue!(out, cursor::MoveToColumn(to.x))
    }

    fn print(&self, out: &mut Vec<u8>, row: &Row) -> io::Result<()> {
        row.iter().filter(|span| !span.content.is_empty()).try_for_each(|span| {
            let style = Style { fg: span.style.fg.filter(|_| self.has_colour), ..span.style };
            let style: ContentStyle = style.into_crossterm();
            queue!(out, PrintStyledContent(style.apply(&span.content)))
        })
    }
}

/// An operating system command. Its text can hold nothing that would end it early.
fn command(number: u8, text: &str) -> io::Result<()> {
    execute!(
        io::stdout(),
        Print(format!("\x1b]{number};{}\x1b\\", text.replace(crate::para::is_hazard, " ")))
    )
}

impl Drop for Screen {
    fn drop(&mut self) {
        // A terminal that has gone needs no restoring.
        let _ = self.give_back();
    }
}
