//! `verify` and `replay`. Each exits with 1 if it finds anything.

use kernel::{CancellationToken, Fault};
use seam_history::Difference;
use seam_session::{Failure, Recording, SessionId, Step};
use serde_json::json;

use crate::{Answer, SessionsCommand, present, short};

impl SessionsCommand {
    pub(crate) async fn verify(&self, prefix: Option<String>) -> Result<Answer, Fault> {
        let ids = match prefix {
            Some(prefix) => vec![self.sessions.find(&prefix).await?],
            None => self.sessions.list().await?.into_iter().map(|session| session.id).collect(),
        };
        let (mut text, mut reports, mut unsound) = (String::new(), Vec::new(), 0);
        let mut progress = console::Progress::new("verifying sessions", ids.len());
        for id in &ids {
            progress.step();
            let findings = self.findings(id).await;
            text.extend(findings.iter().map(|finding| format!("{}: {finding}\n", short(id))));
            unsound += usize::from(!findings.is_empty());
            reports.push(json!({ "id": id, "ok": findings.is_empty(), "findings": findings }));
        }
        let text = format!("{text}{} of {} session(s) are sound.", ids.len() - unsound, ids.len());
        let failure = (unsound > 0).then(|| {
            Failure::new("UNSOUND", "a resume keeps all that is readable, and mends the history")
        });
        Ok(Answer { failure, ..Answer::new(text, reports) })
    }

    async fn findings(&self, id: &SessionId) -> Vec<String> {
        match self.sessions.read(id).await {
            Ok(log) => {
                let broken = self
                    .sessions
                    .verify(&log)
                    .into_iter()
                    .map(|(seq, violation)| format!("entry {seq}: {violation}"));
                log.skipped.into_iter().chain(broken).collect()
            }
            Err(error) => vec![error.to_string()],
        }
    }

    pub(crate) async fn replay(
        &self,
        log: &Recording,
        stop: &CancellationToken,
    ) -> Result<Answer, Fault> {
        let replayed = present(&self.replay)?.replay(log, stop).await?;
        let Some(Difference { at: Step { turn, step }, reason, recorded, replayed: now }) =
            &replayed.difference
        else {
            return Ok(Answer::new(
                format!("All {} request(s) are as recorded.", replayed.matched),
                replayed,
            ));
        };
        let number = replayed.matched + 1;
        let text = format!(
            "Request {number} (turn {turn}, step {step}): {reason}\n  recorded: {recorded:?}\n  replayed: {now:?}"
        );
        let failure =
            Some(Failure::new("REPLAY_DIFFERS", format!("request {number} is not as recorded")));
        Ok(Answer { failure, ..Answer::new(text, &replayed) })
    }
}
