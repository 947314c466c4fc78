//! A snapshot of a large tree in which nothing has changed costs about what `git status` does.

use std::time::Duration;

use testkit::{Model, Project, bash};

use crate::measure::{Report, git, medians, project, time};

const FILES: usize = 50_000;
/// Both git and dsh read a file again until its times are this old.
const SETTLING: Duration = Duration::from_secs(4);

pub(crate) fn run(report: &mut Report) {
    let project = project();
    for n in 0..FILES {
        let path = format!("package-{}/module-{}/file-{n}.rs", n / 1000, n / 20);
        project.write(path, format!("{n:01000}"));
    }
    project.write(".gitignore", "target/\n*.log\n");
    std::thread::sleep(SETTLING);
    git(&project, "init -q");
    git(&project, "add .");
    git(&project, "-c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm files");

    let (on, off) = ("[]", "- {id: rewind, disabled: true}");
    let first = step(&project, on, 0);
    let [status, with, without, later_with, later_without] = medians(
        21,
        [
            &|| time(|| git(&project, "status")),
            &|| step(&project, on, 0),
            &|| step(&project, off, 0),
            &|| step(&project, on, 1),
            &|| step(&project, off, 1),
        ],
    );
    let snapshot = with.saturating_sub(without);
    report.time("50,000 files, `git status`", status);
    report.time("50,000 files, the first snapshot", first.saturating_sub(without));
    report.time("50,000 files, a snapshot with no change", snapshot);
    report.time("a later step of the turn, with snapshots", later_with);
    report.time("a later step of the turn, without", later_without);
    report.ratio("a snapshot against `git status`", [snapshot, status], 2.0);
}

/// One step of a turn that runs `true` twice. The model answers at once, so the first command
/// waits for the whole snapshot.
fn step(project: &Project, patch: &str, index: usize) -> Duration {
    let model = Model::scripted([bash("true"), bash("true")]);
    let told = project.patch(patch).run(&model, &["go"]).succeeds().stderr;
    assert!(told.lines().all(|it| it.starts_with("dsh: keeping files for rewind: ")), "{told}");
    let requests = model.requests();
    requests[index + 1].received - requests[index].received
}
