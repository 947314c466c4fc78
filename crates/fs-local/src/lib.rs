//! The files of this machine. What can block runs on the blocking pool.

mod access;
mod folders;
mod invariant;
mod likeness;
mod no_follow;
mod search;
mod temp;
mod walk;
mod write;

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_fs::{
    FileKind, FileSystem, Found, FsError, Glob, Grep, Match, OpenFile, OwnFiles, Search, Stat,
    Version,
};
use seam_sandbox::{Confinement, Resolver};

use access::Limits;
use no_follow::Unswapped;
use temp::TempFolders;

type Needs = (Use<Launch>, Use<dyn Resolver>, kernel::Late<dyn seam_sandbox::Confiner>);

/// Makes this machine the world of the agent's files.
pub struct LocalFs {
    resolver: Use<dyn Resolver>,
    temp: TempFolders,
    git: source_files::Git,
}

impl Plugin for LocalFs {
    const NAME: &'static str = "fs-sandbox";
    const PROVIDES: &'static [&'static str] = &[<dyn FileSystem>::KEY, <dyn Search>::KEY];
    type Config = ();
    type Needs = Needs;

    async fn start(ctx: Ctx, needs: Needs, (): ()) -> Result<(), Fault> {
        let home = needs.0.user_home();
        ctx.on_bail(move |_: &seam_fs::HomeWanted| Ok(home.clone()))?;
        let this = Self::new(needs);
        ctx.provide::<dyn FileSystem>(this.clone())?;
        ctx.provide::<dyn Search>(this)?;
        Ok(())
    }
}

/// Provides the files that stay here when the agent's world is elsewhere.
pub struct FilesHere;

impl Plugin for FilesHere {
    const NAME: &'static str = "own-files";
    const PROVIDES: &'static [&'static str] = &[OwnFiles::KEY];
    type Config = ();
    type Needs = Needs;

    async fn start(ctx: Ctx, needs: Needs, (): ()) -> Result<(), Fault> {
        let files = LocalFs::new(needs);
        ctx.provide(Arc::new(OwnFiles { fs: files.clone(), search: files }))?;
        Ok(())
    }
}

impl LocalFs {
    fn new((launch, resolver, confiner): Needs) -> Arc<Self> {
        let temp_root = launch.var("TMPDIR").map(PathBuf::from).filter(|folder| folder.is_dir());
        Arc::new(Self {
            resolver,
            git: source_files::Git::on(launch.var("PATH")),
            temp: TempFolders::new(temp_root.unwrap_or("/tmp".into()), confiner),
        })
    }

    async fn look<T: Send + 'static>(
        &self,
        path: &Path,
        within: &Confinement,
        work: impl FnOnce(&Path, &Limits) -> Result<T, FsError> + Send + 'static,
    ) -> Result<T, FsError> {
        let (resolver, within) = (self.resolver.clone(), within.clone());
        blocking(path, move |path| {
            let path = resolver.locate(&within, path);
            work(&path, &Limits { rules: resolver.for_files(&within), within })
        })
        .await
    }

    async fn change<T: Send + 'static>(
        &self,
        path: &Path,
        within: &Confinement,
        work: impl FnOnce(&Path, &Limits) -> Result<T, FsError> + Send + 'static,
    ) -> Result<T, FsError> {
        let (resolver, within) = (self.resolver.clone(), within.clone());
        blocking(path, move |path| {
            let _under_way = resolver.begin_change(&within);
            let path = resolver.locate(&within, path);
            work(&path, &Limits { rules: resolver.for_writes(&within), within })
        })
        .await
    }
}

#[async_trait]
impl FileSystem for LocalFs {
    async fn stat(&self, path: &Path) -> Result<Stat, FsError> {
        if is_known_to_be_missing(path) {
            return Err(FsError::NotFound(path.into()));
        }
        blocking(path, stat).await
    }

    async fn open(&self, path: &Path, within: &Confinement) -> Result<OpenFile, FsError> {
        let (resolver, within) = (self.resolver.clone(), within.clone());
        blocking(path, move |path| {
            let path = resolver.locate(&within, path);
            // Working out the rules takes far longer than finding that there is no such file.
            let found = stat(&path)?;
            open(&path, found, &Limits { rules: resolver.for_files(&within), within })
        })
        .await
    }

    async fn write(
        &self,
        path: &Path,
        content: Vec<u8>,
        base: Option<Version>,
        within: &Confinement,
    ) -> Result<Stat, FsError> {
        self.change(path, within, move |path, limits| {
            write::replace(path, &content, base.as_ref(), limits)
        })
        .await
    }

    async fn list(
        &self,
        folder: &Path,
        limit: usize,
        within: &Confinement,
    ) -> Result<seam_fs::Listing, FsError> {
        self.look(folder, within, move |folder, limits| folders::list(folder, limit, limits)).await
    }

    async fn relocate(
        &self,
        path: &Path,
        to: Option<&Path>,
        within: &Confinement,
    ) -> Result<(), FsError> {
        let (resolver, to) = (self.resolver.clone(), to.map(PathBuf::from));
        self.change(path, within, move |path, limits| {
            folders::relocate(
                path,
                to.map(|to| resolver.locate(&limits.within, &to)).as_deref(),
                limits,
            )
        })
        .await
    }

    async fn temp_folder(&self, owner: &Ctx) -> Result<PathBuf, Fault> {
        self.temp.of(owner)
    }
}

#[async_trait]
impl Search for LocalFs {
    async fn glob(
        &self,
        query: Glob,
        cancel: CancellationToken,
    ) -> Result<Found<PathBuf>, FsError> {
        let (root, within, git) = (query.root.clone(), query.within.clone(), self.git.clone());
        self.look(&root, &within, move |root, limits| {
            search::glob(
                &Glob { root: root.into(), ..query },
                walk::Walk { limits, git: &git, cancel: &cancel },
            )
        })
        .await
    }

    async fn grep(&self, query: Grep, cancel: CancellationToken) -> Result<Found<Match>, FsError> {
        let (root, within, git) = (query.root.clone(), query.within.clone(), self.git.clone());
        self.look(&root, &within, move |root, limits| {
            search::grep(
                &Grep { root: root.into(), ..query },
                walk::Walk { limits, git: &git, cancel: &cancel },
            )
        })
        .await
    }
}

async fn blocking<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> Result<T, FsError> + Send + 'static,
) -> Result<T, FsError> {
    let owned = path.to_owned();
    tokio::task::spawn_blocking(move || work(&owned))
        .await
        .map_err(|panic| fs_error(path, panic))?
}

fn fs_error(path: &Path, error: impl Into<io::Error>) -> FsError {
    match error.into() {
        error if error.kind() == ErrorKind::NotFound => FsError::NotFound(path.into()),
        error => FsError::Io(path.into(), error.to_string()),
    }
}

fn describe(real_path: PathBuf, metadata: &Metadata) -> Stat {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => FileKind::File,
        kind if kind.is_dir() => FileKind::Folder,
        _ => FileKind::Special,
    };
    let (size, seconds, nanoseconds) = (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
    let version =
        Version(format!("{}:{}:{size}:{seconds}.{nanoseconds}", metadata.dev(), metadata.ino()));
    Stat { real_path, kind, size, version }
}

fn stat(path: &Path) -> Result<Stat, FsError> {
    let found = path.metadata().and_then(|metadata| Ok(describe(path.canonicalize()?, &metadata)));
    found.map_err(|error| fs_error(path, error))
}

/// Whether the kernel's cache has the answer. That never waits for a disk, so the many files that a
/// start looks for and does not find need no other thread.
#[cfg(target_os = "linux")]
fn is_known_to_be_missing(path: &Path) -> bool {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::CACHED)
        .is_err_and(|error| error == rustix::io::Errno::NOENT)
}

#[cfg(not(target_os = "linux"))]
fn is_known_to_be_missing(_: &Path) -> bool {
    false
}

fn regular(path: &Path, stat: Stat) -> Result<Stat, FsError> {
    match stat.kind {
        FileKind::File => Ok(stat),
        FileKind::Folder => Err(FsError::IsFolder(path.into())),
        FileKind::Special => Err(FsError::Special(path.into())),
    }
}

/// The kind is checked before, since opening a device can act on it, and again after, since
/// the path may have changed.
fn open(path: &Path, found: Stat, limits: &Limits) -> Result<OpenFile, FsError> {
    limits.check_read(path, &found.real_path)?;
    let real_path = regular(path, found)?.real_path;
    let file = Unswapped::open_file(&real_path).map_err(|error| fs_error(path, error))?;
    let stat =
        regular(path, describe(real_path, &file.metadata().map_err(|e| fs_error(path, e))?))?;
    Ok(OpenFile { stat, reader: Box::pin(tokio::fs::File::from_std(file)) })
}
