//! Where keys come from, `dsh auth` and `dsh models`.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use testkit::{API_KEY, Model, Outcome, Project, Reply, Wire, bash};

use crate::{assert_has, project};

const STORE_V1: &str = include_str!("../fixtures/credentials-v1.yaml");

fn start_set(project: &Project, name: &str, key: &str) -> Child {
    let mut run = project.dsh(&["auth", "set", name]).stdin(Stdio::piped()).spawn().unwrap();
    // A run that refuses its arguments does not read.
    let _ = run.stdin.take().unwrap().write_all(key.as_bytes());
    run
}

fn set(project: &Project, name: &str, key: &str) -> Outcome {
    Outcome::awaiting(start_set(project, name, key))
}

fn dsh(project: &Project, args: &[&str]) -> Outcome {
    Outcome::of(&mut project.dsh(args))
}

#[test]
fn the_environment_outranks_the_env_file_and_that_the_store() {
    let (project, model) = (project(), Model::scripted([]));
    let used = |variable: &str| {
        let outcome =
            Outcome::of(project.headless(&model, &["go"]).env("DEEPSEEK_API_KEY", variable))
                .succeeds();
        (model.last().headers["authorization"].clone(), outcome.stderr.contains("chmod 600"))
    };
    let store = project.home.join(".credentials.yaml");
    project.write(&store, format!("\u{feff}{}", STORE_V1.replace('\n', "\r\n")));
    std::fs::set_permissions(&store, PermissionsExt::from_mode(0o644)).unwrap();
    assert_eq!(used(""), ("Bearer sk-dummy-stored".into(), true));
    project.write(project.home.join(".env"), "\u{feff}# keys\r\n\r\nOTHER=two words\r\nexport DEEPSEEK_API_KEY = \"from-file\" # mine\r\n");
    assert_eq!(used("").0, "Bearer from-file");
    project.write(project.home.join(".env"), "# keys\rDEEPSEEK_API_KEY=old-mac\r");
    assert_eq!(used("").0, "Bearer old-mac");
    assert_eq!(used("from-env\n").0, "Bearer from-env");
}

#[test]
fn a_stored_key_is_used_and_never_shown() {
    let (project, model) =
        (project(), Model::scripted([bash("env"), Reply::error(401, &format!("bad {API_KEY}"))]));
    let store = project.home.join(".credentials.yaml");
    let outcomes = [
        set(&project, "deepseek", &format!("{API_KEY}\r\n")).succeeds(),
        dsh(&project, &["auth", "list"]).succeeds(),
        dsh(&project, &["models", "--json"]).succeeds(),
        dsh(&project, &["headless", "--dump-config"]).succeeds(),
        Outcome::of(project.headless(&model, &["--debug", "go"]).env_remove("DEEPSEEK_API_KEY"))
            .fails_with("AUTH"),
        dsh(&project, &["auth", "set", "openai", API_KEY]).fails_with("leave the key out"),
        dsh(&project, &["auth", "set", API_KEY]).fails_with("name a variable"),
    ];
    assert_eq!(model.last().headers["authorization"], format!("Bearer {API_KEY}"));
    assert!(
        !format!("{outcomes:?} {} {}", project.read(project.log_file()), model.last().raw)
            .contains(API_KEY)
    );
    assert_eq!(outcomes[1].stdout, format!("DEEPSEEK_API_KEY       {}\n", store.display()));
    assert_eq!(project.read(&store), format!("version: 1\nrefs:\n  DEEPSEEK_API_KEY: {API_KEY}\n"));
    assert_eq!(store.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    dsh(&project, &["auth", "remove", "DEEPSEEK_API_KEY"]).succeeds();
    dsh(&project, &["auth", "remove", "deepseek-official"])
        .fails_with("DEEPSEEK_API_KEY is not stored");
    assert_has(&dsh(&project, &["auth", "list"]).stdout, "No key is set");
}

#[test]
fn keys_stored_at_once_are_all_kept_with_what_the_file_had() {
    let (project, store) = (project(), ".credentials.yaml");
    project.write(project.home.join(store), STORE_V1);
    let runs: Vec<_> = (0..6).map(|n| start_set(&project, &format!("KEY_{n}"), "123")).collect();
    runs.into_iter().for_each(|run| drop(Outcome::awaiting(run).succeeds()));
    assert_eq!(dsh(&project, &["auth", "list"]).succeeds().stdout.lines().count(), 7);
    assert_has(&project.read(project.home.join(store)), "records:");
}

#[test]
fn a_bad_file_or_key_is_refused_without_quoting_or_replacing_it() {
    let project = project();
    for (key, words) in
        [("\n", "there is no key"), ("a b", "one word"), (&"x".repeat(20_000), "at most")]
    {
        set(&project, "openai", key).fails_with(words);
    }
    let store = project.home.join(".credentials.yaml");
    for (content, words) in
        [(format!("version: 1\nrefs: {API_KEY}"), "line 2"), ("version: 2".into(), "upgrade dsh")]
    {
        let outcome = set(project.write(&store, &content), "openai", "new").fails_with(words);
        assert!(!outcome.stderr.contains(API_KEY) && project.read(&store) == content);
    }
    project.write(project.home.join(".env"), format!("DEEPSEEK_API_KEY=\"{API_KEY}\n"));
    let outcome =
        Outcome::of(project.headless(&Model::scripted([]), &["go"]).env_remove("DEEPSEEK_API_KEY"));
    assert!(!outcome.fails_with("close every quote").stderr.contains(API_KEY));
}

#[test]
fn a_key_never_follows_a_redirect() {
    for wire in Wire::ALL {
        let other = Model::scripted([]);
        let model = Model::scripted([Reply {
            headers: vec![("location", other.url())],
            ..Reply::error(307, "")
        }]);
        project()
            .patch(&model.patch(wire))
            .run(&model, &["go"])
            .fails_with("redirects, so set the base URL");
        assert!(other.requests().is_empty());
    }
}

#[test]
fn models_lists_what_is_set_up_and_which_key_the_rest_lack() {
    let project = project();
    project.patch("- {id: llm-pi-ai, config: {providers: {mine: {baseURL: 'http://me:secret@127.0.0.1:1/v1', models: [{id: q, contextWindow: 8192}]}}}}");
    let listing =
        Outcome::of(project.dsh(&["models"]).env("ANTHROPIC_API_KEY", API_KEY)).succeeds().stdout;
    let listing = listing.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let (ready, lacking) = listing.split_once("Without a key").unwrap();
    assert_has(ready, "mine/q 8k, price unknown http://127.0.0.1:1/v1\n");
    assert_has(ready, "anthropic/claude-haiku-4-5 200k, $1 in, $5 out");
    assert_has(lacking, "* deepseek-official/deepseek-flash 1M, $");
    assert_has(lacking, "openai/<name> OPENAI_API_KEY\n");
    let models = dsh(&project, &["models", "--json"]).succeeds().events();
    let openai = models.iter().find(|model| model["model"] == "openai/gpt-5").unwrap();
    assert_eq!(
        [&openai["credential"], &openai["obstacle"]["code"]],
        ["OPENAI_API_KEY", "MISSING_CREDENTIAL"]
    );
}

#[test]
fn doctor_says_whether_the_default_model_has_its_key() {
    let project = crate::project();
    let without = testkit::Outcome::of(&mut project.dsh(&["doctor"]));
    assert_eq!(without.code, 1);
    crate::assert_has(&without.stdout, "`dsh auth set deepseek-official`, or set DEEPSEEK_API_KEY");
    let with =
        testkit::Outcome::of(project.dsh(&["doctor"]).env("DEEPSEEK_API_KEY", testkit::API_KEY));
    crate::assert_has(&with.stdout, "ok    keys      the default model deepseek-official/");
}
