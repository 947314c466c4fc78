//! Real package managers in the default sandbox, as an ordinary user. Each installs a package from
//! a registry on loopback, and tests a small project that uses it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::json;
use testkit::{Model, Outcome, tool};

use crate::{installed, project};

const REGISTRY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/registry.py");
const NODE_PROJECT: &str = r#"echo '{"name":"app","scripts":{"test":"node --test"}}' > package.json
echo 'require("assert").equal(require("walrus"), 42)' > a.test.js"#;
const PYTHON_TEST: &str = "printf 'import unittest, walrus\nclass T(unittest.TestCase):\n def test(self): assert walrus.ANSWER == 42\n' > test_a.py";
const POM: &str = include_str!("pom.xml");

struct Registry(Child);

impl Drop for Registry {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn works(script: &str) {
    works_with("[]", script);
    // With a protected name that is missing, dsh makes each new file on the program's behalf.
    works_with("- {id: sandbox-policy, merge: {protected: [NOTICE]}}", script);
}

fn works_with(patch: &str, script: &str) {
    let project = project();
    project.patch(patch);
    let mut serve = Command::new("python3");
    serve.arg(REGISTRY).arg(&project.outside).arg(&project.user_home).stdout(Stdio::piped());
    let mut registry = Registry(serve.spawn().unwrap());
    BufReader::new(registry.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();

    let command = format!("set -e\n{{ {script}\n}} 2>&1\necho PASSED");
    let model = Model::scripted([tool(
        "bash",
        json!({ "description": "d", "command": command, "timeoutMs": 300_000 }),
    )]);
    let mut dsh = project.headless(&model, &["go"]);
    dsh.env("PATH", format!("{}:/usr/bin:/bin", installed("tools/bin").display()));
    if rustix::process::geteuid().is_root() {
        const NOBODY: u32 = 65534;
        Outcome::of(
            Command::new("chown").args(["-R", "65534:65534"]).arg(project.work.parent().unwrap()),
        )
        .succeeds();
        std::os::unix::process::CommandExt::uid(&mut dsh, NOBODY);
        std::os::unix::process::CommandExt::gid(&mut dsh, NOBODY);
    }
    assert_eq!(Outcome::of(&mut dsh).succeeds().stderr, "");
    let result = model.last().results().remove(0);
    assert!(result.lines().any(|it| it == "PASSED") && !result.contains("[sandbox"), "{result}");
    assert!(project.logged("approval/asked").is_empty());
}

#[test]
fn pip() {
    works(&format!(
        "python3 -m venv .venv; .venv/bin/pip install walrus; {PYTHON_TEST}; .venv/bin/python -m unittest"
    ));
}

#[test]
fn uv() {
    works(&format!(
        "uv init --bare --name app; uv add walrus; {PYTHON_TEST}; uv run python -m unittest"
    ));
}

#[test]
fn npm() {
    works(&format!(
        "{NODE_PROJECT}; npm install walrus; npm test; npx --yes --package walrus@1 -c true"
    ));
}

#[test]
fn pnpm() {
    works(&format!("{NODE_PROJECT}; pnpm add walrus; pnpm test"));
}

#[test]
fn cargo() {
    let test = "#[test] fn t() { assert_eq!(walrus::ANSWER, 42) }";
    works(&format!(
        "cargo init --lib --name app; echo 'walrus = \"1\"' >> Cargo.toml; echo '{test}' > src/lib.rs; cargo test"
    ));
}

#[test]
fn go() {
    let test = r#"package app; import ("testing"; "example.com/walrus"); func TestA(t *testing.T) { if walrus.Answer != 42 { t.Fail() } }"#;
    works(&format!(
        "go mod init app; echo '{test}' > a_test.go; go get example.com/walrus@v1.0.0; go test"
    ));
}

#[test]
fn maven() {
    let test = r#"public class ATest { @org.junit.Test public void t() throws Exception { java.io.File.createTempFile("app", ""); org.junit.Assert.assertEquals(42, App.answer()); } }"#;
    let app = r#"class App { static int answer() { return new java.util.Scanner(App.class.getResourceAsStream("/answer")).nextInt(); } }"#;
    // Java finds the home in the user database, and not in the variable.
    works(&format!(
        "mkdir -p src/main/java src/test/java; echo '{POM}' > pom.xml
         echo '{app}' > src/main/java/App.java; echo '{test}' > src/test/java/ATest.java
         mvn -B -Duser.home=$HOME install
         grep 'Tests run: 1, Failures: 0, Errors: 0' target/surefire-reports/ATest.txt
         test -s $HOME/.m2/repository/example/app/1/app-1.jar"
    ));
}
