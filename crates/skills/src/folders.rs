//! Finds and reads pages. Nothing here can fail a step: a bad file is named once, and passed over.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::join_all;
use kernel::{Ctx, Fault, Late, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_fs::{FileSystem, Glob, OwnFiles, Search};
use seam_sandbox::{Confinement, Mode};
use seam_session::Session;
use tokio::io::AsyncReadExt;

use crate::page::{self, Page};

const MAX_FILE_BYTES: u64 = 256 * 1024;
const MAX_FILES: usize = 1000;

pub(crate) type Needs = (Use<Launch>, Use<dyn FileSystem>, Late<dyn Search>, Late<OwnFiles>);

#[derive(Clone)]
pub(crate) enum Folder {
    /// On the user's machine.
    Own(PathBuf),
    /// In the agent's world, below the `root` that its files must stay in.
    Project { root: PathBuf, path: PathBuf },
}

pub(crate) struct Finder {
    ctx: Ctx,
    pub(crate) launch: Use<Launch>,
    fs: Use<dyn FileSystem>,
    search: Late<dyn Search>,
    own: Late<OwnFiles>,
}

#[derive(Default)]
struct Warned(Mutex<HashSet<String>>);

impl Finder {
    pub(crate) fn new(ctx: &Ctx, (launch, fs, search, own): Needs) -> Self {
        Self { ctx: ctx.clone(), launch, fs, search, own }
    }

    /// Those of `names` that are in the workspace, and then those in its repository's root.
    pub(crate) async fn in_project(&self, session: &Session, names: &[&str]) -> Vec<Folder> {
        let mut bases = vec![session.workspace()];
        for above in session.workspace().ancestors() {
            if self.fs.stat(&above.join(".git")).await.is_ok() {
                bases.push(above.into());
                break;
            }
        }
        bases.dedup();
        let root = &bases[bases.len() - 1];
        let paths = bases.iter().flat_map(|base| names.iter().map(move |name| base.join(name)));
        let found = paths.map(async |path| {
            self.fs.stat(&path).await.ok().map(|_| Folder::Project { root: root.clone(), path })
        });
        join_all(found).await.into_iter().flatten().collect()
    }

    /// What `make` makes of each page, by folder and path. `None` skips one unannounced.
    pub(crate) async fn load<T>(
        &self,
        session: &Session,
        folders: &[Folder],
        globs: &'static [&'static str],
        make: impl Fn(Page) -> Result<Option<T>, String>,
    ) -> Vec<T> {
        let mut made = Vec::new();
        for folder in folders {
            let (Folder::Own(top) | Folder::Project { path: top, .. }) = folder;
            let skip = |path: &Path, cause| {
                self.warn_once(session, format!("{} is not loaded: {cause}", path.display()));
            };
            let listed = self.list(folder, globs).await;
            let paths = listed.map_err(|fault| skip(top, fault.to_string())).unwrap_or_default();
            for path in paths {
                match self.page(folder, &path).await.and_then(&make) {
                    Ok(one) => made.extend(one),
                    Err(cause) => skip(&path, cause),
                }
            }
        }
        made
    }

    pub(crate) async fn page(&self, folder: &Folder, path: &Path) -> Result<Page, String> {
        let (Folder::Own(top) | Folder::Project { path: top, .. }) = folder;
        let stem = path.strip_prefix(top).unwrap_or(path).with_extension("");
        let (front, body) =
            page::split(&self.read(folder, path).await.map_err(|fault| fault.to_string())?)?;
        Ok(Page { path: path.into(), found_in: folder.clone(), stem, front, body })
    }

    pub(crate) fn warn_once(&self, session: &Session, warning: String) {
        if session.local::<Warned>().0.lock().insert(warning.clone()) {
            self.ctx.warn(warning);
        }
    }

    async fn list(&self, folder: &Folder, globs: &[&str]) -> Result<Vec<PathBuf>, Fault> {
        let (pattern, limit, depth) =
            (format!("{{{}}}", globs.join(",")), MAX_FILES + 1, globs.len());
        let mut paths = match folder {
            Folder::Own(path) if !path.is_dir() => Vec::new(),
            Folder::Own(path) => {
                let path = path.clone();
                tokio::task::spawn_blocking(move || walk(&path, &pattern, depth, limit)).await??
            }
            Folder::Project { root, path } => {
                let search = self.search.get().ok_or("no row provides `search`")?;
                let query = Glob { root: path.clone(), pattern, limit, within: reading(root) };
                search.glob(query, self.ctx.closing()).await?.items
            }
        };
        if paths.len() > MAX_FILES {
            return Err(format!("a folder may have at most {MAX_FILES} Markdown files").into());
        }
        paths.sort();
        Ok(paths)
    }

    async fn read(&self, folder: &Folder, path: &Path) -> Result<String, Fault> {
        let file = match folder {
            Folder::Own(_) => {
                let own: Arc<OwnFiles> = self.own.get().ok_or("no row provides `ownFiles`")?;
                own.fs.open(path, &Confinement::none()).await?
            }
            Folder::Project { root, .. } => {
                let file = self.fs.open(path, &reading(root)).await?;
                // A cloned repository could otherwise send the user's notes to the model.
                if !file.stat.real_path.starts_with(root) {
                    return Err("it lies behind a link that leaves the project".into());
                }
                file
            }
        };
        let mut bytes = Vec::new();
        if file.reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).await? as u64
            > MAX_FILE_BYTES
        {
            return Err(format!("it may have at most {MAX_FILE_BYTES} bytes").into());
        }
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        Ok(text.ok_or("it is not UTF-8 text; save it as UTF-8")?)
    }
}

fn reading(root: &Path) -> Confinement {
    Confinement::new(Mode::ReadOnly, root.into())
}

/// The search seam follows no links and obeys ignore rules, and people keep their own skills in
/// linked folders and in repositories of dotfiles.
fn walk(top: &Path, pattern: &str, depth: usize, limit: usize) -> Result<Vec<PathBuf>, Fault> {
    let wanted = ignore::overrides::OverrideBuilder::new(top).add(pattern)?.build()?;
    let mut walk = ignore::WalkBuilder::new(top);
    walk.standard_filters(false).follow_links(true).max_depth(Some(depth)).overrides(wanted);
    let files =
        walk.build().flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    Ok(files.take(limit).collect())
}
