# What `cargo xtask interop` installs and runs. Each suite is the module of that name in this folder;
# its tests start and stop what they use, and find it with `installed("NAME/bin/PROGRAM")`.
#
#   programs:  by NAME, pinned packages: `!conda [openssh=10.5p1]` from conda-forge,
#              `!pypi [pytest==8.3.5]` or `!npm [typescript@5.8.3]`
#   debian:    packages of the system, which apt installs if they are missing
#   model:     a model for llama.cpp to make, `toy` or `smollm`
#   heavy:     true if it is too large or slow to run without `--full`
#   package:   the crate whose tests/interop has the module, if it is not dsh
llama_cpp:
  programs: &llama
    llama: !conda ["llama.cpp=9222=cpu*"]
  model: toy
real_model:
  programs: *llama
  model: smollm
  heavy: true
ollama:
  programs:
    ollama: !conda ["ollama=0.24.0=cpu*"]
  model: toy
node_plugins:
  # The suite has dsh install its pinned packages beside this. It also needs `python3` on PATH.
  programs:
    node: !conda [nodejs=22]
temporal:
  package: dsh-fleet
  programs:
    temporal: !conda [temporalio-cli=1.7.0]
    seaweedfs: !conda [seaweedfs=4.18]
  heavy: true
sshd:
  programs:
    openssh: !conda [openssh=10.5p1]
language_server:
  programs:
    typescript: !npm [typescript@5.8.3, typescript-language-server@4.3.4]
codex:
  programs:
    codex: !npm ["@openai/codex@0.177.3"]
mcp_everything:
  programs:
    everything: !npm ["@modelcontextprotocol/server-everything@2026.8.31"]
python_sdk:
  programs:
    python-sdk: !pypi [deepseek-harness-sdk==0.2.1rc2]
acp_client:
  programs:
    acp: !npm ["@agentclientprotocol/sdk@2.12.1"]
otlp:
  programs:
    otlp: !pypi [opentelemetry-proto==1.46.2]
browser:
  # It also needs `chromium` on PATH.
  programs:
    playwright: !npm [playwright-core@1.66.1, axe-core@4.14.1]
firefox:
  programs:
    firefox: !conda [firefox=157.0]
    # Later versions send a command that this Firefox does not know.
    playwright-bidi: !npm [playwright-core@1.58.2, axe-core@4.14.1]
  heavy: true
toolchains:
  # Cargo also needs `cc` on PATH.
  debian:
    - junit4
    - libmaven-compiler-plugin-java
    - libmaven-install-plugin-java
    - libmaven-jar-plugin-java
    - libmaven-resources-plugin-java
    - libsurefire-java
  programs:
    tools: !conda [python=3.13, pip, uv=0.12.21, nodejs=22, pnpm=10.33.0, go-nocgo=1.26.3, maven=3.9.16, rust=1.95.0]
  heavy: true
actionlint:
  programs:
    actionlint: !conda [actionlint=1.7.12, shellcheck=0.11.0]
