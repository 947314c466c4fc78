//! A call as the separate things that it does.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use seam_approval::Action;
use seam_fs::FileSystem;
use seam_tools::Declaration;
use shell_parts::{Command, Part};

pub(crate) enum Operation {
    Run(Command),
    /// A command that only runs other operations.
    Wrap(Command),
    /// The place is `None` if it cannot be told.
    File {
        writes: bool,
        place: Option<Place>,
    },
    /// A call whose tool does not say what it does.
    Other,
}

pub(crate) struct Place {
    /// Without `..`, but with its links.
    pub(crate) written: PathBuf,
    /// With the links resolved, as far as it exists.
    pub(crate) real: PathBuf,
    pub(crate) exists: bool,
}

/// Where paths lead.
pub(crate) struct World {
    fs: Option<Arc<dyn FileSystem>>,
    pub(crate) workspace: PathBuf,
    pub(crate) home: Option<PathBuf>,
}

impl World {
    pub(crate) async fn new(
        fs: Option<Arc<dyn FileSystem>>,
        workspace: PathBuf,
        home: Option<PathBuf>,
    ) -> Self {
        let mut world = Self { fs, workspace, home: None };
        if let Some(home) = home {
            world.home = Some(world.locate(&home).await.real);
        }
        world
    }

    pub(crate) async fn operations(&self, call: &Declaration) -> Vec<Operation> {
        let mut operations = Vec::new();
        for (writes, paths) in [(false, &call.reads), (true, &call.writes)] {
            for path in paths {
                operations.push(self.file(writes, Some(path.clone())).await);
            }
        }
        if let Some(command) = &call.command {
            operations.extend(self.parts(command, &call.cwd).await);
        }
        if operations.is_empty() { vec![Operation::Other] } else { operations }
    }

    async fn parts(&self, command: &str, cwd: &Option<PathBuf>) -> Vec<Operation> {
        let absolute = |path: String| match path.strip_prefix("~/") {
            Some(rest) => Some(self.home.as_ref()?.join(rest.trim_start_matches('/'))),
            None => cwd
                .as_deref()
                .or(path.starts_with('/').then_some(Path::new("/")))
                .map(|cwd| cwd.join(path)),
        };
        let mut operations = Vec::new();
        for part in shell_parts::parts(command) {
            operations.push(match part {
                Part::Run(command) => Operation::Run(command),
                Part::Wrap(command) => Operation::Wrap(command),
                Part::Read(path) => self.file(false, path.and_then(absolute)).await,
                Part::Write(path) => self.file(true, path.and_then(absolute)).await,
            });
        }
        // A call is never allowed for having no parts.
        if operations.iter().all(|operation| matches!(operation, Operation::Wrap(_))) {
            operations.push(Operation::Run(Command::unknown()));
        }
        operations
    }

    /// `action` with the file that it would really touch.
    pub(crate) async fn resolved(&self, mut action: Action) -> Action {
        if let Action::Read { path } | Action::Write { path } = &mut action {
            *path = self.locate(path).await.real;
        }
        action
    }

    async fn file(&self, writes: bool, path: Option<PathBuf>) -> Operation {
        match path {
            Some(path) => Operation::File { writes, place: Some(self.locate(&path).await) },
            None => Operation::File { writes, place: None },
        }
    }

    /// Goes part by part, since `..` after a missing folder can lead back to a link.
    async fn locate(&self, path: &Path) -> Place {
        if let Some(real) = self.real(path).await {
            return Place {
                written: path.components().fold(PathBuf::new(), step),
                real,
                exists: true,
            };
        }
        let mut real = PathBuf::new();
        for part in path.components().take(MAX_PATH_PARTS) {
            real = step(real, part);
            real = self.real(&real).await.unwrap_or(real);
        }
        real.extend(path.components().skip(MAX_PATH_PARTS));
        Place { written: path.components().fold(PathBuf::new(), step), real, exists: false }
    }

    async fn real(&self, path: &Path) -> Option<PathBuf> {
        Some(self.fs.as_ref()?.stat(path).await.ok()?.real_path)
    }
}

/// More than any system allows.
const MAX_PATH_PARTS: usize = 4096;

fn step(mut path: PathBuf, part: Component) -> PathBuf {
    match part {
        Component::ParentDir => drop(path.pop()),
        _ => path.push(part),
    }
    path
}
