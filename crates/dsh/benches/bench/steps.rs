//! What a harness adds to a model's time: at the start, and at each of 500 steps.

use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use testkit::{Model, Outcome, Project, Reply};

use crate::measure::{Report, binary, median, medians, memory, project, time};
use crate::peers::Harness;

const STEPS: usize = 500;
const SAMPLE: usize = 100;
const STARTS: usize = 7;

struct Figures {
    first_request: Duration,
    prompt_bytes: usize,
    one_reply_mb: f64,
    early_step: Duration,
    late_step: Duration,
    long_task_mb: f64,
}

/// What the model notes of a request.
pub(crate) struct Visit {
    /// Since its last answer, or else since the start.
    pub(crate) wait: Duration,
    bytes: usize,
    pub(crate) peak_mb: f64,
}

/// It prints 1 KB.
pub(crate) fn command(step: usize) -> String {
    format!("printf '%01000d' {step}")
}

fn task(harness: Harness, project: &Project, steps: usize) -> Vec<Visit> {
    let (started, (note, visits)) = (Arc::new(OnceLock::<(u32, Instant)>::new()), mpsc::channel());
    let (process, mut answered, mut done) = (started.clone(), None, 0);
    let model = Model::answering(move |request| {
        // A request with no tools asks for a title.
        if request.tools().is_empty() {
            return Reply::saying("A task");
        }
        let (id, start) = *process.wait();
        let wait = request.received - answered.unwrap_or(start);
        note.send(Visit { wait, bytes: request.raw.len(), peak_mb: memory(id, "VmHWM") }).unwrap();
        assert!(done == 0 || request.raw.contains(&format!("{:01000}", done - 1)), "step {done}");
        let reply =
            if done < steps { harness.running(&command(done)) } else { Reply::saying("DONE") };
        (done, answered) = (done + 1, Some(Instant::now()));
        reply
    });
    let model = model.lenient().forgetful();
    let mut command = harness.headless(project, &model);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (start, child) = (Instant::now(), command.spawn().unwrap());
    started.set((child.id(), start)).unwrap();
    Outcome::from(child.wait_with_output().unwrap()).succeeds();
    let visits = Vec::from_iter(visits.try_iter());
    assert_eq!(visits.len(), steps + 1);
    visits
}

/// The first request of a task of one reply, as the median of several.
pub(crate) fn first_request(harness: Harness, project: &Project) -> Visit {
    harness.evict();
    let starts = Vec::from_iter((0..=STARTS).flat_map(|_| task(harness, project, 0)).skip(1));
    Visit {
        wait: median(starts.iter().map(|it| it.wait)),
        bytes: starts[0].bytes,
        peak_mb: median(starts.iter().map(|it| it.peak_mb)),
    }
}

fn measure(harness: Harness, report: &mut Report) -> Figures {
    let project = project();
    let start = first_request(harness, &project);
    let long = task(harness, &project, STEPS);
    let wait = |visits: &[Visit]| median(visits.iter().map(|visit| visit.wait));
    let figures = Figures {
        first_request: start.wait,
        prompt_bytes: start.bytes,
        one_reply_mb: start.peak_mb,
        early_step: wait(&long[1..=SAMPLE]),
        late_step: wait(&long[STEPS + 1 - SAMPLE..]),
        long_task_mb: long[STEPS].peak_mb,
    };
    let of = |what: &str| format!("{}: {what}", harness.name());
    report.time(&of("start to first request"), figures.first_request);
    report.time(&of("a step, of the first 100"), figures.early_step);
    report.time(&of("a step, of the last 100"), figures.late_step);
    report.amount(&of("peak memory, one reply"), figures.one_reply_mb, "MB", None);
    report.amount(&of("peak memory, 500 steps"), figures.long_task_mb, "MB", None);
    let most = (harness == Harness::Dsh).then_some(12_000.0);
    report.amount(&of("the first request"), figures.prompt_bytes as f64, "B", most);
    figures
}

pub(crate) fn run(report: &mut Report) {
    let ours = measure(Harness::Dsh, report);
    let [bare] =
        medians(SAMPLE, [&|| time(|| Command::new("bash").args(["-c", &command(1)]).output())]);
    report.time("the bare command", bare);
    report.ratio("a late step against that", [ours.late_step, bare], 3.0);
    report.ratio("a late step against an early one", [ours.late_step, ours.early_step], 1.25);
    let size = std::fs::metadata(binary()).unwrap().len();
    report.amount("the binary", size as f64 / 1e6, "MB", Some(60.0));

    let peers = Vec::from_iter(Harness::peers().map(|peer| measure(peer, report)));
    let mut compare = |what: &str, figure: fn(&Figures) -> f64, at_most: f64| {
        if let Some(best) = peers.iter().map(figure).min_by(f64::total_cmp) {
            report.amount(
                &format!("against the best peer: {what}"),
                figure(&ours) / best,
                "x",
                Some(at_most),
            );
        }
    };
    compare("start", |it| it.first_request.as_secs_f64(), 0.1);
    compare("a late step", |it| it.late_step.as_secs_f64(), 0.2);
    compare("memory, one reply", |it| it.one_reply_mb, 0.2);
    compare("memory, 500 steps", |it| it.long_task_mb, 0.2);
}
