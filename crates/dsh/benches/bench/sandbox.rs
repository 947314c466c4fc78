//! The list of hosts slows neither a step nor a download.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use testkit::{Model, bash};

use crate::measure::{Report, median, medians, project};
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
    let round = |_| turns::compare((&project(), listed), (&project(), open)).map(|it| it.step);
    let rounds = Vec::from_iter((0..ROUNDS).map(round));
    report.time("a step, with the list", median(rounds.iter().map(|[with, _]| *with)));
    let ratio = median(rounds.iter().map(|[with, without]| with.div_duration_f64(*without)));
    report.amount("against one with the network open", ratio, "x", Some(1.1));
    let [slow, fast] = medians(ROUNDS, [&|| step(listed, &download), &|| step(open, &download)]);
    report.time("a download of 2 GB, with the list", slow);
    report.ratio("against one with the network open", [slow, fast], 1.25);
}

/// A step that runs `command`, after one that sets the sandbox up.
fn step(args: &[&str], command: &str) -> Duration {
    let model = Model::scripted([bash("true"), bash(command)]);
    assert_eq!(project().run(&model, args).succeeds().stderr, "");
    assert!(model.last().results().iter().all(|result| result == "(no output)"));
    model.last().received - model.requests()[1].received
}
