//! The facts that `cargo xtask reference` makes its pages of.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};

use kernel::{Blueprint, Kernel, Options, Use};
use seam_tools::Tools;
use serde_json::{Value, json};
use testkit::{Model, Outcome};

use crate::catalog::{OPT_IN, shipped_trees};
use crate::live::launch;
use crate::project;

#[tokio::test]
async fn every_plugin_and_tool_describes_itself() {
    let (project, product) = (project(), dsh::product());
    let base = launch(project.patch(OPT_IN), &Model::scripted([]));
    let schema = product.catalog.patch_schema(&product.to_profiles().compose(&base, None).unwrap());
    let describe = |it: &loader::CatalogEntry| {
        (it.name, json!({ "package": it.package, "config": schema["$defs"][it.name] }))
    };
    let plugins: BTreeMap<_, _> = product.catalog.entries().map(describe).collect();

    let mut tools = BTreeMap::new();
    for (launch, plan) in shipped_trees(&base).into_iter().filter(|(it, _)| it.command.is_none()) {
        let (kernel, (found, service)) = (Kernel::new(Options::default()), mpsc::channel());
        kernel.ctx().provide(Arc::new(launch)).unwrap();
        let is_outside = |name| ["plugin-script", "plugin-process"].contains(&name);
        for row in plan.rows.iter().filter(|row| !is_outside(row.plugin.name)) {
            kernel.ctx().mount_blueprint(row.blueprint.clone()).unwrap();
        }
        kernel.settled().await;
        let probe = Blueprint::from_fn("probe", move |ctx, tools: Use<Tools>| {
            found.send(tools.specs(&ctx)).unwrap();
            async { Ok(()) }
        });
        kernel.ctx().mount_blueprint(probe).unwrap();
        kernel.settled().await;
        for spec in service.try_iter().flatten() {
            let facts = json!({ "description": spec.description, "parameters": spec.parameters });
            tools.entry(spec.name.clone()).or_insert(facts);
        }
        kernel.shutdown().await;
    }
    assert!(plugins["tool-todo"]["config"]["properties"]["maxItems"].is_object());
    assert!(["bash", "lsp"].iter().all(|name| tools.contains_key(*name)), "{:?}", tools.keys());

    let sdk = Outcome::of(&mut project.dsh(&["--profile", "sdk", "--schema"])).succeeds().stdout;
    let sdk: Value = serde_json::from_str(&sdk).unwrap();
    if let Some(folder) = std::env::var_os("DSH_REFERENCE") {
        let facts = json!({ "plugins": plugins, "tools": tools, "sdk": sdk });
        std::fs::write(std::path::Path::new(&folder).join("facts.json"), facts.to_string())
            .unwrap();
    }
}
