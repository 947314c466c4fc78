//! Files as an agent uses them.

mod changed;
mod invariant;
mod read_first;

pub use read_first::ReadBeforeWrite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::Agent;
use seam_context::CarryOver;
use seam_fs::{
    Change, FileChanged, FileObserved, FileSystem, Files, Found, FsError, Glob, Grep,
    MAX_REWRITE_BYTES, Match, OpenFile, OwnFiles, Rewritten, Search, WriteIntent,
};
use seam_sandbox::{Confinement, SandboxPolicy};
use tokio::io::AsyncReadExt;

kernel::needs! {
    /// The way for tools to read and write files.
    pub struct AgentFiles {
        fs: Use<dyn FileSystem>,
        search: Late<dyn Search>,
        own: Late<OwnFiles>,
        policy: Use<dyn SandboxPolicy>,
                launch: Use<Launch>,
        secrets: Late<dyn seam_credentials::Secrets>,
    }
}

impl Plugin for AgentFiles {
    const NAME: &'static str = "files";
    const PROVIDES: &'static [&'static str] = &[<dyn Files>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Files>(Arc::new(this))?;
        ctx.around(|mut carried: CarryOver, next| {
            carried.notes.extend(changed::note(carried.agent.session()));
            next.run(carried)
        })?;
        Ok(())
    }
}

impl AgentFiles {
    fn search(&self) -> Result<Arc<dyn Search>, &'static str> {
        self.search.get().ok_or("no row provides `search`")
    }

    async fn open_for_write(
        &self,
        path: &Path,
        within: &Confinement,
    ) -> Result<Option<OpenFile>, FsError> {
        match self.fs.open(path, within).await {
            Err(FsError::NotFound(_)) => Ok(None),
            Err(FsError::Secret(path, _)) => Err(FsError::Denied(path, within.denial())),
            opened => opened.map(Some),
        }
    }

    fn mask(&self, agent: &Agent) -> Arc<seam_credentials::Mask> {
        self.secrets.get().map(|it| it.mask(agent.session())).unwrap_or_default()
    }

    /// The model is told of files in `DSH_HOME`, such as saved output, which a remote world lacks.
    fn at_home(&self, path: &Path) -> Option<Arc<OwnFiles>> {
        let stays_inside = path.components().all(|part| part != std::path::Component::ParentDir);
        self.own.get().filter(|_| stays_inside && path.starts_with(&self.launch.home))
    }
}

fn announce(agent: &Agent, how: seam_fs::Alteration, path: &Path) -> Result<(), Fault> {
    agent.session().append(&FileChanged { path: path.into() })?;
    agent
        .ctx()
        .emit(&seam_fs::FilesAltered { agent: agent.clone(), files: vec![(how, path.into())] });
    Ok(())
}

async fn read_whole(file: OpenFile) -> Result<Vec<u8>, Fault> {
    let (OpenFile { stat, reader }, mut content) = (file, Vec::new());
    if stat.size > MAX_REWRITE_BYTES {
        let path = stat.real_path.display();
        return Err(format!(
            "{path} is over {MAX_REWRITE_BYTES} bytes; change it with a shell command"
        )
        .into());
    }
    let (path, size) = (stat.real_path.clone(), stat.size);

    reader
        .take(size)
        .read_to_end(&mut content)
        .await
        .map_err(|error| FsError::Io(path, error.to_string()))?;
    Ok(content)
}

#[async_trait]
impl Files for AgentFiles {
    fn confinement(&self, agent: &Agent) -> Confinement {
        self.policy.standing(agent.session())
    }

    async fn open(&self, agent: &Agent, path: &Path) -> Result<OpenFile, FsError> {
        let within = self.confinement(agent);
        match (self.fs.open(path, &within).await, self.at_home(path)) {
            (Err(FsError::NotFound(_)), Some(own)) => own.fs.open(path, &within).await,
            (opened, _) => opened,
        }
    }

    async fn load(
        &self,
        agent: &Agent,
        path: &Path,
        within: &Confinement,
    ) -> Result<Option<Vec<u8>>, Fault> {
        let Some(file) = self.open_for_write(path, within).await? else { return Ok(None) };
        let content = read_whole(file).await?;
        Ok(Some(self.mask(agent).hide(&content).into_owned()))
    }

    async fn list(
        &self,
        agent: &Agent,
        folder: &Path,
        limit: usize,
    ) -> Result<seam_fs::Listing, FsError> {
        self.fs.list(folder, limit, &self.confinement(agent)).await
    }

    async fn relocate(
        &self,
        agent: &Agent,
        path: &Path,
        to: Option<&Path>,
        within: &Confinement,
    ) -> Result<(), Fault> {
        self.fs.relocate(path, to, within).await?;
        to.map_or(Ok(()), |to| announce(agent, seam_fs::Alteration::New, to))?;
        announce(agent, seam_fs::Alteration::Removed, path)
    }

    async fn glob(&self, query: Glob, cancel: &CancellationToken) -> Result<Found<PathBuf>, Fault> {
        Ok(self.search()?.glob(query, cancel.clone()).await?)
    }

    async fn grep(&self, query: Grep, cancel: &CancellationToken) -> Result<Found<Match>, Fault> {
        let own = self.at_home(&query.root);
        Ok(match (self.search()?.grep(query.clone(), cancel.clone()).await, own) {
            (Err(FsError::NotFound(_)), Some(own)) => own.search.grep(query, cancel.clone()).await,
            (found, _) => found,
        }?)
    }

    async fn change(
        &self,
        agent: &Agent,
        path: &Path,
        within: &Confinement,
        basis: seam_fs::Basis,
        change: Change<'_>,
    ) -> Result<Rewritten, Fault> {
        let (mut base, mut before) = (None, None);
        if let Some(file) = self.open_for_write(path, within).await? {
            let intent = WriteIntent { agent: agent.clone(), stat: file.stat.clone() };
            (base, before) = (Some(file.stat.version.clone()), Some(read_whole(file).await?));
            if basis == seam_fs::Basis::Seen
                && let Some(refusal) = agent.ctx().bail(&intent)?
            {
                return Err(refusal.into());
            }
        }
        let amended = base.clone().filter(|_| basis == seam_fs::Basis::Quoted);
        // The model changes the file as it has seen it, with marks for secrets.
        let mask = self.mask(agent);
        let (real, before) = (
            before.as_deref().unwrap_or_default(),
            before.as_deref().map(|it| mask.hide(it).into_owned()),
        );
        let after = change(before.as_deref())?;
        let stat = self.fs.write(path, mask.restore(real, after.clone())?, base, within).await?;
        announce(
            agent,
            before.as_ref().map_or(seam_fs::Alteration::New, |_| seam_fs::Alteration::Written),
            path,
        )?;
        agent.ctx().emit(&FileObserved { agent: agent.clone(), stat, amended });
        Ok(Rewritten { before, after })
    }
}
