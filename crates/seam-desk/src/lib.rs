//! Opens sessions as users ask for them. A bad flag is refused before anything is logged.

mod flags;
mod invariant;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kernel::{Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::{ModelSelected, PresetSelected, Presets};
use seam_llm::{CallConfig, Llm};
use seam_sandbox::{Network, Permissions, ReachSet};
use seam_session::{
    DirectoryChange, Failure, Session, SessionError, SessionHeader, SessionId, Sessions,
    WorkspaceChange,
};

pub use flags::SessionFlags;

/// Opens sessions. The host then gives each an agent.
pub struct Desk {
    ctx: Ctx,
    launch: Use<Launch>,
    sessions: Use<dyn Sessions>,
    llm: Use<dyn Llm>,
    permissions: Late<dyn Permissions>,
    presets: Late<dyn Presets>,
}

impl Service for Desk {
    const KEY: &'static str = "desk";
}

impl Plugin for Desk {
    const NAME: &'static str = "desk";
    const PROVIDES: &'static [&'static str] = &[Self::KEY];
    type Config = ();
    type Needs =
        (Use<Launch>, Use<dyn Sessions>, Use<dyn Llm>, Late<dyn Permissions>, Late<dyn Presets>);

    async fn start(ctx: Ctx, needs: Self::Needs, (): ()) -> Result<(), Fault> {
        let (launch, sessions, llm, permissions, presets) = needs;
        ctx.provide(Arc::new(Self {
            ctx: ctx.clone(),
            launch,
            sessions,
            llm,
            permissions,
            presets,
        }))?;
        Ok(())
    }
}

fn usage(cause: impl ToString) -> Failure {
    Failure::new("USAGE", cause)
}

impl Desk {
    /// The session that `flags` ask for, by a user who is in `folder`.
    pub async fn open(&self, flags: &SessionFlags, folder: &Path) -> Result<Session, Failure> {
        self.open_as(SessionId::random(), flags, folder).await
    }

    /// The same, with the id that the session gets if it is new.
    pub async fn open_as(
        &self,
        new: SessionId,
        flags: &SessionFlags,
        folder: &Path,
    ) -> Result<Session, Failure> {
        let here = seam_host::workspace_for(&self.ctx, folder)?;
        let (selected, reach) = (self.selection(flags)?, self.reach(flags, folder, &here)?);
        let permissions = self.permissions.get();
        let known = permissions.as_ref().map(|permissions| permissions.names()).unwrap_or_default();
        if let Some(unknown) = flags.permission.as_ref().filter(|name| !known.contains(name)) {
            return Err(usage(format!(
                "--permission `{unknown}` is not one of [{}]",
                known.join(", ")
            )));
        }
        if let Some(preset) = &flags.preset {
            let presets =
                self.presets.get().ok_or_else(|| usage("--preset needs the row agent-presets"))?;
            presets.prepare(preset).await.map_err(usage)?;
        }

        let session = match &flags.session_id {
            Some(id) => self.resume(id, &here, flags.cwd.is_some()).await?,
            None if flags.latest => {
                self.resume(self.latest(&here).await?.as_str(), &here, false).await?
            }
            None => self.sessions.create(SessionHeader::new(new, here)).await?,
        };
        if reach != ReachSet::default() {
            session.append(&reach)?;
        }
        if let Some((permissions, preset)) = permissions.zip(flags.permission.as_ref()) {
            permissions.apply(&session, preset)?;
        }
        if selected != ModelSelected::default() {
            session.append(&selected)?;
        }
        if let Some(preset) = flags.preset.clone() {
            session.append(&PresetSelected { preset })?;
        }
        if let Some(budget) = flags.budget() {
            session.append(&budget)?;
        }
        Ok(session)
    }

    fn reach(
        &self,
        flags: &SessionFlags,
        folder: &Path,
        workspace: &Path,
    ) -> Result<ReachSet, Failure> {
        let locate = |given: &PathBuf| match self.launch.path(given) {
            _ if workspace != folder => Ok(workspace.join(given)),
            found if found.is_dir() => Ok(found),
            _ => Err(usage(format!("--add-dir {} is not a folder", given.display()))),
        };
        let network =
            flags.network.as_ref().map(|on| if on == "on" { Network::On } else { Network::Off });
        Ok(ReachSet {
            folders: flags.add_dir.iter().map(locate).collect::<Result<_, _>>()?,
            network,
        })
    }

    fn selection(&self, flags: &SessionFlags) -> Result<ModelSelected, Failure> {
        let mut selected = ModelSelected {
            provider: None,
            model: flags.model.clone(),
            reasoning_effort: flags.effort.clone(),
        };
        if let Some((provider, model)) =
            flags.model.as_ref().and_then(|model| model.split_once('/'))
        {
            self.llm.model(&self.ctx, &CallConfig::new(provider, model))?;
            (selected.provider, selected.model) = (Some(provider.into()), Some(model.into()));
        }
        if [&selected.model, &selected.reasoning_effort]
            .into_iter()
            .flatten()
            .any(|value| value.trim().is_empty())
        {
            return Err(usage("--model and --effort need a name"));
        }
        Ok(selected)
    }

    async fn latest(&self, here: &Path) -> Result<SessionId, Failure> {
        let all = self.sessions.list().await?;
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

    /// A session follows the user to another folder only if they say so, or its own has gone.
    async fn resume(&self, id: &str, here: &Path, may_move: bool) -> Result<Session, Failure> {
        // A whole id needs no listing.
        let session = match self.sessions.resume(&id.into()).await {
            Err(SessionError::NotFound(_)) => {
                self.sessions.resume(&self.sessions.find(id).await?).await?
            }
            session => session?,
        };
        let (id, workspace) = (session.id(), session.workspace());
        if workspace != *here {
            if workspace.exists() && !may_move {
                let fix = "run it from there, or move it here with `--cwd .`";
                return Err(usage(format!(
                    "session \"{id}\" belongs to {}; {fix}",
                    workspace.display()
                )));
            }
            session.append(&WorkspaceChange { root: here.into() })?;
            session.append(&DirectoryChange { cwd: here.into() })?;
        }
        Ok(session)
    }
}
