//! The files in which people keep secrets that their programs have to read.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use futures::future::join_all;
use kernel::Fault;
use seam_fs::{FileSystem, Version};
use seam_sandbox::Confinement;
use seam_session::Session;
use seam_tools::Call;
use tokio::io::AsyncReadExt;

use crate::{SecretMask, learn, values};

const IN_HOME: [&str; 11] = [
    ".npmrc",
    ".yarnrc.yml",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".bundle/config",
    ".gitconfig",
    ".bashrc",
    ".zshrc",
];
const IN_PROJECT: [&str; 3] = [".env", ".env.local", ".npmrc"];
const SAMPLES: [&str; 5] = ["example", "sample", "template", ".dist", ".ts"];
const MAX_FILE_BYTES: u64 = 256 * 1024;
const MAX_FOLDERS: usize = 5000;
/// Large and made by tools, or full of made-up values that tests repeat.
const UNSEARCHED: &str = "node_modules target venv __pycache__ .git .venv .tox .next .cache .yarn \
    .pnpm-store .gradle .terraform fixtures __fixtures__ testdata";
/// How many of the folders that a command changes to are looked in for the files that it names.
const MAX_ENTERED: usize = 5;

#[derive(Default)]
struct Looked {
    /// The turn in which the usual places were last looked at.
    turn: Option<u32>,
    /// Each file of the agent's world that has been found, as it was last read.
    files: HashMap<PathBuf, Version>,
}

fn holds_secrets(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    // With an extension, as in `.env_loader.py`, that is a program.
    let is_variant = [".env-", ".env_"]
        .iter()
        .any(|it| name.strip_prefix(it).is_some_and(|it| !it.contains('.')));
    let is_dotenv = name.starts_with(".env.") || name.ends_with(".env") || is_variant;
    (is_dotenv || [".envrc", ".flaskenv", ".dev.vars", ".npmrc", ".yarnrc.yml"].contains(&&*name))
        && !SAMPLES.iter().any(|end| name.ends_with(end))
}

/// Those near the top of a workspace, if that is on this machine.
fn near_top(workspace: PathBuf) -> Vec<PathBuf> {
    let (mut folders, mut found, mut done) = (vec![workspace], Vec::new(), 0);
    while let Some(folder) = folders.get(done).filter(|_| done < MAX_FOLDERS).cloned() {
        done += 1;
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(holds_secrets(name.as_ref()).then(|| entry.path()));
            } else if !UNSEARCHED.split(' ').any(|it| name == it) {
                folders.push(entry.path());
            }
        }
    }
    found
}

async fn read(fs: &dyn FileSystem, path: &Path) -> Option<(Version, Vec<values::Secret>)> {
    let (file, mut bytes) = (fs.open(path, &Confinement::none()).await.ok()?, Vec::new());
    file.reader.take(MAX_FILE_BYTES).read_to_end(&mut bytes).await.ok()?;
    Some((file.stat.version, values::in_settings(&String::from_utf8_lossy(&bytes))))
}

fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|c: char| c.is_whitespace() || "'\";:&|<>()=".contains(c))
        .filter(|it| !it.is_empty())
}

fn named_in(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| word.contains('.') && holds_secrets(word.as_ref()))
}

/// The files that `call` or what it has `printed` names. They need not exist.
fn named_by(call: &Call, printed: &str) -> BTreeSet<PathBuf> {
    let declared = &call.declared;
    let command = declared.command.as_deref().unwrap_or_default();
    let entered = words(command).zip(words(command).skip(1)).filter(|(word, _)| *word == "cd");
    let folders = Vec::from_iter(entered.map(|(_, folder)| folder).take(MAX_ENTERED).chain([""]));
    let from_cwd = |name: PathBuf| match &declared.cwd {
        Some(cwd) => cwd.join(name),
        None => seam_fs::locate(&call.agent, &name.to_string_lossy()),
    };
    let in_text = (named_in(command).chain(named_in(printed)))
        .flat_map(|name| folders.iter().map(move |folder| Path::new(folder).join(name)));
    let named = declared.reads.iter().chain(&declared.writes).filter(|path| holds_secrets(path));
    named.cloned().chain(in_text.map(from_cwd)).collect()
}

fn usual(session: &Session) -> [PathBuf; 3] {
    IN_PROJECT.map(|name| session.workspace().join(name))
}

impl SecretMask {
    /// Reads what `call` could show, and is new or has changed.
    pub(crate) async fn learn_before(&self, call: &Call) -> Result<(), Fault> {
        let session = call.agent.session();
        let (looked, turn) =
            (session.local::<tokio::sync::Mutex<Looked>>(), Some(session.step().turn));
        let mut looked = looked.lock().await;
        let mut paths = named_by(call, "");
        paths.extend(looked.files.keys().cloned().chain(usual(session)));
        if std::mem::replace(&mut looked.turn, turn) != turn {
            let (workspace, home) = (session.workspace(), self.launch.user_home());
            paths.insert(workspace.join(".git/config"));
            let in_home = move || {
                Vec::from_iter(
                    home.iter()
                        .flat_map(|home| IN_HOME.map(|name| home.join(name)))
                        .filter(|it| it.exists()),
                )
            };
            let (near, in_home) =
                tokio::task::spawn_blocking(move || (near_top(workspace), in_home())).await?;
            paths.extend(near);
            for (own, path) in self.own.get().iter().cycle().zip(in_home) {
                learn(
                    session,
                    read(&*own.fs, &path).await.map(|(_, found)| found).unwrap_or_default(),
                )?;
            }
        }
        self.read_changed(session, &mut looked, paths).await
    }

    /// Reads what a call has come across, and what a command has changed: it may have stored a
    /// secret and then printed it.
    pub(crate) async fn learn_after(&self, call: &Call, printed: &str) -> Result<(), Fault> {
        let session = call.agent.session();
        let looked = session.local::<tokio::sync::Mutex<Looked>>();
        let mut looked = looked.lock().await;
        let mut paths = named_by(call, printed);
        if call.declared.command.is_some() {
            let known = looked.files.keys().filter(|it| holds_secrets(it)).cloned();
            paths.extend(known.chain(usual(session)));
        }
        self.read_changed(session, &mut looked, paths).await
    }

    async fn read_changed(
        &self,
        session: &Session,
        looked: &mut Looked,
        paths: BTreeSet<PathBuf>,
    ) -> Result<(), Fault> {
        let Some(fs) = self.fs.get() else { return Ok(()) };
        // Together, since on a remote machine each takes a round trip.
        let stats = join_all(paths.iter().map(|path| fs.stat(path))).await;
        let (mut secrets, mut versions) = (Vec::new(), Vec::new());
        for (path, stat) in paths.into_iter().zip(stats) {
            if stat.is_ok_and(|now| looked.files.get(&path) != Some(&now.version))
                && let Some((version, found)) = read(&*fs, &path).await
            {
                secrets.extend(found);
                versions.push((path, version));
            }
        }
        // At once, since the mask is built anew each time.
        learn(session, secrets)?;
        looked.files.extend(versions);
        Ok(())
    }
}
