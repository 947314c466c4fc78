# An agent without a host. Services decide the order of start-up; the order of rows decides
# that of listeners and prompt sections. A preset can do without the rows that are marked
# `preset: standard`, so a row that enforces policy is never marked.
- insert:
    # Sessions
    - { id: session, name: session }
    - { id: session-persistence-jsonl, name: session-persistence-jsonl }
    - { id: session-import, name: session-import }
    - { id: session-index, name: session-index }
    - { id: session-export, name: session-export }
    - { id: session-retention, name: session-retention }
    - { id: rewind, name: rewind-local }

    # Models
    - { id: llm, name: llm }
    - { id: request-check, name: request-check }
    - { id: llm-http, name: llm-http }
    - { id: wire-chat, name: wire-chat }
    - { id: wire-messages, name: wire-messages }
    - { id: wire-responses, name: wire-responses }
    - { id: wire-gemini, name: wire-gemini }
    - { id: wire-ollama, name: wire-ollama }
    - { id: credentials, name: credentials-local }
    - { id: llm-deepseek, name: llm-deepseek-api-key }
    - { id: llm-pi-ai, name: llm-pi-ai }
    - { id: attachment-local, name: attachment-local }
    - { id: model-fallback, name: model-fallback }
    - { id: refusal-recovery, name: refusal-recovery }
    - { id: image-fallback, name: image-fallback }
    - { id: llm-retry, name: llm-retry }

    # The agent
    - { id: agent, name: agent }
    - { id: agent-loop, name: agent-loop }
    - { id: desk, name: desk }
    - { id: client-local, name: client-local }
    - { id: agent-presets, name: agent-presets }
    - id: agent-default-model
      name: agent-default-model
      config: { provider: deepseek-official, model: deepseek-flash }
    - { id: prompt, name: prompt }
    - { id: system-prompt, name: system-prompt, preset: standard }
    - { id: agent-instructions, name: agent-instructions, preset: standard }
    - { id: markup-guard, name: markup-guard }
    - { id: repeat-tool-reminder, name: repeat-tool-reminder, preset: standard }
    - { id: syntax-check, name: syntax-check, preset: standard }
    - { id: lsp-check, name: lsp-check, preset: standard }
    - { id: check-reminder, name: check-reminder, preset: standard }
    - { id: structured-output, name: structured-output }
    - { id: session-replay, name: session-replay }

    # Context and cost
    - { id: compaction-basic, name: compaction-basic, preset: standard }
    - { id: tool-result-pruner, name: compaction-tool-result-pruner, preset: standard }
    - { id: budget, name: budget }
    - { id: cost-meter, name: cost-meter }
    - { id: cache-watch, name: cache-watch }
    - { id: telemetry, name: telemetry-otlp }

    # Policy
    - id: sandbox-policy
      name: sandbox-policy
      config:
        mode: { $env: DSH_PERMISSION_MODE, default: workspace-write }
    - id: approval
      name: user-approval
      config:
        policy:
          $match: { $env: DSH_PERMISSION_MODE }
          cases: { danger-full-access: never }
          default: ask
    - { id: permission, name: permission-presets }
    - { id: fs-observation-policy, name: fs-observation-policy }
    - { id: spill-policy, name: spill-policy }
    - { id: secret-mask, name: secret-mask }

    # The world
    - { id: files, name: files }
    - { id: fs-sandbox, name: fs-sandbox }
    - { id: subprocess, name: subprocess-local }
    - { id: own-files, name: own-files }
    - { id: own-processes, name: own-processes }
    - { id: sandbox-rules, name: sandbox-rules }
    - { id: sandbox, name: sandbox-local }
    - id: bash-sandbox
      name: bash-sandbox
      config: { timeoutMs: 60000 }
    - { id: lsp-installed, name: lsp-installed }
    - { id: jobs, name: jobs-local }
    - { id: spill-local, name: spill-local }
    - { id: code-runtime, name: code-quickjs }

    # The web
    - { id: web, name: web }
    - { id: web-search-searxng, name: web-search-searxng }
    - { id: web-search-deepseek, name: web-search-deepseek }
    - { id: web-fetch-http, name: web-fetch-http }

    # Tools
    - id: tools
      name: tools
      config:
        mode: { $env: DSH_TOOLS_MODE }
    - { id: tool-bash, name: tool-bash, preset: standard }
    - { id: tool-fs, name: tool-fs, preset: standard }
    - { id: tool-fs-search, name: tool-fs-search, preset: standard }
    - { id: tool-jobs, name: tool-jobs, preset: standard }
    - { id: tool-session-query, name: tool-session-query, disabled: true, preset: standard }
    - { id: tool-todo, name: tool-todo, preset: standard }
    - { id: tool-web, name: tool-web, preset: standard }
    - { id: tool-working-directory, name: tool-working-directory, preset: standard }

    # Delegating, planning and programs
    - { id: subagent, name: subagent }
    - { id: subagent-local, name: subagent-local }
    - id: tool-subagent
      name: tool-subagent
      preset: standard
      config: { provider: spawn }
    - id: tool-subagent-fork
      name: tool-subagent
      preset: standard
      config: { provider: fork, toolName: subagent_fork }
    - { id: tool-subagent-control, name: tool-subagent-control, preset: standard }
    - { id: tool-workflow, name: tool-workflow, preset: standard }
    - { id: tool-ralph, name: tool-ralph, preset: standard, disabled: true }
    - { id: goal, name: goal }
    - { id: tool-goal, name: tool-goal, preset: standard }
    - { id: plan-mode, name: plan-mode }
    - { id: tool-plan, name: tool-plan, preset: standard }
    - { id: tool-ask-user, name: tool-ask-user, preset: standard, disabled: true }
    - { id: tool-schedule, name: tool-schedule, preset: standard, disabled: true }
    - { id: tool-code, name: tool-code, preset: standard }

    # Extensions
    - { id: bundles, name: bundle-limits }
    - { id: commands, name: commands }
    - { id: command-context, name: command-context }
    - { id: command-files, name: command-files }
    - { id: hooks, name: hooks }
    - { id: claude-hooks, name: hooks-claude-code, disabled: true }
    - { id: codex-hooks, name: hooks-codex, disabled: true }
    - { id: skill-filesystem, name: skill-filesystem, preset: standard }
    - { id: script-plugins, name: script-plugins }
    - { id: guests, name: guests }
    - { id: node-host, name: node-host }
    - { id: mcp, name: mcp }
    - { id: mcp-files, name: mcp-files, preset: standard }
