//! Opening a session that another process has, or that follows from one.

use std::sync::Arc;

use seam_agent::ModelSelected;
use seam_client::{Change, Open, Opened, SessionFlags, Which};
use seam_session::{Failure, SessionId};

use crate::SharedClient;
use crate::calls::Call;
use crate::remote::Remote;

impl SharedClient {
    pub(crate) async fn open_anywhere(&self, request: Open) -> Result<Opened, Failure> {
        let named = self.named(&request).await?;
        if let Some(id) = &named
            && let Some(remote) = self.holder(id).await
        {
            return self.join(remote, id, request).await;
        }
        // Only the process of the session that is left can hand on its terms.
        let is_here = named.as_ref().is_some_and(|id| self.server.unhosted.lock().contains(id));
        if let Some(left) = request.after.as_ref().filter(|_| !is_here)
            && let Some(remote) = self.holder(left).await
        {
            return self.open_at(remote, request).await;
        }
        let opened = self.local.open(request).await?;
        self.peers.joined.lock().remove(&opened.id);
        self.server.hosted.lock().insert(opened.id.clone());
        self.server.start();
        Ok(opened)
    }

    /// The stored session that a request names. The provider that opens it refuses a bad name.
    async fn named(
        &self,
        Open { which, flags, folder, .. }: &Open,
    ) -> Result<Option<SessionId>, Failure> {
        if let Which::Stored(id) | Which::Woken(id) = which {
            return Ok(Some(id.clone()));
        }
        if (flags.session_id.is_none() && !flags.latest) || self.peers.all().await.is_empty() {
            return Ok(None);
        }
        let mut all = self.local.list().await?;
        match &flags.session_id {
            Some(id) if all.iter().any(|it| it.id.as_str() == id) => {
                return Ok(Some(id.as_str().into()));
            }
            Some(start) => all.retain(|it| it.id.begins_with(start)),
            None => {
                all = Vec::from_iter(
                    all.into_iter()
                        .find(|it| Some(&it.workspace) == folder.as_ref() && !it.delegated),
                )
            }
        }
        Ok(all.pop().filter(|_| all.is_empty()).map(|it| it.id))
    }

    async fn join(
        &self,
        remote: Arc<Remote>,
        id: &SessionId,
        Open { flags, options, .. }: Open,
    ) -> Result<Opened, Failure> {
        let fixed = [
            (!self.launch.patches.is_empty(), "--patch"),
            (flags.preset.is_some(), "--preset"),
            (!flags.add_dir.is_empty(), "--add-dir"),
            (flags.network.is_some(), "--network"),
            (flags.budget().is_some(), "a budget"),
        ];
        if let Some((_, what)) = fixed.iter().find(|(is_given, _)| *is_given) {
            let cause =
                format!("session \"{id}\" is running in another dsh, where {what} would not hold");
            return Err(Failure::new(
                "USAGE",
                format!("{cause}; leave that out, or end the session there first"),
            ));
        }
        let request = Open { which: Which::Stored(id.clone()), options, ..Open::default() };
        let opened = self.open_at(remote.clone(), request).await?;
        let SessionFlags { model, effort, permission, .. } = flags;
        let model = ModelSelected {
            reasoning_effort: effort,
            ..model.as_deref().map(ModelSelected::named).unwrap_or_default()
        };
        let model = (model != ModelSelected::default()).then_some(Change::Model(model));
        for change in permission.map(Change::Permission).into_iter().chain(model) {
            remote.call::<()>(Call::Change(id.clone(), change)).await?;
        }
        Ok(opened)
    }

    async fn open_at(&self, remote: Arc<Remote>, request: Open) -> Result<Opened, Failure> {
        let opened: Opened = remote.call(Call::Open(request.into())).await?;
        self.peers.joined.lock().insert(opened.id.clone(), remote);
        Ok(opened)
    }

    /// The process that has the session, unless it is this one or none.
    pub(crate) async fn holder(&self, id: &SessionId) -> Option<Arc<Remote>> {
        if self.local.activity().await.contains_key(id) {
            None
        } else {
            self.peers.holder(id).await
        }
    }
}
