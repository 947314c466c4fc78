//! A session's terms: the restrictions that it cannot go on without, and what it hands on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use kernel::Fault;
use seam_approval::{PolicySet, RestrictionsWanted};
use seam_llm::{Budget, BudgetLifted, BudgetLimits};
use seam_sandbox::{ModeSet, PermissionChosen, ReachSet};
use seam_session::{Entry, Failure, Session};
use serde::{Deserialize, Serialize};

use crate::{LocalClient, Services};

/// The profile that the session runs under, and the restrictions that this brings.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProfileSet {
    pub(crate) profile: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    patches: Vec<PathBuf>,
    /// The folder whose own patch applies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    project: Option<PathBuf>,
    restrictions: BTreeSet<String>,
    /// By restriction, a digest of the user's code that enforces it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    code: BTreeMap<String, String>,
}

seam_session::log_events!(ProfileSet => "session/profile");

pub(crate) fn is_term(entry: &Entry) -> bool {
    use seam_session::LogEvent;
    let permission = [PermissionChosen::TYPE, ModeSet::TYPE, PolicySet::TYPE, ReachSet::TYPE];
    permission.contains(&entry.kind())
        || [ProfileSet::TYPE, Budget::TYPE, BudgetLifted::TYPE].contains(&entry.kind())
}

impl LocalClient {
    pub(crate) async fn profile(&self) -> Result<ProfileSet, Failure> {
        let (ctx, launch) = (&self.with.ctx, &self.with.launch);
        // During a reload, a guard that is on its way back would count as gone. One that stays
        // down fails the turn.
        let _ = ctx.steady().await;
        let rows = self.with.tools.get().map(|tools| tools.guarding_rows(ctx)).unwrap_or_default();
        let guards = rows.into_iter().filter(|row| ctx.is_required(row));
        let guards = BTreeMap::from_iter(guards.map(|row| (format!("the guard `{row}`"), row)));
        let wanted = RestrictionsWanted(guards.keys().cloned().collect());
        let code = guards.into_iter().filter_map(|(name, row)| {
            Some((name, ctx.bail(&seam_approval::CodeWanted(row)).ok()??))
        });
        let (code, project) = (code.collect(), self.project());
        let restrictions = ctx.waterfall(wanted, |all| async { Ok(all.0) }).await?;
        let patches = launch.patches.iter().map(|it| std::path::absolute(it).unwrap_or(it.clone()));
        Ok(ProfileSet {
            profile: launch.profile.clone(),
            patches: patches.collect(),
            project: project.join(trust::PATCH).exists().then_some(project),
            restrictions: restrictions.into_iter().collect(),
            code,
        })
    }

    fn project(&self) -> PathBuf {
        trust::Project::around(&self.with.launch.cwd, &self.with.launch.home).folder().into()
    }

    /// The rows are those of the project in which dsh was started. Another project's patch would be
    /// passed over, with any restriction in it.
    pub(crate) fn refuse_other_patch(&self, folder: &Path) -> Result<(), Failure> {
        let other = trust::Project::around(folder, &self.with.launch.home);
        let is_absent = || matches!(other.read(trust::PATCH), Ok(trust::Guarded::Absent));
        let is_declined = || {
            matches!(other.read(trust::PATCH), Ok(trust::Guarded::New))
                && other.is_declined(trust::PATCH).unwrap_or(false)
        };
        if other.folder() == self.project() || is_absent() || is_declined() {
            return Ok(());
        }
        let (file, folder) = (other.folder().join(trust::PATCH), other.folder().display());
        let fix = format!(
            "start dsh with `--cwd {folder}`, or go on without the patch after `dsh trust --revoke --cwd {folder}`"
        );
        Err(Failure::new(
            "RESTRICTED",
            format!(
                "{} applies only to a dsh that is started in its project; {fix}",
                file.display()
            ),
        ))
    }

    /// Refuses a session that has run under a restriction which another profile or patch gave it.
    /// If its own has dropped one, their owner has lifted that.
    pub(crate) async fn hold_to_restrictions(&self, session: &Session) -> Result<(), Failure> {
        let (now, before) = (self.profile().await?, session.latest::<ProfileSet>());
        if let Some(before) = &before {
            let is_same_project = before.project.as_ref().is_none_or(|it| {
                self.with.launch.cwd.starts_with(it)
                    && now.project.as_ref().is_none_or(|now| now == it)
            });
            let is_own = (&before.profile, &before.patches) == (&now.profile, &now.patches)
                && is_same_project;
            let holds = |name: &String| {
                now.restrictions.contains(name)
                    && (is_own || now.code.get(name) == before.code.get(name))
            };
            let lacking = Vec::from_iter(
                before.restrictions.iter().filter(|name| !holds(name)).map(String::as_str),
            );
            let (id, lacking) = (session.id(), text::excerpt(&lacking.join(", "), 400));
            match is_own {
                _ if lacking.is_empty() => {}
                true => self.with.ctx.warn(format!(
                    "the profile no longer has {lacking}, so session \"{id}\" goes on without"
                )),
                false => {
                    let (own, adopt) = (before.flags(), now.flags());
                    let cause =
                        format!("session \"{id}\" has run under {lacking}, which this run lacks");
                    let fix = format!(
                        "resume it in a run that has `{own}`, or let it go on without by `dsh sessions {adopt} adopt {id}`"
                    );
                    return Err(Failure::new("RESTRICTED", format!("{cause}; {fix}")));
                }
            }
        }
        if before.as_ref() != Some(&now) {
            session.append(&now)?;
        }
        Ok(())
    }
}

impl ProfileSet {
    fn flags(&self) -> String {
        let paths = self
            .patches
            .iter()
            .map(|it| ("patch", it))
            .chain(self.project.iter().map(|it| ("cwd", it)));
        let flag = |(name, path): (&str, &PathBuf)| {
            format!(" --{name} {}", shlex::try_quote(&path.to_string_lossy()).unwrap_or_default())
        };
        format!("--profile {}{}", self.profile, String::from_iter(paths.map(flag)))
    }
}

/// Logs its root's terms in a subagent's session, where they hold if that is opened by itself.
pub(crate) fn hand_down(child: &Session) -> Result<(), Fault> {
    fn copy<E: seam_session::LogEvent + Clone + Serialize>(
        term: Option<E>,
        to: &Session,
    ) -> Result<(), Fault> {
        let is_news = |term: &E| serde_json::json!(to.latest::<E>()) != serde_json::json!(term);
        Ok(term.filter(is_news).map(|term| to.append(&term)).transpose().map(drop)?)
    }
    let root = child.root();
    let budget = root.read(|limits: &BudgetLimits| limits.within(Budget::default()));
    copy(root.latest::<ProfileSet>(), child)?;
    copy(root.latest::<PermissionChosen>(), child)?;
    copy(root.latest::<ModeSet>(), child)?;
    copy(root.latest::<PolicySet>(), child)?;
    copy(root.latest::<ReachSet>(), child)?;
    copy(Some(budget).filter(|it| *it != Budget::default()), child)
}

/// The terms of an open session, for the one in which its user goes on.
#[derive(Clone)]
pub(crate) struct Inherited {
    permission: Option<(PermissionChosen, ModeSet, PolicySet)>,
    reach: ReachSet,
    budget: Budget,
    /// Whether the other session has terms of its own, which these must not widen.
    only_narrows: bool,
}

impl Inherited {
    pub(crate) fn from(session: &Session, only_narrows: bool) -> Self {
        let permission = || {
            Some((
                session.latest_of_this_run()?,
                session.latest_of_this_run()?,
                session.latest_of_this_run()?,
            ))
        };
        let budget = session.read(|limits: &BudgetLimits| limits.within(Budget::default()));
        Self { permission: permission(), reach: ReachSet::of(session), budget, only_narrows }
    }

    pub(crate) fn give_to(mut self, session: &Session, with: &Services) -> Result<(), Failure> {
        if self.only_narrows {
            let own = with.permissions.get().map(|permissions| permissions.current(session).1);
            self.permission.take_if(|(_, set, _)| own.is_some_and(|own| set.mode >= own));
            self.reach = self.reach.restrictions();
            self.budget = session
                .read(|limits: &BudgetLimits| limits.within(Budget::default()))
                .narrowest(self.budget);
        }
        if let Some((preset, mode, policy)) = &self.permission {
            session.append(preset)?;
            session.append(mode)?;
            session.append(policy)?;
        }
        if self.reach != ReachSet::default() {
            session.append(&self.reach)?;
        }
        if self.budget != Budget::default() {
            session.append(&self.budget)?;
        }
        Ok(())
    }
}
