//! A form in the composer's place: a list to pick from, or a line to type.

use std::collections::BTreeSet;

use crossterm::event::{Event, KeyCode, KeyEvent};
use tokio::sync::oneshot;

use crate::compose::{Field, best_matches};
use crate::input::control;
use crate::para::{ACCENT, BOLD, DIM, Fit, PLAIN, Para};
use crate::screen::Frame;

const VISIBLE_CHOICES: usize = 8;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    One,
    Many,
    /// One, from a list that typing narrows.
    Search,
    Text,
    Secret,
}

#[derive(Default)]
pub(crate) struct Form {
    /// What the decision is about. It goes to the scrollback, so that none of it is cut.
    pub(crate) preface: Vec<Para>,
    pub(crate) title: String,
    /// Each label, and a note on it.
    pub(crate) choices: Vec<(String, String)>,
    pub(crate) kind: Kind,
    /// Whether the agent asks, so that the user may not be looking.
    pub(crate) is_from_agent: bool,
}

impl Form {
    pub(crate) fn new(kind: Kind, title: impl Into<String>) -> Self {
        Self { kind, title: title.into(), ..Self::default() }
    }

    pub(crate) fn with(mut self, label: impl Into<String>, note: impl Into<String>) -> Self {
        self.choices.push((label.into(), note.into()));
        self
    }
}

pub(crate) struct Filled {
    pub(crate) picked: Vec<usize>,
    pub(crate) text: String,
}

pub(crate) struct Dialog {
    form: Form,
    sender: oneshot::Sender<Filled>,
    field: Field,
    /// The choices on offer, by their position in the form.
    offered: Vec<usize>,
    highlighted: usize,
    ticked: BTreeSet<usize>,
    is_open: bool,
}

impl Dialog {
    pub(crate) fn new(form: Form, sender: oneshot::Sender<Filled>) -> Self {
        Self {
            field: if form.kind == Kind::Secret { Field::masked() } else { Field::default() },
            offered: (0..form.choices.len()).collect(),
            highlighted: 0,
            ticked: BTreeSet::new(),
            is_open: false,
            form,
            sender,
        }
    }

    /// Its preface, the first time that it is shown.
    pub(crate) fn open(&mut self) -> Option<Vec<Para>> {
        (!std::mem::replace(&mut self.is_open, true))
            .then(|| std::mem::take(&mut self.form.preface))
    }

    pub(crate) fn is_open(&self) -> bool {
        self.is_open
    }

    pub(crate) fn is_from_agent(&self) -> bool {
        self.form.is_from_agent
    }

    pub(crate) async fn withdrawn(&mut self) {
        self.sender.closed().await;
    }

    fn takes_text(&self) -> bool {
        !matches!(self.form.kind, Kind::One | Kind::Many)
    }

    /// Returns itself, unless the event has ended it.
    pub(crate) fn handle(mut self, event: &Event) -> Option<Self> {
        let picked = match event {
            // Nobody can answer what they have not seen.
            _ if !self.is_open => None,
            Event::Key(key) if key.code == KeyCode::Esc || control(*key) == Some('c') => {
                return None;
            }
            Event::Key(key) => self.press(*key),
            Event::Paste(text) if self.takes_text() => {
                self.field.paste(text.trim());
                self.narrow();
                None
            }
            _ => None,
        };
        let Some(picked) = picked else { return Some(self) };
        // Whoever asked may have stopped waiting.
        let _ = self.sender.send(Filled { picked, text: self.field.text() });
        None
    }

    fn press(&mut self, key: KeyEvent) -> Option<Vec<usize>> {
        let (count, current) =
            (self.offered.len().max(1), self.offered.get(self.highlighted).copied());
        let numbered = key.code.as_char().and_then(|c| (c.to_digit(10)? as usize).checked_sub(1));
        match (key.code, control(key), self.form.kind) {
            (KeyCode::Up, ..) | (_, Some('p'), _) => {
                self.highlighted = (self.highlighted + count - 1) % count
            }
            (KeyCode::Down | KeyCode::Tab, ..) | (_, Some('n'), _) => {
                self.highlighted = (self.highlighted + 1) % count
            }
            (KeyCode::Enter, _, Kind::Text | Kind::Secret) => return Some(Vec::new()),
            (KeyCode::Enter, _, Kind::Many) if !self.ticked.is_empty() => {
                return Some(self.ticked.iter().copied().collect());
            }
            (KeyCode::Enter, ..) => return Some(vec![current?]),
            (KeyCode::Char(' '), _, Kind::Many) => self.toggle(current?),
            (_, _, Kind::Many) => self.toggle(numbered.filter(|at| *at < count)?),
            (_, _, Kind::One) => return Some(vec![numbered.filter(|at| *at < count)?]),
            _ => {
                self.field.press(key);
                self.narrow();
            }
        }
        None
    }

    fn toggle(&mut self, choice: usize) {
        if !self.ticked.remove(&choice) {
            self.ticked.insert(choice);
        }
    }

    fn narrow(&mut self) {
        let labels = self.form.choices.iter().map(|(label, _)| label.as_str());
        (self.offered, self.highlighted) = (best_matches(&self.field.text(), labels), 0);
        // `sonnet 5` means `sonnet-5` sooner than `sonnet-4-5`.
        let joined = self.field.text().trim().replace(' ', "-");
        if joined.contains('-') {
            self.offered.sort_by_key(|at| !self.form.choices[*at].0.contains(&joined));
        }
    }

    pub(crate) fn draw(&self, frame: &mut Frame) {
        frame.add(Para::lines(&self.form.title, BOLD));
        if self.takes_text() {
            self.field.draw(frame, "");
        }
        let first = (self.highlighted + 1).saturating_sub(VISIBLE_CHOICES);
        let shown = self.offered.iter().enumerate().skip(first).take(VISIBLE_CHOICES);
        frame.add(shown.map(|(row, choice)| self.choice(*choice, row == self.highlighted)));
        let keys = match self.form.kind {
            Kind::One => "Enter or a number picks".into(),
            Kind::Many => "Space ticks · Enter confirms".into(),
            Kind::Search => {
                format!("{} of {} · type to search", self.offered.len(), self.form.choices.len())
            }
            Kind::Text | Kind::Secret => "Enter confirms".into(),
        };
        let escape = if self.form.is_from_agent { "Esc interrupts" } else { "Esc backs out" };
        frame.add([Para::new(format!("{keys} · {escape}"), DIM).led_by("  ", PLAIN)]);
    }

    fn choice(&self, position: usize, is_highlighted: bool) -> Para {
        let (label, note) = &self.form.choices[position];
        let (pointer, style) =
            if is_highlighted { ('›', ACCENT.patch(BOLD)) } else { (' ', PLAIN) };
        let (mark, fit) = match self.form.kind {
            Kind::Search => (String::new(), Fit::Clip),
            Kind::Many if self.ticked.contains(&position) => ("[x] ".into(), Fit::Words),
            Kind::Many => ("[ ] ".into(), Fit::Words),
            _ => (format!("{}. ", position + 1), Fit::Words),
        };
        let note = if note.is_empty() { String::new() } else { format!("  {note}") };
        Para::new(label, style).and(note, DIM).led_by(format!("{pointer} {mark}"), style).fit(fit)
    }
}
