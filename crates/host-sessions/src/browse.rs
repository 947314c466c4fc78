//! `list`, `search`, `fork` and `export`.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use kernel::Fault;
use seam_history::{Format, Hit};
use seam_session::{Recording, Summary};
use serde_json::json;

use crate::{Answer, SessionsCommand, args, present, short, size};

impl SessionsCommand {
    pub(crate) async fn list(&self, here: bool) -> Result<Answer, Fault> {
        let mut all = self.sessions.list().await?;
        all.retain(|session| !here || session.workspace == self.launch.cwd);
        let row = |session: &Summary| {
            let updated = jiff::Timestamp::from_millisecond(session.updated_at.cast_signed())
                .unwrap_or_default();
            let origin = if session.foreign { "[DeepSeek Harness] " } else { "" };
            let title = session
                .problem
                .as_ref()
                .map_or(session.title.clone(), |problem| format!("[{problem}]"));
            let (workspace, updated) =
                (session.workspace.display().to_string(), updated.strftime("%F %R").to_string());
            vec![
                short(&session.id).into(),
                updated,
                size(session.bytes),
                workspace,
                format!("{origin}{title}"),
            ]
        };
        let heading =
            ["ID", "UPDATED (UTC)", "SIZE", "WORKSPACE", "TITLE"].map(String::from).into();
        let rows: Vec<_> = [heading].into_iter().chain(all.iter().map(row)).collect();
        Ok(Answer::new(
            if all.is_empty() { "No sessions.".into() } else { console::table(&rows) },
            all,
        ))
    }

    pub(crate) async fn search(
        &self,
        query: &str,
        here: bool,
        limit: u32,
    ) -> Result<Answer, Fault> {
        let hits =
            present(&self.search)?.search(query, here.then_some(&self.launch.cwd), limit).await?;
        let lines = |hit: &Hit| {
            format!("{}  turn {}  {}\n    {}\n", short(&hit.id), hit.turn, hit.title, hit.snippet)
        };
        Ok(Answer::new(
            if hits.is_empty() {
                "No matches.".into()
            } else {
                hits.iter().map(lines).collect::<String>()
            },
            hits,
        ))
    }

    pub(crate) async fn fork(&self, log: &Recording, turn: Option<u32>) -> Result<Answer, Fault> {
        let turns = turn.unwrap_or_else(|| log.ended_turns());
        let id = self.sessions.fork(log, turns).await?;
        Ok(Answer::new(id.as_str(), json!({ "id": id, "parent": log.header.id, "turns": turns })))
    }

    pub(crate) async fn export(
        &self,
        args::Export { id, format, output }: args::Export,
    ) -> Result<Answer, Fault> {
        let (log, output) = (self.read(&id).await?, output.map(|file| self.launch.path(&file)));
        let format = match format {
            Some(args::Format::Html) => Format::Html,
            Some(args::Format::Atif) => Format::Atif,
            Some(args::Format::Markdown) => Format::Markdown,
            None => output.as_deref().map_or(Format::Markdown, Format::of),
        };
        let (id, document) = (&log.header.id, present(&self.export)?.export(&log, format).await?);
        let Some(path) = output else {
            return Ok(Answer::new(&document, json!({ "id": id, "document": document })));
        };
        let file = std::fs::File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&path);
        file.and_then(|mut file| file.write_all(document.as_bytes()))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(Answer::new(path.to_string_lossy(), json!({ "id": id, "path": path })))
    }
}
