//! The list of hosts slows neither a step nor a download, and a step is as quick as it has been.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use testkit::{Model, Project, bash};

use crate::measure::{Report, git, median, medians, project};
use crate::turns;

const ROUNDS: usize = 11;
const MEGABYTES: usize = 2000;

pub(crate) fn run(report: &mut Report) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let download =
        format!("cat < /dev/tcp/127.0.0.1/{} > /dev/null", server.local_addr().unwrap().port());
    std::thread::spawn(move || {
        let megabyte = vec![0; 1_000_000];
        for mut client in server.incoming().flatten() {
            (0..MEGABYTES).for_each(|_| client.write_all(&megabyte).unwrap());
        }
    });
    let (listed, open) = (&["go"][..], &["--network", "on", "go"][..]);
    let (time, ratio) = against(project, open);
    report.time("a step, with the list", time);
    report.amount("against one with the network open", ratio, "x", Some(1.1));
    if let Some(before) = std::env::var_os("BEFORE") {
        let (_, ratio) = against(|| Project::new(&before), listed);
        report.amount("against one of the binary BEFORE", ratio, "x", Some(1.1));
    }
    let [slow, fast] = medians(ROUNDS, [&|| step(listed, &download), &|| step(open, &download)]);
    report.time("a download of 2 GB, with the list", slow);
    report.ratio("against one with the network open", [slow, fast], 1.25);
}

/// The time of a step with the default settings, and its ratio to one of `other` with `args`.
fn against(other: impl Fn() -> Project, args: &[&str]) -> (Duration, f64) {
    let round = |_| {
        let projects = [project(), other()];
        // A repository has more to protect.
        projects.iter().for_each(|project| git(project, "init -q"));
        turns::compare((&projects[0], &["go"]), (&projects[1], args)).map(|it| it.step)
    };
    let rounds = Vec::from_iter((0..ROUNDS).map(round));
    let ratios = rounds.iter().map(|[own, other]| own.div_duration_f64(*other));
    (median(rounds.iter().map(|[own, _]| *own)), median(ratios))
}

/// A step that runs `command`, after one that sets the sandbox up.
fn step(args: &[&str], command: &str) -> Duration {
    let model = Model::scripted([bash("true"), bash(command)]);
    assert_eq!(project().run(&model, args).succeeds().stderr, "");
    assert!(model.last().results().iter().all(|result| result == "(no output)"));
    model.last().received - model.requests()[1].received
}
