//! One open session: what happens in it, and what the user does about it.

mod keys;
mod opening;
mod view;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, OptionFuture};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use kernel::{CancellationToken, Fault};
use seam_agent::Status;
use seam_client::{Answering, Delivery, Event, Fact, SessionFlags, State, Stop, Update};
use seam_session::{CallId, CallStatus, MessageId, SessionId};

use crate::Services;
use crate::compose::{Candidate, Source};
use crate::para::{BAD, Para};
use crate::requests::{Next, Request, shell_command};
use crate::transcript::{Card, Transcript};
use crate::ui::{Happening, Ui};
use crate::user::{Signal, User};

/// How many updates are taken before the keyboard gets its turn.
const ITEMS_AT_ONCE: usize = 256;
/// The user may have looked away from a turn that takes this long.
const LONG_TURN: Duration = Duration::from_secs(10);

pub(crate) struct Conversation<'a> {
    host: &'a Services,
    user: User,
    flags: SessionFlags,
    /// Where a session is opened from.
    folder: std::path::PathBuf,
    id: SessionId,
    updates: BoxStream<'static, Update>,
    /// The first entry that has not been shown.
    seen: seam_session::Seq,
    /// Whether a reply may have begun before the session was joined. It is shown once it is whole.
    has_missed_reply: bool,
    answering: Answering,
    state: State,
    /// Whether `state` has to be asked for again.
    is_stale: bool,
    transcript: Transcript,
    running_since: Option<Instant>,
    /// Lines that wait for the one before them to be handled.
    backlog: VecDeque<(String, Delivery)>,
    handling: Option<Handling<'a>>,
    /// Messages that the agent has been given and has not yet read.
    unread: Vec<(MessageId, String, Delivery)>,
    /// Completions on their way.
    fetching: Option<BoxFuture<'a, (Source, Vec<Candidate>)>>,
    pace: view::Pace,
    /// Whether the last key was a Ctrl-C that had nothing to stop.
    is_about_to_quit: bool,
    /// The same for Esc.
    is_about_to_edit: bool,
    /// The permission preset to which Shift-Tab returns.
    own_preset: Option<String>,
}

/// How the user leaves a conversation.
pub(crate) struct Ending<'a> {
    /// The one to go on in, unless they leave dsh.
    pub(crate) next: Option<Conversation<'a>>,
    pub(crate) keeps_running: bool,
}

struct Handling<'a> {
    line: String,
    delivery: Delivery,
    /// The card of a `!` command.
    card: CallId,
    /// The messages that the agent has read meanwhile, among which this one may be.
    heard: Vec<MessageId>,
    since: Instant,
    cancel: CancellationToken,
    work: BoxFuture<'a, Result<Next, Fault>>,
}

impl<'a> Conversation<'a> {
    pub(crate) fn submit(&mut self, line: String, delivery: Delivery) {
        if !line.trim().is_empty() {
            self.backlog.push_back((line, delivery));
        }
    }

    pub(crate) async fn run(&mut self, ui: &mut Ui) -> Result<Ending<'a>, Fault> {
        loop {
            self.start_next_line();
            self.fetch_completions(ui);
            if std::mem::take(&mut self.is_stale) {
                self.state = self.host.client.state(Some(&self.id)).await?;
            }
            let redraw_at = self.draw(ui)?;
            let redraw =
                OptionFuture::from(redraw_at.map(|at| tokio::time::sleep_until(at.into())));
            let handled = OptionFuture::from(self.handling.as_mut().map(|it| &mut it.work));
            let next = tokio::select! {
                            biased;
                            Some(outcome) = handled => self.conclude(outcome, ui)?,
                            Some((source, candidates)) = OptionFuture::from(self.fetching.as_mut()) => {
                                self.fetching = None;
                                ui.composer.completions.supply(source, candidates);
                                Next::Stay
                            }
                            happening = ui.next() => self.react(happening, ui).await?,
                            update = self.updates.next() => { match update {
                None => self.take_over().await?,
                update => self.follow(update, ui)?,
            }
                                Next::Stay
                            }
                            Some(()) = redraw => Next::Stay,
                        };
            if !matches!(next, Next::Quit | Next::Detach | Next::Open(_)) {
                continue;
            }
            let keeps_running = matches!(next, Next::Detach)
                || self.host.client.state(Some(&self.id)).await?.is_shared;
            if !keeps_running {
                self.wind_down(ui).await?;
            }
            let next = match next {
                Next::Open(id) => match self.successor(id).await {
                    Ok(successor) => Some(successor),
                    Err(failure) => {
                        self.complain(&failure);
                        continue;
                    }
                },
                _ => None,
            };
            ui.finished.extend(self.transcript.take_finished());
            return Ok(Ending { next, keeps_running });
        }
    }

    async fn react(&mut self, happening: Happening, ui: &mut Ui) -> Result<Next, Fault> {
        self.is_stale = true;
        match happening {
            Happening::Typed(burst) => return self.typed(burst, ui).await,
            Happening::Signal(signal) => self.hear(signal, ui)?,
            Happening::Withdrawn => {}
            Happening::End => return Ok(if ui.detaches() { Next::Detach } else { Next::Quit }),
        }
        Ok(Next::Stay)
    }

    fn hear(&mut self, signal: Signal, ui: &mut Ui) -> Result<(), Fault> {
        // What has led up to it comes first.
        self.follow(None, ui)?;
        self.transcript.say(ui.receive(signal));
        Ok(())
    }

    /// Takes `first`, and the other updates that there are now.
    fn follow(&mut self, mut first: Option<Update>, ui: &mut Ui) -> Result<(), Fault> {
        for _ in 0..ITEMS_AT_ONCE {
            let Some(update) = first.take().or_else(|| self.updates.next().now_or_never()?) else {
                break;
            };
            self.answering.take(&update, |ask| {
                let is_delegated = ask.asker != self.id;
                crate::asking::put(
                    self.user.clone(),
                    ask.subject,
                    is_delegated,
                    self.state.cwd.clone(),
                )
            });
            match update.event {
                Event::Logged(_, fact) if update.session != self.id => {
                    if let Fact::CallStarted(call) = *fact {
                        self.transcript.team.note(&update.session, &call.title());
                    }
                }
                _ if update.session != self.id => {}
                Event::Text(_) | Event::Reasoning(_) if self.has_missed_reply => {}
                Event::Calling(tool, bytes) => self.transcript.calling = Some((tool, bytes)),
                Event::Text(more) => self.transcript.write(&more),
                Event::Reasoning(more) => self.transcript.think(&more),
                Event::Output { script, bytes } => self.transcript.print(&script, &bytes),
                Event::Logged(entry, fact) => {
                    if let Fact::Heard(read) = &*fact {
                        self.unread.retain(|(id, ..)| *id != read.id);
                        self.handling.iter_mut().for_each(|it| it.heard.push(read.id.clone()));
                    }
                    self.has_missed_reply &= !entry.is::<seam_session::StepStart>();
                    self.seen = entry.seq() + 1;
                    self.transcript.apply(&entry, *fact);
                    self.is_stale = true;
                }
                Event::Asked(_) | Event::AskEnded(_) => {}
                Event::Status(Status::Running) => self.running_since = Some(Instant::now()),
                Event::Status(Status::Idle) => {
                    // An interrupt or a refusal has discarded them, and they are not to be lost.
                    self.unread.drain(..).rev().for_each(|(_, line, _)| ui.composer.restore(&line));
                    if self.running_since.take().is_some_and(|since| since.elapsed() > LONG_TURN) {
                        ui.ring("the turn has ended")?;
                    }
                }
            }
        }
        Ok(())
    }

    fn start_next_line(&mut self) {
        let Some((line, delivery)) = self.backlog.pop_front_if(|_| self.handling.is_none()) else {
            return;
        };
        let (cancel, card) = (CancellationToken::new(), CallId::random());
        if let Some((script, _)) = shell_command(&line) {
            self.transcript.begin(Card::of_user(card.clone(), script));
        }
        let delivery = if self.running_since.is_some() { delivery } else { Delivery::Queue };
        let (user, id) = (self.user.clone(), self.id.clone());
        let request = Request { host: self.host, user, id, delivery, cancel: cancel.clone() };
        self.begin(line.clone(), delivery, card, cancel, request.carry_out(line));
    }

    fn begin(
        &mut self,
        line: String,
        delivery: Delivery,
        card: CallId,
        cancel: CancellationToken,
        work: impl Future<Output = Result<Next, Fault>> + Send + 'a,
    ) {
        let (heard, since, work) = (Vec::new(), Instant::now(), Box::pin(work));
        self.handling = Some(Handling { line, delivery, card, heard, since, cancel, work });
    }

    fn conclude(&mut self, outcome: Result<Next, Fault>, ui: &mut Ui) -> Result<Next, Fault> {
        let Some(Handling { line, delivery, card, heard, .. }) = self.handling.take() else {
            return Ok(Next::Stay);
        };
        while let Some(signal) = ui.waiting_signal() {
            self.hear(signal, ui)?;
        }
        self.is_stale = true;
        match outcome {
            Ok(Next::Sent(id)) if heard.contains(&id) => {}
            Ok(Next::Sent(id)) => self.unread.push((id, line, delivery)),
            Ok(Next::Ran(output)) => {
                self.transcript.end(&card, &output.text, false, output.status, None)
            }
            Ok(Next::Draft(prompt)) => ui.composer.restore(&prompt),
            Ok(Next::Edit(session, prompt)) => {
                ui.composer.restore(&prompt);
                return Ok(Next::Open(Some(session)));
            }
            Ok(next) => return Ok(next),
            Err(fault) => {
                self.transcript.end(&card, "", true, CallStatus::Failed, None);
                self.complain(&fault);
                // A command is short, and Up brings it back.
                if seam_commands::parse(&line).is_none() {
                    ui.composer.restore(&line);
                }
            }
        }
        Ok(Next::Stay)
    }

    /// Stops the line that is being handled, or failing that the agent.
    async fn interrupt(&mut self, ui: &mut Ui) {
        self.backlog.drain(..).rev().for_each(|(line, _)| ui.composer.restore(&line));
        self.handling.iter().for_each(|handling| handling.cancel.cancel());
        let stop = if self.handling.is_some() { Stop::Command } else { Stop::turn("user") };
        self.host.client.stop(&self.id, stop).await.unwrap_or_else(|error| self.complain(&error));
    }

    /// Ends all that is going on, and prints what came of it.
    async fn wind_down(&mut self, ui: &mut Ui) -> Result<(), Fault> {
        let client = &self.host.client;
        if let Some(Handling { cancel, work, .. }) = self.handling.take() {
            cancel.cancel();
            client.stop(&self.id, Stop::Command).await?;
            drop(work.await);
        }
        client.stop(&self.id, Stop::turn("user")).await?;
        ui.dialogs.clear();
        client.wait(&self.id).await?;
        self.follow(None, ui)?;
        ui.finished.extend(self.transcript.take_finished());
        Ok(())
    }

    fn complain(&mut self, problem: &dyn std::fmt::Display) {
        self.transcript.say(Para::lines(&problem.to_string(), BAD));
    }
}
