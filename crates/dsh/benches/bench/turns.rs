//! Two runs that take their steps by turns. The machine's speed drifts from one run to the next by
//! more than the differences that are measured, and so the drift falls on both alike.

use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use testkit::{Model, Outcome, Project, Reply, bash};

use crate::measure::{median, memory};
use crate::steps;

const STEPS: usize = 200;

/// A project, and the arguments of `dsh headless`.
pub(crate) type Run<'a> = (&'a Project, &'a [&'a str]);

pub(crate) struct Figures {
    /// The median of its steps, each a command that prints 1 KB.
    pub(crate) step: Duration,
    /// Of all its processes, at the first request.
    pub(crate) peak_mb: f64,
}

struct Turns {
    is_first: bool,
    own: Receiver<()>,
    other: Sender<()>,
}

pub(crate) fn compare(first: Run, second: Run) -> [Figures; 2] {
    let ((to_first, firsts), (to_second, seconds)) = (mpsc::channel(), mpsc::channel());
    std::thread::scope(|scope| {
        let turns = Turns { is_first: true, own: firsts, other: to_second };
        let first = scope.spawn(|| task(first, turns));
        let second = task(second, Turns { is_first: false, own: seconds, other: to_first });
        [first.join().unwrap(), second]
    })
}

fn task((project, args): Run, turns: Turns) -> Figures {
    let ((started, id), (note, waits), (weigh, weight)) =
        (mpsc::channel(), mpsc::channel(), mpsc::channel());
    let (mut answered, mut left) = (None::<Instant>, 0..STEPS);
    let model = Model::answering(move |request| {
        match answered {
            Some(then) => {
                note.send(request.received - then).unwrap();
                assert!(request.raw.contains(&format!("{:01000}", left.start - 1)));
            }
            None => weigh
                .send(family(id.recv().unwrap()).into_iter().map(|it| memory(it, "VmHWM")).sum())
                .unwrap(),
        }
        if answered.is_some() || !turns.is_first {
            // The other run may have ended.
            let _ = turns.other.send(());
        }
        let Some(step) = left.next() else { return Reply::saying("DONE") };
        turns.own.recv().unwrap();
        answered = Some(Instant::now());
        bash(&steps::command(step))
    });
    let model = model.lenient().forgetful();
    let child = project
        .headless(&model, args)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    started.send(child.id()).unwrap();
    // A weaker sandbox would warn.
    assert_eq!(Outcome::awaiting(child).succeeds().stderr, "");
    Figures { step: median(waits.try_iter()), peak_mb: weight.recv().unwrap() }
}

/// The process and all below it.
fn family(id: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
    let lists = Vec::from_iter(
        threads.filter_map(|it| std::fs::read_to_string(it.path().join("children")).ok()),
    );
    let children = lists.iter().flat_map(|list| list.split_whitespace()).flat_map(str::parse);
    children.flat_map(family).chain([id]).collect()
}
