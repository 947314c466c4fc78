//! The settings pages of the web UI.

mod bundles;
mod discover;
mod form;
mod invariant;
mod models;
mod permissions;
mod plugins;
mod presets;
mod providers;

use std::sync::Arc;

use kernel::{Ctx, Current, Fault, Late, Plugin, Use};
use launch::Launch;
use seam_agent::{ModelChoice, Presets};
use seam_credentials::Credentials;
use seam_llm::Llm;
use seam_sandbox::{Permissions, SandboxPolicy};
use seam_settings::{Edit, Row, Saved, Settings};
use seam_ui::{PageUpdate, Place, Spec, Visit};
use ui_kit::Lang;

kernel::needs! {
    /// Registers the pages.
    pub struct SettingsPages {
        ctx: Ctx,
        launch: Use<Launch>,
        llm: Use<dyn Llm>,
        model: Current<dyn ModelChoice>,
        policy: Current<dyn SandboxPolicy>,
        settings: Late<dyn Settings>,
        credentials: Late<dyn Credentials>,
        permissions: Late<dyn Permissions>,
        presets: Late<dyn Presets>,
        approval: Late<dyn seam_approval::Approval>,
    }
}

type This = Arc<SettingsPages>;

impl Plugin for SettingsPages {
    const NAME: &'static str = "ui-settings";
    type Config = ();
    type Needs = Self;

    async fn start(_: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        let (this, action) = (Arc::new(this), |name| Spec::new(Place::Action, name));
        let page = |name, [english, chinese]: [_; 2]| {
            Spec::new(Place::Settings, name).titled(english, chinese)
        };
        this.add(page("models", ui_kit::Lang::both("Models")), models::page)?;
        this.add(page("permissions", ui_kit::Lang::both("Permissions")), permissions::page)?;
        this.add(page("presets", ui_kit::Lang::both("Presets")), presets::page)?;
        this.add(page("plugins", ui_kit::Lang::both("Plugins")), plugins::page)?;
        this.add(page("bundles", ui_kit::Lang::both("Bundles")), bundles::page)?;
        this.add(action("bundle"), bundles::change)?;
        this.add(action("forget-answer"), permissions::forget)?;
        this.add(Spec::new(Place::Route, "provider"), providers::dialog)?;
        this.add(action("change-provider"), providers::change)?;
        this.add(Spec::new(Place::Welcome, "first-key"), models::welcome)?;
        this.add(Spec::new(Place::Route, "key"), models::key_dialog)?;
        this.add(Spec::new(Place::Route, "patch"), plugins::patch)?;
        this.add(action("key"), models::store_key)?;
        this.add(action("default-model"), models::choose_default)?;
        this.add(action("provider"), providers::add)?;
        this.add(action("discover"), discover::ask)?;
        this.add(action("provider-models"), discover::keep)?;
        this.add(action("default-permission"), permissions::choose_default)?;
        this.add(action("preset"), presets::change)?;
        this.add(action("row"), plugins::save)
    }
}

impl SettingsPages {
    fn add<F: Future<Output = Result<PageUpdate, Fault>> + Send + 'static>(
        self: &Arc<Self>,
        spec: Spec,
        answer: fn(This, Arc<Visit>) -> F,
    ) -> Result<(), Fault> {
        let this = self.clone();
        seam_ui::register(&self.ctx, spec, move |visit| answer(this.clone(), visit)).map(drop)
    }

    fn settings(&self) -> Result<Arc<dyn Settings>, &'static str> {
        self.settings.get().ok_or("this program has no settings to change")
    }

    /// The first row of `plugin` that is on.
    async fn row_of(&self, plugin: &str, lang: Lang) -> Result<Row, Fault> {
        let mut rows = self.settings()?.rows().await?.into_iter();
        let row = rows.find(|row| row.plugin == plugin && !row.is_disabled);
        Ok(row.ok_or_else(|| lang.needs_row(plugin))?)
    }

    async fn save(&self, row: &str, edits: Vec<Edit>, lang: Lang) -> Result<PageUpdate, Fault> {
        if edits.is_empty() {
            return Ok(PageUpdate::Done(lang.tr("Nothing has changed.").into()));
        }
        // The change may be what unloads this very row, which waits for its listeners.
        let (settings, closing) = (self.settings()?, self.ctx.closing());
        let message =
            match closing.run_until_cancelled(settings.change(row, edits)).await.transpose()? {
                Some(Saved::InForce) | None => lang.tr("Saved, and in force."),
                Some(Saved::ForNextStart) => lang.tr("Saved. Restart dsh for it."),
                Some(Saved::Outranked) => lang.tr("Saved, but the value of another layer holds."),
            };
        Ok(PageUpdate::Done(message.into()))
    }
}
