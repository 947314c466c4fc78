//! The loader as a service, for plugins that mount rows of their own.

use std::path::Path;

use launch::Launch;

use crate::{Catalog, Layer, Plan, Problems, compose};

/// Plans rows against the running product's catalog.
pub struct Loader {
    catalog: Catalog,
    launch: Launch,
}

impl kernel::Service for Loader {
    const KEY: &'static str = "loader";
}

impl Loader {
    /// A loader for one run.
    pub fn new(catalog: Catalog, launch: Launch) -> Self {
        Self { catalog, launch }
    }

    /// Plans `text`, a YAML list of rows, for a scope called `name`. Their ids start with that,
    /// and what they provide is for them alone. A bundle's rows have their paths in `own_folder`.
    pub fn plan_scope(
        &self,
        name: &str,
        file: &str,
        text: &str,
        own_folder: Option<&Path>,
    ) -> Result<Plan, Problems> {
        let anchored = |layer| {
            own_folder
                .into_iter()
                .fold(layer, |layer: Layer, it| layer.with_paths_in(it, &self.catalog))
        };
        let tree = Layer::of_rows(file, text)
            .map(anchored)
            .and_then(|layer| compose(&self.catalog, &[layer]));
        let mut plan =
            tree.map_err(|problem| Problems(vec![problem]))?.check(&self.catalog, &self.launch)?;
        let provided: Vec<_> = plan.rows.iter().flat_map(|row| row.plugin.provides).collect();
        let realm = format!(
            "{name} {:x}",
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), text)
        );
        for row in &mut plan.rows {
            row.id = format!("{name}/{}", row.id);
            let private = provided.iter().filter(|key| !row.realms.contains_key(***key));
            let blueprint = row.blueprint.clone().row(&row.id);
            row.blueprint = private.fold(blueprint, |plugin, key| plugin.isolate(key, &realm));
        }
        Ok(plan)
    }
}
