//! What a Node plugin with a guard costs. It needs `node` and `npm` on `PATH`.

use testkit::Model;

use crate::measure::{Report, median, medians, project, time_to_request};
use crate::peers::Harness;
use crate::turns;

const GUARD: &str = "import 'node:fs'
export const inject = ['tools']
export const apply = (ctx) => ctx.tools.guard((exec) => (exec.arguments.command === 'rm' ? 'no' : undefined))";
const ROUNDS: usize = 9;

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
    let original = Harness::peers().find(|it| *it == Harness::Original);
    let theirs = original.map(|it| crate::steps::first_request(it, &project()));
    let rounds =
        Vec::from_iter((0..ROUNDS).map(|_| turns::compare((&plain, &["go"]), (&guarded, &["go"]))));
    let added = median(
        rounds.iter().map(|[without, with]| with.step.as_secs_f64() - without.step.as_secs_f64()),
    );
    report.amount("what the guard adds to a step", added * 1e3, "ms", Some(1.0));
    let peak_mb = median(rounds.iter().map(|[_, with]| with.peak_mb));
    report.amount("peak memory of all processes", peak_mb, "MB", None);
    let Some(theirs) = theirs else {
        return println!("  the start and the memory are not judged, since ORIGINAL is not set");
    };
    report.ratio("the start against DeepSeek Harness's", [start, theirs.wait], 0.25);
    report.amount("the memory against its", peak_mb / theirs.peak_mb, "x", Some(0.33));
}
