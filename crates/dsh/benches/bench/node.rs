//! What a Node plugin with a guard costs. It needs `node` and `npm` on `PATH`.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use testkit::{Model, Project, Reply, bash};

use crate::measure::{Report, median, medians, memory, project, time_to_request};
use crate::peers::Harness;

const GUARD: &str = "import 'node:fs'
export const inject = ['tools']
export const apply = (ctx) => ctx.tools.guard((exec) => (exec.arguments.command === 'rm' ? 'no' : undefined))";
const STEPS: usize = 200;

/// The process and all below it.
fn family(id: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    let lists = Vec::from_iter(
        threads.filter_map(|it| std::fs::read_to_string(it.path().join("children")).ok()),
    );
    let children = lists.iter().flat_map(|list| list.split_whitespace()).flat_map(str::parse);
    children.flat_map(family).chain([id]).collect()
}

/// The median step, and the memory of all processes at the first request.
fn task(project: &Project) -> (Duration, f64) {
    let ((started, id), (note, waits), (weigh, weight)) =
        (mpsc::channel(), mpsc::channel(), mpsc::channel());
    let (mut answered, mut left) = (None::<Instant>, 0..STEPS);
    let model = Model::answering(move |request| {
        match answered {
            Some(then) => note.send(request.received - then).unwrap(),
            None => weigh
                .send(family(id.recv().unwrap()).into_iter().map(|it| memory(it, "VmHWM")).sum())
                .unwrap(),
        }
        answered = Some(Instant::now());
        left.next().map_or(Reply::saying("DONE"), |step| bash(&format!("printf '%01000d' {step}")))
    });
    let model = model.lenient().forgetful();
    let child =
        project.headless(&model, &["go"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    started.send(child.id()).unwrap();
    testkit::Outcome::awaiting(child).succeeds();
    (median(waits.try_iter()), weight.recv().unwrap())
}

pub(crate) fn run(report: &mut Report) {
    let (plain, guarded, model) = (project(), project(), Model::scripted([]).forgetful());
    let mut launch = launch::Launch::new("headless", guarded.home.clone(), guarded.work.clone());
    launch.env = std::env::vars_os().collect();
    node_packages::runtime(&launch, |_| {}).unwrap();
    guarded
        .write(guarded.home.join("guard.mjs"), GUARD)
        .patch("- insert: [{name: ./guard.mjs, optional: false}]");
    let [start] = medians(11, [&|| time_to_request(&guarded, &model, &["go"])]);
    report.time("start to first request", start);
    let theirs = Harness::peers().find(|it| *it == Harness::Original).map(crate::steps::start_of);
    if let Some((their_start, _)) = theirs {
        report.ratio("against DeepSeek Harness", [start, their_start], 0.25);
    }
    let rounds = Vec::from_iter((0..5).map(|_| (task(&plain), task(&guarded))));
    let added =
        median(rounds.iter().map(|((without, _), (with, _))| with.saturating_sub(*without)));
    report.amount("what the guard adds to a step", added.as_secs_f64() * 1e3, "ms", Some(1.0));
    report.amount(
        "peak memory of all processes",
        median(rounds.iter().map(|(_, (_, mb))| *mb)),
        "MB",
        theirs.map(|(_, mb)| mb / 3.0),
    );
}
