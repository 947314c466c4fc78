//! From what a user asks for to a session. A bad flag is refused before anything is logged.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use kernel::Fault;
use seam_agent::{Agent, ModelSelected, PresetSelected};
use seam_client::{Open, Which};
use seam_desk::{DeskService, SessionFlags};
use seam_llm::CallConfig;
use seam_sandbox::{Mode, ModeSet, Network, ReachSet};
use seam_session::{
    DirectoryChange, Failure, Reopening, Session, SessionError, SessionHeader, SessionId,
    WorkspaceChange,
};

use crate::terms::Inherited;
use crate::{LocalClient, present, usage};

/// The session that a request names.
pub(crate) enum Target {
    New(SessionId),
    Stored(SessionId, Reopening),
}

impl Target {
    pub(crate) fn id(&self) -> &SessionId {
        let (Self::New(id) | Self::Stored(id, _)) = self;
        id
    }
}

/// What the flags set.
struct Settings {
    model: ModelSelected,
    reach: ReachSet,
}

impl LocalClient {
    pub(crate) async fn target(
        &self,
        Open { which, flags, folder, .. }: &Open,
    ) -> Result<Target, Failure> {
        let stored = match (which, &flags.session_id, folder) {
            (Which::Stored(id), ..) => id.clone(),
            (Which::Woken(id), ..) => return Ok(Target::Stored(id.clone(), Reopening::Unasked)),
            (_, Some(prefix), _) => self.find(prefix).await?,
            (_, _, Some(folder)) if flags.latest => {
                self.latest(&self.workspace_for(folder)?).await?
            }
            (Which::New(id), ..) => return Ok(Target::New(id.clone())),
            (Which::ByFlags, ..) => return Ok(Target::New(SessionId::random())),
        };
        Ok(Target::Stored(stored, Reopening::Asked))
    }

    /// Opens the log, and logs the session's terms. After an error the log is closed again.
    pub(crate) async fn session(
        &self,
        target: &Target,
        request: &Open,
        inherited: Option<Inherited>,
    ) -> Result<Session, Failure> {
        let folder = request.folder.as_ref().unwrap_or(&self.with.launch.cwd);
        let here = self.workspace_for(folder)?;
        if request.folder.is_some() {
            self.refuse_other_patch(folder)?;
        }
        let settings = self.settings(&request.flags, folder, &here).await?;
        let session = match target {
            Target::New(id) => {
                self.with.sessions.create(SessionHeader::new(id.clone(), here.clone())).await?
            }
            Target::Stored(id, how) => self.with.sessions.reopen(id, *how).await?,
        };
        let prepared = async {
            self.hold_to_restrictions(&session).await?;
            if request.folder.is_some() {
                follow_user(&session, &here, request.flags.cwd.is_some())?;
            }
            inherited.map_or(Ok(()), |terms| terms.give_to(&session, &self.with))?;
            self.apply(&session, &request.flags, settings)
        };
        if let Err(refusal) = prepared.await {
            session.close().await.unwrap_or_else(|error| self.with.ctx.warn(error));
            return Err(refusal);
        }
        Ok(session)
    }

    fn workspace_for(&self, folder: &Path) -> Result<PathBuf, Fault> {
        seam_host::workspace_for(&self.with.ctx, folder)
    }

    async fn settings(
        &self,
        flags: &SessionFlags,
        folder: &Path,
        here: &Path,
    ) -> Result<Settings, Failure> {
        let named = flags.model.as_deref().map(ModelSelected::named).unwrap_or_default();
        let model = ModelSelected { reasoning_effort: flags.effort.clone(), ..named };
        self.check_model(&model)?;
        self.check_permission(flags.permission.as_deref())?;
        if let Some(preset) = &flags.preset {
            present(&self.with.presets)?.prepare(preset).await.map_err(usage)?;
        }
        let locate = |given: &PathBuf| match self.with.launch.path(given) {
            _ if here != folder => Ok(here.join(given)),
            found if found.is_dir() => Ok(found),
            _ => Err(usage(format!("--add-dir {} is not a folder", given.display()))),
        };
        let folders = flags.add_dir.iter().map(locate).collect::<Result<_, _>>()?;
        let network =
            flags.network.as_ref().map(|on| if on == "on" { Network::On } else { Network::Off });
        Ok(Settings { model, reach: ReachSet { folders, network } })
    }

    pub(crate) fn check_permission(&self, name: Option<&str>) -> Result<(), Failure> {
        let known = self.with.permissions.get().map(|it| it.names()).unwrap_or_default();
        match name.filter(|name| !known.iter().any(|it| it == name)) {
            Some(unknown) => {
                let limit = self
                    .with
                    .sandbox
                    .get()
                    .and_then(|it| it.max_mode())
                    .map(|most| format!("; this set-up allows at most {most}"));
                Err(usage(format!(
                    "--permission `{unknown}` is not one of [{}]{}",
                    known.join(", "),
                    limit.unwrap_or_default()
                )))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn check_model(&self, selected: &ModelSelected) -> Result<(), Failure> {
        if let Some((provider, model)) = selected.provider.as_ref().zip(selected.model.as_ref()) {
            self.with.llm.model(&self.with.ctx, &CallConfig::new(provider, model))?;
        }
        let mut names = [&selected.model, &selected.reasoning_effort].into_iter().flatten();
        match names.any(|name| name.trim().is_empty()) {
            true => Err(usage("--model and --effort need a name")),
            false => Ok(()),
        }
    }

    fn apply(
        &self,
        session: &Session,
        flags: &SessionFlags,
        Settings { model, reach }: Settings,
    ) -> Result<(), Failure> {
        if reach != ReachSet::default() {
            session.append(&ReachSet {
                network: reach.network.or(ReachSet::of(session).network),
                ..reach
            })?;
        }
        if let Some(preset) = &flags.permission {
            present(&self.with.permissions)?.apply(session, preset)?;
        }
        if model != ModelSelected::default() {
            session.append(&model)?;
        }
        if let Some(preset) = flags.preset.clone() {
            session.append(&PresetSelected { preset })?;
        }
        if let Some(budget) = flags.budget() {
            session.append(&budget)?;
        }
        Ok(())
    }

    async fn find(&self, prefix: &str) -> Result<SessionId, Failure> {
        // A whole id needs no listing.
        match self.with.sessions.tail(&prefix.into(), 0, 0).await {
            Err(SessionError::NotFound(_)) => self.with.sessions.find(prefix).await,
            _ => Ok(prefix.into()),
        }
    }

    async fn latest(&self, here: &Path) -> Result<SessionId, Failure> {
        let all = self.with.sessions.list().await?;
        let latest =
            all.into_iter().find(|session| session.workspace == *here && !session.delegated);
        latest.map(|session| session.id).ok_or_else(|| {
            let fix = "leave out --continue, or pick one from `dsh sessions list`";
            Failure::new(
                "SESSION_NOT_FOUND",
                format!("{} has no session yet; {fix}", here.display()),
            )
        })
    }
}

/// A session follows the user to another folder only if they say so, or its own has gone.
fn follow_user(session: &Session, here: &Path, may_move: bool) -> Result<(), Failure> {
    let (id, workspace) = (session.id(), session.workspace());
    if workspace == *here {
        return Ok(());
    }
    if workspace.exists() && !may_move {
        let fix = "run it from there, or move it here with `--cwd .`";
        return Err(usage(format!("session \"{id}\" belongs to {}; {fix}", workspace.display())));
    }
    session.append(&WorkspaceChange { root: here.into() })?;
    session.append(&DirectoryChange { cwd: here.into() })?;
    Ok(())
}

#[async_trait]
impl DeskService for LocalClient {
    async fn open_as(
        &self,
        id: SessionId,
        flags: &SessionFlags,
        folder: &Path,
    ) -> Result<Session, Failure> {
        let (flags, folder) = (flags.clone(), Some(folder.into()));
        let request = Open { which: Which::New(id), flags, folder, ..Open::default() };
        self.session(&self.target(&request).await?, &request, None).await
    }

    async fn start(&self, session: Session) -> Result<Agent, Failure> {
        Ok(self.with.agents.launch(session).await?)
    }

    async fn scratch_agent(&self, folder: &Path, mode: Option<Mode>) -> Result<Agent, Failure> {
        let session = self
            .with
            .sessions
            .create_unstored(SessionHeader::new(SessionId::random(), folder.into()));
        if let Some(mode) = mode {
            session.append(&ModeSet { mode })?;
        }
        self.start(session).await
    }

    fn agent(&self, id: &SessionId) -> Option<Agent> {
        self.running.get(id).map(|live| live.agent.clone())
    }
}
