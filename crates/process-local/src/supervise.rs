//! Follows one command's processes from its start until nothing of it is left.

use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::join_all;
use kernel::{CancellationToken, Ctx, Fault};
use seam_process::{Exit, Process, ProcessEvent, Signal};
use seam_sandbox::{Confiner, Notes, Tidy};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::timeout;

use crate::child::Child;
use crate::forbidden::Forbidden;
use crate::group::Group;
use crate::streams::{Output, Streams};

const QUEUED: usize = 4;
const POLL_WHILE_LINGERING: Duration = Duration::from_secs(2);
const WAIT_FOR_CONFINER: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Sandbox {
    pub(crate) forbidden: Forbidden,
    pub(crate) tidy: Option<Tidy>,
    /// It keeps the notes open for a confiner that finds a forbidden file just after the command's end.
    pub(crate) notes: Option<Notes>,
    /// Its protections last while it is held, even if its row has gone.
    pub(crate) _confiner: Option<Arc<dyn Confiner>>,
    /// By it the resolver knows that the command is running.
    pub(crate) running: Option<Box<dyn Send + Sync>>,
}

struct Supervisor {
    child: Child,
    group: Group,
    stop: CancellationToken,
    grace: Duration,
    sandbox: Sandbox,
    owner: Ctx,
}

pub(crate) fn start(
    owner: &Ctx,
    child: Child,
    mut streams: Streams,
    grace: Duration,
    sandbox: Sandbox,
    notes: mpsc::UnboundedReceiver<String>,
) -> Result<Process, Fault> {
    let (id, stop) = (child.id(), owner.closing());
    let group = Group::new(id, streams.terminal.take())?;
    let (report, events) = mpsc::channel(QUEUED);
    let ((input, typed), (signals, signalled)) = (mpsc::channel(QUEUED), mpsc::channel(QUEUED));
    let supervisor =
        Supervisor { child, group, stop: stop.clone(), grace, sandbox, owner: owner.clone() };
    owner.spawn("process", |_| supervisor.run(streams, report, typed, signalled, notes))?;
    Ok(Process { id, events, input, signals, stop })
}

impl Supervisor {
    async fn run(
        mut self,
        Streams { input, mut outputs, .. }: Streams,
        events: Sender<ProcessEvent>,
        mut typed: Receiver<Bytes>,
        signals: Receiver<Signal>,
        mut notes: mpsc::UnboundedReceiver<String>,
    ) -> Result<(), Fault> {
        let exited = CancellationToken::new();
        let feed = async move {
            let Some(mut input) = input else { return };
            while let Some(bytes) = typed.recv().await
                && input.write_all(&bytes).await.is_ok()
            {}
        };
        let tell = async {
            while let Some(Some(note)) = exited.run_until_cancelled(notes.recv()).await {
                let _ = events.send(ProcessEvent::Stderr(format!("{note}\n").into())).await;
            }
        };
        let ((exit, stopped_for), ..) = tokio::join!(
            self.wait(signals, &exited),
            join_all(outputs.iter_mut().map(|output| output.pump(&events, &exited))),
            exited.run_until_cancelled(feed),
            tell,
        );
        // The last notes are taken after the sweep, since the confiner may have got to a file first.
        let removed = stopped_for.or(self.sandbox.forbidden.sweep());
        let tidied = self.sandbox.tidy.take().map(|tidy| tidy()).unwrap_or_default();
        let undone = removed.into_iter().chain(tidied).map(|it| format!("dsh: {it}"));
        for note in Vec::from_iter(std::iter::from_fn(|| notes.try_recv().ok()).chain(undone)) {
            // Nobody has to listen.
            let _ = events.send(ProcessEvent::Stderr(format!("{note}\n").into())).await;
        }
        let _ = events.send(ProcessEvent::Exited(exit)).await;
        drop((events, self.sandbox.notes.take()));
        // The listener was woken on this thread, and would wait for a look at every process below.
        tokio::task::yield_now().await;

        // Children that were left running would die of a closed pipe, so their output is read away.
        let discarded = join_all(outputs.into_iter().map(Output::discard));
        let gone = async {
            // The confiner's word saves that look.
            let all_ended = async { while notes.recv().await.is_some() {} };
            match self.sandbox.forbidden.is_watched
                && timeout(WAIT_FOR_CONFINER, all_ended).await.is_ok()
            {
                true => self.group.forget(),
                false => self.group.gone(POLL_WHILE_LINGERING).await,
            }
        };
        let lingering = async { tokio::join!(discarded, gone) };
        tokio::select! {
            _ = lingering => {}
            () = self.stop.cancelled() => self.group.end(self.grace).await,
            removed = self.sandbox.forbidden.made() => {
                self.group.end(Duration::ZERO).await;
                self.owner.warn(removed);
            }
        }
        self.sandbox.forbidden.sweep();
        if self.sandbox.forbidden.is_watched {
            // A daemon has left the group, and is still running.
            let (_running, stop) = (self.sandbox.running.take(), self.stop.clone());
            drop(self);
            stop.run_until_cancelled(async { while notes.recv().await.is_some() {} }).await;
        }
        Ok(())
    }

    /// How it has ended, and the reason if it was stopped for making a forbidden file.
    async fn wait(
        &mut self,
        mut signals: Receiver<Signal>,
        exited: &CancellationToken,
    ) -> (Exit, Option<String>) {
        let (_tell_the_pumps, mut stopped_for) = (exited.drop_guard_ref(), None);
        let status = loop {
            tokio::select! {
                status = self.child.wait() => break status,
                Some(signal) = signals.recv() => self.group.send(signal),
                removed = self.sandbox.forbidden.made() => {
                    stopped_for = Some(removed);
                    break tokio::join!(self.group.end(Duration::ZERO), self.child.wait()).1;
                }
                () = self.stop.cancelled() => {
                    // The leader has to be reaped for its group to count as gone.
                    break tokio::join!(self.group.end(self.grace), self.child.wait()).1;
                }
            }
        };
        let exit = status.map_or(Exit::Code(-1), |status| {
            status.signal().map_or(Exit::Code(status.code().unwrap_or(-1)), Exit::Signal)
        });
        (exit, stopped_for)
    }
}
