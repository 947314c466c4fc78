//! What is logged, and the consents that follow from it.

use seam_sandbox::ModeSet;
use seam_session::{CallId, Entry, Projection, Resumed};
use serde::{Deserialize, Serialize};

use crate::rule::{Rules, Verdict};

pub(crate) use seam_approval::Outcome;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Asked {
    pub(crate) call_id: CallId,
    pub(crate) tool_name: String,
    pub(crate) reason: String,
}

pub(crate) type Decided = seam_approval::Decided<Verdict>;

/// Rules have settled a call, and nobody was asked.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ruled {
    pub(crate) call_id: CallId,
    pub(crate) outcome: Outcome,
    pub(crate) rules: Vec<String>,
    /// The host, if it is a connection of the call that they have settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) host: Option<String>,
}

seam_session::log_events!(Asked => "approval/asked", Ruled => "approval/ruled");

/// What the person has allowed for the session. Saved rules are read from their file each time,
/// so that removing one takes effect at once.
#[derive(Default)]
pub(crate) struct Granted(pub(crate) Rules);

impl Granted {
    /// With what those above `session` have been granted.
    pub(crate) fn to(session: &seam_session::Session) -> Rules {
        let mut all = Rules::default();
        for one in std::iter::successors(Some(session), |it| it.parent()) {
            all.extend(one.read(|granted: &Self| granted.0.clone()));
        }
        all
    }
}

impl Projection for Granted {
    fn apply(&mut self, entry: &Entry) {
        if Resumed::starts_run(entry) || entry.is::<ModeSet>() {
            *self = Self::default();
        } else if let Some(Decided { outcome: Outcome::AllowedForSession, rules, .. }) =
            entry.read()
        {
            self.0.extend(rules.try_into().unwrap_or_default());
        }
    }
}
