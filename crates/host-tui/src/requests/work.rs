//! Jobs and subagents: following one, stopping one, and leaving them behind.

use std::time::Duration;

use kernel::Fault;
use seam_client::{Child, Job, Reader, State, Stop};
use seam_session::Seq;

use super::{Next, Request};
use crate::dialog::{Form, Kind};
use crate::para::{DIM, Fit, PLAIN, Para};
use crate::status::running_jobs;
use crate::transcript::{Transcript, output_lines};
use crate::user::Signal;

/// How often the pager looks for more.
const REFRESH: Duration = Duration::from_millis(250);
const MAX_NAMED: usize = 8;
const CHILD_ENTRIES: usize = 200;

enum Work {
    Job(Job),
    Child(Child),
}

impl Work {
    fn name(&self) -> String {
        match self {
            Self::Job(job) => format!("job: {}", text::excerpt(&job.label, 120)),
            Self::Child(child) => format!("subagent: {}", child.label),
        }
    }
}

/// What ends if this terminal leaves the session.
pub(crate) fn would_end(state: &State) -> Vec<String> {
    let all = running_jobs(state)
        .cloned()
        .map(Work::Job)
        .chain(state.children.iter().cloned().map(Work::Child));
    all.filter(|_| !state.is_shared).map(|work| work.name()).collect()
}

impl Request<'_> {
    /// Asks first, if work would end.
    pub(super) async fn leave(&self, next: Next) -> Result<Next, Fault> {
        let ending = would_end(&self.host.client.state(Some(&self.id)).await?);
        if ending.is_empty() || matches!(next, Next::Stay) {
            return Ok(next);
        }
        let names =
            String::from_iter(ending.iter().take(MAX_NAMED).map(|name| format!("○ {name}\n")));
        let more = ending
            .len()
            .checked_sub(MAX_NAMED + 1)
            .map(|more| format!("  and {} more\n", more + 1));
        let title =
            format!("{names}{}This is still running. Leave the session?", more.unwrap_or_default());
        let mut menu = Form::new(Kind::One, title).with("Stay", "").with("Stop it and leave", "");
        if matches!(next, Next::Quit) {
            menu = menu.with("Detach", "it goes on, and `dsh attach` comes back to it");
        }
        Ok(match self.choose(menu).await {
            Some(1) => next,
            Some(2) => Next::Detach,
            _ => Next::Stay,
        })
    }

    pub(super) async fn pick_work(&self) -> Result<Next, Fault> {
        let State { mut jobs, children, .. } = self.host.client.state(Some(&self.id)).await?;
        jobs.sort_by_key(|job| job.state.status.is_over());
        let all = Vec::from_iter(
            children.into_iter().map(Work::Child).chain(jobs.into_iter().map(Work::Job)),
        );
        if all.is_empty() {
            return Ok(self.show(
                "/jobs",
                [Para::new("There is no job, and no subagent is at work.", PLAIN)],
            ));
        }
        let menu =
            all.iter().fold(Form::new(Kind::One, "Follow which?"), |menu, work| match work {
                Work::Job(job) => menu.with(work.name(), job.state.status.to_string()),
                Work::Child(_) => menu.with(work.name(), "running"),
            });
        let Some(work) = self.choose(menu).await.map(|at| &all[at]) else { return Ok(Next::Stay) };
        let pager = self.choose(Form::new(Kind::Pager, work.name()).with("stops it", ""));
        let stops = tokio::select! {
            biased;
            picked = pager => picked.is_some(),
            fault = self.keep_current(work) => return Err(fault),
        };
        match work {
            // The command tells the model too.
            Work::Job(job) if stops => self.send(format!("/jobs kill {}", job.id)).await,
            Work::Child(child) if stops => Ok(self
                .host
                .client
                .stop(&self.id, Stop::Subagent(child.id.clone()))
                .await
                .map(|()| Next::Stay)?),
            _ => Ok(Next::Stay),
        }
    }

    async fn keep_current(&self, work: &Work) -> Fault {
        loop {
            match self.page(work).await {
                Ok(page) => self.user.send(Signal::Page(page)),
                Err(fault) => return fault,
            };
            tokio::time::sleep(REFRESH).await;
        }
    }

    async fn page(&self, work: &Work) -> Result<Vec<Para>, Fault> {
        let client = &self.host.client;
        let state = client.state(Some(&self.id)).await?;
        let (mut page, is_running) = match work {
            Work::Job(job) => {
                let output = client.job_output(&self.id, &job.id).await?;
                let lines =
                    output_lines(&output).map(|line| Para::new(line, PLAIN).fit(Fit::Exact));
                (lines.collect(), running_jobs(&state).any(|it| it.id == job.id))
            }
            Work::Child(child) => {
                let (mut transcript, mut reader) = (Transcript::default(), Reader::default());
                // One that waits for its turn, or is another program, has no log.
                let entries =
                    client.tail(&child.id, Seq::MAX, CHILD_ENTRIES).await.map(|log| log.entries);
                entries
                    .iter()
                    .flatten()
                    .for_each(|entry| transcript.apply(entry, reader.read(entry)));
                (transcript.into_page(), state.children.iter().any(|it| it.id == child.id))
            }
        };
        let end = if is_running {
            page.is_empty().then_some("There is nothing to show yet.")
        } else {
            Some("It has ended.")
        };
        page.extend(end.map(|words| Para::new(words, DIM)));
        Ok(page)
    }
}
