//! The permission preset, the model and the usage, as the editor shows them beside the conversation.

use agent_client_protocol_schema::v1 as acp;
use jsonrpc::Error;
use seam_agent::ModelSelected;
use seam_client::{Change, Choices, Client, Fact};
use seam_session::SessionId;

use crate::{Server, invalid, refusal};

const MODEL: &str = "model";
const MODE: &str = "mode";

/// The presets are both modes and an option, since an editor that knows options passes over modes.
pub(crate) async fn of(
    client: &dyn Client,
    id: &SessionId,
) -> Result<(Option<acp::SessionModeState>, Vec<acp::SessionConfigOption>), Error> {
    let state = client.state(Some(id)).await.map_err(refusal)?;
    let Choices { mut models, permissions } = client.choices().await.map_err(refusal)?;
    let current = state.model.name();
    if !models.iter().any(|it| it.name == current) {
        models.insert(0, seam_llm::UsableModel { name: current.clone(), summary: String::new() });
    }
    let option = |name: String| acp::SessionConfigSelectOption::new(name.clone(), name);
    let models = models
        .into_iter()
        .map(|it| option(it.name).description(Some(it.summary).filter(|it| !it.is_empty())));
    let model = acp::SessionConfigOption::select(MODEL, "Model", current, Vec::from_iter(models));
    let mut options = vec![model.category(acp::SessionConfigOptionCategory::Model)];
    let Some(now) = state.terms.permission else { return Ok((None, options)) };
    let mode = acp::SessionConfigOption::select(
        MODE,
        "Permission",
        now.clone(),
        Vec::from_iter(permissions.iter().cloned().map(option)),
    );
    options.push(mode.category(acp::SessionConfigOptionCategory::Mode));
    let modes = permissions.into_iter().map(|name| acp::SessionMode::new(name.clone(), name));
    Ok((Some(acp::SessionModeState::new(now, modes.collect())), options))
}

/// What `fact` changes of those.
pub(crate) async fn news(
    client: &dyn Client,
    id: &SessionId,
    fact: &Fact,
) -> Option<acp::SessionUpdate> {
    Some(match fact {
        Fact::Permission(_) => acp::SessionUpdate::ConfigOptionUpdate(
            acp::ConfigOptionUpdate::new(of(client, id).await.ok()?.1),
        ),
        Fact::Replied(_) => {
            let state = client.state(Some(id)).await.ok()?;
            let cost = state.spend.session.usd.map(|usd| acp::Cost::new(usd, "USD"));
            acp::SessionUpdate::UsageUpdate(
                acp::UsageUpdate::new(state.context_used?, state.context_window?).cost(cost),
            )
        }
        _ => return None,
    })
}

impl Server<'_> {
    pub(crate) async fn set_mode(
        &self,
        request: acp::SetSessionModeRequest,
    ) -> Result<acp::SetSessionModeResponse, Error> {
        let (open, preset) = (self.find(&request.session_id)?, request.mode_id.to_string());
        self.client.change(&open.id, Change::Permission(preset)).await.map_err(refusal)?;
        Ok(acp::SetSessionModeResponse::new())
    }

    pub(crate) async fn set_option(
        &self,
        request: acp::SetSessionConfigOptionRequest,
    ) -> Result<acp::SetSessionConfigOptionResponse, Error> {
        let open = self.find(&request.session_id)?;
        let value = request.value.as_value_id().map(ToString::to_string).unwrap_or_default();
        let change = match (&*request.config_id.to_string(), ModelSelected::named(&value)) {
            (MODE, _) => Change::Permission(value),
            (MODEL, chosen) if chosen.provider.is_some() => Change::Model(chosen),
            _ => return Err(invalid("the options are `mode`, and `model` as PROVIDER/NAME")),
        };
        self.client.change(&open.id, change).await.map_err(refusal)?;
        Ok(acp::SetSessionConfigOptionResponse::new(of(&**self.client, &open.id).await?.1))
    }
}
