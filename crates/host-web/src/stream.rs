//! The stream that keeps one tab current. It sends state, not events: the regions that differ
//! from what it last sent, and the items that have changed since the tab's cursor.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{FutureExt, StreamExt};
use kernel::Fault;
use maud::Markup;
use seam_client::{Follow, State, Update};
use seam_session::{Seq, SessionId};
use serde_json::json;
use tokio::sync::{mpsc, watch};

use crate::request::{Holder, Req, header_text};
use crate::thread::{self, Thread};
use crate::{asks, composer, frame, sidebar};

/// What happens within this time is sent as one.
const FRAME: Duration = Duration::from_millis(40);

/// How often the log of a session that another program has is read again.
const POLL: Duration = Duration::from_secs(1);
const OUTPUT_BYTES: usize = 4096;

pub(crate) async fn events(req: Req) -> Response {
    let (sender, mut events) = mpsc::channel(1);
    let closing = req.app.ctx.closing();
    tokio::spawn(async move {
        let mut tab = Tab::new(req);
        tokio::select! {
            // The browser connects again by itself, from its cursor.
            _ = tab.follow(&sender) => {}
            () = sender.closed() => {}
            () = closing.cancelled() => {}
        }
    });
    let events = futures::stream::poll_fn(move |waker| events.poll_recv(waker));
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

struct Tab {
    req: Req,
    thread: Thread,
    /// The first entry that the tab has not been told of.
    seen: Seq,
    /// That of a session which is not in memory, as of `thread`.
    stored: Option<State>,
    sent: HashMap<&'static str, String>,
    unsent: Vec<String>,
    holder: Option<Holder>,
    /// The command that has printed last, and the end of that.
    printed: std::sync::Arc<parking_lot::Mutex<(String, Vec<u8>)>>,
}

/// Why the tab is looked at again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// No event tells of what a script or an editor logs.
    Poll,
    Draft,
    Log,
    Sessions,
    Reload,
}

impl Tab {
    fn new(req: Req) -> Self {
        let cursor = match header_text(&req.headers, "last-event-id") {
            "" => req.params.get("cursor"),
            resumed => resumed,
        };
        let (anchor, seen) = cursor.split_once('-').unwrap_or_default();
        let [anchor, seen] = [anchor, seen].map(|seq| seq.parse().unwrap_or(0));
        let (stored, sent, unsent) = Default::default();
        Self {
            req,
            thread: Thread::from(anchor),
            seen,
            stored,
            sent,
            unsent,
            holder: None,
            printed: Default::default(),
        }
    }

    async fn follow(&mut self, out: &mpsc::Sender<Result<Event, Infallible>>) -> Result<(), Fault> {
        let app = self.req.app.clone();
        let (mut changes, mut posted, mut cause) =
            (app.client.changes(), app.posted.subscribe(), Cause::Sessions);
        let mut reloads = app.settings.get().map(|settings| settings.problem());
        let (mut updates, mut was_live) = (self.watch().await?, self.req.activity().is_some());
        loop {
            // The session may have come into the memory of another process.
            if cause >= Cause::Sessions {
                self.req.activities = app.client.activity().await.into();
                let is_live = self.req.activity().is_some();
                if is_live && (!was_live || updates.is_done()) {
                    updates = self.watch().await?;
                }
                was_live = is_live;
            }
            while let Some(Some(more)) = updates.next().now_or_never() {
                cause = cause.max(more);
            }
            if let Some(update) = self.update(cause).await? {
                out.send(Ok(update)).await?;
            }
            tokio::time::sleep(FRAME).await;
            let polls = self.req.session.is_some() && self.holder != Some(Holder::Reachable);
            cause = tokio::select! {
                biased;
                () = changed(reloads.as_mut()) => Cause::Reload,
                () = changed(Some(&mut posted)) => Cause::Sessions,
                Some(()) = changes.next() => Cause::Sessions,
                Some(cause) = updates.next() => cause,
                () = tokio::time::sleep(POLL), if polls => Cause::Poll,
            };
        }
    }

    async fn watch(
        &self,
    ) -> Result<futures::stream::Fuse<futures::stream::BoxStream<'static, Cause>>, Fault> {
        let Some(id) = &self.req.session else {
            return Ok(futures::stream::pending().boxed().fuse());
        };
        let client = &self.req.app.client;
        let from = client.tail(id, Seq::MAX, 1).await?.next_seq();
        let printed = self.printed.clone();
        let cause = move |update: Update| match update.event {
            seam_client::Event::Output { script, bytes } => {
                let (last, tail) = &mut *printed.lock();
                if *last != *script {
                    (*last, *tail) = (script.to_string(), Vec::new());
                }
                tail.extend(bytes);
                tail.drain(..tail.len().saturating_sub(OUTPUT_BYTES));
                Cause::Draft
            }
            seam_client::Event::Text(_)
            | seam_client::Event::Reasoning(_)
            | seam_client::Event::Calling(..) => Cause::Draft,
            _ => Cause::Log,
        };
        let updates = client
            .follow(id, Follow { from, keeps_open: true, output: true, ..Follow::default() })
            .await?;
        Ok(updates.map(cause).boxed().fuse())
    }

    async fn update(&mut self, cause: Cause) -> Result<Option<Event>, Fault> {
        let (req, mut items) = (self.req.clone(), Vec::new());
        let holder = req.holder().await;
        let has_changed_hands = self.holder.replace(holder) != Some(holder);
        let cause = match cause {
            Cause::Poll if holder == Holder::Nobody && !has_changed_hands => return Ok(None),
            Cause::Poll => Cause::Sessions,
            other => other,
        };
        if cause >= Cause::Sessions {
            self.put("sessions", sidebar::list(&req, &req.app.client.list().await?).await);
            self.put("asks", asks::region(&req));
            self.put("status", composer::status(&req, holder));
            for (id, menu) in frame::menus(&req, req.params.get("view")).await {
                self.put(id, menu);
            }
        }
        if cause == Cause::Reload && req.params.get("view").is_empty() {
            match &req.session {
                // A plugin's cards come and go with it.
                Some(id) => {
                    let drawn =
                        Thread::of(&req.app.window(id, Seq::MAX).await?).draw(&req, id, 0).await;
                    self.unsent.extend(drawn.into_iter().map(Markup::into_string));
                }
                None => self.put(
                    "controls",
                    composer::controls(&req, &req.app.client.state(None).await?).await?,
                ),
            }
        }
        let seen = self.seen;
        if let Some(id) = &req.session {
            let state = self.catch_up(id, cause).await?;
            if req.params.get("view").is_empty() {
                items = self.thread.draw(&req, id, seen).await;
                if has_changed_hands {
                    self.unsent.extend(
                        self.thread.draw(&req, id, 0).await.into_iter().map(Markup::into_string),
                    );
                }
                let output = {
                    let (script, tail) = &mut *self.printed.lock();
                    if cause >= Cause::Log && !self.thread.runs(script) {
                        tail.clear();
                    }
                    if self.thread.runs(script) {
                        String::from_utf8_lossy(tail).into_owned()
                    } else {
                        String::new()
                    }
                };
                self.put("output", thread::output(&output));
                let draft =
                    state.draft.as_ref().filter(|draft| draft.as_of >= self.thread.drafts_from);
                self.put("draft", thread::draft(draft, req.lang));
                if cause >= Cause::Log {
                    self.put("dock", composer::dock(&req, id, &state));
                    self.put("controls", composer::controls(&req, &state).await?);
                }
            } else {
                self.thread.draw(&req, id, Seq::MAX).await;
            }
            self.seen = seen.max(self.thread.next);
        }
        let is_stale = cause == Cause::Reload || self.seen > seen;
        let items: Vec<_> = items.into_iter().map(Markup::into_string).collect();
        let regions = std::mem::take(&mut self.unsent);
        let has_news = is_stale || !items.is_empty() || !regions.is_empty();
        let update = json!({ "items": items, "regions": regions, "stale": is_stale });
        Ok(has_news.then(|| Event::default().id(self.thread.cursor()).data(update.to_string())))
    }

    async fn catch_up(&mut self, id: &SessionId, cause: Cause) -> Result<State, Fault> {
        let client = &self.req.app.client;
        let is_stored = self.req.activity().is_none() && cause == Cause::Sessions;
        if let Some(state) = self.stored.as_ref().filter(|_| is_stored)
            && client.tail(id, Seq::MAX, 1).await?.next_seq() <= self.thread.next
        {
            return Ok(state.clone());
        }
        // Before the log is read, so that no text is both a draft and a reply.
        let state = client.state(Some(id)).await?;
        client
            .read(id, self.thread.next)
            .await?
            .entries
            .iter()
            .for_each(|it| self.thread.apply(it));
        self.stored = state.draft.is_none().then(|| state.clone());
        Ok(state)
    }

    fn put(&mut self, id: &'static str, region: Markup) {
        if self.sent.get(id) != Some(&region.0) {
            self.unsent.push(region.0.clone());
            self.sent.insert(id, region.0);
        }
    }
}

async fn changed<T>(receiver: Option<&mut watch::Receiver<T>>) {
    if let Some(receiver) = receiver
        && receiver.changed().await.is_ok()
    {
        return;
    }
    std::future::pending().await
}
