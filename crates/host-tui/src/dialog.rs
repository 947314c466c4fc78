//! A form in the composer's place: a list to pick from, or a line to type.

use std::collections::BTreeSet;

use crossterm::event::{Event, KeyCode, KeyEvent};
use tokio::sync::oneshot;

use crate::compose::{Field, best_matches};
use crate::input::control;
use crate::para::{ACCENT, BOLD, DIM, Fit, PLAIN, Para};
use crate::screen::Frame;

mod pager;

pub(crate) use pager::Pager;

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
    /// Text to scroll. If it has a choice, `s` picks that.
    Pager,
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
    /// Whether it follows from the user's last key all the same.
    pub(crate) is_expected: bool,
    /// The choice that is highlighted at first.
    pub(crate) start: usize,
    pub(crate) pager: Pager,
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
    announced_at: Option<std::time::Instant>,
    /// Whether the next Enter or number may have been meant for a draft, and so only highlights.
    is_guarded: bool,
}

impl Dialog {
    pub(crate) fn new(form: Form, sender: oneshot::Sender<Filled>) -> Self {
        Self {
            field: if form.kind == Kind::Secret { Field::masked() } else { Field::default() },
            offered: (0..form.choices.len()).collect(),
            highlighted: form.start,
            ticked: BTreeSet::new(),
            is_open: false,
            announced_at: None,
            is_guarded: false,
            form,
            sender,
        }
    }

    /// Its preface, the first time that this is asked.
    pub(crate) fn announce(&mut self) -> Option<Vec<Para>> {
        self.announced_at.is_none().then(|| {
            self.announced_at = Some(std::time::Instant::now());
            std::mem::take(&mut self.form.preface)
        })
    }

    /// When it was announced, if it comes unasked.
    pub(crate) fn surprised_at(&self) -> Option<std::time::Instant> {
        self.announced_at.filter(|_| self.is_surprise())
    }

    pub(crate) fn is_surprise(&self) -> bool {
        self.form.is_from_agent && !self.form.is_expected
    }

    pub(crate) fn open(&mut self, has_draft: bool) {
        (self.is_open, self.is_guarded) =
            (true, has_draft && self.is_surprise() && !self.takes_text());
    }

    /// Steps back, if `event` is typing that this has cut into.
    pub(crate) fn gives_way(&mut self, event: &Event) -> bool {
        let is_typing = match event {
            Event::Key(key) => match key.code {
                KeyCode::Char(c) if control(*key).is_none() => {
                    !(c.is_ascii_digit() || (c == ' ' && self.form.kind == Kind::Many))
                }
                code => code == KeyCode::Backspace,
            },
            event => matches!(event, Event::Paste(_)),
        };
        self.is_open &= !(is_typing && self.is_surprise() && !self.takes_text());
        !self.is_open
    }

    pub(crate) fn hide(&mut self) {
        self.is_open = false;
    }

    pub(crate) fn pager(&mut self) -> Option<&mut Pager> {
        (self.form.kind == Kind::Pager).then_some(&mut self.form.pager)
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
        !matches!(self.form.kind, Kind::One | Kind::Many | Kind::Pager)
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
        if std::mem::take(&mut self.is_guarded)
            && (key.code == KeyCode::Enter || numbered.is_some())
        {
            self.highlighted = numbered.filter(|at| *at < count).unwrap_or(self.highlighted);
            self.is_guarded = numbered.is_none();
            return None;
        }
        match (key.code, control(key), self.form.kind) {
            (KeyCode::Char('q'), _, Kind::Pager) => return Some(Vec::new()),
            (KeyCode::Char('s'), None, Kind::Pager) => return Some(vec![current?]),
            (_, _, Kind::Pager) => self.form.pager.press(key),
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

    pub(crate) fn draw(&mut self, frame: &mut Frame) {
        if self.form.kind == Kind::Pager {
            frame.add([Para::new(&self.form.title, BOLD).fit(Fit::Clip)]);
            let place = self.form.pager.draw(frame);
            let action = String::from_iter(
                self.form.choices.first().map(|(label, _)| format!("s {label} · ")),
            );
            return frame
                .add([Para::new(format!("{place}{action}Esc closes"), DIM).led_by("  ", PLAIN)]);
        }
        frame.add(Para::lines(&self.form.title, BOLD));
        if self.takes_text() {
            self.field.draw(frame, if self.form.kind == Kind::Search { "Search" } else { "" });
        }
        let first = (self.highlighted + 1).saturating_sub(VISIBLE_CHOICES);
        let shown = self.offered.iter().enumerate().skip(first).take(VISIBLE_CHOICES);
        frame.add(shown.map(|(row, choice)| self.choice(*choice, row == self.highlighted)));
        let keys = match self.form.kind {
            _ if self.is_guarded => "Choose with a number or ↑↓, then Enter".into(),
            Kind::One if self.offered.len() > VISIBLE_CHOICES => {
                format!("{} of {} · Enter picks", self.highlighted + 1, self.offered.len())
            }
            Kind::One => "Enter or a number picks".into(),
            Kind::Many => "Space ticks · Enter confirms".into(),
            Kind::Search => {
                format!("{} of {} · type to search", self.offered.len(), self.form.choices.len())
            }
            Kind::Text | Kind::Secret | Kind::Pager => "Enter confirms".into(),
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
