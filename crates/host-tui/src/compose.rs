//! The composer: the draft, its history and its completions.

mod clipboard;
mod complete;
mod editor;
mod field;
mod history;
mod pastes;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use seam_client::Delivery;

use crate::input::control;
use crate::screen::Frame;

pub(crate) use complete::{Candidate, Completions, Source, best_matches, files_of};
pub(crate) use editor::edit_outside;
pub(crate) use field::{Field, MAX_DRAFT_BYTES};
pub(crate) use history::{History, earlier_prompts};
pub(crate) use pastes::Pastes;

#[derive(Default)]
pub(crate) struct Composer {
    pub(crate) field: Field,
    pub(crate) history: History,
    pub(crate) completions: Completions,
    pub(crate) pastes: Pastes,
    images: Vec<tempfile::TempPath>,
}

impl Composer {
    /// Returns the draft, if the key sends it.
    pub(crate) fn press(&mut self, key: KeyEvent, is_running: bool) -> Option<(String, Delivery)> {
        let is_plain = key.modifiers == KeyModifiers::NONE;
        match (key.code, control(key)) {
            (KeyCode::Up, _) | (_, Some('p')) => self.up(key),
            (KeyCode::Down, _) | (_, Some('n')) => self.down(key),
            (KeyCode::Tab, _) if self.completions.is_open() => drop(self.complete()),
            (KeyCode::Tab, _) if is_running => return self.take(Delivery::Queue),
            (KeyCode::Tab, _) => {}
            (KeyCode::Enter, _) if is_plain && self.field.continue_line() => {}
            (KeyCode::Enter, _) if is_plain && self.complete() != Some(Source::Files) => {
                return self.take(Delivery::Steer);
            }
            (KeyCode::Enter, _) if is_plain => {}
            (KeyCode::Backspace, _)
                if let Some(label) = self.pastes.label_ending(&self.field.before_cursor().1) =>
            {
                self.field.replace_last(label, "")
            }
            _ => {
                self.field.press(key);
                self.completions.follow(&self.field);
            }
        }
        None
    }

    /// Whether `key` may ask for prompts of earlier runs that have not been read yet.
    pub(crate) fn needs_history(&self, key: KeyEvent) -> bool {
        (key.code == KeyCode::Up || matches!(control(key), Some('p' | 'r')))
            && !self.history.is_whole()
    }

    /// The draft, with its pastes in full.
    pub(crate) fn whole(&self) -> String {
        self.pastes.unfold(&self.field.text())
    }

    /// Whether there was room for it.
    pub(crate) fn paste(&mut self, text: &str) -> bool {
        self.whole().len() + text.len() <= MAX_DRAFT_BYTES
            && self.field.paste(&self.pastes.add(&field::cleaned(text)))
    }

    pub(crate) async fn paste_image(&mut self) -> Result<(), kernel::Fault> {
        let image = clipboard::pasted_image().await?;
        self.field.paste(&format!("'{}' ", image.display()));
        self.images.push(image);
        Ok(())
    }

    /// Puts `text` before whatever has been typed since.
    pub(crate) fn restore(&mut self, text: &str) {
        self.field.set(format!("{}\n{}", self.pastes.fold(text), self.field.text()).trim_end());
    }

    /// Empties the draft. Up brings it back.
    pub(crate) fn discard(&mut self) {
        self.take(Delivery::Steer);
    }

    fn take(&mut self, delivery: Delivery) -> Option<(String, Delivery)> {
        let draft = self.whole().trim_end().to_owned();
        self.field.set("");
        self.completions.close();
        self.history.add(&draft);
        (!draft.is_empty()).then_some((draft, delivery))
    }

    fn complete(&mut self) -> Option<Source> {
        self.completions.accept(&mut self.field)
    }

    fn up(&mut self, key: KeyEvent) {
        if self.completions.is_open() {
            self.completions.step(-1);
        } else if !self.field.moves(key)
            && let Some(older) = self.history.older(self.field.text())
        {
            self.field.set(&self.pastes.fold(older));
        }
    }

    fn down(&mut self, key: KeyEvent) {
        if self.completions.is_open() {
            self.completions.step(1);
        } else if !self.field.moves(key)
            && let Some(newer) = self.history.newer()
        {
            self.field.set(&self.pastes.fold(&newer));
        }
    }

    pub(crate) fn draw(&self, frame: &mut Frame, placeholder: &str) {
        self.field.draw(frame, placeholder);
        self.completions.draw(frame);
    }
}
