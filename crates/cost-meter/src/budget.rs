//! Sends no request once the run's budget is used up.

use kernel::{Ctx, Fault, Late, Plugin, Use};
use launch::Launch;
use seam_llm::{Budget, BudgetLimits, LlmStream, Spend, code};
use seam_session::Failure;

use crate::CostMeter;

/// The budget of a session that has none of its own, and the administrator's limit on any.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    default: Budget,
    most: Budget,
}

impl Bounds {
    pub(crate) fn of(self, session: &seam_session::Session) -> Budget {
        session.read(|limits: &BudgetLimits| limits.within(self.default)).narrowest(self.most)
    }
}

/// Holds each run to its budget.
pub struct BudgetGuard;

impl Plugin for BudgetGuard {
    const NAME: &'static str = "budget";
    type Config = Budget;
    type Needs = (Late<CostMeter>, Use<Launch>);

    async fn start(ctx: Ctx, (meter, launch): Self::Needs, default: Budget) -> Result<(), Fault> {
        let default = Bounds { default, most: launch.managed(ctx.row())? };
        crate::command::register_budget(&ctx, default)?;
        let (own, own_meter) = (ctx.clone(), meter.clone());
        ctx.on_bail(move |seam_llm::SpendingWanted { session, config }| {
            let reason = reason_to_stop(&own, session, config, default, own_meter.get().as_deref());
            Ok(reason.map(|reason| Failure::new(code::BUDGET, reason)))
        })?;
        ctx.around(move |event: LlmStream, next| {
            let reason = reason_to_stop(
                &event.scope,
                &event.request.session,
                &event.request.header.config,
                default,
                meter.get().as_deref(),
            );
            async move {
                match reason {
                    Some(reason) => Err(Failure::new(code::BUDGET, reason).into()),
                    None => next.run(event).await,
                }
            }
        })?;
        Ok(())
    }
}

fn reason_to_stop(
    scope: &Ctx,
    session: &seam_session::Session,
    config: &seam_llm::CallConfig,
    default: Bounds,
    meter: Option<&CostMeter>,
) -> Option<String> {
    let set = default.of(session.root());
    let (max_tokens, max_usd) = (set.max_total_tokens, set.max_usd);
    let mut spent = session.root().read(|spend: &Spend| spend.run);
    spent.steps = session.read(|spend: &Spend| spend.run.steps);
    let fix = match default.most == Budget::default() {
        true => "resume with a higher limit, or lift it with `/budget off`".into(),
        false => format!(
            "resume the session to go on; your administrator limits each run to {}",
            default.most
        ),
    };
    let used_up = |what: String| Some(format!("the budget of {what} is used up ({spent}); {fix}"));
    if let Some(most) = set.max_steps.filter(|most| spent.steps > *most) {
        return used_up(format!("{most} steps"));
    }
    if let Some(most) = max_tokens.filter(|most| spent.tokens() >= *most) {
        return used_up(format!("{most} tokens"));
    }
    if max_tokens.is_some() && meter.is_none() {
        return Some("a budget in tokens needs the row cost-meter; enable it".into());
    }
    let most = max_usd?;
    match (meter.and_then(|meter| meter.price(scope, config)), spent.usd) {
        (None, _) => Some(format!(
            "a budget in money needs the whole price of `{}`; add it under `prices` in the row cost-meter",
            config.name()
        )),
        (_, None) => Some(format!(
            "a budget in money cannot be kept, since a request had no usage or no whole price; \
             add that under `prices` in the row cost-meter, or {fix}"
        )),
        (_, Some(usd)) if usd < most => None,
        _ => used_up(format!("${most}")),
    }
}
