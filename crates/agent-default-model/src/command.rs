//! `/model` and `/effort`.

use std::sync::Arc;

use kernel::{Ctx, Fault, Late};
use seam_agent::{ModelChoice, ModelSelected};
use seam_client::NextCommand;
use seam_commands::{Call, Outcome, Spec};
use seam_llm::{CallConfig, Llm};

use crate::DefaultModel;

const HINT: &str = "[[PROVIDER/]NAME [EFFORT]]";

const EFFORTS: [(&str, &str); 4] = [
    ("off", "no thinking; the fastest"),
    ("low", "a little thinking"),
    ("high", "thorough thinking"),
    ("max", "the most thinking; slow and costly"),
];

pub(crate) fn register(
    ctx: &Ctx,
    choice: Arc<DefaultModel>,
    llm: Late<dyn Llm>,
) -> Result<(), Fault> {
    let (spec, of_effort) = (
        Spec::new("effort", "[LEVEL]", "Show or change how hard the model thinks"),
        choice.clone(),
    );
    seam_commands::register(ctx, spec, move |call| std::future::ready(effort(&of_effort, &call)))?;
    let spec = Spec::new("model", HINT, "Show or change the model");
    Ok(seam_commands::register(ctx, spec, move |call| run(choice.clone(), llm.get(), call))?)
}

async fn run(
    choice: Arc<DefaultModel>,
    llm: Option<Arc<dyn Llm>>,
    call: Arc<Call>,
) -> Result<Outcome, Fault> {
    let (ctx, session) = (call.agent.ctx(), call.agent.session());
    let (llm, now) = (llm.ok_or("no row provides `llm`")?, choice.current(session));
    let (name, effort) =
        match Vec::from_iter(call.words().into_iter().take_while(|word| *word != "#"))[..] {
            [] => {
                llm.learn(ctx, &now.provider, None).await;
                let offer = |model: seam_llm::UsableModel| {
                    let mut offer =
                        NextCommand::new(format!("/model {}", model.name), model.summary)
                            .current_if(model.name == now.name());
                    offer.then = Some("/effort".into());
                    offer
                };
                let mut lines = Vec::from_iter(llm.usable_models(ctx).await.into_iter().map(offer));
                if !lines.iter().any(|offer| offer.is_current) {
                    lines.insert(
                        0,
                        offer(seam_llm::UsableModel { name: now.name(), summary: String::new() }),
                    );
                }
                return Ok(Outcome::Offer { text: describe(&now), lines });
            }
            [name] => (name, None),
            [name, effort] => (name, Some(effort.into())),
            _ => return Err(call.misuse(HINT)),
        };
    let named = ModelSelected::named(name);
    let (provider, model) = (
        named.provider.as_ref().unwrap_or(&now.provider),
        named.model.as_deref().unwrap_or_default(),
    );
    if model.is_empty() {
        return Err(call.misuse(HINT));
    }
    llm.learnt_model(ctx, &CallConfig::new(provider, model)).await?;
    session.append(&ModelSelected {
        provider: Some(provider.into()),
        model: Some(model.into()),
        reasoning_effort: effort,
    })?;
    Ok(Outcome::Show(describe(&choice.current(session))))
}

fn effort(choice: &DefaultModel, call: &Call) -> Result<Outcome, Fault> {
    let session = call.agent.session();
    let now = choice.current(session);
    match call.words()[..] {
        [] => {
            let own = now.reasoning_effort.as_deref().unwrap_or("usual");
            let other = EFFORTS
                .iter()
                .all(|(name, _)| *name != own)
                .then_some((own, "as the model has it"));
            let offer = |(name, note)| {
                NextCommand::new(format!("/effort {name}"), note).current_if(name == own)
            };
            return Ok(Outcome::Offer {
                text: describe(&now),
                lines: other.into_iter().chain(EFFORTS).map(offer).collect(),
            });
        }
        ["usual"] if now.reasoning_effort.is_none() => {}
        ["usual"] => return Err(call.misuse("off|low|high|max")),
        [level] => drop(session.append(&ModelSelected {
            reasoning_effort: Some(level.into()),
            ..ModelSelected::default()
        })?),
        _ => return Err(call.misuse("[LEVEL]")),
    }
    Ok(Outcome::Show(describe(&choice.current(session))))
}

fn describe(CallConfig { provider, model, reasoning_effort, .. }: &CallConfig) -> String {
    let effort = reasoning_effort.as_ref().map(|effort| format!(", with effort {effort}"));
    format!("The model is {provider}/{model}{}.", effort.unwrap_or_default())
}
