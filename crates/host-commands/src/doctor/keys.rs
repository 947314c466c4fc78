//! Whether the default model can be used. No request is sent.

use kernel::Ctx;
use seam_agent::ModelChoice;
use seam_host::Finding;
use seam_llm::{Llm, code};
use seam_session::{Progress, Session};

const CHOOSE: &str = "pick one from `dsh models` with `dsh config set model PROVIDER/NAME`";

pub(crate) async fn check(ctx: &Ctx, llm: &dyn Llm, choice: &dyn ModelChoice) -> Finding {
    let default = choice.current(&Session::in_memory::<Progress>());
    let (provider, name) = (&default.provider, format!("{}/{}", default.provider, default.model));
    let unusable = |failure| format!("the default model {name} cannot be used: {failure}");
    if let Err(failure) = llm.model(ctx, &default) {
        return Finding::broken("keys", unusable(failure), CHOOSE);
    }
    let offer = llm.offers(ctx).await.into_iter().find(|(id, _)| id == provider);
    match offer.map(|(_, offer)| (offer.obstacle, offer.key_name)).unwrap_or_default() {
        (None, _) => Finding::fine("keys", format!("the default model {name} is set up")),
        (Some(failure), Some(key)) if failure.code == code::MISSING_CREDENTIAL => Finding::broken(
            "keys",
            format!("the default model {name} has no key"),
            format!("run `dsh auth set {provider}`, or set {key}"),
        ),
        (Some(failure), _) => {
            Finding::broken("keys", unusable(failure), format!("mend that, or {CHOOSE}"))
        }
    }
}
