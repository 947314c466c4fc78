//! The plugins that a binary knows. It is a plain value: nothing registers itself.

use std::any::TypeId;
use std::collections::BTreeMap;

use kernel::{Blueprint, Inject, Need, Plugin};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_path_to_error::Segment;

use crate::computed::Unresolved;

/// The plugins that rows can name.
#[derive(Clone, Default)]
pub struct Catalog {
    plugins: BTreeMap<&'static str, CatalogEntry>,
    pub(crate) dialect: Dialect,
    pub(crate) runners: &'static [(&'static str, &'static str)],
    pub(crate) preference: Option<Preference>,
    parts: Option<Parts>,
}

/// Gives the rows for what a bundle, by its name and folder, has in the usual places.
pub type Parts = fn(&str, &std::path::Path) -> Result<Vec<Value>, String>;

/// Names the plugin that runs a file, given the folder of the package whose module it is.
pub type Preference = fn(&std::path::Path, Option<&std::path::Path>) -> Option<&'static str>;

/// How to read patches that were written for another harness.
#[derive(Debug, Clone, Default)]
pub struct Dialect {
    /// What its plugin names start with; the rest is our name.
    pub prefix: &'static str,
    /// By plugin, the dotted config keys that mean nothing here. `*` stands for any item or key.
    pub inert_keys: &'static [(&'static str, &'static [&'static str])],
    /// Its own plugins that mean nothing here. A row of one is skipped with a warning; any other
    /// plugin that we lack is an error, since it might enforce policy.
    pub inert_plugins: &'static [&'static str],
    /// The sections of its settings file that are not called as their row is, each with that row.
    pub setting_sections: &'static [(&'static str, &'static str)],
}

/// What is known of a plugin without starting it.
#[derive(Clone)]
#[non_exhaustive]
pub struct CatalogEntry {
    /// The name that rows use.
    pub name: &'static str,
    /// The crate that defines it.
    pub package: String,
    /// The keys of the services that it provides.
    pub provides: &'static [&'static str],
    /// The services that it asks for.
    pub needs: Vec<Need>,
    /// Whether its rows are optional unless they say otherwise.
    pub(crate) is_extension: bool,
    /// Whether its config can restrict the agent.
    pub(crate) is_policy: bool,
    pub(crate) schema: fn(&mut SchemaGenerator) -> Schema,
    pub(crate) build: fn(Value) -> Result<Blueprint, Unresolved>,
}

impl Catalog {
    /// The keys of the services that the plugin `name` provides.
    pub fn provided_by(&self, name: &str) -> &'static [&'static str] {
        self.plugins.get(name).map_or(&[], |plugin| plugin.provides)
    }
    /// Adds `P`, in place of any plugin of the same name.
    pub fn with<P: Plugin<Config: DeserializeOwned + JsonSchema>>(mut self) -> Self {
        let module = std::any::type_name::<P>().split("::").next().unwrap_or_default();
        let entry = CatalogEntry {
            name: P::NAME,
            package: module.replace('_', "-"),
            provides: P::PROVIDES,
            needs: P::Needs::needs(),
            is_extension: false,
            is_policy: false,
            schema: schema::<P::Config>,
            build: |config| read_config(config).map(Blueprint::of::<P>),
        };
        self.plugins.insert(P::NAME, entry);
        self
    }

    /// Adds `P` as something that runs outside code. A row of it that fails is named, and the
    /// rest starts, unless it has `optional: false`.
    pub fn with_extension<P: Plugin<Config: DeserializeOwned + JsonSchema>>(self) -> Self {
        let mut this = self.with::<P>();
        this.plugins.entry(P::NAME).and_modify(|entry| entry.is_extension = true);
        this
    }

    /// Adds `P` as a plugin whose config can restrict the agent. A patch that seems meant for it,
    /// and names no row, is an error rather than a warning.
    pub fn with_policy<P: Plugin<Config: DeserializeOwned + JsonSchema>>(self) -> Self {
        let mut this = self.with::<P>();
        this.plugins.entry(P::NAME).and_modify(|entry| entry.is_policy = true);
        this
    }

    /// Also accepts patches in `dialect`.
    pub fn speaking(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// The dialect that it accepts.
    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    /// Lets a row's name be a file. Each pair is how such a name ends, and the plugin that runs
    /// it, with the config `{file, config}`. The first that fits is used.
    pub fn running_files(self, runners: &'static [(&'static str, &'static str)]) -> Self {
        Self { runners, ..self }
    }

    /// Lets what a file holds outrank how its name ends.
    pub fn preferring(self, preference: Preference) -> Self {
        Self { preference: Some(preference), ..self }
    }

    /// Lets a bundle's parts work by their place.
    pub fn finding_parts(self, parts: Parts) -> Self {
        Self { parts: Some(parts), ..self }
    }

    /// The rows for the parts of the bundle `name` in `folder`.
    pub fn parts_of(&self, name: &str, folder: &std::path::Path) -> Result<Vec<Value>, String> {
        self.parts.map_or(Ok(Vec::new()), |parts| parts(name, folder))
    }

    /// Whether the plugin `name` takes a file of code to run.
    pub(crate) fn runs_files(&self, name: &str) -> bool {
        let takes_file = |it: &CatalogEntry| {
            (it.schema)(
                &mut schemars::generate::SchemaSettings::default()
                    .with(|it| it.inline_subschemas = true)
                    .into_generator(),
            )
            .pointer("/properties/file")
            .is_some()
        };
        self.get(name).is_some_and(takes_file)
    }

    /// Every plugin, by name.
    pub fn entries(&self) -> impl Iterator<Item = &CatalogEntry> {
        self.plugins.values()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&CatalogEntry> {
        self.plugins.get(name)
    }

    /// Our name for a plugin that we have; any other name as it is.
    pub(crate) fn canonical<'a>(&self, name: &'a str) -> &'a str {
        name.strip_prefix(self.dialect.prefix)
            .filter(|ours| self.get(ours).is_some())
            .unwrap_or(name)
    }
}

fn has_no_settings<C: 'static>() -> bool {
    TypeId::of::<C>() == TypeId::of::<()>()
}

fn schema<C: JsonSchema + 'static>(generator: &mut SchemaGenerator) -> Schema {
    if has_no_settings::<C>() {
        return schemars::json_schema!({ "type": "object", "additionalProperties": false });
    }
    generator.subschema_for::<C>()
}

fn read_config<C: DeserializeOwned + 'static>(config: Value) -> Result<C, Unresolved> {
    let config = match config {
        Value::Object(keys) if has_no_settings::<C>() => match keys.keys().next() {
            Some(key) => {
                let cause = "this plugin has no settings".into();
                return Err(Unresolved { path: vec![key.clone()], cause });
            }
            None => Value::Null,
        },
        Value::Null if !has_no_settings::<C>() => json!({}),
        config => config,
    };
    serde_path_to_error::deserialize(config).map_err(explain)
}

fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> Unresolved {
    let step = |segment: &Segment| match segment {
        Segment::Seq { index } => index.to_string(),
        other => other.to_string(),
    };
    let path = error.path().iter().map(step).collect();
    Unresolved { path, cause: text::excerpt(&error.inner().to_string(), 400) }
}
