//! The programs that are compared. A peer takes part if its variable names its binary.

use std::process::Command;

use serde_json::json;
use testkit::{API_KEY, Model, Project, Reply, bash, tool};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Harness {
    Dsh,
    Original,
    Pi,
    Codex,
}

impl Harness {
    pub(crate) fn peers() -> impl Iterator<Item = Self> {
        [Self::Original, Self::Pi, Self::Codex].into_iter().filter(|peer| peer.binary().is_some())
    }

    pub(crate) fn name(self) -> &'static str {
        ["dsh", "DeepSeek Harness", "pi", "Codex CLI"][self as usize]
    }

    fn binary(self) -> Option<std::ffi::OsString> {
        match self {
            Self::Dsh => Some(crate::measure::binary()),
            Self::Original => std::env::var_os("ORIGINAL"),
            Self::Pi => std::env::var_os("PI"),
            Self::Codex => std::env::var_os("CODEX"),
        }
    }

    /// Drops its binary from the page cache. The kernel maps cached pages in the units that they
    /// were written in, so the tool that wrote the file would have a say in the peak memory.
    pub(crate) fn evict(self) {
        let binary = std::fs::File::open(self.binary().unwrap()).unwrap();
        binary.sync_all().unwrap();
        #[cfg(target_os = "linux")]
        rustix::fs::fadvise(binary, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    }

    /// Its terminal UI, and what shows that it takes input.
    pub(crate) fn interactive(
        self,
        project: &Project,
        model: &Model,
    ) -> Option<(Command, &'static str)> {
        let prompt = [Some("Ask anything"), None, Some("mock-model"), Some("› ")][self as usize]?;
        Some((self.command(project, model), prompt))
    }

    pub(crate) fn headless(self, project: &Project, model: &Model) -> Command {
        let mut command = self.command(project, model);
        command.args(match self {
            Self::Dsh | Self::Original => &["--profile", "headless"][..],
            Self::Pi => &["--print"],
            Self::Codex => &["exec", "--skip-git-repo-check", "--sandbox", "workspace-write"],
        });
        command.arg("do the task");
        command
    }

    /// A reply that has it run `command`.
    pub(crate) fn running(self, command: &str) -> Reply {
        match self {
            Self::Codex => tool("exec_command", json!({ "cmd": command, "login": false })),
            _ => bash(command),
        }
    }

    /// It is pointed at `model`, with all that would reach the network turned off.
    fn command(self, project: &Project, model: &Model) -> Command {
        let (mut command, url) = (Command::new(self.binary().unwrap()), model.url());
        let usual = project.with_model(model, &[]);
        command.env_clear().envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(&project.work).env("DO_NOT_TRACK", "1");
        match self {
            Self::Dsh => {}
            Self::Original => drop(command.env("DSH_TELEMETRY_MODE", "DISABLED")),
            Self::Pi => {
                let models = json!([{ "id": "mock-model", "contextWindow": 1_000_000 }]);
                let mock = json!({ "baseUrl": url, "api": "openai-completions", "apiKey": API_KEY, "models": models });
                let file = project.user_home.join(".pi/agent/models.json");
                project.write(file, json!({ "providers": { "mock": mock } }).to_string());
                command
                    .args(["--provider", "mock", "--model", "mock-model"])
                    .env("PI_OFFLINE", "1");
            }
            Self::Codex => {
                let config = format!(
                    "model = 'mock-model'\nmodel_provider = 'mock'\nmodel_context_window = 1000000\n\
                     check_for_update_on_startup = false\nanalytics.enabled = false\nfeatures.plugins = false\n\
                     model_providers.mock = {{ name = 'mock', base_url = '{url}', wire_api = 'responses' }}\n\
                     projects.'{}'.trust_level = 'trusted'\n",
                    project.work.display()
                );
                project.write(project.user_home.join(".codex/config.toml"), config);
            }
        }
        command
    }
}
