//! Judges each operation of a call alone. The call is allowed only if all of them are.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use shell_parts::Fit;

use crate::operation::{Operation, World};
use crate::rule::{self, Rule, Rules, Target, Verdict};

pub(crate) struct Case<'a> {
    pub(crate) tool: &'a str,
    pub(crate) operations: Vec<Operation>,
    pub(crate) world: &'a World,
    /// The least verdict that lets the call run as it asks to.
    pub(crate) needs: Verdict,
}

pub(crate) enum Finding {
    /// By this rule.
    Denied(String),
    /// By these rules; by none, if it needs none.
    Allowed(Vec<String>),
    /// A person must decide. `lacking` has the rules that would settle it, if there can be such.
    Open { reasons: Vec<String>, lacking: Vec<String>, similar: Vec<String> },
}

impl Finding {
    /// What holds if `other` must be satisfied too.
    pub(crate) fn and(self, other: Self) -> Self {
        match (self, other) {
            (denied @ Self::Denied(_), _) | (_, denied @ Self::Denied(_)) => denied,
            (one, Self::Allowed(_)) | (Self::Allowed(_), one) => one,
            (
                Self::Open { reasons, lacking, similar },
                Self::Open { reasons: more, lacking: also, similar: alike },
            ) => {
                let union = |one: Vec<String>, other| {
                    Vec::from_iter(BTreeSet::from_iter([one, other].concat()))
                };
                let both = |one: Vec<_>, other: Vec<_>| {
                    if one.is_empty() || other.is_empty() { Vec::new() } else { union(one, other) }
                };
                Self::Open {
                    reasons: union(reasons, more),
                    lacking: both(lacking, also),
                    similar: both(similar, alike),
                }
            }
        }
    }
}

impl Case<'_> {
    /// `granted` holds a person's own answers. Unless `rules_reach`, only those widen the sandbox.
    pub(crate) fn judge(&self, rules: &Rules, rules_reach: bool, granted: &Rules) -> Finding {
        let (mut used, mut reasons, mut open) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for operation in &self.operations {
            let fits = rules.iter().map(|rule| (rule, self.fit(rule, operation)));
            let fitting: Vec<_> = fits
                .filter(|(rule, fit)| {
                    *fit == Fit::Yes || *fit > Fit::No && rule.verdict < Verdict::Allow
                })
                .collect();
            if let Some((rule, _)) = fitting
                .iter()
                .find(|(rule, fit)| rule.verdict == Verdict::Deny && *fit > Fit::Perhaps)
            {
                return Finding::Denied(rule.text.clone());
            }
            let suffices =
                |rule: &&Rule| rule.verdict >= self.needs && self.fit(rule, operation) == Fit::Yes;
            let foremost =
                fitting.iter().max_by_key(|(rule, _)| (rule.rank(), Reverse(rule.verdict)));
            let objection = foremost.filter(|(rule, _)| rule.verdict < Verdict::Allow);
            let by_config = fitting
                .iter()
                .map(|(rule, _)| *rule)
                .filter(|_| rules_reach && objection.is_none());
            match (granted.iter().chain(by_config).find(suffices), objection) {
                (Some(rule), _) => drop(used.insert(rule.text.clone())),
                (None, None)
                    if self.needs == Verdict::Allow || matches!(operation, Operation::Wrap(_)) => {}
                (None, objection) => {
                    reasons.extend(objection.map(|(rule, fit)| match fit {
                        Fit::Perhaps => format!("it is unclear whether the rule `{}` applies; a plainer command may pass", rule.text),
                        _ => format!("the rule `{}` asks", rule.text),
                    }));
                    open.push(operation);
                }
            }
        }
        if open.is_empty() {
            return Finding::Allowed(Vec::from_iter(used));
        }
        let lacking: Option<BTreeSet<_>> =
            open.iter().map(|operation| rule::exactly(self.tool, operation, self.world)).collect();
        let similar: Option<BTreeSet<_>> =
            open.iter().map(|it| rule::similar(self.tool, it, self.world)).collect();
        Finding::Open {
            // Only an exact command may leave the sandbox.
            similar: Vec::from_iter(
                similar
                    .filter(|it| self.needs == Verdict::Allow && Some(it) != lacking.as_ref())
                    .unwrap_or_default(),
            ),
            reasons: Vec::from_iter(reasons),
            lacking: Vec::from_iter(lacking.unwrap_or_default()),
        }
    }

    fn fit(&self, rule: &Rule, operation: &Operation) -> Fit {
        let fit = rule.fit(self.tool, operation, self.world);
        // A missing file may be a link to a missing file anywhere, and no sandbox would stop that.
        let may_dangle = matches!((&rule.target, operation), (Target::Path { .. }, Operation::File { place: Some(place), .. }) if !place.exists);
        if may_dangle && self.needs == Verdict::DangerFullAccess {
            fit.min(Fit::ByName)
        } else {
            fit
        }
    }
}
