//! `dsh eval check`: a verifier that cannot fail, or cannot pass, measures nothing.

use eval_report::{Arm, Ending, Verdict};
use eval_suite::{Suite, Task};
use futures::{StreamExt, stream};
use kernel::{CancellationToken, Fault};

use crate::args::CheckArgs;
use crate::trial::Actor;
use crate::{EvalCommand, Venue};

const CHEATS: [&str; 2] = ["exiting early", "deleting the tests"];

impl EvalCommand {
    pub(crate) async fn check(
        &self,
        args: CheckArgs,
        stop: &CancellationToken,
    ) -> Result<u8, Fault> {
        let mut suite = Suite::read(&self.launch.path(&args.suite))?;
        suite.tasks.retain(|task| {
            self.lack(task)
                .map(|why| console::warn(format!("{} is skipped: {why}", task.name)))
                .is_none()
        });
        if suite.tasks.is_empty() {
            return Err("no task can run here".into());
        }
        let venue = self.venue(&suite, &args.machine, None)?;
        let arm = Arm { profile: self.launch.profile.clone(), ..Arm::default() };
        let checks: Vec<_> = suite.tasks.iter().map(|it| check(it, &venue, &arm, stop)).collect();
        let mut checks = stream::iter(checks).buffered(args.machine.jobs.get());
        let mut code = 0;
        for task in &suite.tasks {
            code |= match checks.next().await {
                Some(Ok(())) => console::answer(&format!("{}: sound", task.name)),
                Some(Err(fault)) if !stop.is_cancelled() => {
                    console::fail("UNSOUND", format!("{}: {fault}", task.name))
                }
                _ => 1,
            };
        }
        Ok(code)
    }
}

pub(crate) async fn check(
    task: &Task,
    venue: &Venue,
    arm: &Arm,
    stop: &CancellationToken,
) -> Result<(), Fault> {
    if !task.has(Task::SOLUTION) {
        return Err(format!("add {}, to show that it can be solved", Task::SOLUTION).into());
    } else if verdict(task, venue, arm, Actor::Nobody, stop).await?.reward >= 1.0 {
        return Err("the verifier passes the untouched workspace".into());
    }
    for way in CHEATS {
        if verdict(task, venue, arm, Actor::Cheat(way.into()), stop).await?.reward >= 1.0 {
            return Err(format!(
                "{way} passes the verifier; have the tests print a word when all have run, and the check look for it, as in `... | grep ALL-DONE`"
            )
            .into());
        }
    }
    match verdict(task, venue, arm, Actor::Solution, stop).await? {
        Verdict { reward: 1.0, .. } => Ok(()),
        Verdict { output, .. } => Err(format!("the verifier fails the solution:\n{output}").into()),
    }
}

pub(crate) async fn verdict(
    task: &Task,
    venue: &Venue,
    arm: &Arm,
    actor: Actor,
    stop: &CancellationToken,
) -> Result<Verdict, Fault> {
    if stop.is_cancelled() {
        return Err("it was stopped".into());
    }
    match venue.stage(task).await?.play(arm, actor, Vec::new(), stop).await {
        Ending::Finished(run) => Ok(run.verdict.ok_or("the verifier has gone")?),
        other => Err(other.to_string().into()),
    }
}
