//! A git worktree for one child. It lies in dsh's home, where no tool of the project takes it for
//! source and a crash does not lose it. Git itself runs in the sandbox.

use std::path::{Path, PathBuf};

use kernel::{Ctx, Fault};
use seam_process::{Command, Processes, Stdio};
use seam_sandbox::{Confinement, Mode, SandboxPolicy};
use seam_session::Session;
use seam_subagent::Activation;
use tokio::io::AsyncReadExt;

const MAX_ANSWER_BYTES: u64 = 2000;

/// A remote world does not have this machine's home.
const MAKE_FOLDER: &str = r#"git rev-parse HEAD >/dev/null || exit
home=$1; [ -d "$home" ] || home=$HOME/.dsh
umask 077; mkdir -p "$home/worktrees/$2" && cd "$home/worktrees/$2" && pwd -P"#;
const ADD: &str = r#"git worktree add -q -b "dsh/$2" "$1" >&2 && echo added"#;
/// Prints the branch, and then what git ignores.
const COMMIT: &str = r#"git symbolic-ref -q HEAD >/dev/null || git checkout -q -b "dsh/$2-$(git rev-parse --short HEAD)" || exit
git var GIT_COMMITTER_IDENT >/dev/null 2>&1 ||
  export GIT_AUTHOR_NAME=dsh GIT_AUTHOR_EMAIL=dsh@localhost GIT_COMMITTER_NAME=dsh GIT_COMMITTER_EMAIL=dsh@localhost
git add -A >&2 || exit
git diff --cached --quiet || git -c core.hooksPath=/dev/null commit -q --no-gpg-sign -m "Subagent: $1" >&2 || exit
git symbolic-ref --short HEAD
git ls-files --others --ignored --exclude-standard --directory -- . ':!.dsh' | head -n 10"#;

pub(crate) struct Worktrees<'a> {
    pub(crate) processes: &'a dyn Processes,
    pub(crate) policy: &'a dyn SandboxPolicy,
    pub(crate) child: &'a Activation,
}

impl Worktrees<'_> {
    pub(crate) async fn add(&self, home: &Path) -> Result<PathBuf, Fault> {
        let session = self.child.parent.session();
        let (cwd, mut within) = (session.cwd(), self.policy.standing(session));
        if within.mode == Mode::ReadOnly {
            return Err("a read-only session cannot make a worktree".into());
        }
        let added = async {
            let folder =
                self.run(MAKE_FOLDER, &home.to_string_lossy(), &cwd, Confinement::none()).await?;
            within.folders.push(folder.clone().into());
            self.run(ADD, &folder, &cwd, within).await.map(|_| folder.into())
        };
        added.await.map_err(|cause| format!("cannot make a worktree ({cause})").into())
    }

    /// Commits what the child has left, and says where its work is.
    pub(crate) async fn commit(&self, session: &Session) -> String {
        let (folder, within) = (session.workspace(), self.policy.standing(session));
        let (said, folder) =
            (self.run(COMMIT, &self.child.brief.label, &folder, within).await, folder.display());
        match said.as_ref().map(|said| said.split_once('\n').unwrap_or((said, ""))) {
            Ok((branch, "")) => {
                format!(
                    "[whatever it has changed is committed on the branch {branch}, in {folder}]"
                )
            }
            Ok((branch, ignored)) => format!(
                "[whatever it has changed is committed on the branch {branch}, in {folder}; git ignores these, so they are only in that folder: {}]",
                ignored.replace('\n', ", ")
            ),
            Err(cause) => format!(
                "[its changes are only in {folder}, since they could not be committed ({cause})]"
            ),
        }
    }

    /// What `script` prints, which is nothing if it fails. It gets `argument` and the child's name.
    async fn run(
        &self,
        script: &str,
        argument: &str,
        cwd: &Path,
        within: Confinement,
    ) -> Result<String, Fault> {
        let name: String =
            self.child.id.as_str().trim_start_matches("session-").chars().take(8).collect();
        let (mut command, owner): (_, &Ctx) =
            (Command::new("sh", cwd.into(), within), self.child.parent.ctx());
        command.args = ["-c", script, "sh", argument, &name].map(String::from).into();
        let Stdio { reader, epitaph, .. } =
            self.processes.spawn(owner, command).await?.into_stdio();
        let mut said = Vec::new();
        reader.take(MAX_ANSWER_BYTES).read_to_end(&mut said).await?;
        match String::from_utf8_lossy(&said).trim_end() {
            "" => Err(epitaph.to_string().into()),
            said => Ok(said.into()),
        }
    }
}
