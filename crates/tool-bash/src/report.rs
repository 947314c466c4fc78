//! A command's result, as the model reads it.

use std::path::Path;
use std::time::Duration;

use seam_sandbox::{Confinement, Ran, Remedy};
use seam_session::{CallStatus, Failure};
use seam_shell::{Captured, Exit};
use seam_tools::Output;
use serde_json::{Value, json};

pub(crate) struct Report<'a> {
    pub(crate) command: &'a str,
    pub(crate) stdout: Captured,
    pub(crate) stderr: Captured,
    pub(crate) within: &'a Confinement,
}

pub(crate) struct Ending {
    pub(crate) exit: Exit,
    pub(crate) timed_out: bool,
    pub(crate) aborted: bool,
    pub(crate) timeout: Duration,
}

impl Report<'_> {
    pub(crate) fn text(&self, exit: Option<Exit>) -> String {
        let (mut text, errors) =
            (stream(&self.stdout, &self.stderr), stream(&self.stderr, &self.stdout));
        if !errors.is_empty() {
            add_line(&mut text, &format!("[stderr]\n{errors}"));
        }
        let has_failed = exit.is_some_and(|exit| exit != Exit::Code(0));
        let code = if let Some(Exit::Code(code)) = exit { Some(code) } else { None };
        let ran = Ran { command: self.command, output: &text, has_failed, code };
        if let Some(hint) = self.within.hint(&ran, Remedy::Repeat) {
            add_line(&mut text, &hint);
        }
        text
    }

    pub(crate) fn promoted(&self, job: &str, cwd: &Path, timeout: Duration) -> Output {
        let (mut text, milliseconds) = (self.text(None), timeout.as_millis() as u64);
        let value = json!({ "kind": "promoted", "jobId": job, "cwd": cwd, "timeoutMs": milliseconds, "output": text });
        add_line(
            &mut text,
            &format!("[still running after {milliseconds}ms; moved to background job {job}]"),
        );
        Output::new(text, value).with_status(CallStatus::Background)
    }

    pub(crate) fn finished(&self, end: &Ending, cwd: &Path) -> Output {
        let (has_failed, milliseconds) =
            (end.exit != Exit::Code(0), end.timeout.as_millis() as u64);
        let mut text = Some(self.text(Some(end.exit)))
            .filter(|text| !text.is_empty())
            .unwrap_or("(no output)".into());
        if end.timed_out {
            add_line(&mut text, &format!("[timed out after {milliseconds}ms]"));
        } else if end.aborted {
            add_line(&mut text, "[cancelled]");
        } else if has_failed {
            add_line(&mut text, &format!("[{}]", end.exit));
        }
        let (code, signal) = match end.exit {
            Exit::Code(code) => (Some(code), None),
            Exit::Signal(signal) => (None, Some(signal)),
            Exit::Lost => (None, None),
        };
        let value = json!({
            "kind": "foreground", "cwd": cwd, "exitCode": code, "signal": signal,
            "timedOut": end.timed_out, "aborted": end.aborted, "timeoutMs": milliseconds,
            "stdout": stream_value(&self.stdout), "stderr": stream_value(&self.stderr),
        });
        let mut output = Output::new(text, value).with_status(match () {
            () if end.aborted => CallStatus::Cancelled,
            () if has_failed || end.timed_out => CallStatus::Failed,
            () => CallStatus::Completed,
        });
        let is_cut = |one: &Captured, other| !one.shown.fits(room(one, other));
        output.is_cut = is_cut(&self.stdout, &self.stderr) || is_cut(&self.stderr, &self.stdout);
        output.failure = (end.exit == Exit::Lost).then(|| Failure::new("LINK_LOST", end.exit));
        output
    }
}

pub(crate) fn add_line(text: &mut String, line: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(line);
}

/// A stream gets the room that the `other` leaves, and at least half.
fn room(one: &Captured, other: &Captured) -> usize {
    one.room - other.shown.bytes().min(one.room as u64 / 2) as usize
}

fn stream(one: &Captured, other: &Captured) -> String {
    let saved = one.spill.as_ref().map(|spill| {
        format!(
            "; {} of the output is in {}",
            if spill.whole { "all" } else { "the start" },
            spill.path.display()
        )
    });
    one.shown.within(room(one, other), &saved.unwrap_or_default())
}

fn stream_value(captured: &Captured) -> Value {
    let path = captured.spill.as_ref().filter(|_| captured.omitted > 0).map(|spill| &spill.path);
    json!({ "text": captured.text, "truncated": captured.omitted > 0, "spillPath": path })
}
