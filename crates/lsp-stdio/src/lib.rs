//! Language servers on standard input and output, one process for each session that asks.

mod altered;
mod answers;
mod client;
mod heard;
mod installed;
mod invariant;
mod registry;

pub use installed::InstalledServers;
pub use registry::LanguageRegistry;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_fs::Files;
use seam_lsp::{LanguageServer, Languages, Location, Query, Remark};
use seam_process::Processes;
use seam_sandbox::Confinement;
use serde::Deserialize;

use client::Client;

/// Registers the servers.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StdioServers {
    /// The servers, by a name of your choice.
    servers: BTreeMap<String, Settings>,
}

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Settings {
    /// The program.
    command: String,
    /// Its arguments.
    #[serde(default)]
    args: Vec<String>,
    /// Variables to add.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The files that it covers, such as `{.rs: rust}`.
    extension_to_language: BTreeMap<String, String>,
    /// Passed to it as they are.
    #[serde(default)]
    initialization_options: serde_json::Value,
}

impl Plugin for StdioServers {
    const NAME: &'static str = "lsp-stdio";
    type Config = Self;
    type Needs = (Use<Languages>, Use<dyn Files>, Use<dyn Processes>);

    async fn start(
        ctx: Ctx,
        (languages, files, processes): Self::Needs,
        config: Self,
    ) -> Result<(), Fault> {
        altered::listen(&ctx)?;
        for (id, mut settings) in config.servers {
            let plain = |(dotted, language): (String, _)| {
                (dotted.trim_start_matches('.').to_lowercase(), language)
            };
            settings.extension_to_language =
                settings.extension_to_language.into_iter().map(plain).collect();
            let server = Arc::new(Server {
                id,
                settings,
                files: files.clone(),
                processes: processes.clone(),
            });
            for extension in server.settings.extension_to_language.keys() {
                languages.register(&ctx, extension, server.clone())?;
            }
        }
        Ok(())
    }
}

struct Server {
    id: String,
    settings: Settings,
    files: Use<dyn Files>,
    processes: Use<dyn Processes>,
}

#[async_trait]
impl LanguageServer for Server {
    async fn ask(
        &self,
        agent: &Agent,
        question: Query,
        about: Location,
        within: Confinement,
    ) -> Result<Vec<Remark>, Fault> {
        let clients = agent.session().local::<tokio::sync::Mutex<HashMap<String, Client>>>();
        let mut clients = clients.lock().await;
        let running =
            clients.remove(&self.id).filter(|client| client.serves(&self.settings, &within));
        let client = match running {
            Some(client) => client,
            None => Client::start(self, agent, within).await?,
        };
        let client = clients.entry(self.id.clone()).or_insert(client);
        client.tell(altered::take(agent, &self.id)).await?;
        client.show(&*self.files, agent, &about.path).await?;
        client.ask(question, &about).await
    }
}
