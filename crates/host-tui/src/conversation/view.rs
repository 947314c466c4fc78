//! The live rows, and when they are drawn.

use std::io;
use std::time::{Duration, Instant};

use seam_client::Delivery;

use super::Conversation;
use crate::dialog::Dialog;
use crate::para::{DIM, Fit, NOTICE, PLAIN, Para};
use crate::screen::Frame;
use crate::status::{self, TICK};
use crate::ui::Ui;

const FRAME: Duration = Duration::from_millis(16);
/// A form waits for such a pause, so that a key meant for the draft cannot answer it.
const TYPING_PAUSE: Duration = Duration::from_millis(800);
/// The agent's form comes this long after the bell, for those who were about to type.
const WARNING: Duration = Duration::from_millis(400);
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
        self.bring_up_form(ui, now)?;
        let is_asked = ui.dialogs.front().is_some_and(Dialog::is_from_agent);
        ui.screen.set_title(self.title(is_asked))?;
        let mut frame = ui.screen.frame();
        let is_open = ui.dialogs.front().is_some_and(Dialog::is_open);
        self.transcript.draw(&mut frame, !is_open && !is_asked);
        match ui.dialogs.front_mut().filter(|_| is_open) {
            Some(dialog) => {
                frame.gap();
                dialog.draw(&mut frame);
            }
            None => self.draw_composer(&mut frame, ui),
        }
        let is_moving = !is_open
            && (self.running_since.is_some() || self.handling.is_some() || !ui.dialogs.is_empty());
        ui.finished.extend(self.transcript.take_finished());
        ui.draw(frame)?;
        Ok(is_moving.then(|| now + TICK))
    }

    fn bring_up_form(&mut self, ui: &mut Ui, now: Instant) -> io::Result<()> {
        let Some(dialog) = ui.dialogs.front_mut().filter(|it| !it.is_open()) else { return Ok(()) };
        let (preface, has_draft) = (dialog.announce(), !ui.composer.field.is_empty());
        let is_typing = self.pace.typed_at.is_some_and(|at| now < at + TYPING_PAUSE);
        let waits = match dialog.surprised_at() {
            Some(at) => is_typing || now < at + WARNING,
            None => is_typing && has_draft && !dialog.is_from_agent(),
        };
        if !waits {
            dialog.open(has_draft);
        }
        let rings = preface.is_some() && dialog.is_surprise();
        self.transcript.say(preface.unwrap_or_default());
        if rings { ui.ring("the agent waits for your answer") } else { Ok(()) }
    }

    fn title(&self, is_asked: bool) -> String {
        let folder = self.state.workspace.file_name().unwrap_or_default().to_string_lossy();
        let mark = match self.running_since {
            _ if is_asked => "? ",
            Some(_) => "○ ",
            None => "",
        };
        let title = self.transcript.title.as_ref().map(|title| format!("{title} · "));
        format!("{mark}{}{folder} · dsh", title.unwrap_or_default())
    }

    fn draw_composer(&self, frame: &mut Frame, ui: &Ui) {
        let handled_since =
            self.handling.as_ref().map(|it| it.since).filter(|it| it.elapsed() > BLINK);
        if let Some(since) = self.running_since.or(handled_since) {
            frame.gap();
            let activity = if ui.dialogs.is_empty() {
                self.transcript.activity()
            } else {
                "A question follows".into()
            };
            frame.add([status::working(&activity, since.elapsed())]);
        }
        let unread = self.unread.iter().map(|(_, line, delivery)| (line, delivery));
        let waiting = unread.chain(self.backlog.iter().map(|(line, delivery)| (line, delivery)));
        frame.add(waiting.take(MAX_UNREAD_SHOWN).map(|(line, delivery)| {
            let lead = if *delivery == Delivery::Queue { "  later: " } else { "  next: " };
            Para::new(text::excerpt(&ui.composer.pastes.fold(line), 300), PLAIN)
                .led_by(lead, DIM)
                .fit(Fit::Clip)
        }));
        frame.gap();
        let hint = match self.running_since {
            Some(_) => "Enter steers · Tab queues",
            None => "Ask anything · / commands · @ files · ! shell",
        };
        ui.composer.draw(frame, hint);
        if self.is_about_to_quit {
            frame.add([Para::new("  Press Ctrl-C again to quit", NOTICE)]);
        } else if self.is_about_to_edit {
            frame.add([Para::new("  Press Esc again to edit an earlier prompt", DIM)]);
        } else if !ui.composer.completions.is_open() {
            frame.add(status::lines(&self.state, frame.width()));
        }
    }
}
