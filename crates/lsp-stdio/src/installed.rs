//! Well-known servers, which need no settings. Nobody has asked for them, so they can write only
//! their temp folder and reach no network, whatever the session may do.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Use};
use parking_lot::Mutex;
use seam_agent::Agent;
use seam_fs::Files;
use seam_lsp::{LanguageServer, Location, Query, Remark, ServerWanted};
use seam_process::Processes;
use seam_sandbox::{Confinement, Mode, Network};

use crate::{Server, Settings};

const SCRIPTS: &str = "ts:typescript mts:typescript cts:typescript tsx:typescriptreact js:javascript mjs:javascript cjs:javascript jsx:javascriptreact";
/// Each command, and its extensions with their languages. The first that starts is used.
const KNOWN: [(&str, &str); 10] = [
    ("rust-analyzer", "rs:rust"),
    ("gopls", "go:go"),
    ("typescript-language-server --stdio", SCRIPTS),
    ("vtsls --stdio", SCRIPTS),
    ("basedpyright-langserver --stdio", "py:python"),
    ("pyright-langserver --stdio", "py:python"),
    ("ty server", "py:python"),
    ("pylsp", "py:python"),
    ("clangd --background-index=false", "c:c h:c cc:cpp cpp:cpp cxx:cpp hpp:cpp"),
    ("zls", "zig:zig"),
];
/// These move what a server builds into the temp folder.
const FOLDER_VARIABLES: [&str; 3] = ["CARGO_TARGET_DIR", "GOCACHE", "XDG_CACHE_HOME"];

/// Offers the servers that are on `PATH`.
#[derive(Clone)]
pub struct InstalledServers {
    files: Use<dyn Files>,
    processes: Use<dyn Processes>,
}

/// The commands that are missing or have died, and are not tried again in the session.
#[derive(Default)]
struct Unusable(Mutex<HashSet<&'static str>>);

impl Plugin for InstalledServers {
    const NAME: &'static str = "lsp-installed";
    type Config = ();
    type Needs = (Use<dyn Files>, Use<dyn Processes>);

    async fn start(ctx: Ctx, (files, processes): Self::Needs, (): ()) -> Result<(), Fault> {
        crate::altered::listen(&ctx)?;
        let this: Arc<dyn LanguageServer> = Arc::new(Self { files, processes });
        ctx.on_bail(move |ServerWanted(extension): &ServerWanted| {
            Ok(covering(extension).next().map(|_| this.clone()))
        })?;
        Ok(())
    }
}

fn languages(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(' ').filter_map(|pair| pair.split_once(':'))
}

fn covering(extension: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    KNOWN.into_iter().filter(move |(_, list)| languages(list).any(|(known, _)| known == extension))
}

#[async_trait]
impl LanguageServer for InstalledServers {
    async fn ask(
        &self,
        agent: &Agent,
        question: Query,
        about: Location,
        mut within: Confinement,
    ) -> Result<Vec<Remark>, Fault> {
        (within.mode, within.network) = (Mode::ReadOnly, Network::Off);
        let temp = within.temp.clone().ok_or("the session has no temp folder")?;
        let extension = about.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let unusable = agent.session().local::<Unusable>();
        for (line, list) in Vec::from_iter(
            covering(&extension).filter(|(line, _)| !unusable.0.lock().contains(line)),
        ) {
            let mut words = line.split(' ').map(String::from);
            let settings = Settings {
                command: words.next().unwrap_or_default(),
                args: words.collect(),
                env: FOLDER_VARIABLES
                    .map(|name| (name.into(), temp.join("lsp").join(name).to_string_lossy().into()))
                    .into(),
                extension_to_language: languages(list)
                    .map(|(extension, language)| (extension.into(), language.into()))
                    .collect(),
                initialization_options: Default::default(),
            };
            let server = Server {
                id: line.into(),
                settings,
                files: self.files.clone(),
                processes: self.processes.clone(),
            };
            match server.ask(agent, question, about.clone(), within.clone()).await {
                Err(fault) if !fault.is::<seam_fs::FsError>() => {
                    tracing::debug!(%fault, "no language server")
                }
                outcome => return outcome,
            }
            unusable.0.lock().insert(line);
        }
        Err("no language server for this file is installed".into())
    }
}
