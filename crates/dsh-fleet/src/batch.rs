//! What `submit` is given, as jobs. Every mistake is found before anything is stored.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use eval_report::Arm;
use eval_suite::{Limits, Packing, RedLines, Suite, Task};
use host_eval::{Job, Sweep};
use launch::Launch;
use serde::Deserialize;

use crate::args::SubmitArgs;

const MAX_FILE_BYTES: u64 = 64 * 1024 * 1024;
const MAX_TASKS: usize = 100_000;
const MAX_PROBLEMS: usize = 20;

/// Until it is stored, each job's task has the folder to pack.
pub(crate) struct Batch {
    pub(crate) suite: Option<String>,
    pub(crate) jobs: Vec<Job>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Line {
    task: String,
    id: Option<String>,
    workspace: PathBuf,
    profile: Option<String>,
    preset: Option<String>,
    model: Option<String>,
    limits: Limits,
    red_lines: RedLines,
}

impl Batch {
    pub(crate) fn read(args: &SubmitArgs, launch: &Launch) -> Result<Self, String> {
        if let Some(folder) = &args.suite {
            return sweep(&Suite::read(&launch.path(folder))?, args, launch);
        }
        let (preset, model) = (args.preset.clone(), args.model.clone());
        let arm = Arm { profile: launch.profile.clone(), preset, model, harness: None };
        let only = Line { task: args.task.clone().unwrap_or_default(), ..Line::default() };
        let jobs = match &args.batch {
            Some(file) => lines(&launch.path(file), &arm)?,
            None => vec![only.into_job(1, &launch.cwd, &arm)?],
        };
        Ok(Self { suite: None, jobs })
    }

    /// The archive of a job's folder, laid out as a task's.
    pub(crate) fn pack(&self, folder: &Path) -> Result<Vec<u8>, String> {
        match self.suite {
            Some(_) => eval_suite::pack(folder, Packing::All, ""),
            None => eval_suite::pack(folder, Packing::Sources, Task::WORKSPACE),
        }
    }
}

fn sweep(suite: &Suite, args: &SubmitArgs, launch: &Launch) -> Result<Batch, String> {
    let Sweep { jobs } = Sweep::plan(suite, &args.matrix, &launch.profile)?;
    if let Some(Job { task, .. }) = jobs.iter().find(|job| job.task.container.is_some()) {
        let cause = "a container cannot move between workers; run it with `dsh eval run`";
        return Err(format!("{}: {cause}", task.folder.display()));
    }
    Ok(Batch { suite: Some(suite.name.clone()), jobs })
}

fn lines(file: &Path, arm: &Arm) -> Result<Vec<Job>, String> {
    let (text, folder) = (eval_suite::read_text(file, MAX_FILE_BYTES)?, file.with_file_name(""));
    let (mut jobs, mut problems, mut ids) = (Vec::new(), Vec::new(), HashSet::new());
    for line in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let (place, count) =
            (format!("{}:{}", file.display(), line.1), jobs.len() + problems.len());
        match parse(line.0).and_then(|line| line.into_job(count + 1, &folder, arm)) {
            Ok(job) if ids.insert(job.id.to_lowercase()) => jobs.push(job),
            Ok(job) => problems.push(format!("{place}: an earlier task has the id `{}`", job.id)),
            Err(problem) => problems.push(format!("{place}: {problem}")),
        }
    }
    match (problems.len(), jobs.len()) {
        (0, 1..=MAX_TASKS) => Ok(jobs),
        (0, _) => Err(format!("{}: a batch has 1 to {MAX_TASKS} tasks", file.display())),
        (count, _) => Err(problems[..count.min(MAX_PROBLEMS)].join("\n")),
    }
}

fn parse(line: &str) -> Result<Line, String> {
    if !line.trim_start().starts_with('{') {
        return Err(r#"write each task as an object on one line, such as {"task": "..."}"#.into());
    }
    let describe = |error: serde_json::Error| error.to_string().replace("at line 1 ", "at ");
    serde_json::from_str(line).map_err(|error| text::excerpt(&describe(error), 400))
}

impl Line {
    fn into_job(self, number: usize, beside: &Path, arm: &Arm) -> Result<Job, String> {
        let Self { task: instruction, limits, red_lines, .. } = self;
        let (id, folder) = (self.id.unwrap_or(number.to_string()), beside.join(self.workspace));
        eval_suite::check_name(&id)?;
        if instruction.trim().is_empty() {
            return Err("say in `task` what is to be done".into());
        }
        let real = folder.canonicalize().ok().filter(|folder| folder.is_dir());
        let folder =
            real.ok_or_else(|| format!("the workspace {} is no folder", folder.display()))?;
        let arm = Arm {
            harness: None,
            profile: self.profile.unwrap_or(arm.profile.clone()),
            preset: self.preset.or(arm.preset.clone()),
            model: self.model.or(arm.model.clone()),
        };
        let name = id.clone();
        let task = Task { name, folder, instruction, limits, red_lines, ..Task::default() };
        Ok(Job { id, task, arm, repeat: 1 })
    }
}
