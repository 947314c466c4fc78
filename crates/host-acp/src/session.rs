//! Opening, listing and closing sessions.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent_client_protocol_schema::v1 as acp;
use futures::StreamExt;
use jsonrpc::Error;
use seam_client::{Answering, Closing, Event, Follow, HostOptions, Reader, SessionFlags, Stop};
use seam_session::{Seq, SessionId, Summary};
use tokio::sync::{Mutex, watch};

use crate::permission::User;
use crate::{Server, invalid, refusal, servers, settings, updates};

pub(crate) const NOT_FOUND: i64 = -32002;

pub(crate) struct Open {
    pub(crate) id: SessionId,
    /// Held by the prompt that is running.
    pub(crate) prompting: Mutex<()>,
    /// Whether the editor has cancelled that prompt.
    pub(crate) is_cancelled: AtomicBool,
    /// The first entry that the editor has not been told of.
    pub(crate) shown: watch::Receiver<Seq>,
}

impl Server<'_> {
    pub(crate) fn find(&self, id: &acp::SessionId) -> Result<Arc<Open>, Error> {
        let missing = || {
            let id = text::excerpt(&id.to_string(), 100);
            Error::new(NOT_FOUND, format!("session \"{id}\" is not open; load it first"))
        };
        self.open.lock().get(id).cloned().ok_or_else(missing)
    }

    pub(crate) async fn create(
        &self,
        request: acp::NewSessionRequest,
    ) -> Result<acp::NewSessionResponse, Error> {
        let id = self.start(None, &request.cwd, request.mcp_servers, false).await?;
        let (modes, options) = self.introduce(&id).await?;
        Ok(acp::NewSessionResponse::new(id.to_string()).modes(modes).config_options(options))
    }

    pub(crate) async fn resume(
        &self,
        request: acp::ResumeSessionRequest,
    ) -> Result<acp::ResumeSessionResponse, Error> {
        let id =
            self.start(Some(request.session_id), &request.cwd, request.mcp_servers, false).await?;
        let (modes, options) = self.introduce(&id).await?;
        Ok(acp::ResumeSessionResponse::new().modes(modes).config_options(options))
    }

    /// Resumes a session, and tells the editor all that has happened in it.
    pub(crate) async fn load(
        &self,
        request: acp::LoadSessionRequest,
    ) -> Result<acp::LoadSessionResponse, Error> {
        let id =
            self.start(Some(request.session_id), &request.cwd, request.mcp_servers, true).await?;
        let (modes, options) = self.introduce(&id).await?;
        Ok(acp::LoadSessionResponse::new().modes(modes).config_options(options))
    }

    async fn start(
        &self,
        id: Option<acp::SessionId>,
        cwd: &Path,
        servers: Vec<acp::McpServer>,
        tells_history: bool,
    ) -> Result<SessionId, Error> {
        if !cwd.is_absolute() || !cwd.is_dir() {
            return Err(invalid("`cwd` must be the absolute path of a folder"));
        }
        let mut flags = SessionFlags::default();
        flags.session_id = id.map(|id| id.to_string());
        let mcp_servers = servers::configs(servers, cwd);
        let options = HostOptions {
            answers_approvals: true,
            answers_questions: true,
            mcp_servers,
            ..HostOptions::default()
        };
        let request =
            seam_client::Open { flags, folder: Some(cwd.into()), options, ..Default::default() };
        let id = self.client.open(request).await.map_err(refusal)?.id;
        let from = self.client.state(Some(&id)).await.map_err(refusal)?.next_seq;
        if tells_history {
            let (log, mut reader) =
                (self.client.read(&id, 0).await.map_err(refusal)?, Reader::default());
            for fact in
                log.entries.iter().take_while(|it| it.seq() < from).map(|it| reader.read(it))
            {
                for update in updates::said(&fact).into_iter().chain(updates::done(&fact)) {
                    updates::send(&self.peer, &id, update).await?;
                }
            }
        }
        if self.find(&id.to_string().into()).is_err() {
            let shown = self.report(id.clone(), from).await?;
            let open = Open {
                id: id.clone(),
                prompting: Mutex::default(),
                is_cancelled: false.into(),
                shown,
            };
            self.open.lock().insert(id.to_string().into(), Arc::new(open));
        }
        Ok(id)
    }

    /// Tells the editor what happens, between prompts too, until the session is closed.
    async fn report(&self, id: SessionId, from: Seq) -> Result<watch::Receiver<Seq>, Error> {
        let follow = Follow { from, is_paced: true, ..Follow::default() };
        let mut all = self.client.follow(&id, follow).await.map_err(refusal)?;
        let (peer, mut answering, (progress, shown)) =
            (self.peer.clone(), Answering::new(self.client.clone()), watch::channel(from));
        let client = self.client.clone();
        tokio::spawn(async move {
            while let Some(update) = all.next().await {
                answering.take(&update, |ask| {
                    User { peer: peer.clone(), session: id.to_string().into() }.put(ask)
                });
                if let Some(news) = updates::live(&update.event) {
                    updates::send(&peer, &id, news).await?;
                }
                if let Event::Logged(entry, fact) = update.event {
                    if let Some(news) = settings::news(&*client, &id, &fact).await {
                        updates::send(&peer, &id, news).await?;
                    }
                    progress.send_replace(entry.seq() + 1);
                }
            }
            Ok::<_, Error>(())
        });
        Ok(shown)
    }

    /// The session's modes and options. Its commands follow the response, so nothing may wait after this.
    async fn introduce(
        &self,
        id: &SessionId,
    ) -> Result<(Option<acp::SessionModeState>, Vec<acp::SessionConfigOption>), Error> {
        let settings = settings::of(&**self.client, id).await?;
        // The receiver outlives every request.
        let _ = self.newcomers.send(id.clone());
        Ok(settings)
    }

    pub(crate) async fn list(
        &self,
        acp::ListSessionsRequest { cwd, .. }: acp::ListSessionsRequest,
    ) -> Result<acp::ListSessionsResponse, Error> {
        let all = self.client.list().await.map_err(refusal)?;
        let is_wanted =
            |it: &Summary| !it.delegated && cwd.as_ref().is_none_or(|cwd| *cwd == it.workspace);
        let describe = |it: Summary| {
            let updated = jiff::Timestamp::from_millisecond(it.updated_at as i64)
                .ok()
                .map(|it| it.to_string());
            acp::SessionInfo::new(it.id.to_string(), it.workspace)
                .title(it.title)
                .updated_at(updated)
        };
        Ok(acp::ListSessionsResponse::new(
            all.into_iter().filter(is_wanted).map(describe).collect(),
        ))
    }

    pub(crate) async fn cancel(&self, notice: acp::CancelNotification) -> Result<(), Error> {
        self.stop(&*self.find(&notice.session_id)?).await
    }

    pub(crate) async fn stop(&self, open: &Open) -> Result<(), Error> {
        open.is_cancelled.store(true, Ordering::Relaxed);
        self.client.stop(&open.id, Stop::turn("user")).await.map_err(refusal)
    }

    pub(crate) async fn close(
        &self,
        request: acp::CloseSessionRequest,
    ) -> Result<acp::CloseSessionResponse, Error> {
        let open = self.find(&request.session_id)?;
        self.open.lock().remove(&request.session_id);
        self.stop(&open).await?;
        self.client.close(&open.id, Closing::Keep).await.map_err(refusal)?;
        Ok(acp::CloseSessionResponse::new())
    }
}
