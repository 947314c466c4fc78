//! Patches, from text to running rows.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use kernel::{Ctx, Fault, Kernel, Options, Plugin, Service, Use};
use launch::Launch;
use loader::{Catalog, Dialect, Layer, Plan, compose};
use proptest::prelude::*;

#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    size: u32,
    label: String,
}

struct Disk(Settings);
struct Cache;
struct Loop;

impl Service for Disk {
    const KEY: &'static str = "disk";
}

impl Service for Cache {
    const KEY: &'static str = "cache";
}

impl Plugin for Disk {
    const NAME: &'static str = "disk";
    const PROVIDES: &'static [&'static str] = &["disk"];
    type Config = Settings;
    type Needs = ();

    async fn start(ctx: Ctx, (): (), settings: Settings) -> Result<(), Fault> {
        if settings.label == "broken" {
            return Err("no platter".into());
        }
        Ok(ctx.provide(Arc::new(Disk(settings))).map(drop)?)
    }
}

impl Plugin for Cache {
    const NAME: &'static str = "cache";
    const PROVIDES: &'static [&'static str] = &["cache"];
    type Config = ();
    type Needs = Use<Disk>;

    async fn start(ctx: Ctx, disk: Use<Disk>, (): ()) -> Result<(), Fault> {
        ctx.defer(&format!("{} {}", disk.0.label, disk.0.size), async { Ok(()) })?;
        Ok(ctx.provide(Arc::new(Cache)).map(drop)?)
    }
}

impl Plugin for Loop {
    const NAME: &'static str = "loop";
    const PROVIDES: &'static [&'static str] = &["disk"];
    type Config = ();
    type Needs = Use<Cache>;

    async fn start(_: Ctx, _: Use<Cache>, (): ()) -> Result<(), Fault> {
        Err("a cycle is refused before any start".into())
    }
}

const BASE: &str = "- insert:\n  - {id: cache, name: cache}\n  - {id: disk, name: disk, config: {size: 1, label: a}}";

fn catalog() -> Catalog {
    let dialect = Dialect {
        prefix: "@old/",
        inert_keys: &[("disk", &["spin"])],
        inert_plugins: &["extra"],
        setting_sections: &[],
    };
    Catalog::default().with::<Disk>().with::<Cache>().with::<Loop>().speaking(dialect)
}

fn plan(patch: &str) -> Result<Plan, String> {
    let mut launch = Launch::new("test", "/home".into(), "/work".into());
    launch.env.extend([("WHO".into(), "me".into()), ("SIZE".into(), "7".into())]);
    launch.args = vec!["--tag".into(), "x".into()];
    let layers = [
        Layer::parse("base", BASE).unwrap(),
        Layer::parse("p.yml", patch).map_err(|e| e.to_string())?,
    ];
    let tree = compose(&catalog(), &layers).map_err(|e| e.to_string())?;
    tree.plan(&catalog(), &launch).map_err(|e| e.to_string())
}

/// The disk's label and size, as the last cache row saw them.
async fn seen(patch: &str) -> String {
    let kernel = Kernel::new(Options::default());
    plan(patch).unwrap().mount(kernel.ctx()).await.unwrap();
    let mut caches = kernel.dump().fibers.into_iter().filter(|fiber| fiber.row.ends_with("cache"));
    caches.next_back().unwrap().effects.remove(0)
}

#[tokio::test]
async fn config_replaces_and_merge_keeps() {
    assert_eq!(seen("- {id: disk, config: {size: 2}}").await, " 2");
    assert_eq!(seen("- {id: disk, merge: {size: 2}}").await, "a 2");
    assert_eq!(
        seen("\u{feff}- id: disk\r\n\r\n  name: '@old/disk'\r\n  merge: {size: 3}\r\n").await,
        "a 3"
    );
}

#[tokio::test]
async fn computed_forms_and_simple_js_are_resolved() {
    for (label, expected) in [
        ("{$env: WHO}", "me"),
        ("{$env: NOBODY, default: {$arg: tag}}", "x"),
        ("{$home: logs}", "/home/logs"),
        ("{$match: {$env: WHO}, cases: {me: mine}, default: other}", "mine"),
        ("{$match: {$os: plan9}, cases: {true: odd}, default: usual}", "usual"),
        ("!!js process.env.WHO", "me"),
        ("!!js process.env.NOBODY ?? 'else'", "else"),
        ("!!js '`Bearer ${process.env.WHO}`'", "Bearer me"),
        ("!!js process.cwd()", "/work"),
        ("!!js dshHomePath('a', 'b')", "/home/a/b"),
        ("'!!js stays text' # !!js", "!!js stays text"),
    ] {
        let patch = format!(
            "- id: disk\n  config:\n    size: {{$env: SIZE, default: 0}}\n    label: {label}"
        );
        assert_eq!(seen(&patch).await, format!("{expected} 7"));
    }
}

#[tokio::test]
async fn a_group_isolates_its_rows_and_disables_them_together() {
    let group = "- insert:\n  - {id: g, group: true, isolate: {disk: true, cache: true}, config: [{id: far-cache, name: cache}]}\n\
                 - {id: g, insert: [{id: far, name: disk, config: {label: far}}]}\n";
    assert_eq!(seen(group).await, "far 0");
    assert_eq!(seen(&format!("{group}- {{id: g, disabled: true}}")).await, "a 1");
}

#[test]
fn a_bad_patch_names_its_file_line_and_field() {
    for (patch, start) in [
        ("# nothing", "p.yml:1: the file is empty"),
        ("id: disk", "p.yml:1: a patch must be a list"),
        ("- id: disk\n  config: [open", "p.yml:3: not valid YAML"),
        (
            "- id: disk\n  Disabled: true",
            "p.yml:2: unknown key `Disabled`; did you mean `disabled`?",
        ),
        (
            "- id: disk\n  disabled: maybe",
            "p.yml:2: row `disk`, `disabled`: expected true or false",
        ),
        (
            "- id: disk\n  config:\n    label: x\n    size: big",
            "p.yml:4: row `disk`, `config.size`: invalid type",
        ),
        (
            "- id: disk\n  merge:\n    sise: 1\n- {id: disk}",
            "p.yml:3: row `disk`, `config.sise`: unknown field",
        ),
        (
            "- id: cache\n  config:\n    a: 1",
            "p.yml:3: row `cache`, `config.a`: this plugin has no settings",
        ),
        ("- id: disk\n  config:\n    size: !!js 1 + 1", "p.yml:3: `!!js 1 + 1` is code"),
        ("- id: disk\n  name: cache", "p.yml:2: row `disk` runs `disk`, not `cache`"),
        (
            "- insert:\n  - id: x\n    name: dissk",
            "p.yml:3: row `x`: there is no plugin `dissk`; did you mean",
        ),
        (
            "- insert: [{id: x, name: '@old/guard'}]",
            "p.yml:1: row `x`: there is no plugin `@old/guard`, which may",
        ),
        ("- insert: [{id: x, name: disk}]", "p.yml:1: `disk` is provided by both `disk` and `x`"),
        (
            "\n- {id: disk, disabled: true}",
            "p.yml:2: row `cache` needs the `disk` service of row `disk`",
        ),
        (
            "- {id: disk, disabled: true}\n- insert: [{name: loop}]",
            "base:2: rows `cache`, `loop` wait for each",
        ),
        (&"[".repeat(100_000), "p.yml: more than 1000 brackets"),
    ] {
        let message = plan(patch).err().unwrap();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn what_means_nothing_here_is_a_warning() {
    let patch = "- {id: dsik}\n- {id: disk, inject: [], merge: {spin: 1}}\n- insert: [{id: x, name: '@old/extra'}]";
    let warnings: Vec<_> = plan(patch).unwrap().warnings.iter().map(ToString::to_string).collect();
    assert_eq!(
        warnings,
        [
            "p.yml:1: there is no row `dsik` to patch; did you mean `disk`?",
            "p.yml:2: row `disk`: `inject` means nothing here and is ignored",
            "p.yml:2: row `disk`, `config.spin`: means nothing here and is ignored",
            "p.yml:3: row `x`: there is no plugin `@old/extra`, so it is skipped",
        ]
    );
}

#[tokio::test]
async fn a_failed_row_stops_the_boot_unless_it_is_optional() {
    let (kernel, broken) =
        (Kernel::new(Options::default()), "- {id: disk, merge: {label: broken}}\n");
    let problems = plan(broken).unwrap().mount(kernel.ctx()).await.err().unwrap();
    assert_eq!(problems.to_string(), "p.yml:1: row `disk` failed to start: no platter");
    assert_eq!(kernel.dump().fibers.len(), 1);

    let optional =
        format!("{broken}- {{id: disk, optional: true}}\n- {{id: cache, optional: true}}");
    assert_eq!(plan(&optional).unwrap().mount(kernel.ctx()).await.unwrap().laggards().len(), 2);
}

fn patches() -> impl Strategy<Value = Vec<String>> {
    let id = || prop::sample::select(vec!["disk", "cache", "a", "b"]);
    let patch = prop_oneof![
        (id(), 0..9).prop_map(|(id, n)| format!("{{id: {id}, config: {{k{n}: {n}}}}}")),
        (id(), 1..9).prop_map(|(id, n)| format!("{{id: {id}, merge: {{k{n}: {n}, k0: null}}}}")),
        (id(), any::<bool>()).prop_map(|(id, off)| format!("{{id: {id}, disabled: {off}}}")),
        (id(), "[ab]|[c-z]{6}")
            .prop_map(|(at, id)| format!("{{before: {at}, insert: [{{id: {id}, name: x}}]}}")),
    ];
    prop::collection::vec(patch, 0..6)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn two_layers_equal_their_concatenation(a in patches(), b in patches()) {
        let layer = |patches: &[String]| Layer::parse("p", &format!("[{}]", patches.join(","))).unwrap();
        let base = Layer::parse("base", BASE).unwrap();
        let dump = |layers: &[Layer]| compose(&catalog(), layers).ok().map(|tree| tree.to_yaml().unwrap());
        prop_assert_eq!(dump(&[base.clone(), layer(&a), layer(&b)]), dump(&[base, layer(&[a, b].concat())]));
    }

    #[test]
    fn no_text_panics_the_loader(text in r"(- |id|insert|config|: |\[|\]|\{|\}|!!js |\$env|&a |\*a|<<|`|'|,|\n|  |\PC){0,30}") {
        prop_assert!(plan(&text).err().is_none_or(|message| message.starts_with("p.yml")));
    }
}
