//! `dsh eval waste`.

use std::collections::{BTreeMap, HashSet};

use kernel::Fault;

use crate::EvalCommand;
use crate::args::WasteArgs;
use crate::results::logs_in;
use crate::score::{self, waste};

impl EvalCommand {
    pub(crate) async fn waste(&self, args: WasteArgs) -> Result<u8, Fault> {
        let mut all = BTreeMap::new();
        if let Some(results) = &args.results {
            let trials = self.launch.path(results).join("trials");
            for trial in
                trials.read_dir().map_err(|error| format!("{}: {error}", trials.display()))?
            {
                logs_in(&trial?.path().join("session-logs"))
                    .iter()
                    .for_each(|log| waste::add(&mut all, log));
            }
        } else if args.sessions.is_empty() {
            let sessions = self.sessions.list().await?;
            let mut progress = console::Progress::new("reading sessions", sessions.len());
            for session in sessions {
                progress.step();
                match self.sessions.read(&session.id).await {
                    Ok(log) => waste::add(&mut all, &log),
                    Err(error) => console::warn(format!("{} is left out: {error}", session.id)),
                }
            }
        }
        let mut counted = HashSet::new();
        for start in &args.sessions {
            score::family(&*self.sessions, &self.sessions.find(start).await?)
                .await?
                .iter()
                .filter(|log| counted.insert(log.header.id.clone()))
                .for_each(|log| waste::add(&mut all, log));
        }
        if args.json {
            return Ok(console::answer(&serde_json::json!(all).to_string()));
        }
        let mut all = Vec::from_iter(all);
        all.sort_by(|a, b| b.1.usd.total_cmp(&a.1.usd).then(b.1.count.cmp(&a.1.count)));
        let mut rows = vec![["Cause", "Count", "Cost", "First"].map(String::from).into()];
        rows.extend(all.into_iter().map(|(cause, it)| {
            vec![cause, it.count.to_string(), format!("${:.4}", it.usd), it.example]
        }));
        Ok(console::answer(&if rows.len() == 1 {
            "No step was wasted.".into()
        } else {
            console::table(&rows)
        }))
    }
}
