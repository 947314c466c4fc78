//! Every plugin mounts through the real loader, and leaves nothing behind.

use std::sync::Arc;

use kernel::{Kernel, Options, State};
use launch::Launch;
use loader::Plan;
use testkit::Model;

use crate::live::{Trace, launch};
use crate::project;

/// Turns on the rows that are shipped off.
pub(crate) const OPT_IN: &str = "- {id: tool-schedule, disabled: false}
- {id: tool-ralph, disabled: false}
- {id: tool-ask-user, disabled: false}

- {id: tool-session-query, disabled: false}
- {id: model-fallback, config: {models: [a/b]}}
- {id: claude-hooks, disabled: false}
- {id: codex-hooks, disabled: false}";

/// Turns on the plugins that no bundle has.
const REPLACEMENTS: &str = "
- {id: fs-sandbox, disabled: true}
- {id: subprocess, disabled: true}
- {id: tool-bash, disabled: true}
- insert:
    - {name: tool-bash-persistent}
    - {name: tool-str-replace-editor}
    - {name: terminal}
    - {name: terminal-bash}
    - {name: tool-terminal}
    - {name: lsp}
    - {name: lsp-stdio, config: {servers: {a: {command: a, extensionToLanguage: {.a: a}}}}}
    - {name: tool-lsp}
    - {name: tool-cordis}
    - {name: subagent-acp}
    - {name: subagent-claude-code}
    - {name: subagent-codex}
    - {name: mcp-client, config: {serverName: a, command: a}}
    - {name: EXAMPLES/memory.ts}
    - {name: EXAMPLES/word_count.py}
    - {name: world-remote, config: {command: [ssh, box], workspace: /src}}
";

/// Each shipped profile, each command on the first of them, and that with the replacements.
pub(crate) fn shipped_trees(base: &Launch) -> Vec<(Launch, Plan)> {
    let product = dsh::product();
    let profiles = product.profiles.iter().map(|(name, _)| (*name, None));
    let commands =
        product.commands.iter().map(|command| (product.profiles[0].0, Some(command.name.into())));
    let plan = |(profile, command): (&str, _)| {
        let mut launch = base.clone();
        (launch.profile, launch.command) = (profile.into(), command);
        let tree = product.to_profiles().compose(&launch, Some(&[])).unwrap();
        let plan = product.to_profiles().plan(&tree, &launch, true).unwrap();
        (launch, plan)
    };
    let mut trees: Vec<_> = profiles.chain(commands).map(plan).collect();
    let patch = base.cwd.join("opt-in.yml");
    std::fs::write(
        &patch,
        REPLACEMENTS.replace("EXAMPLES", crate::plugins::EXAMPLES)
            + "- insert: [{name: bundle-files}]\n",
    )
    .unwrap();
    let tree = product.to_profiles().compose(base, Some(&[patch])).unwrap();
    trees.push((base.clone(), product.to_profiles().plan(&tree, base, true).unwrap()));
    trees
}

#[tokio::test]
async fn every_plugin_mounts_and_unloads_without_a_trace() {
    let (project, model, reports) = (project(), Model::scripted([]), Trace::default());
    let (base, runtime) =
        (launch(project.patch(OPT_IN), &model), tokio::runtime::Handle::current().metrics());
    let trees = shipped_trees(&base);
    // That one needs Node, so the interop suite has it.
    for plugin in dsh::product().catalog.entries().filter(|it| it.name != "plugin-node") {
        let position =
            |plan: &Plan| plan.rows.iter().position(|row| row.plugin.name == plugin.name);
        let found = trees.iter().find_map(|(launch, plan)| Some((launch, plan, position(plan)?)));
        let (launch, plan, position) =
            found.unwrap_or_else(|| panic!("add `{}` to a bundle or command", plugin.name));

        let sink = reports.clone();
        let kernel = Kernel::new(Options {
            on_report: Box::new(move |report| sink.note(report.message)),
            ..Options::default()
        });
        kernel.ctx().provide(Arc::new(launch.clone())).unwrap();
        for (_, other) in plan.rows.iter().enumerate().filter(|(index, _)| *index != position) {
            kernel.ctx().mount_blueprint(other.blueprint.clone()).unwrap();
        }
        kernel.settled().await;
        let before = (kernel.dump(), runtime.num_alive_tasks());

        let fiber = kernel.ctx().mount_blueprint(plan.rows[position].blueprint.clone()).unwrap();
        kernel.settled().await;
        let mounted = kernel.dump();
        assert!(
            mounted.fibers.iter().all(|fiber| fiber.state == State::Active),
            "{}: {mounted:#?}",
            plugin.name
        );
        assert!(
            mounted.fibers.iter().any(|own| own.row == fiber.row() && !own.effects.is_empty()),
            "{} does nothing",
            plugin.name
        );

        fiber.dispose().await.unwrap();
        kernel.settled().await;
        assert_eq!(
            (kernel.dump(), runtime.num_alive_tasks()),
            before,
            "{} has left something behind",
            plugin.name
        );
        kernel.shutdown().await;
        assert_eq!((kernel.dump(), runtime.num_alive_tasks()), (kernel::Dump::default(), 0));
    }
    assert_eq!(reports.all(), [""; 0]);
}
