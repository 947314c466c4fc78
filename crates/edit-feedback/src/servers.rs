//! Asks a language server about each edited file, and passes on the errors that are new. An edit
//! waits briefly for them; what comes later goes with a later request.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kernel::{CancellationToken, Ctx, Fault, Late, Next, Plugin, Use};
use parking_lot::Mutex;
use seam_agent::{Agent, PreStep, StepDecision};
use seam_fs::Files;
use seam_lsp::{LanguageServer, Languages, Location, Query, Remark, ServerWanted};
use seam_sandbox::SandboxPolicy;
use seam_session::{Message, Source};
use seam_tools::{Execute, Output};

use crate::edited::Edited;

/// A compiler can take long, so the server is asked again after each of these pauses.
const PAUSE_SECONDS: [u64; 5] = [0, 2, 5, 15, 40];
const MAX_QUESTION_TIME: Duration = Duration::from_secs(90);
const ERRORS_SHOWN: usize = 10;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// How long an edit's result waits for the server.
    wait_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self { wait_ms: 2000 }
    }
}

/// Follows each edit with its new errors.
pub struct ServerCheck {
    config: Config,
    files: Use<dyn Files>,
    policy: Use<dyn SandboxPolicy>,
    configured: Late<Languages>,
}

type Watched = Mutex<HashMap<PathBuf, Watch>>;

#[derive(Default)]
struct Watch {
    /// The lines that the session has written.
    written: HashSet<String>,
    /// The errors of the file before its last edit; `None` if the server has not said.
    earlier: Option<HashSet<String>>,
    /// Those that it has now.
    current: Option<HashSet<String>>,
    untold: Vec<String>,
    /// Fires at the file's next edit.
    outdated: CancellationToken,
}

impl Plugin for ServerCheck {
    const NAME: &'static str = "lsp-check";
    type Config = Config;
    type Needs = (Use<dyn Files>, Use<dyn SandboxPolicy>, Late<Languages>);

    async fn start(
        ctx: Ctx,
        (files, policy, configured): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        let this = Arc::new(Self { config, files, policy, configured });
        ctx.around(move |run, next| this.clone().follow(run, next))?;
        ctx.around(|step: PreStep, next| async move {
            let (agent, mut decision) = (step.agent.clone(), next.run(step).await?);
            if let StepDecision::Proceed(input) = &mut decision {
                input.extend(
                    news(&agent).map(|text| Message::notice(Source::new("lsp-errors"), text)),
                );
            }
            Ok(decision)
        })?;
        Ok(())
    }
}

fn start_of(path: &Path) -> Location {
    Location { path: path.into(), line: 1, character: 1 }
}

impl ServerCheck {
    fn server(&self, agent: &Agent, path: &Path) -> Option<Arc<dyn LanguageServer>> {
        let configured =
            self.configured.get().and_then(|all| all.covering(agent.ctx(), &start_of(path)).ok());
        configured.or_else(|| {
            agent.ctx().bail(&ServerWanted(path.extension()?.to_str()?.to_lowercase())).ok()?
        })
    }

    async fn follow(self: Arc<Self>, run: Execute, next: Next<Execute>) -> Result<Output, Fault> {
        let (call, mut answers) = (run.0.clone(), Vec::new());
        let (mut output, edited) = crate::edited::run(&*self.files, run, next, |path| {
            self.server(&call.agent, path).is_some()
        })
        .await?;
        for file in edited {
            answers.extend(self.watch(&call.agent, file));
        }
        if !answers.is_empty() {
            let answered =
                futures::future::join_all(answers.iter().map(CancellationToken::cancelled));
            call.cancel()
                .run_until_cancelled(tokio::time::timeout(
                    Duration::from_millis(self.config.wait_ms),
                    answered,
                ))
                .await;
            news(&call.agent).iter().for_each(|text| output.note(text));
        }
        Ok(output)
    }

    /// The result fires at the server's first answer.
    fn watch(&self, agent: &Agent, file: Edited) -> Option<CancellationToken> {
        let (server, within) =
            (self.server(agent, &file.path)?, self.policy.standing(agent.session()));
        let (watched, outdated, answered) =
            (agent.session().local::<Watched>(), agent.ctx().closing(), CancellationToken::new());
        watched.lock().entry(file.path.clone()).or_default().restart(&file, outdated.clone());
        let (mut first, agent) = (Some(answered.clone().drop_guard()), agent.clone());
        let spawned = agent.ctx().clone().spawn("check an edit", |_| async move {
            for pause in PAUSE_SECONDS {
                // A question is never dropped half-way, since that could end a server that is starting.
                let Some(()) = outdated
                    .run_until_cancelled(tokio::time::sleep(Duration::from_secs(pause)))
                    .await
                else {
                    break;
                };
                let asked = tokio::time::timeout(
                    MAX_QUESTION_TIME,
                    server.ask(&agent, Query::Diagnostics, start_of(&file.path), within.clone()),
                );
                let Some(Ok(Ok(remarks))) = agent.ctx().closing().run_until_cancelled(asked).await
                else {
                    break;
                };
                if !outdated.is_cancelled() {
                    watched.lock().entry(file.path.clone()).or_default().take_in(&file, remarks);
                }
                drop(first.take());
            }
            Ok(())
        });
        spawned.ok().map(|_| answered)
    }
}

impl Watch {
    fn restart(&mut self, file: &Edited, outdated: CancellationToken) {
        std::mem::replace(&mut self.outdated, outdated).cancel();
        let diff = text::diff::Diff::of(
            file.before.as_deref().unwrap_or_default().as_bytes(),
            file.after.as_bytes(),
        );
        let added = diff.hunks.iter().flat_map(|hunk| &diff.new[Range::clone(&hunk.new)]);
        self.written.extend(added.map(|line| String::from_utf8_lossy(line).trim().to_owned()));
        // What the model has not heard of is still news if it lasts.
        if std::mem::take(&mut self.untold).is_empty() && self.current.is_some() {
            self.earlier = self.current.take();
        }
        self.current = None;
    }

    /// Where the file's earlier errors are not known, only those on the session's own lines count.
    fn take_in(&mut self, file: &Edited, remarks: Vec<Remark>) {
        let (lines, told) =
            (Vec::from_iter(file.after.lines()), self.current.clone().unwrap_or_default());
        let is_whole = remarks.iter().all(|remark| remark.at.is_some());
        for Remark { at, text, .. } in remarks.into_iter().filter(|remark| remark.is_error) {
            let number = at.map_or(1, |at| at.line as usize);
            let is_new = match &self.earlier {
                Some(earlier) => !earlier.contains(&text),
                None => {
                    lines.get(number - 1).is_some_and(|line| self.written.contains(line.trim()))
                }
            };
            let line = format!("{}:{number} {}", file.name, text::excerpt(&text, 300));
            if is_new && !told.contains(&text) && !self.untold.contains(&line) {
                self.untold.push(line);
            }
            self.current.get_or_insert_default().insert(text);
        }
        if is_whole {
            self.current.get_or_insert_default();
        }
    }
}

fn news(agent: &Agent) -> Option<String> {
    let watched = agent.session().local::<Watched>();
    let mut errors = Vec::from_iter(
        watched.lock().values_mut().flat_map(|watch| std::mem::take(&mut watch.untold)),
    );
    errors.sort();
    let more = errors.len().saturating_sub(ERRORS_SHOWN);
    errors.truncate(ERRORS_SHOWN);
    errors.extend((more > 0).then(|| format!("and {more} more")));
    (!errors.is_empty())
        .then(|| format!("[new errors, by the language server]\n{}", errors.join("\n")))
}
