//! The list of hosts slows neither a step nor a download.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use testkit::{Model, bash};

use crate::measure::{Report, median, medians, project};

const STEPS: usize = 100;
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
    let open = ["--network", "on"];
    let [listed, unlisted, slow, fast] = medians(
        11,
        [
            &|| step(&[], "true", STEPS),
            &|| step(&open, "true", STEPS),
            &|| step(&[], &download, 1),
            &|| step(&open, &download, 1),
        ],
    );
    report.time("a step, with the list", listed);
    report.ratio("against one with the network open", [listed, unlisted], 1.1);
    report.time("a download of 2 GB, with the list", slow);
    report.ratio("against one with the network open", [slow, fast], 1.25);
}

/// The median of `count` steps that run `command`, after one that sets the sandbox up.
fn step(flags: &[&str], command: &str, count: usize) -> Duration {
    let model =
        Model::scripted([bash("true")].into_iter().chain((0..count).map(|_| bash(command))));
    assert_eq!(project().run(&model, &[flags, &["go"]].concat()).succeeds().stderr, "");
    assert!(model.last().results().iter().all(|result| result == "(no output)"));
    median(model.requests()[1..].windows(2).map(|pair| pair[1].received - pair[0].received))
}
