//! The rules that a person has saved, by workspace. They are kept where no agent can write.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use kernel::Fault;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use user_file::Readers;

use crate::rule::{Rules, Verdict};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Store {
    version: u32,
    #[serde(default)]
    workspaces: BTreeMap<PathBuf, BTreeMap<String, Verdict>>,
}

impl Store {
    fn parse(text: &str) -> io::Result<Self> {
        let store: Option<Self> =
            bounded_yaml::from_str(text::without_bom(text)).map_err(io::Error::other)?;
        let store = store.unwrap_or(Self { version: VERSION, workspaces: BTreeMap::new() });
        if store.version != VERSION {
            return Err(io::Error::other(format!("it has version {}; upgrade dsh", store.version)));
        }
        if store
            .workspaces
            .values()
            .flat_map(BTreeMap::values)
            .any(|verdict| *verdict < Verdict::Allow)
        {
            return Err(io::Error::other("`deny` and `ask` rules belong in a patch"));
        }
        Ok(store)
    }
}

pub(crate) struct Saved(PathBuf);

impl Saved {
    pub(crate) fn in_home(home: &Path) -> Self {
        Self(home.join("approvals.yaml"))
    }

    pub(crate) async fn of(&self, workspace: PathBuf) -> Result<Rules, Fault> {
        let file = self.0.clone();
        let read = move || {
            let rules = Store::parse(&user_file::read(&file)?)?.workspaces.remove(&workspace);
            Rules::try_from(rules.unwrap_or_default()).map_err(io::Error::other)
        };
        Ok(spawn_blocking(read)
            .await?
            .map_err(|error| format!("{} is passed over: {error}", self.0.display()))?)
    }

    pub(crate) async fn all(&self) -> Result<Vec<(PathBuf, String)>, Fault> {
        let file = self.0.clone();
        let store = spawn_blocking(move || Store::parse(&user_file::read(&file)?)).await?;
        let workspaces =
            store.map_err(|error| format!("{}: {error}", self.0.display()))?.workspaces;
        Ok(workspaces
            .into_iter()
            .flat_map(|(folder, rules)| rules.into_keys().map(move |rule| (folder.clone(), rule)))
            .collect())
    }

    pub(crate) async fn remove(&self, workspace: PathBuf, rule: String) -> Result<(), Fault> {
        let file = self.0.clone();
        let change = move |old: &str| {
            let mut store = Store::parse(old)?;
            store
                .workspaces
                .get_mut(&workspace)
                .and_then(|rules| rules.remove(&rule))
                .ok_or(io::Error::other("it has no such answer"))?;
            serde_yaml::to_string(&store).map_err(io::Error::other)
        };
        let written =
            spawn_blocking(move || user_file::update(&file, Readers::Owner, change)).await?;
        Ok(written.map_err(|error| format!("{} is unchanged: {error}", self.0.display()))?)
    }

    pub(crate) async fn add(
        &self,
        workspace: PathBuf,
        rules: BTreeMap<String, Verdict>,
    ) -> Result<(), Fault> {
        let file = self.0.clone();
        let change = |old: &str| {
            let mut store = Store::parse(old)?;
            store.workspaces.entry(workspace).or_default().extend(rules);
            serde_yaml::to_string(&store).map_err(io::Error::other)
        };
        let written =
            spawn_blocking(move || user_file::update(&file, Readers::Owner, change)).await?;
        Ok(written.map_err(|error| {
            format!(
                "the consent holds for this session only, as {} is unchanged: {error}",
                self.0.display()
            )
        })?)
    }
}
