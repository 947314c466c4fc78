//! Background jobs.

use std::sync::Arc;

use kernel::Fault;
use maud::html;
use seam_jobs::{JobHandle, JobStatus};
use seam_ui::{PageUpdate, Visit};
use ui_kit::{Icon, Tone};

use crate::Panels;

fn jobs(this: &Panels, visit: &Visit) -> Vec<Arc<JobHandle>> {
    let both = this.jobs.get().zip(visit.agent.as_ref());
    both.map(|(jobs, agent)| jobs.list(agent)).unwrap_or_default()
}

pub(crate) async fn panel(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (jobs, lang) = (jobs(&this, &visit), visit.lang);
    let session = visit.session.as_ref().ok_or("name a `session`")?;
    let shown = |status| match status {
        JobStatus::Running => (Tone::Busy, lang.t("Running", "运行中")),
        JobStatus::Stopping => (Tone::Warn, lang.t("Stopping", "停止中")),
        JobStatus::Completed => (Tone::Good, lang.t("Done", "完成")),
        JobStatus::Killed => (Tone::Plain, lang.t("Stopped", "已停止")),
        JobStatus::Failed => (Tone::Bad, lang.t("Failed", "失败")),
    };
    Ok(PageUpdate::Html(html! {
        @if jobs.is_empty() {
            (ui_kit::empty(Icon::Terminal, lang.t("Nothing runs in the background.", "没有后台任务。")))
        } @else { .rows { @for job in jobs.iter().rev() {
            @let (state, (tone, label)) = (job.state(), shown(job.state().status));
            form.row method="post" action=(seam_ui::route_url("kill-job", session, &[("job", &job.id)])) {
                span {
                    span.mono { (text::excerpt(&job.label, 200)) }
                    @if let Some(detail) = &state.detail { small { (detail) } }
                }
                (ui_kit::badge(tone, label))
                @if !state.status.is_over() { button { (lang.t("Stop", "停止")) } }
            }
        } } }
    }))
}

pub(crate) async fn kill(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let job = jobs(&this, &visit).into_iter().find(|job| job.id == visit.params.get("job"));
    job.ok_or("there is no such job")?.kill();
    Ok(PageUpdate::Done(String::new()))
}
