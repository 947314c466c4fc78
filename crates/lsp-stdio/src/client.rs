//! One running server, and the files that it has been shown.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jsonrpc::{Error, Peer};
use kernel::{CancellationToken, Fault};
use seam_agent::Agent;
use seam_fs::{Files, Version};
use seam_lsp::{Location, Query, Remark};
use seam_process::{Command, Epitaph, Input, Stdio};
use seam_sandbox::Confinement;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::sync::watch;
use url::Url;

use crate::{Server, Settings, answers};

const MAX_MESSAGE_BYTES: usize = 32 * 1024 * 1024;
const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;
const FILES_OPEN: usize = 16;
const QUIET: Duration = Duration::from_secs(1);
/// How long a server gets to check a file again.
const PATIENCE: Duration = Duration::from_secs(15);
const UNSURE: &str = "The server has not finished checking the file as it is now.";
/// The codes by which a server says that it is still working things out.
const TRY_AGAIN: [i64; 2] = [-32801, -32802];

pub(crate) struct Client {
    settings: Settings,
    within: Confinement,
    peer: Peer,
    epitaph: Epitaph,
    stop: CancellationToken,
    capabilities: Value,
    /// The latest first.
    open: VecDeque<(PathBuf, Version)>,
    edits: u64,
    heard: watch::Sender<crate::heard::Heard>,
}

impl Client {
    pub(crate) async fn start(
        server: &Server,
        agent: &Agent,
        within: Confinement,
    ) -> Result<Self, Fault> {
        let (settings, root) = (server.settings.clone(), agent.session().workspace());
        let mut command = Command::new(&settings.command, root.clone(), within.clone());
        (command.args, command.input) = (settings.args.clone(), Input::Pipe);
        command.env = settings.env.clone().into_iter().collect();
        let Stdio { reader, writer, epitaph, stop, .. } =
            server.processes.spawn(agent.ctx(), command).await?.into_stdio();
        let (peer, connection) = jsonrpc::connection(MAX_MESSAGE_BYTES);
        let heard = watch::Sender::new(Default::default());
        let noted = heard.clone();
        agent.ctx().spawn("language server", |unload| async move {
            let handle = |request| std::future::ready(Ok(crate::heard::hear(&noted, request)));
            unload
                .run_until_cancelled(connection.with_headers().serve(reader, writer, handle))
                .await;
            Ok(())
        })?;
        let (capabilities, open) = Default::default();
        let mut this =
            Self { settings, within, peer, epitaph, stop, capabilities, open, edits: 0, heard };
        let hello = json!({
            "processId": null,
            "rootUri": uri(&root)?,
            "workspaceFolders": [{ "uri": uri(&root)?, "name": "workspace" }],
            "initializationOptions": this.settings.initialization_options,
            "capabilities": { "window": { "workDoneProgress": true },
                "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } }, "textDocument": {
                "synchronization": { "didSave": true },
                "hover": { "contentFormat": ["markdown", "plaintext"] },
                "publishDiagnostics": { "versionSupport": true },
                "diagnostic": {},
            } },
        });
        this.capabilities = this.request("initialize", hello).await?["capabilities"].take();
        this.peer.notify("initialized", json!({})).await?;
        Ok(this)
    }

    pub(crate) fn serves(&self, settings: &Settings, within: &Confinement) -> bool {
        !self.peer.closed().is_cancelled() && self.settings == *settings && self.within == *within
    }

    pub(crate) async fn tell(
        &self,
        altered: std::collections::HashMap<PathBuf, seam_fs::Alteration>,
    ) -> Result<(), Fault> {
        let number = |how| match how {
            seam_fs::Alteration::New => 1,
            seam_fs::Alteration::Written => 2,
            seam_fs::Alteration::Removed => 3,
        };
        let changes = Vec::from_iter(altered.iter().filter_map(|(path, how)| {
            Some(json!({ "uri": uri(path).ok()?, "type": number(*how) }))
        }));
        if !changes.is_empty() {
            self.peer
                .notify("workspace/didChangeWatchedFiles", json!({ "changes": changes }))
                .await?;
        }
        Ok(())
    }

    /// Opens `path` in the server, and brings every other open file up to date.
    pub(crate) async fn show(
        &mut self,
        files: &dyn Files,
        agent: &Agent,
        path: &Path,
    ) -> Result<(), Fault> {
        let others = self.open.iter().map(|(other, _)| other.clone()).filter(|other| other != path);
        for (age, other) in others.collect::<Vec<_>>().into_iter().enumerate().rev() {
            if age + 1 >= FILES_OPEN || self.send(files, agent, &other).await.is_err() {
                self.open.retain(|(open, _)| *open != other);
                let closed = json!({ "textDocument": { "uri": uri(&other)? } });
                self.peer.notify("textDocument/didClose", closed).await?;
            }
        }
        self.send(files, agent, path).await
    }

    async fn send(&mut self, files: &dyn Files, agent: &Agent, path: &Path) -> Result<(), Fault> {
        let mut file = files.open(agent, path).await?;
        if file.stat.size > MAX_FILE_BYTES {
            return Err(seam_fs::FsError::Io(
                path.into(),
                format!("it has over {MAX_FILE_BYTES} bytes; use grep"),
            )
            .into());
        }
        let known = self.open.iter().find(|(open, _)| open == path).map(|(_, version)| version);
        if known != Some(&file.stat.version) {
            let mut bytes = Vec::new();
            (&mut file.reader).take(MAX_FILE_BYTES).read_to_end(&mut bytes).await?;
            let decoded = String::from_utf8_lossy(&bytes);
            let (text, version) = (text::without_bom(&decoded), self.edits + 1);
            let mut params = json!({ "textDocument": { "uri": uri(path)?, "version": version } });
            let method = if known.is_some() {
                params["contentChanges"] = json!([{ "text": text }]);
                "textDocument/didChange"
            } else {
                let extension =
                    path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
                params["textDocument"]["languageId"] =
                    json!(self.settings.extension_to_language.get(&extension));
                params["textDocument"]["text"] = text.into();
                "textDocument/didOpen"
            };
            self.edits = version;
            self.heard.send_modify(|heard| {
                heard.versions.insert(path.into(), version);
                heard.awaited.insert(path.into());
            });
            self.peer.notify(method, params).await?;
            // Some run the compiler only now.
            if !matches!(
                self.capabilities["textDocumentSync"]["save"],
                Value::Null | Value::Bool(false)
            ) {
                self.peer
                    .notify(
                        "textDocument/didSave",
                        json!({ "textDocument": { "uri": uri(path)? } }),
                    )
                    .await?;
            }
        }
        self.open.retain(|(open, _)| open != path);
        self.open.push_front((path.into(), file.stat.version));
        Ok(())
    }

    pub(crate) async fn ask(
        &self,
        question: Query,
        about: &Location,
    ) -> Result<Vec<Remark>, Fault> {
        let position = json!({ "line": about.line.saturating_sub(1), "character": about.character.saturating_sub(1) });
        let mut params =
            json!({ "textDocument": { "uri": uri(&about.path)? }, "position": position });
        let method = match question {
            Query::Definition => "definition",
            Query::References => "references",
            Query::Implementation => "implementation",
            Query::Hover => "hover",
            _ => return self.problems(&about.path).await,
        };
        if !self.provides(method) {
            return Err(format!("this language server has no `{method}`").into());
        }
        if question == Query::References {
            params["context"] = json!({ "includeDeclaration": true });
        }
        let answer = self.request(&format!("textDocument/{method}"), params).await?;
        Ok(match question {
            Query::Hover => answers::hover(&answer["contents"]),

            _ => answers::places(&answer),
        })
    }

    fn provides(&self, method: &str) -> bool {
        !matches!(self.capabilities[format!("{method}Provider")], Value::Null | Value::Bool(false))
    }

    /// What it pushes and what it answers to a pull, since some servers do a part in each way.
    async fn problems(&self, path: &Path) -> Result<Vec<Remark>, Fault> {
        let (answers_pulls, mut heard) = (self.provides("diagnostic"), self.heard.subscribe());
        let earlier = heard.borrow().problems.get(path).map(|items| answers::problems(path, items));
        let must_push = !answers_pulls || earlier.as_ref().is_some_and(|it| !it.is_empty());
        // A server may keep silent where nothing has changed, but not about a file that is new to it.
        let patience = if earlier.is_none() && !answers_pulls { Duration::MAX } else { PATIENCE };
        let settled = async {
            let _ = tokio::time::timeout(
                patience,
                heard.wait_for(|it| !must_push || !it.awaited.contains(path)),
            )
            .await;
            // Servers push in rounds, syntax first, and few say when they are done.
            let quiet = async {
                while tokio::time::timeout(QUIET, heard.changed()).await.is_ok()
                    || !heard.borrow().tasks.is_empty()
                {}
            };
            tokio::time::timeout(PATIENCE, quiet).await.is_ok()
        };
        let is_quiet =
            self.peer.closed().run_until_cancelled(settled).await.ok_or_else(|| self.ended())?;
        let is_stale = !answers_pulls && heard.borrow().awaited.contains(path);
        let mut all = heard
            .borrow()
            .problems
            .get(path)
            .filter(|_| !is_stale)
            .map_or(Vec::new(), |items| answers::problems(path, items));
        if answers_pulls {
            let answer = self
                .request(
                    "textDocument/diagnostic",
                    json!({ "textDocument": { "uri": uri(path)? } }),
                )
                .await?;
            all.extend(answers::problems(path, &answer["items"]));
        }
        all.extend((is_stale || !is_quiet).then(|| Remark {
            at: None,
            text: UNSURE.into(),
            is_error: false,
        }));
        Ok(all)
    }

    async fn request(&self, method: &str, params: Value) -> Result<Value, Fault> {
        loop {
            match self.peer.request(method, &params).await {
                Err(error) if TRY_AGAIN.contains(&error.code) => {
                    tokio::time::sleep(QUIET / 4).await
                }
                Err(error) if error.code == Error::CLOSED => return Err(self.ended().into()),
                outcome => return Ok(outcome?),
            }
        }
    }

    fn ended(&self) -> String {
        format!("the language server `{}` has ended ({})", self.settings.command, self.epitaph)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

fn uri(path: &Path) -> Result<String, Fault> {
    Ok(Url::from_file_path(path).map_err(|()| "the path is not absolute")?.into())
}
