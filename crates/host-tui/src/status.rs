//! The line below the composer, and the one above it while the agent works.

use std::time::Duration;

use seam_llm::Total;
use seam_sandbox::{Mode, Network};

use crate::para::{ACCENT, BAD, DIM, Fit, NOTICE, PLAIN, Para};

/// How often the spinner turns.
pub(crate) const TICK: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

pub(crate) fn working(activity: &str, elapsed: Duration) -> Para {
    let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
    let time = match elapsed.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    };
    let para = Para::new(activity, PLAIN).and(format!("  {time} · Esc interrupts"), DIM);
    para.led_by(format!("{spinner} "), ACCENT).fit(Fit::Clip)
}

/// It breaks between its parts. The share of the cache is left out if that saves a line.
pub(crate) fn lines(state: &seam_client::State, width: usize) -> Vec<Para> {
    let [whole, short] = [true, false].map(|has_cache| compose(state, has_cache, width));
    if short.len() < whole.len() { short } else { whole }
}

fn compose(state: &seam_client::State, has_cache: bool, width: usize) -> Vec<Para> {
    let (terms, mut parts) = (&state.terms, vec![(state.model.model.clone(), DIM)]);
    let style = if terms.mode == Some(Mode::DangerFullAccess) { BAD } else { DIM };
    parts.extend(terms.permission.clone().map(|preset| (preset, style)));
    if terms.network == Some(Network::Off) {
        parts.push(("offline".into(), DIM));
    }
    if state.is_planning {
        parts.push(("plan".into(), NOTICE));
    }
    parts.extend(state.effort.as_ref().map(|effort| (format!("effort {effort}"), DIM)));
    for (count, what) in [(running_jobs(state).count(), "job"), (state.children.len(), "subagent")]
    {
        parts.extend(
            (count > 0)
                .then(|| (format!("{count} {what}{}", if count > 1 { "s" } else { "" }), ACCENT)),
        );
    }
    if let Some((used, window)) = state.context_used.zip(state.context_window) {
        parts.push((format!("context {}", percent(used, window)), DIM));
    }
    let Total { input_tokens, cached_tokens, usd, .. } = state.spend.session;
    if let input @ 1.. = input_tokens.saturating_add(cached_tokens) {
        parts.extend(has_cache.then(|| (format!("cache {}", percent(cached_tokens, input)), DIM)));
        parts.extend(usd.map(|usd| (format!("${usd:.*}", if usd < 1.0 { 3 } else { 2 }), DIM)));
    }
    let mut lines = Vec::<Para>::new();
    for part in parts.into_iter().map(|(text, style)| Para::new(text, style)) {
        match lines
            .last_mut()
            .filter(|line| line.width() + part.width() + "   · ".chars().count() <= width)
        {
            Some(line) => {
                line.push(" · ", DIM);
                line.append(part);
            }
            None => lines.push(part.led_by("  ", PLAIN)),
        }
    }
    lines
}

pub(crate) fn running_jobs(state: &seam_client::State) -> impl Iterator<Item = &seam_client::Job> {
    state.jobs.iter().filter(|job| job.state.status == seam_jobs::JobStatus::Running)
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}
