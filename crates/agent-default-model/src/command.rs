//! `/model`.

use std::sync::Arc;

use kernel::{Ctx, Fault, Late};
use seam_agent::{ModelChoice, ModelSelected};
use seam_commands::{Call, Outcome, Spec};
use seam_llm::{CallConfig, Llm};

use crate::DefaultModel;

const HINT: &str = "[[PROVIDER/]NAME [EFFORT]]";

pub(crate) fn register(
    ctx: &Ctx,
    choice: Arc<DefaultModel>,
    llm: Late<dyn Llm>,
) -> Result<(), Fault> {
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
                return Ok(Outcome::Offer {
                    text: describe(&now),
                    lines: llm
                        .usable_models(ctx)
                        .await
                        .iter()
                        .map(|it| format!("/model {}  # {}", it.name, it.summary))
                        .collect(),
                });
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

fn describe(CallConfig { provider, model, reasoning_effort, .. }: &CallConfig) -> String {
    let effort = reasoning_effort.as_ref().map(|effort| format!(", with effort {effort}"));
    format!("The model is {provider}/{model}{}.", effort.unwrap_or_default())
}
