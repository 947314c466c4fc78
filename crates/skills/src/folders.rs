//! Finds and reads pages. Nothing here can fail a step: a bad file is named once, and passed over.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use front_matter::Front;
use futures::future::join_all;
use kernel::{Ctx, Fault, Late, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_agent::Bundle;
use seam_fs::{FileSystem, OwnFiles};
use seam_host::Finding;
use seam_sandbox::{Confinement, Mode};
use seam_session::Session;
use tokio::io::AsyncReadExt;

const MAX_FILE_BYTES: u64 = 256 * 1024;
const MAX_FILES: usize = 1000;

/// Keys that restrict the agent in Claude Code, and not here.
const UNKEPT_KEYS: [&str; 2] = ["disallowed-tools", "hooks"];

pub(crate) type Needs = (Use<Launch>, Use<dyn FileSystem>, Late<OwnFiles>);

/// A folder of pages, or one page.
#[derive(Clone)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    /// If it is in the agent's world, the folder that its files must stay in.
    project: Option<PathBuf>,
    pub(crate) bundle: Option<Arc<Bundle>>,
}

impl Folder {
    /// One on the user's machine.
    pub(crate) fn own(path: PathBuf) -> Self {
        Self { path, project: None, bundle: None }
    }

    /// The `places` of each bundle, the last installed first.
    pub(crate) fn of_bundles(ctx: &Ctx, places: fn(&Bundle) -> &[PathBuf]) -> Vec<Self> {
        let of_one = |bundle: Arc<Bundle>| {
            Vec::from_iter(
                places(&bundle)
                    .iter()
                    .map(|path| Self { bundle: Some(bundle.clone()), ..Self::own(path.clone()) }),
            )
        };
        Bundle::all(ctx).into_iter().rev().map(Arc::new).flat_map(of_one).collect()
    }
}

/// A Markdown file.
pub(crate) struct Page {
    pub(crate) path: PathBuf,
    pub(crate) found_in: Folder,
    /// Its path from the folder that was searched, without `.md`.
    pub(crate) stem: PathBuf,
    pub(crate) front: Front,
    pub(crate) body: String,
}

/// Which files of a folder are pages.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) depth: usize,
    /// Below the top, the one name that counts.
    pub(crate) inner_name: Option<&'static str>,
}

/// What has become of a file, and what else there is to say of it.
type Fate<T> = (PathBuf, Result<(T, Option<String>), String>);

pub(crate) struct Finder {
    pub(crate) ctx: Ctx,
    pub(crate) launch: Use<Launch>,
    fs: Use<dyn FileSystem>,
    own: Late<OwnFiles>,
}

#[derive(Default)]
struct Warned(Mutex<HashSet<String>>);

impl Finder {
    pub(crate) fn new(ctx: &Ctx, (launch, fs, own): Needs) -> Self {
        Self { ctx: ctx.clone(), launch, fs, own }
    }

    /// Those of `names` that are in the workspace, and then those in its repository's root.
    pub(crate) async fn in_project(&self, workspace: &Path, names: &[&str]) -> Vec<Folder> {
        let mut bases = vec![workspace];
        for above in workspace.ancestors() {
            if self.fs.stat(&above.join(".git")).await.is_ok() {
                bases.push(above);
                break;
            }
        }
        bases.dedup();
        let root = bases[bases.len() - 1];
        let paths = bases.iter().flat_map(|base| names.iter().map(move |name| base.join(name)));
        let found = paths.map(async |path| {
            self.fs
                .stat(&path)
                .await
                .ok()
                .map(|_| Folder { project: Some(root.into()), ..Folder::own(path) })
        });
        join_all(found).await.into_iter().flatten().collect()
    }

    /// What `make` makes of each page, by folder and path. `None` skips one unannounced.
    async fn scan<T>(
        &self,
        folders: &[Folder],
        layout: Layout,
        make: fn(Page) -> Result<Option<T>, String>,
    ) -> Vec<Fate<T>> {
        let mut fates = Vec::new();
        for folder in folders {
            let paths = self
                .list(folder, layout)
                .await
                .map_err(|fault| fates.push((folder.path.clone(), Err(fault.to_string()))));
            for path in paths.unwrap_or_default() {
                let made = self.page(folder, &path).await.and_then(|page| {
                    let remark = UNKEPT_KEYS
                        .iter()
                        .find(|key| page.front.has(key))
                        .map(|key| format!("its `{key}` does not apply; use rules or hooks.json"));
                    Ok(make(page)?.map(|made| (made, remark)))
                });
                fates.extend(made.transpose().map(|fate| (path, fate)));
            }
        }
        fates
    }

    pub(crate) async fn load<T>(
        &self,
        session: &Session,
        folders: &[Folder],
        layout: Layout,
        make: fn(Page) -> Result<Option<T>, String>,
    ) -> Vec<T> {
        let mut all = Vec::new();
        for (path, fate) in self.scan(folders, layout, make).await {
            match fate {
                Ok((made, remark)) => {
                    all.push(made);
                    remark.into_iter().for_each(|it| {
                        self.warn_once(session, format!("{}: {it}", path.display()))
                    });
                }
                Err(cause) => {
                    self.warn_once(session, format!("{} is not loaded: {cause}", path.display()))
                }
            }
        }
        all
    }

    /// For `dsh doctor`, what becomes of each page.
    pub(crate) async fn survey<T>(
        &self,
        area: &str,
        folders: &[Folder],
        layout: Layout,
        make: fn(Page) -> Result<Option<T>, String>,
        name: fn(&T) -> &str,
    ) -> Vec<Finding> {
        let mut names = HashSet::new();
        let finding = |(path, fate): Fate<T>| {
            let path = path.strip_prefix(&self.launch.cwd).unwrap_or(&path).display();
            match fate {
                Ok((made, _)) if !names.insert(name(&made).to_owned()) => Finding::fine(
                    area,
                    format!("{path}: an earlier file has the name /{}", name(&made)),
                ),
                Ok((made, None)) => Finding::fine(area, format!("{path} is /{}", name(&made))),
                Ok((made, Some(remark))) => {
                    Finding::weak(area, format!("{path} is /{}", name(&made)), remark)
                }
                Err(cause) => Finding::weak(area, format!("{path} is not loaded"), cause),
            }
        };
        self.scan(folders, layout, make).await.into_iter().map(finding).collect()
    }

    pub(crate) async fn page(&self, folder: &Folder, path: &Path) -> Result<Page, String> {
        let below = path.strip_prefix(&folder.path).ok().filter(|it| !it.as_os_str().is_empty());
        let stem =
            below.unwrap_or(path.file_name().unwrap_or_default().as_ref()).with_extension("");
        let (front, mut body) = front_matter::split(
            &self.read(folder, path).await.map_err(|fault| fault.to_string())?,
        )?;
        if let Some(bundle) = &folder.bundle {
            body = body.replace("${CLAUDE_PLUGIN_ROOT}", &bundle.folder.to_string_lossy());
        }
        Ok(Page { path: path.into(), found_in: folder.clone(), stem, front, body })
    }

    pub(crate) fn warn_once(&self, session: &Session, warning: String) {
        if session.local::<Warned>().0.lock().insert(warning.clone()) {
            self.ctx.warn(warning);
        }
    }

    /// It follows links and knows no ignore rules, since people link their skills and keep some out of git.
    async fn list(&self, folder: &Folder, layout: Layout) -> Result<Vec<PathBuf>, Fault> {
        let is_page = |name: &str| name.to_lowercase().ends_with(".md");
        if folder.project.is_none() && !folder.path.is_dir() {
            return Ok(Vec::from_iter(folder.path.is_file().then(|| folder.path.clone())));
        }
        let (mut pages, mut waiting, mut seen) = (Vec::new(), vec![(folder.path.clone(), 1)], 0);
        while let Some((path, depth)) = waiting.pop() {
            let listing = match &folder.project {
                Some(root) => self.fs.list(&path, MAX_FILES, &reading(root)).await,
                None => self.own()?.fs.list(&path, MAX_FILES, &Confinement::none()).await,
            };
            // A name with no `/` may be a link to a folder, or any other file.
            let listing = if depth == 1 { listing? } else { listing.unwrap_or_default() };
            let is_one_page = layout
                .inner_name
                .is_some_and(|only| listing.names.iter().any(|it| it.eq_ignore_ascii_case(only)))
                && folder.bundle.is_some();
            for name in &listing.names {
                if !is_page(name) && depth < layout.depth && !is_one_page {
                    waiting.push((path.join(name.trim_end_matches('/')), depth + 1));
                } else if is_page(name)
                    && layout.inner_name.is_none_or(|only| {
                        (depth == 1 && !is_one_page) || name.eq_ignore_ascii_case(only)
                    })
                {
                    pages.push(path.join(name));
                }
            }
            seen += 1;
            if pages.len() > MAX_FILES
                || (depth == 1 && listing.total > MAX_FILES)
                || seen > 4 * MAX_FILES
            {
                return Err(format!("a folder may have at most {MAX_FILES} Markdown files").into());
            }
        }
        pages.sort();
        Ok(pages)
    }

    fn own(&self) -> Result<Arc<OwnFiles>, Fault> {
        Ok(self.own.get().ok_or("no row provides `ownFiles`")?)
    }

    async fn read(&self, folder: &Folder, path: &Path) -> Result<String, Fault> {
        let file = match &folder.project {
            None => self.own()?.fs.open(path, &Confinement::none()).await?,
            Some(root) => self.fs.open(path, &reading(root)).await?,
        };
        // A cloned repository could otherwise send the user's notes to the model.
        if folder.project.as_ref().is_some_and(|root| !file.stat.real_path.starts_with(root)) {
            return Err("it lies behind a link that leaves the project".into());
        }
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
