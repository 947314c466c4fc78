//! Ten thousand stored sessions, and a large file that changes in every turn.

use std::cell::Cell;
use std::fs;

use testkit::{Model, Outcome, bash};

use crate::measure::{Report, medians, project, time};

const SESSIONS: usize = 10_000;
const TURNS: usize = 50;

pub(crate) fn run(report: &mut Report) {
    sessions(report);
    large_file(report);
}

fn sessions(report: &mut Report) {
    let project = project();
    project.finish((0..10).map(|_| bash("seq 300")));
    let (id, file) = (project.session_id(), project.log_file());
    let (log, name) = (project.read(&file), |number: usize| format!("copy-{number:05}"));
    for copy in (1..SESSIONS).map(name) {
        project.write(file.with_file_name(format!("{copy}.jsonl")), log.replace(&id, &copy));
    }
    let dsh = |args: &[&str]| time(|| Outcome::of(&mut project.dsh(args)).succeeds());
    let deleted = Cell::new(0);
    let delete = || {
        deleted.set(deleted.get() + 1);
        // With a file of its own, every other log has to be searched.
        project.write(project.home.join("spills").join(name(deleted.get())).join("output"), "");
        dsh(&["sessions", "delete", &name(deleted.get())])
    };
    let first_usage = dsh(&["usage"]);
    let [list, delete, usage] =
        medians(7, [&|| dsh(&["sessions", "list"]), &delete, &|| dsh(&["usage"])]);
    report.time("a listing", list);
    report.time("a deletion", delete);
    report.time("`dsh usage`, the first time", first_usage);
    report.time("`dsh usage`, later", usage);
    report.ratio("a deletion against a listing", [delete, list], 2.0);
    report.ratio("a later `dsh usage` against a listing", [usage, list], 2.0);
}

fn large_file(report: &mut Report) {
    let project = project();
    project.finish([bash("head -c 15000000 /dev/urandom > large")]);
    for _ in 0..TURNS {
        project.run(&Model::scripted([bash("echo >> large")]), &["--continue", "on"]).succeeds();
    }
    let stores = fs::read_dir(project.home.join("snapshots/v1")).unwrap().flatten();
    let bytes: u64 = stores.map(|store| store.metadata().unwrap().len()).sum();
    report.amount("snapshots of 50 versions of 15 MB", bytes as f64 / 1e6, "MB", Some(75.0));
}
