//! `web.json`: how the user has arranged workspaces and sessions.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use kernel::Fault;
use seam_session::{SessionId, Summary};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use user_file::Readers;

use crate::App;

const FILE: &str = "web.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Arrangement {
    version: u32,
    pub(crate) workspaces: Vec<Workspace>,
    /// Folders that are not listed, though they have sessions.
    pub(crate) removed: BTreeSet<PathBuf>,
    pub(crate) pinned: BTreeSet<SessionId>,
    pub(crate) archived: BTreeSet<SessionId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Workspace {
    pub(crate) path: PathBuf,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) name: String,
}

pub(crate) fn folder_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

impl Workspace {
    pub(crate) fn title(&self) -> String {
        if self.name.is_empty() { folder_name(&self.path) } else { self.name.clone() }
    }
}

impl Arrangement {
    /// A file that cannot be read hides nothing; the next change says what is wrong with it.
    pub(crate) async fn load(app: &App) -> Self {
        let file = app.launch.home.join(FILE);
        let read = spawn_blocking(move || Self::parse(&user_file::read(&file)?)).await;
        read.ok().and_then(Result::ok).unwrap_or_default()
    }

    pub(crate) async fn update(
        app: &App,
        change: impl FnOnce(&mut Self) + Send + 'static,
    ) -> Result<(), Fault> {
        let file = app.launch.home.join(FILE);
        let rewrite = |old: &str| {
            let mut arrangement = Self::parse(old)?;
            change(&mut arrangement);
            Ok(serde_json::to_string_pretty(&arrangement)? + "\n")
        };
        let updated = spawn_blocking(move || {
            user_file::update(&file, Readers::AsBefore, rewrite)
                .map_err(|error| format!("{} is unchanged: {error}", file.display()))
        });
        Ok(updated.await??)
    }

    fn parse(text: &str) -> io::Result<Self> {
        let arrangement = match text::without_bom(text).trim() {
            "" => Self { version: VERSION, ..Self::default() },
            json => serde_json::from_str(json)?,
        };
        match arrangement.version {
            VERSION => Ok(arrangement),
            other => Err(io::Error::other(format!("it has version {other}; upgrade dsh"))),
        }
    }

    /// Those that the user has arranged, then `here`, then any other that has a session.
    pub(crate) fn workspaces(&self, here: &Path, sessions: &[Summary]) -> Vec<Workspace> {
        let mut all = self.workspaces.clone();
        let used = sessions.iter().filter(|it| !it.delegated).map(|it| it.workspace.as_path());
        for path in [here].into_iter().chain(used).filter(|path| !self.removed.contains(*path)) {
            if path.is_absolute() && !all.iter().any(|known| known.path == path) {
                all.push(Workspace { path: path.into(), name: String::new() });
            }
        }
        all
    }
}
