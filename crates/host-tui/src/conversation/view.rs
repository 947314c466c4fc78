//! The live rows, and when they are drawn.

use std::io;
use std::time::{Duration, Instant};

use seam_client::Delivery;

use super::Conversation;
use crate::para::{DIM, Fit, NOTICE, PLAIN, Para};
use crate::screen::Frame;
use crate::status::{self, TICK};
use crate::ui::Ui;

const FRAME: Duration = Duration::from_millis(16);
/// A form waits for such a pause, so that a key meant for the draft cannot answer it.
const TYPING_PAUSE: Duration = Duration::from_millis(800);
/// A command that ends sooner shows no spinner.
const BLINK: Duration = Duration::from_millis(200);
const MAX_UNREAD_SHOWN: usize = 5;

#[derive(Default)]
pub(super) struct Pace {
    drawn_at: Option<Instant>,
    typed_at: Option<Instant>,
}

impl Pace {
    /// A key is answered at once.
    pub(super) fn hurry(&mut self) {
        self.drawn_at = None;
    }

    pub(super) fn note_typing(&mut self) {
        self.typed_at = Some(Instant::now());
    }
}

impl Conversation<'_> {
    pub(super) fn busy_since(&self) -> Option<Instant> {
        let is_waited_for = !self.state.children.is_empty() || self.transcript.team.is_at_work();
        let handled_since = self.handling.as_ref().map(|it| it.since);
        handled_since.or(self.running_since).or(is_waited_for.then(Instant::now))
    }

    /// Returns when to draw again if nothing happens; when idle, that is never.
    pub(super) fn draw(&mut self, ui: &mut Ui) -> io::Result<Option<Instant>> {
        let now = Instant::now();
        if let Some(due) = self.pace.drawn_at.map(|at| at + FRAME).filter(|due| *due > now) {
            return Ok(Some(due));
        }
        self.pace.drawn_at = Some(now);
        let is_typing = !ui.composer.field.is_empty()
            && self.pace.typed_at.is_some_and(|at| now < at + TYPING_PAUSE);
        if let Some(dialog) = ui.dialogs.front_mut().filter(|_| !is_typing)
            && let Some(preface) = dialog.open()
        {
            self.transcript.say(preface);
            if dialog.is_from_agent() {
                ui.ring()?;
            }
        }
        let (mut frame, dialog) = (ui.screen.frame(), ui.dialogs.front().filter(|it| it.is_open()));
        self.transcript.draw(&mut frame, dialog.is_none());
        match dialog {
            Some(dialog) => {
                frame.gap();
                dialog.draw(&mut frame);
            }
            None => self.draw_composer(&mut frame, ui),
        }
        let is_moving = dialog.is_none()
            && (self.running_since.is_some() || self.handling.is_some() || !ui.dialogs.is_empty());
        ui.finished.extend(self.transcript.take_finished());
        ui.draw(frame)?;
        Ok(is_moving.then(|| now + TICK))
    }

    fn draw_composer(&self, frame: &mut Frame, ui: &Ui) {
        let handled_since =
            self.handling.as_ref().map(|it| it.since).filter(|it| it.elapsed() > BLINK);
        if let Some(since) = self.running_since.or(handled_since) {
            frame.gap();
            frame.add([status::working(&self.transcript.activity(), since.elapsed())]);
        }
        let unread = self.unread.iter().map(|(_, line, delivery)| (line, delivery));
        let waiting = unread.chain(self.backlog.iter().map(|(line, delivery)| (line, delivery)));
        frame.add(waiting.take(MAX_UNREAD_SHOWN).map(|(line, delivery)| {
            let lead = if *delivery == Delivery::Queue { "  later: " } else { "  next: " };
            Para::new(text::excerpt(line, 300), PLAIN).led_by(lead, DIM).fit(Fit::Clip)
        }));
        frame.gap();
        let hint = match self.running_since {
            Some(_) => "Enter steers · Tab queues",
            None => "Ask anything · / commands · @ files · ! shell",
        };
        ui.composer.draw(frame, hint);
        if self.is_about_to_quit {
            frame.add([Para::new("  Press Ctrl-C again to quit", NOTICE)]);
        } else if !ui.composer.completions.is_open() {
            frame.add([status::line(&self.state)]);
        }
    }
}
