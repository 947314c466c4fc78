//! `/jobs`.

use kernel::{Ctx, Fault, Use};
use seam_commands::{Call, Outcome, Spec};
use seam_jobs::Jobs;

const HINT: &str = "[kill ID]";

pub(crate) fn register(ctx: &Ctx, jobs: Use<dyn Jobs>) -> Result<(), Fault> {
    let spec = Spec::new("jobs", HINT, "List the background jobs, or stop one");
    Ok(seam_commands::register(ctx, spec, move |call| std::future::ready(run(&*jobs, &call)))?)
}

fn run(jobs: &dyn Jobs, call: &Call) -> Result<Outcome, Fault> {
    let all = jobs.list(&call.agent);
    match call.words()[..] {
        [] => {
            let running = all.iter().filter(|job| !job.state().status.is_over());
            let lines = running
                .map(|job| {
                    seam_commands::NextCommand::new(
                        format!("/jobs kill {}", job.id),
                        text::excerpt(&job.label, 200),
                    )
                })
                .collect();
            Ok(Outcome::Offer { text: crate::listing(&all), lines })
        }
        ["kill", id] => {
            let job = all.iter().find(|job| job.id == id).ok_or("no such job; /jobs lists them")?;
            if !job.kill() {
                return Ok(Outcome::Show(format!("{id} has already ended.")));
            }
            let text = format!("The user has stopped background job {id}.");
            call.agent.inject(crate::notice(job, text))?;
            Ok(Outcome::Show(format!("{id} is stopping.")))
        }
        _ => Err(call.misuse(HINT)),
    }
}
