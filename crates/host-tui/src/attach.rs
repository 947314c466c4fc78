//! `dsh attach`: which sessions there are to come back to.

use seam_client::Client;
use seam_session::{Failure, Summary};

use crate::dialog::{Form, Kind};
use crate::requests::age;
use crate::user::User;

/// How many of the latest sessions are listed though no process has them.
const ENDED: usize = 5;

/// As `dsh sessions list` has it.
pub(crate) fn short(id: &seam_session::SessionId) -> &str {
    id.as_str().strip_prefix("session-").map_or(id.as_str(), |random| text::head(random, 8))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Waiting,
    Running,
    Done,
    Ended,
}

impl Progress {
    fn words(self) -> &'static str {
        match self {
            Self::Waiting => "waits for an answer",
            Self::Running => "running",
            Self::Done => "done",
            Self::Ended => "closed",
        }
    }
}

/// Those that need the user come first.
async fn sessions(client: &dyn Client) -> Result<Vec<(Progress, Summary)>, Failure> {
    let (activity, mut all) = (client.activity().await, Vec::new());
    for summary in client.list().await?.into_iter().filter(|it| !it.delegated) {
        let progress = match activity.get(&summary.id) {
            None => Progress::Ended,
            Some(it) if !it.asks.is_empty() => Progress::Waiting,
            Some(it) if it.is_running => Progress::Running,
            Some(_) => {
                let state = client.state(Some(&summary.id)).await?;
                let has_work = !state.children.is_empty()
                    || crate::status::running_jobs(&state).next().is_some();
                if has_work { Progress::Running } else { Progress::Done }
            }
        };
        all.push((progress, summary));
    }
    all.sort_by_key(|(progress, _)| *progress);
    all.truncate(all.partition_point(|(progress, _)| *progress != Progress::Ended) + ENDED);
    Ok(all)
}

fn title(session: &Summary) -> String {
    let title = if session.title.is_empty() { short(&session.id) } else { &session.title };
    format!("{}{}", text::excerpt(title, 60), if session.forked { " (fork)" } else { "" })
}

pub(crate) async fn listing(client: &dyn Client) -> Result<String, Failure> {
    let row = |(progress, it): (Progress, Summary)| {
        let id = short(&it.id).into();
        vec![
            id,
            progress.words().into(),
            age(it.updated_at),
            it.workspace.display().to_string(),
            title(&it),
        ]
    };
    let rows = Vec::from_iter(sessions(client).await?.into_iter().map(row));
    Ok(if rows.is_empty() { "No sessions.".into() } else { console::table(&rows) })
}

/// The session whose id starts with `start`, the only one that is open, or the user's choice.
pub(crate) async fn choose(
    client: &dyn Client,
    user: &User,
    start: Option<&str>,
) -> Result<Option<Summary>, Failure> {
    let missing = |cause: String| {
        Failure::new("SESSION_NOT_FOUND", format!("{cause}; see `dsh attach --list`"))
    };
    if let Some(start) = start {
        let mut all = client.list().await?;
        let is_whole = all.iter().any(|it| it.id.as_str() == start);
        all.retain(|it| {
            !it.delegated
                && if is_whole { it.id.as_str() == start } else { it.id.begins_with(start) }
        });
        return match all.len() {
            1 => Ok(all.pop()),
            count => {
                Err(missing(format!("{count} sessions have an id that starts with \"{start}\"")))
            }
        };
    }
    let mut all = sessions(client).await?;
    let picked = match all.iter().filter(|(progress, _)| *progress != Progress::Ended).count() {
        _ if all.is_empty() => return Err(missing("there is no session yet".into())),
        1 => Some(0),
        _ => {
            let note = |progress: Progress, it: &Summary| {
                format!(
                    "{} · {} · {}",
                    progress.words(),
                    age(it.updated_at),
                    it.workspace.display()
                )
            };
            let choices =
                all.iter().map(|(progress, it)| (title(it), note(*progress, it))).collect();
            user.choose(Form { choices, ..Form::new(Kind::One, "Attach to which session?") }).await
        }
    };
    Ok(picked.map(|at| all.swap_remove(at).1))
}
