//! What cannot work is refused at its field, in plain words and in the user's language.

use serde_json::{Value, json};
use testkit::{Model, Outcome, Site};

use super::{assert_has, finished, site};
use crate::project;

/// The answer to `form`, which is already encoded, for a browser that speaks `lang`.
fn post_in(lang: &str, site: &Site, path: &str, form: &str) -> Value {
    let head = site.head("POST", path);
    let head = format!("{head}\r\nAccept: application/json\r\nAccept-Language: {lang}");
    site.send(&head, form.as_bytes()).json()
}

#[test]
fn a_value_that_cannot_work_is_refused_at_its_field() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let values = [
        ("agent-presets", "config.default", "none"),
        ("agent-default-model", "config.provider", "none"),
        ("budget", "config.maxUsd", "-1"),
        ("llm-deepseek", "config.baseURL", "ftp://a.test"),
        ("compaction-basic", "config.thresholdRatio", "0.02"),
    ];
    let answers = values.map(|(row, field, value)| {
        let answer = site.post(&format!("/x/row?row={row}"), &[(field, value)]);
        (answer.status, answer.json()["field"].take())
    });
    assert_eq!(answers, values.map(|(_, field, _)| (400, json!(field))));
    let provider = [("id", "a"), ("api", "openai-completions"), ("url", "ftp://a.test")];
    assert_eq!(site.post("/x/provider", &provider).json()["field"], "url");
    assert!(!project.home.join("cordis.patch.yml").exists());
}

#[test]
fn config_set_refuses_such_a_value_too() {
    let project = project();
    let args = ["config", "set", "compaction-basic.thresholdRatio", "0.02"];
    Outcome::of(&mut project.dsh(&args)).fails_with("from 0.1 to 1");
    assert!(!project.home.join("cordis.patch.yml").exists());
}

#[test]
fn an_error_names_its_field_in_plain_words_in_both_languages() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(project.write("empty/a", ""), &model);
    let manage = format!("{}/-/manage", finished(&site, "go"));
    let cases = [
        ("/x/row?row=tool-todo", "config.maxItems=many", "Give a whole number of 0 or more."),
        ("/x/row?row=compaction-basic", "config.thresholdRatio=2", "Give a number from 0.1 to 1."),
        ("/x/row?row=budget", "config.maxUsd=-1", "This cannot be used: give an amount"),
        ("/x/row?row=approval", "config.rules=a:+[b", "This is not valid YAML"),
        ("/x/row?row=approval", "config.rules=a:+b", "This cannot be used: `config.rules.a`"),
        (
            "/x/row?row=approval",
            "config.rules=a:+b&config.policy=ask",
            "This cannot be used: `config.rules.a`",
        ),
        ("/x/default-model", "model=bare", "Write the model as PROVIDER/NAME."),
        ("/x/key?provider=deepseek-official", "key=two+words", "A key is one word"),
        ("/x/preset?do=copy&original=minimal", "name=standard", "There is a preset of this name"),
        ("/x/bundle?do=check", "source=./none", "Nothing is there."),
        ("/x/bundle?do=check", "source=./empty", "This cannot be used: empty is not added"),
        ("/workspaces?do=add", "path=/dev/null", "/dev/null is not a folder."),
        (&format!("{manage}?do=rename"), "title=+", "Give a title."),
    ];
    for (path, form, words) in cases {
        let [english, chinese] = ["en", "zh"].map(|lang| post_in(lang, &site, path, form));
        let field = form.split('=').next().unwrap();
        assert_eq!([&english["field"], &chinese["field"]], [field; 2], "{english}");
        assert!(english["error"].as_str().unwrap().starts_with(words), "{english}");
        assert!(!chinese["error"].as_str().unwrap().is_ascii(), "{chinese}");
    }
}

#[test]
fn an_error_with_no_field_is_in_both_languages_too() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(project.patch("- {id: rewind, disabled: true}"), &model);
    let cases = [
        ("/s/none", "text=go", "There is no such session."),
        ("/x/none", "", "There is no such page."),
        ("/x/row?row=none", "", "There is no such row."),
        ("/x/discover?provider=none", "", "There is no such provider."),
        ("/x/bundle?do=update", "name=none", "That has failed: "),
    ];
    for (path, form, words) in cases {
        let [english, chinese] = ["en", "zh"].map(|lang| post_in(lang, &site, path, form));
        let [english, chinese] = [&english, &chinese].map(|it| it["error"].as_str().unwrap());
        assert!(english.starts_with(words) && !english.contains("dsh: "), "{english}");
        assert!(!chinese.is_ascii(), "{chinese}");
    }
    let changes = format!("{}/panel/changes", finished(&site, "go"));
    assert_has(&site.get(&changes).body, &["This needs the row rewind."]);
}

#[test]
fn a_field_that_is_missing_is_named_and_not_taken_for_empty() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let rename = format!("/workspaces?do=rename&path={}", project.work.display());
    for (path, field) in
        [(&*rename, "name"), ("/x/default-permission", "preset"), ("/x/preset", "do")]
    {
        assert_has(&site.post(path, &[]).body, &[&format!("missing field `{field}`")]);
    }
}
