//! What is settled before a session opens: trust in the folder, and a model to talk to.

use std::process::Command;

use kernel::Fault;
use seam_desk::SessionFlags;
use seam_llm::{CallConfig, Offer};
use trust::Project;

use crate::Tui;
use crate::dialog::{Form, Kind};
use crate::para::{BAD, BOLD, DIM, Fit, GOOD, NOTICE, PLAIN, Para};
use crate::ui::Ui;
use crate::user::User;

/// Each by its name and its provider's id.
const SERVERS: [(&str, &str); 4] =
    [("Ollama", "ollama"), ("llama.cpp", "llamacpp"), ("LM Studio", "lmstudio"), ("vLLM", "vllm")];
/// For a server that cannot be asked.
const LOCAL_WINDOW: u64 = 32_768;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Ready,
    /// The set-up has changed.
    Restart,
    Quit,
}

impl Tui {
    pub(crate) async fn prepare(
        &self,
        ui: &mut Ui,
        flags: &SessionFlags,
    ) -> Result<Verdict, Fault> {
        let user = ui.user();
        match ui.draw_during(self.settle_trust(&user)).await?.transpose()? {
            Some(Verdict::Ready) => {}
            other => return Ok(other.unwrap_or(Verdict::Quit)),
        }
        // A stored session may have a model of its own.
        let has_model = flags.model.is_some() || flags.latest || flags.session_id.is_some();
        while let Some((default, offer)) = self.lacking_key().await.filter(|_| !has_model) {
            let mut menu = Form::new(Kind::One, "Welcome to dsh. It needs a model to talk to.")
                .with("Store an API key", "DeepSeek, Anthropic, OpenAI and others")
                .with("Use a local server", "Ollama, llama.cpp, LM Studio, vLLM")
                .with("Watch the demo", "a scripted model; needs no key");
            menu.preface
                .extend(offer.key_name.map(|name| Para::new(format!("{name} is not set."), DIM)));
            let changed = match ui.draw_during(user.choose(menu)).await?.flatten() {
                Some(0) => ui.draw_during(self.store_key(&user, &default)).await?,
                Some(1) => ui.draw_during(self.use_server(&user)).await?,
                Some(_) => ui.lend(self.dsh(&["demo"])?).await.map(|_| Some(Ok(false)))?,
                None => None,
            };
            match changed {
                Some(Ok(true)) => return Ok(Verdict::Restart),
                Some(Ok(false)) => {}
                Some(Err(fault)) => user.say(Para::lines(&fault.to_string(), BAD)),
                None => return Ok(Verdict::Quit),
            }
        }
        Ok(Verdict::Ready)
    }

    async fn settle_trust(&self, user: &User) -> Result<Verdict, Fault> {
        let project = Project::around(&self.with.launch.cwd, &self.with.launch.home);
        let files = match project.undecided() {
            Ok(files) if !files.is_empty() => files,
            Ok(_) => return Ok(Verdict::Ready),
            // What cannot be read is not trusted, and does not apply.
            Err(error) => {
                console::warn(error);
                return Ok(Verdict::Ready);
            }
        };
        let mut menu = Form::new(Kind::One, "This folder brings its own configuration. Trust it?")
            .with("No, go on without it", "`dsh trust` can change that later")
            .with("Yes", "it can lift the sandbox, run programs and send your keys elsewhere");
        for file in &files {
            menu.preface.push(Para::new(project.folder().join(&file.name).to_string_lossy(), BOLD));
            let lines = Para::lines(&file.text, PLAIN);
            menu.preface.extend(lines.map(|line| line.led_by("  │ ", NOTICE).fit(Fit::Exact)));
        }
        Ok(match user.choose(menu).await {
            Some(0) => project.decline(&files).map(|()| Verdict::Ready)?,
            Some(_) => project.trust(&files).map(|()| Verdict::Restart)?,
            None => Verdict::Quit,
        })
    }

    /// The default model and its provider's offer, if that has no key.
    async fn lacking_key(&self) -> Option<(CallConfig, Offer)> {
        let config = self.with.client.state(None).await.ok()?.model;
        let offer = self.with.llm.offer(&self.with.ctx, &config.provider).await?;
        (offer.obstacle.as_ref()?.code == "MISSING_CREDENTIAL").then_some((config, offer))
    }

    /// Whether the user has gone through with it.
    async fn store_key(&self, user: &User, default: &CallConfig) -> Result<bool, Fault> {
        let credentials = self.with.credentials.get().ok_or("no row provides `credentials`")?;
        let mut offers = self.with.llm.offers(&self.with.ctx).await;
        offers.retain(|(_, offer)| offer.key_name.is_some());
        offers.sort_by_key(|(id, offer)| (*id != default.provider, offer.obstacle.is_some()));
        let menu =
            offers.iter().fold(Form::new(Kind::Search, "Which provider?"), |menu, (id, offer)| {
                menu.with(id, if offer.obstacle.is_none() { "has a key already" } else { "" })
            });
        let Some(picked) = user.choose(menu).await else { return Ok(false) };
        let (provider, offer) = &offers[picked];
        if let Some(name) = offer.key_name.as_ref().filter(|_| offer.obstacle.is_some()) {
            let Some(key) = user.enter(Form::new(Kind::Secret, format!("Paste your {name}"))).await
            else {
                return Ok(false);
            };
            if key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic()) {
                return Err(
                    "a key is one word of ASCII; copy it again, with nothing around it".into()
                );
            }
            credentials.set(name, Some(&key)).await?;
            user.say([Para::new(format!("Stored {name}, readable by you alone."), GOOD)]);
        }
        Ok(*provider == default.provider || self.choose_model(user, provider, None).await?)
    }

    async fn use_server(&self, user: &User) -> Result<bool, Fault> {
        let mut menu = Form::new(Kind::One, "Which server?");
        for (name, id) in SERVERS {
            let offer = self.with.llm.offer(&self.with.ctx, id).await.unwrap_or_default();
            menu = menu.with(name, offer.url.unwrap_or_default());
        }
        let url =
            match user.choose(menu.with("Another address", "")).await.map(|at| SERVERS.get(at)) {
                Some(Some((_, id))) => return self.choose_model(user, id, None).await,
                Some(None) => {
                    user.enter(Form::new(Kind::Text, "Its address, as in http://127.0.0.1:8000/v1"))
                        .await
                }
                None => None,
            };
        let Some(url) = url else { return Ok(false) };
        let server = serde_json::json!({ "baseURL": url, "defaultContextWindow": LOCAL_WINDOW });
        self.choose_model(user, "local", Some(server)).await
    }

    async fn choose_model(
        &self,
        user: &User,
        provider: &str,
        server: Option<serde_json::Value>,
    ) -> Result<bool, Fault> {
        let (llm, ctx) = (&self.with.llm, &self.with.ctx);
        llm.learn(ctx, provider, None).await;
        let offer = llm.offer(ctx, provider).await.unwrap_or_default();
        let (names, mut menu) =
            ([offer.models, offer.catalog].concat(), Form::new(Kind::Search, "Which model?"));
        for name in &names {
            menu = menu.with(name, llm.model(ctx, &CallConfig::new(provider, name))?.summary());
        }
        let picked = if names.is_empty() {
            Some(0)
        } else {
            user.choose(menu.with("Another name", "")).await
        };
        let name = match picked.map(|at| names.get(at)) {
            Some(None) => user.enter(Form::new(Kind::Text, "Which model? Type its name")).await,
            listed => listed.flatten().cloned(),
        };
        let Some(name) = name.filter(|name| !name.is_empty()) else { return Ok(false) };
        if let Some(server) = server {
            self.set(&format!("llm-pi-ai.providers.{provider}"), &server.to_string()).await?;
        }
        self.set(
            "agent-default-model",
            &serde_json::json!({ "provider": provider, "model": name }).to_string(),
        )
        .await?;
        user.say([Para::new(format!("The default model is now {provider}/{name}."), GOOD)]);
        Ok(true)
    }

    /// `dsh config` checks a setting against the whole tree, which no plugin can.
    async fn set(&self, key: &str, value: &str) -> Result<(), Fault> {
        let output = tokio::process::Command::from(self.dsh(&["config", "set", key, value])?)
            .output()
            .await?;
        if output.status.success() {
            Ok(())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    }

    fn dsh(&self, args: &[&str]) -> std::io::Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(args).env("DSH_HOME", &self.with.launch.home);
        Ok(command)
    }
}
