//! Background jobs.

use std::sync::Arc;

use kernel::Fault;
use maud::html;
use seam_jobs::JobStatus;
use seam_ui::{PageUpdate, Visit};
use ui_kit::{Icon, Tone};

use crate::Panels;

/// How much of the end of a job's output is shown.
const OUTPUT_BYTES: usize = 4096;

pub(crate) async fn panel(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (client, lang) = (this.client.get().await?, visit.lang);
    let (session, mut jobs) = (visit.session.as_ref().ok_or("name a `session`")?, Vec::new());
    if client.activity().await.contains_key(session) {
        for job in client.state(Some(session)).await?.jobs {
            jobs.push((client.job_output(session, &job.id).await?, job));
        }
    }
    let shown = |status| match status {
        JobStatus::Running => (Tone::Busy, lang.tr("Running")),
        JobStatus::Stopping => (Tone::Warn, lang.tr("Stopping")),
        JobStatus::Completed => (Tone::Good, lang.tr("Done")),
        JobStatus::Killed => (Tone::Plain, lang.tr("Stopped")),
        JobStatus::Failed => (Tone::Bad, lang.tr("Failed")),
    };
    Ok(PageUpdate::Html(html! {
        @if jobs.is_empty() {
            (ui_kit::empty(Icon::Terminal, lang.tr("Nothing runs in the background.")))
        } @else { .rows { @for (output, job) in jobs.iter().rev() {
                @let (state, (tone, label)) = (&job.state, shown(job.state.status));
                form.row data-live[!state.status.is_over()] method="post" action=(seam_ui::route_url("kill-job", session, &[("job", &job.id)])) {
                span {
                    span.mono { (text::excerpt(&job.label, 200)) }
                    @if let Some(detail) = &state.detail { small { (detail) } }
                }
                (ui_kit::badge(tone, label))
                @if !state.status.is_over() { button { (lang.tr("Stop")) } }
                }
                @if !output.is_empty() { (ui_kit::plain(text::tail(output, OUTPUT_BYTES))) }
        } } }
    }))
}

pub(crate) async fn kill(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    #[derive(serde::Deserialize)]
    struct Form {
        session: seam_session::SessionId,
        job: String,
    }
    let Form { session, job } = visit.params.read()?;
    this.client.get().await?.stop(&session, seam_client::Stop::Job(job)).await?;
    Ok(PageUpdate::Done(String::new()))
}
