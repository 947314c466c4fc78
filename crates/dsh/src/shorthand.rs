//! `dsh config` takes `model` for the row that holds the default model.

use dsh_boot::{Action, Invocation};
use kernel::Fault;
use seam_agent::ModelSelected;
use serde_json::json;

pub(crate) fn expand(Invocation { action, launch, .. }: &mut Invocation) -> Result<(), Fault> {
    let (Action::Setup(dsh_boot::Setup::Config), [verb, key, rest @ ..]) =
        (action, &mut launch.args[..])
    else {
        return Ok(());
    };
    if key != "model" {
        return Ok(());
    }
    *key = "agent-default-model".into();
    if let ("set", [name]) = (&**verb, rest) {
        let ModelSelected { provider, model, .. } = ModelSelected::named(name);
        let parts = provider
            .zip(model)
            .filter(|(provider, model)| !provider.is_empty() && !model.is_empty());
        let (provider, model) =
            parts.ok_or("name the model as PROVIDER/NAME; `dsh models` lists them")?;
        *name = json!({ "provider": provider, "model": model }).to_string();
    }
    Ok(())
}
