//! Each rule passes a sound workspace, and names the crate that breaks it and the fix.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::process::Command;

const README: &str = "# x\n\n## Model Experience\n\nNone.\n\n## KV Cache effect\n\n`none`.\n\n## Known Limitations\n\n- Few.\n";
const INVARIANT: &str = "struct Even;\nimpl Even {\n    const ID: &str = \"x/even\";\n}\n";
const FIRING_TEST: &str = "#[cfg(test)]\nfn fires_on_one() { assert!(Even::fails(1)) }\n";

struct Workspace(tempfile::TempDir);

impl Workspace {
    fn sound() -> Self {
        let workspace = Self(tempfile::tempdir().unwrap());
        workspace.write("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]");
        workspace.write("deny.toml", include_str!("../../deny.toml"));
        workspace.add("seam", "definition", &[]).add("disk", "provider", &["seam"]).add(
            "tool",
            "consumer",
            &["seam"],
        );
        workspace.add("app", "assembly", &["disk", "tool"]);
        workspace
    }

    fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    fn add(&self, name: &str, role: &str, links: &[&str]) -> &Self {
        let links: String =
            links.iter().map(|link| format!("{link} = {{ path = \"../{link}\" }}\n")).collect();
        let package = format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\nlicense = \"MIT\""
        );
        let metadata = format!("[package.metadata.dsh]\nrole = \"{role}\"\nkv-cache = \"none\"");
        let reason = format!(
            "//! No runtime invariant: {name} is a fixture, and has no state of any kind.\n"
        );
        self.write(
            &format!("crates/{name}/Cargo.toml"),
            &format!("{package}\n{metadata}\n[dependencies]\n{links}"),
        )
        .write(&format!("crates/{name}/src/lib.rs"), "mod invariant;")
        .write(&format!("crates/{name}/src/invariant.rs"), &reason)
        .write(&format!("crates/{name}/README.md"), README)
    }

    fn verify(&self, rule: &str) -> (bool, String) {
        let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
        let output = xtask
            .args(["verify", rule, "--root"])
            .arg(self.0.path())
            .env_remove("CARGO_TARGET_DIR")
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    }
}

#[track_caller]
fn assert_caught(rule: &str, damage: impl Fn(&Workspace) -> &Workspace, words: &str) {
    let workspace = Workspace::sound();
    assert_eq!(workspace.verify(rule), (true, format!("ok   {rule}\n")));
    let (passed, report) = damage(&workspace).verify(rule);
    assert!(!passed && report.contains(words), "{report}");
}

#[test]
fn roles_depend_only_on_what_they_may() {
    assert_caught(
        "roles",
        |w| w.add("tool", "consumer", &["disk"]),
        "tool: a consumer cannot depend on the provider `disk`; move",
    );
    assert_caught(
        "roles",
        |w| w.add("base", "foundation", &["seam"]),
        "base: a foundation cannot depend on the definition",
    );
    assert_caught(
        "roles",
        |w| w.add("kit", "test", &[]).add("app", "assembly", &["kit"]),
        "move it to [dev-dependencies]",
    );
    assert_caught(
        "roles",
        |w| w.add("dsh-boot", "assembly", &["tool"]),
        "dsh-boot names no plugin",
    );
    assert_caught(
        "roles",
        |w| w.add("base", "foundation", &[]).add("kernel", "foundation", &["base"]),
        "the kernel links no",
    );
    assert_caught("roles", |w| w.add("odd", "helper", &[]), "odd: set `role`");
}

#[test]
fn a_seam_runs_nothing_and_a_host_opens_no_session() {
    let plugin = "impl Plugin for Table {}";
    assert_caught("roles", |w| w.write("crates/seam/src/run.rs", plugin), "seam: a definition");
    for way in ["sessions\n.resume(id)", "agents.launch(it)"] {
        let host = format!("impl Host for Face {{ fn run() {{ {way} }} }}");
        let words = "use `seam_client::Client`";
        assert_caught("roles", |w| w.write("crates/tool/src/face.rs", &host), words);
    }
}

#[test]
fn a_consumer_cannot_go_around_the_seams() {
    assert_caught(
        "seams",
        |w| w.write("crates/tool/src/run.rs", "use std::fs;"),
        "tool: src/run.rs uses `std::fs`",
    );
}

#[test]
fn a_plugin_must_be_in_a_catalog() {
    let plugin = "impl Plugin for Saw {}";
    assert_caught(
        "catalog",
        |w| w.write("crates/tool/src/saw.rs", plugin),
        "add `.with::<tool::Saw>()`",
    );
}

#[test]
fn an_invariant_must_run_and_be_seen_to_fire() {
    let file = "crates/tool/src/invariant.rs";
    assert_caught("invariants", |w| w.write(file, ""), "tool: add src/invariant.rs");
    assert_caught(
        "invariants",
        |w| w.write(file, "//! No runtime invariant: not needed."),
        "is not specific",
    );
    let borrowed = "//! No runtime invariant: disk is a fixture, and has no state of any kind.";
    assert_caught("invariants", |w| w.write(file, borrowed), "tool: the reason");
    assert_caught("invariants", |w| w.write(file, "fn nothing() {}"), "has no invariant");
    assert_caught("invariants", |w| w.write(file, INVARIANT), "`Even` is never seen to fire");
    assert_caught(
        "invariants",
        |w| w.write(file, &[INVARIANT, FIRING_TEST].concat()),
        "`Even` never runs",
    );
}

#[test]
fn a_readme_has_its_sections_and_the_declared_class() {
    let file = "crates/tool/README.md";
    assert_caught(
        "readme",
        |w| w.write(file, &README.replace("- Few.", "")),
        "tool: add a section `## Known Limitations`",
    );
    assert_caught(
        "readme",
        |w| w.write(file, &README.replace("`none`", "`prefix`")),
        "with `none`",
    );
}

#[test]
fn the_kv_cache_test_must_run_and_pass() {
    let (workspace, file) = (Workspace::sound(), "crates/app/tests/it.rs");
    let verdict = |test| workspace.write(file, test).verify("kv-cache");
    assert!(verdict("mod kv_cache { #[test] fn holds() {} }").0);
    assert!(verdict("").1.contains("no kv_cache test ran"));
    let (passed, report) =
        verdict("mod kv_cache { #[test] fn holds() { panic!(\"tool is a prefix\") } }");
    assert!(!passed && report.contains("tool is a prefix"), "{report}");
}

#[cfg(feature = "with-cargo-deny")]
#[test]
fn banned_crates_and_licences_are_refused() {
    assert_caught("deny", |w| w.add("openssl-sys", "foundation", &[]), "explicitly banned");
    let copyleft = "[package]\nname = \"disk\"\nversion = \"0.1.0\"\nlicense = \"GPL-3.0-only\"";
    assert_caught("deny", |w| w.write("crates/disk/Cargo.toml", copyleft), "GPL-3.0-only");
}
