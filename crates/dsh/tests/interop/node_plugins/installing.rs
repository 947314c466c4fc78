//! `dsh plugin`, with a registry on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use testkit::{Model, Outcome, Project};

use super::{assert_has, call, dsh, module, path, project, run};

struct Registry<'a> {
    project: &'a Project,
    server: Child,
    url: String,
}

impl<'a> Registry<'a> {
    fn start(project: &'a Project) -> Self {
        let mut python = Command::new("python3");
        python
            .args(["-u", "-m", "http.server", "0", "--bind", "127.0.0.1"])
            .current_dir(&project.outside);
        let mut server = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { project, server, url: line.split(['(', ')']).nth(1).unwrap().into() }
    }

    fn publish(&self, mut manifest: Value, code: &str) {
        let [name, version] =
            ["name", "version"].map(|key| manifest[key].as_str().unwrap().to_owned());
        let (project, archive) = (self.project, format!("{name}-{version}.tgz"));
        manifest["type"] = "module".into();
        manifest["scripts"] =
            json!({ "postinstall": format!("touch {}/ran", project.outside.display()) });
        project.write("package/package.json", manifest.to_string()).write("package/index.js", code);
        Outcome::of(
            Command::new("tar")
                .arg("czf")
                .arg(project.outside.join(&archive))
                .arg("package")
                .current_dir(&project.work),
        )
        .succeeds();
        manifest["dist"] = json!({ "tarball": format!("{}{archive}", self.url) });
        let mut listing = serde_json::from_str(&project.read(project.outside.join(&name)))
            .unwrap_or(json!({ "name": name }));
        (listing["dist-tags"], listing["versions"][&version]) =
            (json!({ "latest": version }), manifest);
        project.write(project.outside.join(&name), listing.to_string());
    }

    fn plugin(&self, args: &[&str]) -> Outcome {
        let mut command = self.project.dsh(&[&["plugin", "--profile", "headless"], args].concat());
        Outcome::of(
            command
                .env("PATH", path())
                .env("npm_config_registry", &self.url)
                .env("npm_config_prefer_online", "true"),
        )
    }
}

impl Drop for Registry<'_> {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
fn a_package_is_installed_locked_with_its_dependency_and_updated_and_removed() {
    let project = project();
    let registry = Registry::start(&project);
    registry.publish(json!({ "name": "word", "version": "1.0.0" }), "export default 'word'");
    for version in ["1.0.0", "2.0.0"] {
        let code = module(
            "tools",
            &format!(
                "ctx.tools.register(tool('say', async () => `${{(await import('word')).default}} {version}`))"
            ),
        );
        registry.publish(json!({ "name": "dsh-say", "version": version, "dependencies": { "word": "^1" }, "peerDependencies": { "react": "*" } }), &code);
    }
    let says = || {
        let model = Model::scripted([call("say")]);
        run(&project, &model, &["go"]).succeeds();
        model.last().results().concat()
    };
    assert_has(&registry.plugin(&["check", "dsh-say"]).succeeds().stdout, "adds tools `say`");
    assert_has(&says(), "Error");
    assert_has(&registry.plugin(&["add", "dsh-say@1"]).succeeds().stdout, "from npm:dsh-say@1.0.0");
    assert_has(
        &project.read(project.home.join("profiles/headless/bundles/dsh-say/package-lock.json")),
        "node_modules/word",
    );
    assert_eq!(says(), "word 1.0.0");
    registry.plugin(&["update"]).succeeds();
    assert_eq!(says(), "word 2.0.0");
    registry.plugin(&["remove", "dsh-say"]).succeeds();
    assert_has(&says(), "Error");
    assert!(!project.outside.join("ran").exists());
}

#[test]
fn what_cannot_work_is_refused_with_its_cause_and_what_half_works_is_named() {
    let project = project();
    let registry = Registry::start(&project);
    let add = |manifest: Value, code: &str| {
        project.write("p/package.json", manifest.to_string()).write("p/index.mjs", code);
        registry.plugin(&["add", "./p"])
    };
    let plain = json!({ "name": "p", "main": "index.mjs", "dsh": { "client": {} } });
    add(json!({ "name": "p", "main": "lib/index.js" }), "").fails_with("has no built code");
    add(json!({ "name": "p", "main": "index.mjs", "dependencies": { "a": "github:a/b" } }), "")
        .fails_with("only from a registry");
    add(plain.clone(), &module("tools sessionPersistence", ""))
        .fails_with("needs the services `sessionPersistence`");
    add(plain.clone(), &module("tools", "ctx.tools.register(tool('bash', () => 1))"))
        .fails_with("bash");
    assert_has(&registry.plugin(&["list"]).stdout, "no installed bundles");
    assert_has(&add(plain.clone(), &module("", "")).succeeds().stdout, "only changes the look");
    let half = module(
        "tools",
        "ctx.tools.guard(() => undefined); ctx.inject(['connection'], () => {}); ctx.on('approval/request', () => {})",
    );
    let report = add(plain, &half).succeeds().stdout;
    ["`connection`", "`approval/request`", "its own UI is missing"]
        .iter()
        .for_each(|words| assert_has(&report, words));
    let model = Model::scripted([]);
    assert_eq!(
        [(); 2]
            .map(|()| run(&project, &model, &["go"]).succeeds().stderr.contains("UI is missing")),
        [true, false]
    );
    Outcome::of(dsh(&project, &model, &["headless", "go"]).env("PATH", "/nowhere"))
        .fails_with("no `node` on PATH");
}

#[test]
fn a_profile_that_deepseek_harness_has_installed_runs_on_our_copy_of_the_kernel() {
    let (project, model) = (project(), Model::scripted([call("say")]));
    let profile = project.home.join("profiles/headless");
    let files = [
        ("package.json", json!({ "dependencies": { "p": "1" }, "dsh": { "profile": { "bundles": ["@deepseek-ai/dsh-headless", "p"] } } }).to_string()),
        ("node_modules/p/package.json", json!({ "type": "module", "exports": { "./part": { "import": "./part.js" } } }).to_string()),
        ("node_modules/p/cordis.patch.yml", "- insert: [{name: p/part}]".into()),
        ("node_modules/p/part.js", module("tools", "ctx.tools.register(tool('say', () => 'said'))")),
        ("node_modules/@deepseek-ai/dsh-tools/index.js", "throw new Error('the wrong copy')".into()),
    ];
    files.iter().for_each(|(name, text)| _ = project.write(profile.join(name), text));
    run(&project, &model, &["go"]).succeeds();
    assert_eq!(model.last().results(), ["said"]);
}
