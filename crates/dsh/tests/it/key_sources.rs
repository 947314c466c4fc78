//! Keys from a command or a sign-in, and the check that tries one out.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use base64::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use testkit::{API_KEY, Model, Outcome, Reply, Wire, bash, tool};

use crate::model_catalog::moved;
use crate::{assert_has, project};

#[test]
fn a_command_gives_the_key_once_and_again_after_a_401() {
    let model = Model::scripted([bash("true"), Reply::error(401, "expired")]);
    let command = "echo >> runs; printf 'token-%s\\r\\nnote' $(wc -l < runs)";
    let project = moved("mine", &model, json!({ "apiKeyCommand": command }));
    project.run(&model, &["--model", "mine/m", "go"]).succeeds();
    let sent =
        Vec::from_iter(model.requests().iter().map(|it| it.headers["authorization"].clone()));
    assert_eq!(sent, ["Bearer token-1", "Bearer token-1", "Bearer token-2"]);
    assert!(!project.work.join("runs").exists());
}

#[test]
fn a_command_that_gives_no_key_is_named_and_nothing_is_sent() {
    let model = Model::scripted([]);
    for (command, words) in [
        ("echo locked >&2; exit 3", "locked"),
        ("true", "print the key alone"),
        ("yes", "apiKeyCommand"),
    ] {
        moved("mine", &model, json!({ "apiKeyCommand": command }))
            .run(&model, &["--model", "mine/m", "go"])
            .fails_with(words);
    }
    assert!(model.requests().is_empty());
}

#[test]
fn signing_in_to_openrouter_stores_the_key_that_the_code_buys() {
    let (project, model) = (
        project(),
        Model::scripted([Reply { raw: Some(r#"{"key":"sk-bought"}"#.into()), ..Reply::default() }]),
    );
    let mut login = project.dsh(&["auth", "login", "openrouter"]);
    login
        .env("OPENROUTER_BASE_URL", model.url() + "/api/v1")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = login.spawn().unwrap();
    let page = BufReader::new(child.stderr.as_mut().unwrap())
        .lines()
        .map(Result::unwrap)
        .find(|line| line.starts_with("http"))
        .unwrap();
    let page = url::Url::parse(&page).unwrap();
    let asked = std::collections::HashMap::<_, _>::from_iter(page.query_pairs());
    let callback = url::Url::parse(&asked["callback_url"]).unwrap();
    for (path, status) in [
        ("/callback/guess?code=wrong".into(), "404"),
        (format!("{}?code=right", callback.path()), "200"),
    ] {
        let (mut socket, mut answer) = (
            std::net::TcpStream::connect(("127.0.0.1", callback.port().unwrap())).unwrap(),
            String::new(),
        );
        write!(socket, "GET {path} HTTP/1.1\r\n\r\n").unwrap();
        socket.read_to_string(&mut answer).unwrap();
        assert_has(&answer, status);
    }
    assert_eq!(Outcome::awaiting(child).succeeds().stdout, "Stored OPENROUTER_API_KEY.\n");
    let request = model.last();
    assert_eq!(
        (page.path(), &*request.path, &request.body["code"]),
        ("/auth", "/api/v1/auth/keys", &json!("right"))
    );
    assert_eq!(
        BASE64_URL_SAFE_NO_PAD
            .encode(Sha256::digest(request.body["code_verifier"].as_str().unwrap())),
        asked["code_challenge"]
    );
    assert_has(&project.read(project.home.join(".credentials.yaml")), "sk-bought");
    Outcome::of(&mut project.dsh(&["auth", "login", "openai"])).fails_with("dsh auth set");
}

fn live(wire: Wire, script: impl IntoIterator<Item = Reply>) -> (Outcome, Value) {
    let (project, model) = (project(), Model::scripted(script));
    let outcome = Outcome::of(
        &mut project.patch(&model.patch(wire)).with_model(&model, &["doctor", "--json", "--live"]),
    );
    model.requests();
    let findings = outcome.events()[0]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["area"].as_str().unwrap().to_owned(), it["health"].clone()))
        .collect();
    (outcome, findings)
}

#[test]
fn the_live_check_says_what_works_and_shows_no_key() {
    for wire in Wire::ALL {
        let (_, health) = live(
            wire,
            [
                tool("get_stock", json!({ "item": "bolts" })),
                Reply::saying("7,319"),
                Reply::saying("Blue"),
            ],
        );
        let found = ["model", "tools", "steps", "cache", "image"].map(|area| health[area].clone());
        assert_eq!(found, ["fine", "fine", "fine", "fine", "weak"], "{wire:?}");
    }
    assert_eq!(live(Wire::Chat, []).1["tools"], "broken");
    let (outcome, health) = live(Wire::Chat, [Reply::error(401, &format!("bad key {API_KEY}"))]);
    assert_eq!([&health["model"], &health["tools"]], [&json!("broken"), &Value::Null]);
    assert!(outcome.stdout.contains("bad key") && !outcome.stdout.contains(API_KEY));
}
