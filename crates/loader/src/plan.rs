//! Validates every enabled row before any is started.

use std::collections::BTreeMap;

use kernel::Blueprint;
use launch::Launch;
use serde_json::Value;

use crate::compose::Row;
use crate::computed::{Unresolved, resolve};
use crate::files::Stamp;
use crate::layer::{Isolation, Membership};
use crate::source::Origin;
use crate::{Catalog, CatalogEntry, Problem, Problems, Tree, wiring};

/// A tree that has passed every check that needs no plugin to run.
pub struct Plan {
    /// The enabled rows, in order, with groups flattened.
    pub rows: Vec<PlannedRow>,
    /// What was passed over, the tree's own warnings included.
    pub warnings: Vec<Problem>,
    /// By row, the config that the administrator's layer sets.
    pub managed: BTreeMap<String, Value>,
}

/// One row, ready to mount.
#[derive(Clone)]
pub struct PlannedRow {
    /// The row's id.
    pub id: String,
    /// Its plugin.
    pub plugin: CatalogEntry,
    /// The plugin with its config.
    pub blueprint: Blueprint,
    pub(crate) optional: bool,
    pub(crate) realms: BTreeMap<String, String>,
    pub(crate) origin: Origin,
    config: Value,
    is_standard: bool,
    pub(crate) file: Option<Stamp>,
}

impl PlannedRow {
    /// Its config, with computed values resolved.
    pub fn config(&self) -> &Value {
        &self.config
    }

    /// Whether a fiber of one can stand for the other.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        fn facts(row: &PlannedRow) -> impl PartialEq {
            (
                &row.id,
                row.plugin.name,
                &row.config,
                &row.realms,
                row.optional,
                row.is_standard,
                &row.file,
            )
        }
        facts(self) == facts(other)
    }
}

impl Plan {
    /// The files that rows are named after.
    pub fn files(&self) -> Vec<std::path::PathBuf> {
        self.rows.iter().filter_map(|row| Some(row.file.clone()?.path)).collect()
    }
}

impl Tree {
    /// Checks the rows against `catalog`. The `launch` service counts as provided.
    pub fn plan(&self, catalog: &Catalog, launch: &Launch) -> Result<Plan, Problems> {
        let plan = self.check(catalog, launch)?;
        match wiring::check(&plan.rows, self, catalog) {
            errors if errors.is_empty() => Ok(plan),
            errors => Err(Problems(errors)),
        }
    }

    /// Checks each row by itself.
    pub(crate) fn check(&self, catalog: &Catalog, launch: &Launch) -> Result<Plan, Problems> {
        let plan =
            Plan { rows: Vec::new(), warnings: self.warnings.clone(), managed: BTreeMap::new() };
        let mut planner = Planner { tree: self, catalog, launch, plan, errors: Vec::new() };
        planner.add_all(&self.rows, &Inherited::default());
        let Planner { plan, errors, .. } = planner;
        if errors.is_empty() { Ok(plan) } else { Err(Problems(errors)) }
    }
}

/// What a group hands down to its rows.
#[derive(Clone, Default)]
struct Inherited {
    optional: Option<bool>,
    preset: Option<Membership>,
    realms: BTreeMap<String, String>,
}

impl Inherited {
    fn with(&self, row: &Row) -> Self {
        let mut realms = self.realms.clone();
        for (key, isolation) in &row.isolate {
            match isolation {
                Isolation::Private(false) => None,
                Isolation::Private(true) => realms.insert(key.clone(), format!("row {}", row.id)),
                Isolation::Shared(label) => realms.insert(key.clone(), format!("realm {label}")),
            };
        }
        Self {
            optional: row.optional.or(self.optional),
            preset: row.preset.or(self.preset),
            realms,
        }
    }
}

struct Planner<'a> {
    tree: &'a Tree,
    catalog: &'a Catalog,
    launch: &'a Launch,
    plan: Plan,
    errors: Vec<Problem>,
}

impl Planner<'_> {
    fn add_all(&mut self, rows: &[Row], outer: &Inherited) {
        for row in rows {
            let inherited = outer.with(row);
            match self.add(row, &inherited) {
                Ok(()) => {}
                Err(problem) if inherited.optional == Some(true) => {
                    self.plan.warnings.push(problem)
                }
                Err(problem) => self.errors.push(problem),
            }
        }
    }

    fn add(&mut self, row: &Row, inherited: &Inherited) -> Result<(), Problem> {
        if let Some(set) = &row.managed {
            let set = resolve(set, self.launch)
                .map_err(|cause| blame(row, &["config", "merge"], cause))?;
            self.plan.managed.insert(row.id.clone(), set.unwrap_or_default());
        }
        if self.is_disabled(row).map_err(|cause| blame(row, &["disabled"], cause))? {
            return Ok(());
        }
        if let Some(children) = &row.children {
            self.add_all(children, inherited);
            return Ok(());
        }
        let module = self.tree.modules.get(&row.name);
        let (runner, file) = self.catalog.runner(row, module, self.launch).unzip();
        let Some(plugin) = self.catalog.get(runner.unwrap_or(&row.name)) else {
            return self.lacking(row);
        };
        let blamed = |cause| blame(row, &["config", "merge"], cause);
        let config = resolve(&row.config, self.launch).map_err(blamed)?.unwrap_or_default();
        let config = match &file {
            Some(file) => {
                serde_json::json!({ "file": file.path.to_string_lossy(), "config": config })
            }
            None => self.without_inert_keys(row, config),
        };
        let Inherited { optional, preset, realms } = inherited.clone();
        let (optional, is_standard) =
            (optional.unwrap_or(plugin.is_extension), preset == Some(Membership::Standard));
        let blueprint = (plugin.build)(config.clone()).map_err(blamed)?;
        let blueprint = blueprint.row(&row.id).essential(!optional).hideable(is_standard);
        self.plan.rows.push(PlannedRow {
            id: row.id.clone(),
            plugin: plugin.clone(),
            blueprint: realms
                .iter()
                .fold(blueprint, |plugin, (key, realm)| plugin.isolate(key, realm)),
            optional,
            realms,
            origin: row.newest().clone(),
            config,
            is_standard,
            file,
        });
        Ok(())
    }

    fn is_disabled(&self, row: &Row) -> Result<bool, Unresolved> {
        match resolve(&row.disabled, self.launch)?.unwrap_or_default() {
            Value::Null => Ok(false),
            Value::Bool(disabled) => Ok(disabled),
            Value::String(text) if row.disabled.is_object() => Ok(!matches!(&*text, "0" | "false")),
            other => Err(format!("expected true or false, not {other}").into()),
        }
    }

    fn lacking(&mut self, row: &Row) -> Result<(), Problem> {
        let (dialect, origin) = (&self.catalog.dialect, row.origin_of(&["name"], &[]));
        let foreign = row.name.strip_prefix(dialect.prefix).filter(|_| !dialect.prefix.is_empty());
        let names = self.catalog.entries().map(|entry| entry.name);
        let hint = text::did_you_mean(foreign.unwrap_or(&row.name), names);
        let lack = format!("row `{}`: there is no plugin `{}`", row.id, row.name);
        match foreign {
            None if hint.is_empty() => {
                let package = Vec::from_iter(row.name.split('/').take(1 + usize::from(row.name.starts_with('@')))).join("/");
                let install = format!("dsh plugin --profile {} add {package}", self.launch.profile);
                Err(format!("{lack}; if it is a package, install it with `{install}`, or else give the row `disabled: true`"))
            }
            None => Err(lack + &hint),
            Some(name) if !dialect.inert_plugins.contains(&name) => {
                Err(format!("{lack}, which may enforce policy; to run without it, give the row `disabled: true`{hint}"))
            }
            Some(_) => {
                self.plan.warnings.push(origin.problem(format!("{lack}, so it is skipped{hint}")));
                Ok(())
            }
        }
        .map_err(|message| origin.problem(message))
    }

    fn without_inert_keys(&mut self, row: &Row, mut config: Value) -> Value {
        let tables = self.catalog.dialect.inert_keys.iter().filter(|(name, _)| *name == row.name);
        for pattern in tables.flat_map(|(_, keys)| *keys) {
            for path in remove(&mut config, &pattern.split('.').collect::<Vec<_>>()) {
                let cause = "means nothing here and is ignored".into();
                self.plan.warnings.push(blame(
                    row,
                    &["config", "merge"],
                    Unresolved { path, cause },
                ));
            }
        }
        config
    }
}

fn blame(row: &Row, keys: &[&str], Unresolved { path, cause }: Unresolved) -> Problem {
    let field = [&[keys[0].to_owned()], &path[..]].concat().join(".");
    let mut problem =
        row.origin_of(keys, &path).problem(format!("row `{}`, `{field}`: {cause}", row.id));
    problem.setting = Some((field, cause));
    problem
}

/// Removes all that `pattern` matches, and returns the paths.
fn remove(value: &mut Value, pattern: &[&str]) -> Vec<Vec<String>> {
    let children: Vec<(String, &mut Value)> = match (pattern, value) {
        ([last], Value::Object(keys)) => {
            return keys
                .shift_remove(*last)
                .map(|_| vec![(*last).to_owned()])
                .into_iter()
                .collect();
        }
        ([_, _, ..], Value::Object(keys)) => keys.iter_mut().map(|(k, v)| (k.clone(), v)).collect(),
        ([_, _, ..], Value::Array(items)) => (0..).map(|n: u32| n.to_string()).zip(items).collect(),
        _ => return Vec::new(),
    };
    let matching = children.into_iter().filter(|(step, _)| pattern[0] == "*" || pattern[0] == step);
    let below = |(step, child): (String, _)| {
        remove(child, &pattern[1..])
            .into_iter()
            .map(move |rest| [vec![step.clone()], rest].concat())
    };
    matching.flat_map(below).collect()
}
