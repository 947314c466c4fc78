//! Modes, which are the permission presets, and the choice of a model.

use agent_client_protocol_schema::v1 as acp;
use jsonrpc::Error;
use seam_agent::ModelSelected;
use seam_client::{Change, Choices};
use seam_session::SessionId;

use crate::{Server, invalid, refusal};

const MODEL: &str = "model";

impl Server<'_> {
    pub(crate) async fn settings(
        &self,
        id: &SessionId,
    ) -> Result<(Option<acp::SessionModeState>, Vec<acp::SessionConfigOption>), Error> {
        let state = self.client.state(Some(id)).await.map_err(refusal)?;
        let Choices { mut models, permissions } = self.client.choices().await.map_err(refusal)?;
        let modes = permissions.into_iter().map(|name| acp::SessionMode::new(name.clone(), name));
        let modes =
            state.terms.permission.map(|now| acp::SessionModeState::new(now, modes.collect()));
        let current = state.model.name();
        if !models.iter().any(|it| it.name == current) {
            models
                .insert(0, seam_llm::UsableModel { name: current.clone(), summary: String::new() });
        }
        let option = |it: seam_llm::UsableModel| {
            acp::SessionConfigSelectOption::new(it.name.clone(), it.name)
                .description(Some(it.summary).filter(|it| !it.is_empty()))
        };
        let menu = acp::SessionConfigOption::select(
            MODEL,
            "Model",
            current,
            Vec::from_iter(models.into_iter().map(option)),
        );
        Ok((modes, vec![menu.category(acp::SessionConfigOptionCategory::Model)]))
    }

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
        let chosen = ModelSelected::named(
            &request.value.as_value_id().map(ToString::to_string).unwrap_or_default(),
        );
        if request.config_id.to_string() != MODEL || chosen.provider.is_none() {
            return Err(invalid("the one option is `model`, as PROVIDER/NAME"));
        }
        self.client.change(&open.id, Change::Model(chosen)).await.map_err(refusal)?;
        Ok(acp::SetSessionConfigOptionResponse::new(self.settings(&open.id).await?.1))
    }
}
