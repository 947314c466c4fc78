//! `dsh eval capture`: a task from a change that has been made once.

mod source;

use std::collections::BTreeSet;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use eval_report::Arm;
use eval_suite::{Packing, Suite, Task};
use kernel::{CancellationToken, Fault};
use seam_credentials::Mask;
use seam_session::{Progress, Session};

use crate::EvalCommand;
use crate::args::{CaptureArgs, Machine};
use crate::check::{check, verdict};
use crate::trial::Actor;

const FOLDER: &str = "evals/captured";
const SOLVE: &str = "here=$(dirname \"$0\")\nxargs -0 rm -f -- < \"$here/removed\"\ncp -RP --remove-destination \"$here/files/.\" .\n";
const VERIFY: &str = r#"here=$(dirname "$0")
cp -RP --remove-destination "$here/files/." .
output=$(bash "$here/check.sh" 2>&1)
status=$?
printf '%s\n' "$output" | tail -n 40
[ $status = 0 ] || exit 1
# Code that exits with 0 as it is loaded would pass, so the check must end as it did for the solution.
ending() { grep . | tail -n 1 | sed -E 's/[0-9]+([.][0-9]+)?/N/g; s/[ =]+/ /g'; }
[ ! -s "$here/ending" ] || [ "$(ending <<< "$output")" = "$(ending < "$here/ending")" ]
"#;

impl EvalCommand {
    pub(crate) async fn capture(
        &self,
        args: CaptureArgs,
        stop: &CancellationToken,
    ) -> Result<u8, Fault> {
        let scratch = tempfile::tempdir()?;
        let (task, after) = (scratch.path().join("task"), scratch.path().join("after"));
        let before = task.join(Task::WORKSPACE);
        [&before, &after].iter().try_for_each(fs::create_dir_all)?;
        let (name, mut instruction) = match (&args.commit, &args.session) {
            (Some(revision), _) => source::commit(&self.launch.cwd, revision, &before, &after)?,
            (None, start) => {
                self.session(start.as_deref().unwrap_or_default(), &before, &after).await?
            }
        };
        // Earlier tasks have solutions in them.
        for earlier in [&before, &after].map(|it| it.join(FOLDER)).iter().filter(|it| it.is_dir()) {
            fs::remove_dir_all(earlier)?;
        }
        let out = self.launch.path(&args.out.unwrap_or_else(|| Path::new(FOLDER).join(name)));
        if out.exists() {
            return Err(format!("{} exists; choose another with --out", out.display()).into());
        }
        let mask = self
            .secrets
            .get()
            .map(|it| it.mask(&Session::in_memory::<Progress>()))
            .unwrap_or_default();
        mask.hide_in(&mut instruction);
        sort_changes(&task, &after, &mask)?;
        for (file, text) in [
            ("instruction.md", &*instruction),
            (Task::SOLUTION, SOLVE),
            (Task::VERIFIER, VERIFY),
            ("tests/check.sh", &args.check),
        ] {
            fs::write(task.join(file), format!("{}\n", text.trim_end()))?;
        }
        self.confirm(&task, stop)
            .await
            .map_err(|cause| format!("no task is written, as {cause}"))?;
        fs::create_dir_all(&out)?;
        eval_suite::unpack(&eval_suite::pack(&task, Packing::All, "")?, &out)?;
        Ok(console::answer(&format!(
            "{} is sound. Read its instruction.md, which may give the answer away.",
            out.display()
        )))
    }

    async fn confirm(&self, folder: &Path, stop: &CancellationToken) -> Result<(), Fault> {
        let (suite, machine) =
            (Suite::read(folder)?, Machine { jobs: NonZeroUsize::MIN, runtime: String::new() });
        let (venue, arm) = (
            self.venue(&suite, &machine, None)?,
            Arm { profile: self.launch.profile.clone(), ..Arm::default() },
        );
        let solved = verdict(&suite.tasks[0], &venue, &arm, Actor::Solution, stop).await?;
        if solved.reward < 1.0 {
            return Err(format!("the check fails after the change:\n{}", solved.output).into());
        }
        fs::write(folder.join("tests/ending"), solved.output.lines().last().unwrap_or_default())?;
        check(&suite.tasks[0], &venue, &arm, stop).await
    }
}

/// Gives the verifier the tests, and the solution the other changes.
fn sort_changes(task: &Path, after: &Path, mask: &Mask) -> Result<(), Fault> {
    let (before, mut names, mut removed) =
        (task.join(Task::WORKSPACE), BTreeSet::<PathBuf>::new(), Vec::new());
    for folder in [&before, after] {
        names.extend(
            eval_suite::files(folder, Packing::All)?
                .into_iter()
                .filter(|it| !folder.join(it).symlink_metadata().is_ok_and(|it| it.is_dir())),
        );
    }
    ["tests/files", "solution/files"]
        .iter()
        .try_for_each(|part| fs::create_dir_all(task.join(part)))?;
    for name in names {
        let [old, new] = [&before, after].map(|folder| content(&folder.join(&name)));
        if old.iter().chain(&new).any(|(_, bytes)| is_secret(&name, bytes, mask)) {
            console::warn(format!("{} is left out, since it may hold a secret", name.display()));
            old.map(|_| fs::remove_file(before.join(&name))).transpose()?;
        } else if new.is_none() {
            removed.extend([name.as_os_str().as_encoded_bytes(), b"\0"].concat());
        } else if old != new || is_test(&name) {
            let place = task
                .join(if is_test(&name) { "tests/files" } else { "solution/files" })
                .join(&name);
            fs::create_dir_all(place.parent().unwrap_or(task))?;
            fs::rename(after.join(&name), place)?;
        }
    }
    Ok(fs::write(task.join("solution/removed"), removed)?)
}

/// A file's mode and bytes, or a link's and its target.
fn content(path: &Path) -> Option<(u32, Vec<u8>)> {
    let mode = std::os::unix::fs::MetadataExt::mode(&path.symlink_metadata().ok()?) & 0o170_100;
    let target = path.read_link().map(|it| it.into_os_string().into_encoded_bytes());
    Some((mode, target.or_else(|_| fs::read(path)).ok()?))
}

fn is_test(name: &Path) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    name.split(['/', '.', '_', '-'])
        .any(|word| matches!(word, "test" | "tests" | "spec" | "specs" | "conftest" | "testdata"))
}

fn is_secret(path: &Path, bytes: &[u8], mask: &Mask) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_sample = ["example", "sample", "template"].iter().any(|end| name.ends_with(end));
    let is_named = name == ".env"
        || name.starts_with(".env.")
        || [".npmrc", ".netrc", ".pypirc", ".git-credentials"].contains(&&*name);
    (is_named && !is_sample)
        || String::from_utf8_lossy(bytes).contains("PRIVATE KEY-----")
        || *mask.hide(bytes) != *bytes
}
