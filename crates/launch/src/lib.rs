//! How the process was started. Plugins get this as a service and never read the real
//! environment, so that a tree can be booted in a test or inside another program.

mod invariant;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// One snapshot of the environment, folders and arguments. It has no `Debug`: it holds keys.
#[derive(Clone)]
#[non_exhaustive]
pub struct Launch {
    /// The profile being booted.
    pub profile: String,
    /// The command, such as `models`, whose host stands in for the profile's.
    pub command: Option<String>,
    /// `DSH_HOME`, absolute.
    pub home: PathBuf,
    /// The absolute folder to work in.
    pub cwd: PathBuf,
    /// The environment variables.
    pub env: BTreeMap<OsString, OsString>,
    /// The arguments that are left for the host.
    pub args: Vec<String>,
    /// The `--patch` files, for a host that starts the binary again.
    pub patches: Vec<PathBuf>,
    /// The shipped profile whose bundles stand in for those that the profile extends.
    pub face: Option<String>,
    /// By row, the part of its config that the administrator's layer has set.
    pub managed: BTreeMap<String, serde_json::Value>,
}

impl kernel::Service for Launch {
    const KEY: &'static str = "launch";
}

impl Launch {
    /// A folder for the data of the bundle in `bundle`, which outlasts its updates. It is made if need be.
    pub fn data_of_bundle(&self, bundle: &Path) -> std::io::Result<PathBuf> {
        let folder =
            self.home.join("plugin-data/bundles").join(bundle.file_name().unwrap_or_default());
        std::fs::create_dir_all(&folder).map(|()| folder)
    }
    /// A launch with no variables and no arguments.
    pub fn new(profile: &str, home: PathBuf, cwd: PathBuf) -> Self {
        Self {
            profile: profile.into(),
            command: None,
            home,
            cwd,
            env: BTreeMap::new(),
            args: Vec::new(),
            patches: Vec::new(),
            face: None,
            managed: BTreeMap::new(),
        }
    }

    /// A variable's value, unless it is unset, blank or not UTF-8.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(OsStr::new(name))?.to_str().filter(|value| !value.trim().is_empty())
    }

    /// What the administrator has set for `row`. A plugin that lets a flag or a user's answer outrank
    /// its config must not let them outrank this.
    pub fn managed<C: serde::de::DeserializeOwned + Default>(
        &self,
        row: &str,
    ) -> serde_json::Result<C> {
        self.managed.get(row).map_or_else(|| Ok(C::default()), C::deserialize)
    }

    /// The user's own home folder.
    pub fn user_home(&self) -> Option<PathBuf> {
        self.var("HOME").map(PathBuf::from)
    }

    /// The value of the last `--flag value` or `--flag=value` before any `--`.
    pub fn arg(&self, flag: &str) -> Option<&str> {
        let end = self.args.iter().position(|arg| arg == "--").unwrap_or(self.args.len());
        self.args[..end].iter().enumerate().rev().find_map(|(at, arg)| {
            match arg.strip_prefix("--")?.strip_prefix(flag)? {
                "" => self.args.get(at + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        })
    }

    /// A path from a config as an absolute one; `~/` stands for the user's home.
    pub fn path(&self, path: &std::path::Path) -> PathBuf {
        match (path.strip_prefix("~"), self.user_home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(path),
        }
    }
}
