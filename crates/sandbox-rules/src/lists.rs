//! The built-in paths. One that names an unset variable is left out.

const IS_MAC: bool = cfg!(target_os = "macos");

/// Stores of secrets, and sockets of services that would run anything outside the sandbox.
pub(crate) const SECRETS: &[&str] = &[
    "~/.ssh",
    "~/.gnupg/private-keys-v1.d",
    "~/.aws",
    "~/.azure",
    "~/.oci",
    "~/.kube",
    "~/.docker/config.json",
    "~/.netrc",
    "~/.git-credentials",
    "~/.pgpass",
    "~/.pypirc",
    "~/.gem/credentials",
    "~/.vault-token",
    "~/.terraform.d/credentials.tfrc.json",
    "~/.password-store",
    "~/.local/share/keyrings",
    "~/Library/Keychains",
    "~/Library/Cookies",
    "~/Library/Safari",
    "~/Library/Application Support/{Firefox,Google,Chromium,BraveSoftware,Microsoft Edge,Arc}",
    "~/.mozilla",
    "~/.claude/.credentials.json",
    "~/.codex/auth.json",
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "$XDG_CACHE_HOME/huggingface/token",
    "$XDG_CONFIG_HOME/chromium",
    "$XDG_CONFIG_HOME/gcloud",
    "$XDG_CONFIG_HOME/gh/hosts.yml",
    "$XDG_CONFIG_HOME/git/credentials",
    "$XDG_CONFIG_HOME/google-chrome",
    "$XDG_CONFIG_HOME/rclone",
    "$AWS_SHARED_CREDENTIALS_FILE",
    "$GOOGLE_APPLICATION_CREDENTIALS",
    "$KUBECONFIG",
    "$DSH_HOME/.env",
    "$DSH_HOME/.credentials.yaml",
    "$DSH_HOME/hidden/*",
    "$DSH_HOME/attachments",
    "$DSH_HOME/cache",
    "$DSH_HOME/run",
    "$DSH_HOME/session-logs",
    "$DSH_HOME/sessions",
    "$DSH_HOME/snapshots",
    "$DSH_HOME/spills",
    "/run/WSL",
    "/run/containerd",
    "/run/dbus/system_bus_socket",
    "/run/docker.sock",
    "/run/podman",
    "/run/systemd/private",
    "/run/user/$UID/bus",
    "/run/user/$UID/docker.sock",
    "/run/user/$UID/podman",
    "/run/user/$UID/systemd",
    "/tmp/tmux-$UID",
];

/// People keep links in these, to keys that lie in a repository of dotfiles.
pub(crate) const KEY_FOLDERS: &[&str] =
    &["~/.ssh", "~/.aws", "~/.azure", "~/.oci", "~/.kube", "~/.gnupg/private-keys-v1.d"];

/// Sockets of services that use the network for whoever asks.
pub(crate) const AGENTS: &[&str] = &["$SSH_AUTH_SOCK", "/run/user/$UID/gnupg"];

/// What programs find by a fixed name in the real `/tmp`.
pub(crate) const IN_TMP: [&str; 4] = [".X11-unix", ".s.PGSQL.5432", ".s.PGSQL.5433", "mysql.sock"];

/// What `ssh` needs to work through an agent.
pub(crate) const READABLE: &[&str] = &["~/.ssh/{*.pub,config,known_hosts}"];

/// What later runs outside the sandbox. Most matter only if the workspace holds the user's home.
pub(crate) const PROTECTED: &[&str] = &[
    "$DSH_HOME",
    "~/.bash_profile",
    "~/.bashrc",
    "~/.gitconfig",
    "~/.profile",
    "~/.zprofile",
    "~/.zshenv",
    "~/.zshrc",
    "$XDG_CONFIG_HOME/fish",
    "$XDG_CONFIG_HOME/git",
    "$CARGO_HOME/bin",
    "$CARGO_HOME/config.toml",
];

/// The user's own git config, which may include a file of the project.
pub(crate) const GIT_CONFIGS: &[&str] =
    &["~/.gitconfig", "$XDG_CONFIG_HOME/git/config", "$GIT_CONFIG_GLOBAL"];

/// Each package manager's download caches; never its programs or its config.
pub(crate) const CACHES: &[(&str, &[&str])] = &[
    ("cargo", &["$CARGO_HOME/registry", "$CARGO_HOME/git"]),
    ("npm", &["$npm_config_cache/_cacache", "$npm_config_cache/_logs", "$npm_config_cache/_npx"]),
    (
        "pnpm",
        &[
            "$CACHES/pnpm",
            if IS_MAC { "~/Library/pnpm/store" } else { "~/.local/share/pnpm/store" },
        ],
    ),
    ("yarn", &["$CACHES/yarn", "~/.yarn/berry/cache"]),
    ("bun", &["~/.bun/install/cache"]),
    ("pip3", &["$PIP_CACHE_DIR"]),
    ("uv", &["$UV_CACHE_DIR"]),
    ("go", &["$GOMODCACHE", "$GOPATH/pkg/sumdb", "$GOCACHE"]),
    ("mvn", &["~/.m2/repository"]),
];

/// Cargo locks these while it changes its caches. Test runners need terminals and shared memory.
pub(crate) const COMMANDS_MAY_WRITE: &[&str] =
    &["$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate", "/dev/shm"];

/// What these variables stand for when they are unset.
pub(crate) const DEFAULTS: &[(&str, &str)] = &[
    ("CARGO_HOME", "~/.cargo"),
    ("CACHES", if IS_MAC { "~/Library/Caches" } else { "$XDG_CACHE_HOME" }),
    ("GOCACHE", "$CACHES/go-build"),
    ("GOMODCACHE", "$GOPATH/pkg/mod"),
    ("GOPATH", "~/go"),
    ("PIP_CACHE_DIR", "$CACHES/pip"),
    ("UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"),
    ("XDG_CACHE_HOME", "~/.cache"),
    ("XDG_CONFIG_HOME", "~/.config"),
    ("npm_config_cache", "~/.npm"),
];
