//! Text that is scrolled in the live rows, and leaves nothing in the scrollback.

use crossterm::event::{KeyCode, KeyEvent};

use crate::para::{Para, Row};
use crate::screen::Frame;

/// The rows of a frame that the title, the keys and the gaps take.
const AROUND: usize = 5;

#[derive(Default)]
pub(crate) struct Pager {
    paras: Vec<Para>,
    /// The paragraphs as rows of this width.
    rows: (usize, Vec<Row>),
    height: usize,
    /// The first row that is shown; `None` stays at the end as more comes.
    top: Option<usize>,
}

impl Pager {
    pub(crate) fn at_start(paras: Vec<Para>) -> Self {
        Self { paras, top: Some(0), ..Self::default() }
    }

    pub(crate) fn replace(&mut self, paras: Vec<Para>) {
        (self.paras, self.rows.0) = (paras, 0);
    }

    fn last_top(&self) -> usize {
        self.rows.1.len().saturating_sub(self.height)
    }

    pub(super) fn press(&mut self, key: KeyEvent) {
        let top = self.top.unwrap_or(self.last_top());
        let top = match key.code {
            KeyCode::Up | KeyCode::Char('k') => top.saturating_sub(1),
            KeyCode::Down | KeyCode::Enter | KeyCode::Char('j') => top + 1,
            KeyCode::PageUp | KeyCode::Char('b') => top.saturating_sub(self.height),
            KeyCode::PageDown | KeyCode::Char(' ') => top + self.height,
            KeyCode::Home | KeyCode::Char('g') => 0,
            KeyCode::End | KeyCode::Char('G') => usize::MAX,
            _ => return,
        };
        self.top = Some(top).filter(|top| *top < self.last_top());
    }

    /// Returns which rows it has drawn, in words.
    pub(super) fn draw(&mut self, frame: &mut Frame) -> String {
        let width = frame.width();
        if self.rows.0 != width {
            self.rows = (width, self.paras.iter().flat_map(|para| para.rows(width)).collect());
        }
        self.height = frame.height().saturating_sub(AROUND).max(1);
        let (top, all) = (self.top.unwrap_or(usize::MAX).min(self.last_top()), self.rows.1.len());
        frame.rows.extend(self.rows.1.iter().skip(top).take(self.height).cloned());
        match all > self.height {
            true => format!("{}–{} of {all} · ↑↓ Space scroll · ", top + 1, top + self.height),
            false => String::new(),
        }
    }
}
