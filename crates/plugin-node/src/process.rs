//! Starts the Node process, in the sandbox.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kernel::{Ctx, Fault, Scope};
use seam_code::SharedGuest;
use seam_process::{Command, Input, Process, ProcessEvent};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use crate::host::NodeHost;
use crate::terms::Terms;

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../js/", $name)))),*] };
}

const PROGRAM: [(&str, &str); 14] = modules![
    "agents.js",
    "events.js",
    "link.js",
    "main.js",
    "messages.js",
    "mirror.js",
    "models.js",
    "prompt.js",
    "resolve.js",
    "rows.js",
    "services.js",
    "settings.js",
    "tools.js",
    "web.js"
];
const MAX_HEAP_MB: u32 = 1024;

#[derive(Clone)]
pub(crate) struct Running {
    pub(crate) guest: Arc<dyn SharedGuest>,
    pub(crate) scope: Arc<Scope>,
    pub(crate) kill: CancellationToken,
    pub(crate) terms: Terms,
}

/// Writes the program beside the packages that it imports, and returns its first module.
fn unpack(runtime: &Path) -> std::io::Result<PathBuf> {
    let hash =
        PROGRAM.iter().fold(Sha256::new(), |hash, (_, text)| hash.chain_update(text)).finalize();
    let folder =
        runtime.join(String::from_iter(hash[..8].iter().map(|byte| format!("{byte:02x}"))));
    if !folder.is_dir() {
        let draft = tempfile::tempdir_in(runtime)?;
        PROGRAM.iter().try_for_each(|(name, text)| fs::write(draft.path().join(name), text))?;
        // Another process may have been quicker.
        fs::rename(draft.path(), &folder)
            .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder.join("main.js"))
}

impl NodeHost {
    pub(crate) async fn spawn(&self, terms: Terms) -> Result<Running, Fault> {
        let (ctx, launch) = (self.with.ctx.clone(), self.with.launch.clone());
        let data = launch.home.join("plugin-data/node");
        let folders = ["home/.dsh", "tmp"].map(|name| data.join(name));
        let (node, main) = tokio::task::spawn_blocking(move || {
            let runtime = node_packages::runtime(&launch, |news| ctx.warn(news))?;
            let mut private = fs::DirBuilder::new();
            std::os::unix::fs::DirBuilderExt::mode(private.recursive(true), 0o700);
            folders.iter().try_for_each(|folder| private.create(folder))?;
            Ok::<_, Fault>((node_packages::node(&launch)?, unpack(&runtime)?))
        })
        .await??;

        let launch = &self.with.launch;
        let workspace = terms.workspaces.first().unwrap_or(&launch.cwd);
        let mut within = self.with.policy.read_only(workspace);
        (within.mode, within.network, within.temp) =
            (terms.mode, terms.network, Some(data.clone()));
        within.folders.extend(terms.workspaces.iter().skip(1).cloned());
        let mut command = Command::new(&node.to_string_lossy(), workspace.clone(), within);
        command.args = vec![
            format!("--max-old-space-size={MAX_HEAP_MB}"),
            "--no-warnings".into(),
            main.to_string_lossy().into(),
        ];
        command.input = Input::Pipe;
        let places = [
            ("HOME", "home"),
            ("DSH_HOME", "home/.dsh"),
            ("TMPDIR", "tmp"),
            ("NODE_COMPILE_CACHE", "cache"),
        ];
        command.env = places
            .map(|(name, folder)| (name.into(), data.join(folder).to_string_lossy().into()))
            .into();
        // Below /tmp, a command sees only the folders that it is told of.
        command.env.push(("DSH_PLUGIN_FOLDERS".into(), self.folders().join(" ")));
        for name in &self.config.keys {
            let credentials = self
                .with
                .credentials
                .get()
                .ok_or("`keys` needs a row that provides `credentials`")?;
            command.env.push((name.clone(), credentials.require(name).await?));
        }

        let scope = Arc::new(self.with.ctx.scope("node")?);
        let admit = async {
            let process = self.with.processes.spawn(scope.ctx(), command).await?;
            let (kill, stdio) =
                (process.stop.clone(), telling_of_denials(scope.ctx(), process)?.into_stdio());
            let config = json!({ "settings": self.settings(), "keys": self.config.keys });
            Ok::<_, Fault>((
                self.with.guests.admit(self.with.ctx.clone(), stdio, config).await?,
                kill,
            ))
        };
        match admit.await {
            Ok((guest, kill)) => Ok(Running { guest, scope, kill, terms }),
            Err(fault) => scope.dispose().await.and(Err(fault)),
        }
    }

    /// The sections of DeepSeek Harness's `settings.yaml` that are for plugins. The loader reports
    /// a file that cannot be read.
    fn settings(&self) -> Value {
        let text =
            user_file::read(&self.with.launch.home.join("settings.yaml")).unwrap_or_default();
        let mut sections: serde_json::Map<_, _> =
            bounded_yaml::from_str(text::without_bom(&text)).unwrap_or_default();
        // These two can hold a provider's key in a header.
        sections.retain(|name: &String, _| name != "llm-pi-ai" && name != "llm-deepseek");
        sections.into()
    }
}

/// No model reads this process's standard error, so the user is told of each host that is refused.
fn telling_of_denials(ctx: &Ctx, mut process: Process) -> Result<Process, Fault> {
    let (sender, events) = tokio::sync::mpsc::channel(16);
    let (mut source, own, mut told) =
        (std::mem::replace(&mut process.events, events), ctx.clone(), HashSet::new());
    tokio::spawn(async move {
        while let Some(event) = source.recv().await {
            if let ProcessEvent::Stderr(bytes) = &event {
                let text = String::from_utf8_lossy(bytes);
                let denials = text.lines().filter(|line| line.starts_with("[sandbox:"));
                denials
                    .filter(|line| told.len() < 100 && told.insert(line.to_string()))
                    .for_each(|line| own.warn(text::excerpt(line, 400)));
            }
            if sender.send(event).await.is_err() {
                break;
            }
        }
    });
    Ok(process)
}
