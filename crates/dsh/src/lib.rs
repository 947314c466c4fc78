//! The product: every plugin, bundle and profile that ships in the `dsh` binary.

mod dialect;
mod habits;
mod invariant;

use dsh_boot::{Command, HostArguments, Product};
use loader::Catalog;

macro_rules! embed {
    ($folder:literal: $($name:literal),*) => {
        vec![$(($name, include_str!(concat!("../../../", $folder, "/", $name, ".yml")))),*]
    };
}

/// What ships. A team's own binary starts from this and adds to its catalog.
pub fn product() -> Product {
    Product {
        catalog: catalog(),
        on_warning: |problem| console::warn(problem),
        bundles: embed!("bundles": "base", "prices", "headless", "tui", "acp", "demo", "sdk", "sdk-minimal", "web", "world"),
        profiles: embed!("profiles": "headless", "tui", "acp", "demo", "sdk", "sdk-minimal", "web", "world"),
        interactive: "tui",
        hosts: hosts(),
        respell: habits::respell,
        commands: vec![
            Command {
                name: "auth",
                description: "Store, list and remove API keys",
                host: "host-auth",
            },
            Command {
                name: "context",
                description: "Show what the first request is made of",
                host: "host-context",
            },
            Command {
                name: "doctor",
                description: "Check the set-up, and say how to fix it",
                host: "host-doctor",
            },
            Command {
                name: "eval",
                description: "Measure profiles, presets and models on a suite of tasks",
                host: "host-eval",
            },
            Command {
                name: "eval trial",
                description: "Run one trial, for `dsh eval`",
                host: "host-trial",
            },
            Command {
                name: "mcp",
                description: "Add, list, remove and sign in to MCP servers",
                host: "host-mcp",
            },
            Command {
                name: "models",
                description: "List the models that can be used",
                host: "host-models",
            },
            Command {
                name: "sessions",
                description: "List, search, export, fork, replay, rewind and delete sessions",
                host: "host-sessions",
            },
            Command {
                name: "usage",
                description: "Total the tokens, cost, time and failures of all sessions",
                host: "host-usage",
            },
            Command {
                name: "remote",
                description: "Copy dsh to the machine of a remote world",
                host: "host-remote",
            },
            Command {
                name: "schedule",
                description: "List and run scheduled prompts",
                host: "host-schedule",
            },
            Command {
                name: "plugin promote",
                description: "Keep a plugin that the model has written",
                host: "host-promote",
            },
            Command {
                name: "plugin test",
                description: "Repeat a promoted plugin's recorded calls",
                host: "host-promote",
            },
        ],
    }
}

fn hosts() -> Vec<HostArguments> {
    vec![
        HostArguments::of::<host_acp::Acp>(),
        HostArguments::of::<host_commands::AuthCommand>(),
        HostArguments::of::<host_commands::ContextCommand>(),
        HostArguments::of::<host_commands::Doctor>(),
        HostArguments::of::<host_commands::ModelsCommand>(),
        HostArguments::of::<host_commands::Promoter>(),
        HostArguments::of::<host_commands::UsageCommand>(),
        HostArguments::of::<host_eval::EvalCommand>(),
        HostArguments::of::<host_eval::TrialHost>(),
        HostArguments::of::<host_headless::Headless>(),
        HostArguments::of::<host_sdk::Sdk>(),
        HostArguments::of::<host_sessions::SessionsCommand>(),
        HostArguments::of::<host_tui::Tui>(),
        HostArguments::of::<host_web::WebHost>(),
        HostArguments::of::<mcp_config::McpCommand>(),
        HostArguments::of::<schedule::ScheduleCommand>(),
        HostArguments::of::<world_remote::FarSide>(),
        HostArguments::of::<world_remote::RemoteCommand>(),
    ]
}

fn catalog() -> Catalog {
    Catalog::default()
        .speaking(dialect::DEEPSEEK_HARNESS)
        // Sessions
        .with::<sessions::SessionTable>()
        .with::<session_jsonl::JsonlStore>()
        .with::<session_import::HarnessSessions>()
        .with::<session_index::SessionIndex>()
        .with::<session_export::Exporter>()
        .with::<session_replay::Replayer>()
        .with::<session_retention::Keeper>()
        .with::<rewind_local::LocalRewind>()
        // Models
        .with::<llm_router::Router>()
        .with::<request_check::LogCheck>()
        .with::<llm_http::HttpTransport>()
        .with::<llm_wires::ChatWire>()
        .with::<llm_wires::MessagesWire>()
        .with::<llm_wires::ResponsesWire>()
        .with::<llm_wires::GeminiWire>()
        .with::<llm_wires::OllamaWire>()
        .with::<credentials_local::LocalCredentials>()
        .with::<llm_deepseek::DeepSeek>()
        .with::<llm_providers::Providers>()
        .with::<llm_demo::Scripted>()
        .with::<attachments_local::LocalAttachments>()
        .with::<llm_recovery::Masking>()
        .with::<llm_recovery::Refusals>()
        .with::<llm_recovery::ModelFallback>()
        .with::<llm_retry::LlmRetry>()
        // The agent
        .with::<agent_driver::AgentDriver>()
        .with::<agent_loop::StandardLoop>()
        .with::<agent_presets::AgentPresets>()
        .with::<agent_default_model::DefaultModel>()
        .with::<system_prompt::SectionRegistry>()
        .with::<system_prompt::SystemPrompt>()
        .with::<agent_instructions::Instructions>()
        .with::<markup_guard::MarkupGuard>()
        .with::<repeat_guard::RepeatGuard>()
        .with::<edit_feedback::SyntaxCheck>()
        .with::<edit_feedback::ServerCheck>()
        .with::<edit_feedback::CheckReminder>()
        .with::<structured_output::StructuredOutput>()
        // Context and cost
        .with::<compaction_basic::Compactor>()
        .with::<compaction_basic::HeadAndTail>()
        .with_policy::<cost_meter::BudgetGuard>()
        .with::<cost_meter::CostMeter>()
        .with::<cache_watch::CacheWatch>()
        .with::<telemetry_otlp::Telemetry>()
        // Policy
        .with_policy::<user_approval::UserApproval>()
        .with_policy::<sandbox_policy::ModePolicy>()
        .with_policy::<permission_presets::PermissionPresets>()
        .with::<agent_files::ReadBeforeWrite>()
        .with::<spill_policy::SpillPolicy>()
        // The world
        .with::<agent_files::AgentFiles>()
        .with::<fs_local::LocalFs>()
        .with::<process_local::LocalProcesses>()
        .with::<fs_local::FilesHere>()
        .with::<process_local::ProcessesHere>()
        .with::<secret_mask::SecretMask>()
        .with::<sandbox_rules::LocalRules>()
        .with::<sandbox_local::LocalSandbox>()
        .with::<world_remote::RemoteWorld>()
        .with::<shell_bash::Bash>()
        .with::<terminal_bash::TerminalTable>()
        .with::<terminal_bash::BashTerminals>()
        .with::<lsp_stdio::LanguageRegistry>()
        .with::<lsp_stdio::StdioServers>()
        .with::<lsp_stdio::InstalledServers>()
        .with::<jobs_local::LocalJobs>()
        .with::<spill_local::LocalSpills>()
        // The web
        .with::<web_http::WebRegistry>()
        .with::<web_http::SearxngSearch>()
        .with::<web_http::DeepSeekSearch>()
        .with::<web_http::HttpFetcher>()
        // Tools
        .with::<tool_pipeline::Pipeline>()
        .with::<tool_bash::BashTool>()
        .with::<tool_bash::PersistentBash>()
        .with::<tool_fs::Editor>()
        .with::<tool_lsp::LspTool>()
        .with::<tool_terminal::TerminalTools>()
        .with::<tool_fs::FileTools>()
        .with::<tool_fs::SearchTools>()
        .with::<tool_jobs::JobTools>()
        .with::<tool_session_query::SessionTools>()
        .with::<tool_todo::TodoTool>()
        .with::<tool_web::WebTools>()
        .with::<tool_working_directory::WorkingDirectory>()
        // Extensions
        .with::<profiles::managed::BundleLimits>()
        .with::<bundle_parts::BundleFiles>()
        .finding_parts(bundle_parts::rows)
        .with::<commands_basic::BasicCommands>()
        .with::<host_commands::ContextInSession>()
        .with::<skills::CommandFiles>()
        .with::<skills::Skills>()
        .with_policy::<hooks::Hooks>()
        .with_policy::<hooks::ClaudeCodeHooks>()
        .with_policy::<hooks::CodexHooks>()
        // Delegating, planning and programs
        .with::<subagent_local::Supervisor>()
        .with::<subagent_local::LocalSubagents>()
        .with::<subagent_external::AcpAgent>()
        .with::<subagent_external::ClaudeCode>()
        .with::<subagent_external::Codex>()
        .with::<tool_subagent::SubagentTool>()
        .with::<tool_subagent::ControlTools>()
        .with::<tool_workflow::Workflows>()
        .with::<tool_workflow::Ralph>()
        .with::<goal::GoalDriver>()
        .with::<goal::GoalTools>()
        .with_policy::<plan_mode::PlanMode>()
        .with::<plan_mode::ExitPlanMode>()
        .with::<tool_ask_user::AskUser>()
        .with::<tool_code::CodeMode>()
        .with::<tool_cordis::SelfExtension>()
        .with::<schedule::Scheduler>()
        .with::<schedule::ScheduleCommand>()
        .with::<host_commands::Promoter>()
        .with::<mcp_client::Hub>()
        .with::<mcp_config::McpFiles>()
        .with_extension::<mcp_client::ServerRow>()
        // Plugins from outside
        .with::<code_quickjs::QuickJs>()
        .with::<plugin_guest::InMemoryScripts>()
        .with_extension::<plugin_guest::ScriptPlugin>()
        .with_extension::<plugin_guest::ProcessPlugin>()
        .with::<plugin_guest::SharedGuests>()
        .with::<plugin_node::NodeHost>()
        .with_extension::<plugin_node::NodePlugin>()
        .running_files(&[
            (".js", "plugin-script"),
            (".mjs", "plugin-script"),
            (".ts", "plugin-script"),
            (".mts", "plugin-script"),
            ("", "plugin-process"),
        ])
        .preferring(|file, package| {
            node_packages::needs_node(file, package).then_some("plugin-node")
        })
        // Parts of the web UI
        .with::<ui_session::Cards>()
        .with::<ui_session::Panels>()
        .with::<ui_settings::SettingsPages>()
        .with::<ui_trajectory::Trajectory>()
        // Hosts
        .with::<client_local::LocalClient>()
        .with::<client_local::Unshared>()
        .with::<client_socket::SharedClient>()
        .with::<host_commands::ContextCommand>()
        .with::<host_acp::Acp>()
        .with::<host_commands::AuthCommand>()
        .with::<host_commands::Doctor>()
        .with::<host_eval::EvalCommand>()
        .with::<host_eval::TrialHost>()
        .with::<host_headless::Headless>()
        .with::<mcp_config::McpCommand>()
        .with::<host_commands::ModelsCommand>()
        .with::<host_sdk::Sdk>()
        .with::<host_sessions::SessionsCommand>()
        .with::<host_tui::Tui>()
        .with::<host_commands::UsageCommand>()
        .with::<host_web::WebHost>()
        .with::<world_remote::FarSide>()
        .with::<world_remote::RemoteCommand>()
}
