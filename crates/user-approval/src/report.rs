//! What the configured rules mean for a session as a whole.

use std::sync::atomic::{AtomicBool, Ordering};

use kernel::{Ctx, Fault, Late};
use seam_agent::RequestSettings;
use seam_approval::RestrictionsWanted;
use seam_tools::Tools;

use crate::rule::{FAMILIES, Rules, Target, Verdict};

pub(crate) fn register(ctx: &Ctx, rules: &Rules, tools: Late<Tools>) -> Result<(), Fault> {
    if rules.is_empty() {
        return Ok(());
    }
    let limiting = rules.iter().filter_map(|rule| match rule.verdict {
        Verdict::Deny => Some(format!("the rule `{}: deny`", rule.text)),
        Verdict::Ask => Some(format!("the rule `{}: ask`", rule.text)),
        _ => None,
    });
    let limiting = Vec::from_iter(limiting);
    ctx.around(move |mut wanted: RestrictionsWanted, next| {
        wanted.0.extend(limiting.clone());
        next.run(wanted)
    })?;
    let (own, rules, is_checked) = (ctx.clone(), rules.clone(), AtomicBool::new(false));
    // By the first request, the MCP servers have listed their tools.
    ctx.around(move |request: RequestSettings, next| {
        if let Some(tools) = tools.get().filter(|_| !is_checked.swap(true, Ordering::Relaxed)) {
            let specs = [tools.specs(&own), tools.specs(request.agent.ctx())].concat();
            let names = Vec::from_iter(specs.iter().map(|spec| &*spec.name).chain(FAMILIES));
            unfitting(&rules, &names).for_each(|problem| own.warn(problem));
        }
        next.run(request)
    })?;
    Ok(())
}

fn unfitting(rules: &Rules, tools: &[&str]) -> impl Iterator<Item = String> {
    rules.iter().filter_map(|rule| {
        let Target::Tool(pattern) = &rule.target else { return None };
        let hint = || text::did_you_mean(rule.text.trim(), tools.iter().copied());
        let fits = tools.iter().any(|name| pattern.is_match(name.to_lowercase()));
        (!fits).then(|| format!("the rule `{}` fits no tool{}", rule.text, hint()))
    })
}
