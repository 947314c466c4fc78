//! All that outlasts a session: the screen, the keyboard, the draft and the open forms.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::process::{Command, ExitStatus};

use crossterm::event::Event;
use kernel::CancellationToken;
use launch::Launch;
use rustix::process::{Signal as PosixSignal, kill_current_process_group};
use tokio::sync::mpsc;

use crate::compose::Composer;
use crate::dialog::Dialog;
use crate::input::Keyboard;
use crate::para::{NOTICE, Para};
use crate::screen::{Frame, Screen};
use crate::user::{Signal, User};

pub(crate) struct Ui {
    pub(crate) screen: Screen,
    pub(crate) composer: Composer,
    /// Forms that wait for the user. The first is shown.
    pub(crate) dialogs: VecDeque<Dialog>,
    /// What the next draw prints for good.
    pub(crate) finished: Vec<Para>,
    keyboard: Option<Keyboard>,
    user: User,
    signals: mpsc::UnboundedReceiver<Signal>,
    config: crate::Config,
    /// Set if the session is to go on when the terminal hangs up.
    hangups: Option<tokio::signal::unix::Signal>,
    stop: CancellationToken,
}
pub(crate) enum Happening {
    Typed(Vec<Event>),
    Signal(Signal),
    /// Whoever asked for the shown form has stopped waiting.
    Withdrawn,
    /// The terminal has gone, or the process is told to end.
    End,
}

impl Ui {
    pub(crate) fn open(
        launch: &Launch,
        config: crate::Config,
        stop: CancellationToken,
    ) -> io::Result<Self> {
        config.detach_on_hangup.then(console::terminal::outlive);
        let hangups = config
            .detach_on_hangup
            .then(|| tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()))
            .transpose()?;
        let (sender, signals) = mpsc::unbounded_channel();
        let (user, notes) = (User(sender.clone()), User(sender));
        console::take_notes(move |line| notes.send(Signal::Note(line.into())));
        // A plugin's panic ends nothing, so its report must not be written across the live rows.
        std::panic::set_hook(Box::new(|panic| console::note(&format!("dsh: {panic}"))));
        Ok(Self {
            screen: Screen::open(launch.var("NO_COLOR").is_none())?,
            composer: Composer::default(),
            dialogs: VecDeque::new(),
            finished: Vec::new(),
            keyboard: None,
            user,
            signals,
            config,
            hangups,
            stop,
        })
    }

    pub(crate) fn user(&self) -> User {
        self.user.clone()
    }

    /// Whether the end of the terminal is not to be that of the session.
    pub(crate) fn detaches(&self) -> bool {
        self.hangups.is_some() && !self.stop.is_cancelled()
    }

    /// Safe to cancel.
    pub(crate) async fn next(&mut self) -> Happening {
        let keyboard = self.keyboard.get_or_insert_with(Keyboard::new);
        let withdrawn = async {
            match self.dialogs.front_mut() {
                Some(dialog) => dialog.withdrawn().await,
                None => std::future::pending().await,
            }
        };
        let happening = tokio::select! {
                    biased;
                    () = self.stop.cancelled() => Happening::End,
                    Some(_) = futures::future::OptionFuture::from(self.hangups.as_mut().map(|it| it.recv())) => Happening::End,
        () = withdrawn => Happening::Withdrawn,
                    burst = keyboard.next() => burst.map_or(Happening::End, Happening::Typed),
                    Some(signal) = self.signals.recv() => Happening::Signal(signal),
                };
        match &happening {
            Happening::Withdrawn => drop(self.dialogs.pop_front()),
            Happening::Typed(burst) => {
                let sizes = burst.iter().filter_map(Event::as_resize_event);
                sizes.for_each(|(columns, lines)| self.screen.resize(columns, lines));
            }
            _ => {}
        }
        happening
    }

    pub(crate) fn waiting_signal(&mut self) -> Option<Signal> {
        self.signals.try_recv().ok()
    }

    /// Queues a form, or returns what there is to print.
    pub(crate) fn receive(&mut self, signal: Signal) -> Vec<Para> {
        match signal {
            Signal::Say(paras) => return paras,
            Signal::Note(line) => {
                return Para::lines(line.trim_start_matches("dsh: "), NOTICE).collect();
            }
            // The agent does not wait for a pager to be closed.
            Signal::Ask(form, sender) => {
                let pager = self
                    .dialogs
                    .iter_mut()
                    .position(|it| form.is_from_agent && it.pager().is_some());
                pager.into_iter().for_each(|at| self.dialogs[at].hide());
                self.dialogs
                    .insert(pager.unwrap_or(self.dialogs.len()), Dialog::new(*form, sender));
            }
            Signal::Page(paras) => self
                .dialogs
                .iter_mut()
                .filter_map(Dialog::pager)
                .next_back()
                .map_or((), |pager| pager.replace(paras)),
            Signal::Copy(text) => {
                return Vec::from_iter(
                    self.screen.copy(&text).err().map(|error| Para::new(error.to_string(), NOTICE)),
                );
            }
        }
        Vec::new()
    }

    /// Gives an event to the shown form.
    pub(crate) fn fill_in(&mut self, event: &Event) {
        let rest = self.dialogs.pop_front().and_then(|dialog| dialog.handle(event));
        rest.into_iter().for_each(|dialog| self.dialogs.push_front(dialog));
    }

    pub(crate) fn draw(&mut self, frame: Frame) -> io::Result<()> {
        self.screen.draw(&std::mem::take(&mut self.finished), frame)
    }

    /// Calls a user who may be looking elsewhere.
    pub(crate) fn ring(&self, news: &str) -> io::Result<()> {
        if self.config.notify {
            self.screen.notify(news)?;
        }
        if self.config.bell { self.screen.ring() } else { Ok(()) }
    }

    /// Shows what `work` says and asks, with no session open. `None` if the terminal ends first.
    pub(crate) async fn draw_during<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> io::Result<Option<T>> {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                happening = self.next() => match happening {
                    Happening::Typed(burst) => burst.iter().for_each(|event| self.fill_in(event)),
                    Happening::Signal(signal) => {
                        let said = self.receive(signal);
                        self.finished.extend(said);
                    }
                    Happening::Withdrawn => {}
                    Happening::End => return Ok(None),
                },
                outcome = &mut work => return Ok(Some(outcome)),
            }
            let mut frame = self.screen.frame();
            if let Some(dialog) = self.dialogs.front_mut() {
                self.finished.extend(dialog.announce().unwrap_or_default());
                dialog.open(false);
                frame.gap();
                dialog.draw(&mut frame);
            }
            self.draw(frame)?;
        }
    }

    /// Lends the terminal to another program.
    pub(crate) async fn lend(&mut self, command: Command) -> io::Result<ExitStatus> {
        self.step_aside()?;
        let mut command = tokio::process::Command::from(command);
        let status = self.stop.run_until_cancelled(command.kill_on_drop(true).status()).await;
        self.screen.take()?;
        status.unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()))
    }

    /// Stops the process until the shell continues it.
    pub(crate) fn suspend(&mut self) -> io::Result<()> {
        self.step_aside()?;
        kill_current_process_group(PosixSignal::TSTP)?;
        self.screen.take()
    }

    fn step_aside(&mut self) -> io::Result<()> {
        self.keyboard = None;
        self.draw(self.screen.frame())?;
        self.screen.give_back()
    }
}

impl Drop for Ui {
    /// This also runs while a panic unwinds, whose report is then among the signals.
    fn drop(&mut self) {
        self.signals.close();
        while let Some(signal) = self.waiting_signal() {
            let said = self.receive(signal);
            self.finished.extend(said);
        }
        let _ = self.step_aside();
    }
}
