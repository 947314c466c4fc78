//! Each crate's declared KV-cache class, against requests recorded with and without its rows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dsh_boot::Product;
use kernel::{CancellationToken, Ctx, Fault, Plugin};
use loader::PlannedRow;
use seam_context::Compaction;
use seam_prompt::Assembly;
use seam_sandbox::Permissions;
use serde_json::{Value, json};
use testkit::{Model, Project, Reply, Request, bash, tool};

use crate::compaction::asks_for_summary;
use crate::live::{Live, launch};
use crate::project;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    None,
    Append,
    Prefix,
    Rewrite,
}

/// A turn that gives each shipped row something to do.
fn script() -> Vec<Reply> {
    let blind_write = tool("write", json!({ "file_path": "unread.txt", "content": "x" }));
    let long_output = bash("printf '%60000s' x");
    let todo = tool("todo_write", json!({ "todos": [{ "content": "a", "status": "pending" }] }));
    let failing = || tool("read", json!({ "file_path": "missing" }));
    let long_result = tool("grep", json!({ "pattern": "x", "path": "wide" }));
    let broken =
        [bash("rm -f a.json"), tool("write", json!({ "file_path": "a.json", "content": "{" }))];
    let mut script = vec![
        Reply::together([blind_write, long_output, long_result, todo].into_iter().chain(broken)),
        failing(),
        failing(),
        failing(),
    ];
    script.push(Reply::saying("<tool_call>{}</tool_call>"));
    for (number, call) in script.iter_mut().flat_map(|reply| &mut reply.calls).enumerate() {
        call.id = format!("c{number}");
    }
    script
}

/// The requests of the scenario with the rows `off` disabled; `None` if no agent can run so.
async fn record(
    product: &Product,
    project: &Project,
    base: &str,
    off: &BTreeSet<String>,
) -> Option<Vec<Arc<Request>>> {
    let disabled: String =
        off.iter().map(|id| format!("- {{id: {id}, disabled: true}}\n")).collect();
    project.patch(&format!("{base}\n- {{id: headless-runner, disabled: true}}\n{disabled}"));
    project.write("AGENTS.md", "Be brief.").write("unread.txt", "mine");
    project.write("wide", ("x".repeat(999) + "\n").repeat(60)).write("a.json", "");
    project.write(".agents/skills/a.md", crate::skills::skill("a"));
    let greeting = crate::hooks::hooks(&[("SessionStart", "", "echo hello")]);
    project.write(project.home.join("hooks.json"), greeting);
    let model = Model::scripted(script());
    let live = Live::of(product, project, &model).await.ok()?;
    live.turn("one").await;
    if let Ok(permissions) = live.booted.service::<dyn Permissions>().await {
        permissions.apply(live.agent.session(), "read-only").unwrap();
    }
    // Long enough to be worth compacting, whichever tools are off.
    live.turn(&"two ".repeat(2500)).await;
    if let Ok(compaction) = live.booted.service::<dyn Compaction>().await {
        compaction.compact(&live.agent, &CancellationToken::new()).await.unwrap();
    }
    live.turn("three").await;
    live.booted.kernel.shutdown().await;
    Some(model.requests()).filter(|requests| !requests.is_empty())
}

fn breaks(requests: &[Arc<Request>]) -> usize {
    requests.windows(2).filter(|pair| !pair[1].extends(&pair[0])).count()
}

fn classify(with: &[Arc<Request>], without: &[Arc<Request>]) -> Class {
    let header = |request: &Request| {
        let mut settings = request.body.clone();
        settings["messages"] = Value::Null;
        (settings, request.said_by("system"))
    };
    // A spill file's name is random, so the line that gives it is left out.
    let bodies = |requests: &[Arc<Request>]| -> Vec<String> {
        requests
            .iter()
            .map(|request| {
                request.raw.split("\\n").filter(|line| !line.contains("/spills/")).collect()
            })
            .collect()
    };
    match () {
        () if breaks(with) > breaks(without) => Class::Rewrite,
        () if header(&with[0]) != header(&without[0]) => Class::Prefix,
        () if bodies(with) != bodies(without) => Class::Append,
        () => Class::None,
    }
}

/// The rows that cannot run without `row`.
fn dependents(row: &PlannedRow, rows: &[PlannedRow]) -> BTreeSet<String> {
    let needs_it = |other: &&PlannedRow| {
        other
            .plugin
            .needs
            .iter()
            .any(|need| need.required && row.plugin.provides.contains(&need.key))
    };
    rows.iter()
        .filter(needs_it)
        .flat_map(|other| dependents(other, rows).into_iter().chain([other.id.clone()]))
        .collect()
}

/// The strongest class that any row of each crate shows, for the rows that `is_chosen`.
async fn observe(
    product: &Product,
    base: &str,
    is_chosen: impl Fn(&PlannedRow) -> bool,
) -> BTreeMap<String, Class> {
    let project = project();
    let launch = launch(project.patch(&format!("{base}\n- {{id: tools}}")), &Model::scripted([]));
    let rows = product
        .to_profiles()
        .plan(&product.to_profiles().compose(&launch, Some(&[])).unwrap(), &launch, true)
        .unwrap()
        .rows;
    let (everything, mut classes) =
        (record(product, &project, base, &BTreeSet::new()).await.unwrap(), BTreeMap::new());
    for row in rows.iter().filter(|row| is_chosen(row)) {
        let mut off = dependents(row, &rows);
        let with = if off.is_empty() {
            Some(everything.clone())
        } else {
            record(product, &project, base, &off).await
        };
        off.insert(row.id.clone());
        let class = match with.zip(record(product, &project, base, &off).await) {
            Some((with, without)) => classify(&with, &without),
            // There is no request without this row, so it answers for every break that nobody
            // has asked for.
            None if everything
                .split(|request| asks_for_summary(request))
                .any(|run| breaks(run) > 0) =>
            {
                Class::Rewrite
            }
            None => Class::None,
        };
        classes
            .entry(row.plugin.package.clone())
            .and_modify(|known: &mut Class| *known = class.max(*known))
            .or_insert(class);
    }
    classes
}

fn judge(package: &str, manifest: &str, observed: Class) -> Result<(), String> {
    let declaration = format!("kv-cache = \"{observed:?}\"").to_lowercase();
    if manifest.contains(&declaration) {
        return Ok(());
    }
    Err(format!(
        "{package}: the recorded requests show another class; fix the plugin, or declare `{declaration}` in its Cargo.toml and README"
    ))
}

fn manifest(package: &str) -> String {
    std::fs::read_to_string(format!("{}/../{package}/Cargo.toml", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

#[tokio::test]
async fn every_row_has_the_class_that_its_crate_declares() {
    let classes = observe(&dsh::product(), crate::catalog::OPT_IN, |_| true).await;
    let findings: Vec<_> = classes
        .iter()
        .filter_map(|(package, class)| judge(package, &manifest(package), *class).err())
        .collect();
    assert!(findings.is_empty(), "{}", findings.join("\n"));
}

/// Puts the step's number into the system prompt.
struct Clock;

impl Plugin for Clock {
    const NAME: &'static str = "clock";
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        ctx.around(|mut assembly: Assembly, next| {
            assembly.system += &format!("{:?}", assembly.agent.session().step());
            next.run(assembly)
        })?;
        Ok(())
    }
}

#[tokio::test]
async fn a_plugin_that_breaks_the_prefix_is_found_out() {
    let mut product = dsh::product();
    product.catalog = product.catalog.with::<Clock>();
    let classes = observe(&product, "- insert: [{name: clock}]", |row| row.id == "clock").await;
    let finding = judge("clock", "kv-cache = \"prefix\"", classes["it"]).unwrap_err();
    assert!(finding.contains("declare `kv-cache = \"rewrite\"`"), "{finding}");
}
