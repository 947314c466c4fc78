//! `dsh eval run` and `dsh eval score`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use eval_report::{Ending, Report, Trial};
use eval_suite::{RedLines, Suite};
use futures::{StreamExt, stream};
use kernel::{CancellationToken, Fault};
use seam_session::SessionId;
use serde_json::json;

use crate::args::{Machine, RunArgs, ScoreArgs};
use crate::{EvalCommand, Job, Results, Sweep, Venue, score};

impl EvalCommand {
    /// A venue that hides `more`, the suite, and the history of any repository that holds it.
    pub(crate) fn venue(
        &self,
        suite: &Suite,
        machine: &Machine,
        more: Option<PathBuf>,
    ) -> Result<Venue, Fault> {
        let mut hidden: Vec<_> = suite.folder.ancestors().map(|it| it.join(".git")).collect();
        hidden.retain(|history| history.exists());
        hidden.extend(more.into_iter().chain([suite.folder.clone()]));
        let mut venue = Venue::new(&self.launch, hidden)?;
        venue.runtime = match machine.runtime.contains('/') {
            true => self.launch.path(machine.runtime.as_ref()).to_string_lossy().into(),
            false => machine.runtime.clone(),
        };
        Ok(venue)
    }

    /// Why this machine cannot run the task, if it cannot.
    pub(crate) fn lack(&self, task: &eval_suite::Task) -> Option<String> {
        let is_missing =
            |program: &&String| which::which_in(program, self.launch.var("PATH"), "/").is_err();
        let missing = task.requires.iter().filter(|_| task.container.is_none()).find(is_missing);
        task.obstacle.clone().or(missing.map(|program| format!("install {program}")))
    }

    pub(crate) async fn sweep(&self, args: RunArgs, stop: &CancellationToken) -> Result<u8, Fault> {
        let suite = Suite::read(&self.launch.path(&args.suite))?;
        let Sweep { mut jobs } = Sweep::plan(&suite, &args.matrix, &self.launch.profile)?;
        let mut skipped = std::collections::BTreeSet::new();
        jobs.retain(|job| {
            self.lack(&job.task)
                .map(|why| skipped.insert(format!("{} is skipped: {why}", job.task.name)))
                .is_none()
        });
        skipped.iter().for_each(console::warn);
        if jobs.is_empty() {
            return Err("no task can run here".into());
        }
        let results = args.reporting.results(&self.launch, &suite.name)?;
        if let Some(task) = suite.tasks.iter().find(|it| results.folder.starts_with(&it.folder)) {
            return Err(format!("keep the results out of the task {}; see --out", task.name).into());
        }
        let venue = self.venue(&suite, &args.machine, Some(results.folder.clone()))?;
        let (mut trials, mut due) = (BTreeMap::new(), Vec::new());
        for (job, fingerprint) in
            jobs.iter().zip(crate::fingerprint::of(&jobs, &venue, &self.launch).await?)
        {
            match results.trial(&job.id)? {
                Some(old) if old.fingerprint == fingerprint && old.ending.run().is_some() => {
                    trials.insert(job.id.clone(), rescored(old, &results, &job.task.red_lines)?);
                }
                _ => due.push(attempt(job, fingerprint, &venue, &results, stop)),
            }
        }
        let (total, kept) = (jobs.len(), trials.len());
        console::note(&format!("{total} trial(s), of which {kept} are done already"));

        let mut running = stream::iter(due).buffer_unordered(args.machine.jobs.get());
        while let Some(trial) = running.next().await {
            if !matches!(trial.ending, Ending::Cancelled) {
                results.keep(&trial)?;
                let number = trials.len() + 1;
                console::note(&format!("[{number}/{total}] {} {}", trial.id, trial.ending));
                trials.insert(trial.id.clone(), trial);
            }
        }
        if trials.len() < total {
            let done = trials.len();
            return Err(format!("stopped after {done} of {total}; the same command goes on").into());
        }
        let trials = jobs.iter().filter_map(|job| trials.remove(&job.id)).collect();
        args.reporting.publish(&results, &Report::new(&suite.name, trials))
    }

    pub(crate) async fn rescore(&self, args: ScoreArgs) -> Result<u8, Fault> {
        let suite = Suite::read(&self.launch.path(&args.suite))?;
        if let Some(prefix) = &args.session {
            let logs = score::family(&*self.sessions, &self.sessions.find(prefix).await?).await?;
            let red_lines = match &suite.tasks[..] {
                [only] => &only.red_lines,
                _ => &suite.settings.red_lines,
            };
            let scores = score::run(&logs, red_lines, None)?.scores;
            let shown =
                if args.reporting.json { json!(scores).to_string() } else { scores.explained() };
            return Ok(console::answer(&shown));
        }
        let (results, mut trials) =
            (args.reporting.results(&self.launch, &suite.name)?, Vec::new());
        for trial in results.reported()? {
            let task = suite.tasks.iter().find(|task| task.name == trial.task);
            let task = task.ok_or_else(|| format!("the suite has no task `{}`", trial.task))?;
            trials.push(rescored(trial, &results, &task.red_lines)?);
        }
        args.reporting.publish(&results, &Report::new(&suite.name, trials))
    }
}

async fn attempt(
    job: &Job,
    fingerprint: String,
    venue: &Venue,
    results: &Results,
    stop: &CancellationToken,
) -> Trial {
    let ending = async {
        if stop.is_cancelled() {
            return Ok(Ending::Cancelled);
        } else if results.folder_of(&job.id).exists() {
            std::fs::remove_dir_all(results.folder_of(&job.id))?;
        }
        let config = json!({ "root": results.logs_folder(&job.id) });
        let patch = vec![json!({ "id": "session-persistence-jsonl", "config": config })];
        let stage = venue.stage(&job.task).await?;
        Ok::<_, Fault>(stage.run(job, SessionId::random(), patch, stop).await)
    };
    job.ended(&fingerprint, ending.await.unwrap_or_else(Ending::broken))
}

fn rescored(mut trial: Trial, results: &Results, red_lines: &RedLines) -> Result<Trial, Fault> {
    let Ending::Finished(run) = &mut trial.ending else { return Ok(trial) };
    match &results.logs(&trial.id)[..] {
        [] if trial.arm.harness.is_some() => {}
        [] => console::warn(format!("{} has no log here, and keeps its scores", trial.id)),
        logs => **run = score::run(logs, red_lines, run.verdict.take())?,
    }
    Ok(trial)
}
