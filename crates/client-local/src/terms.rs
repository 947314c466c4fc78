//! A session's terms: the restrictions that it cannot go on without, and what it hands on.

use std::collections::BTreeSet;
use std::path::PathBuf;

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
    restrictions: BTreeSet<String>,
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
        let wanted = RestrictionsWanted(guards.map(|row| format!("the guard `{row}`")).collect());
        let restrictions = ctx.waterfall(wanted, |all| async { Ok(all.0) }).await?;
        let patches = launch.patches.iter().map(|it| std::path::absolute(it).unwrap_or(it.clone()));
        Ok(ProfileSet {
            profile: launch.profile.clone(),
            patches: patches.collect(),
            restrictions: restrictions.into_iter().collect(),
        })
    }

    /// Refuses a session that has run under a restriction which another profile or patch gave it.
    /// If its own has dropped one, their owner has lifted that.
    pub(crate) async fn hold_to_restrictions(&self, session: &Session) -> Result<(), Failure> {
        let (now, before) = (self.profile().await?, session.latest::<ProfileSet>());
        if let Some(before) = &before {
            let lacking = Vec::from_iter(
                before.restrictions.difference(&now.restrictions).map(String::as_str),
            );
            let (id, lacking) = (session.id(), text::excerpt(&lacking.join(", "), 400));
            match (&before.profile, &before.patches) == (&now.profile, &now.patches) {
                _ if lacking.is_empty() => {}
                true => self.with.ctx.warn(format!(
                    "the profile no longer has {lacking}, so session \"{id}\" goes on without"
                )),
                false => {
                    let (own, adopt) = (before.command(""), now.command("sessions "));
                    let cause =
                        format!("session \"{id}\" has run under {lacking}, which this run lacks");
                    let fix = format!(
                        "open it with `{own}`, or let it go on without by `{adopt} adopt {id}`"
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
    fn command(&self, verb: &str) -> String {
        let patches = self.patches.iter().map(|patch| format!(" --patch {}", patch.display()));
        format!("dsh {verb}--profile {}{}", self.profile, String::from_iter(patches))
    }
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
