//! A home that DeepSeek Harness has been used in.

use serde_json::json;
use testkit::{Model, Outcome};

use crate::{assert_has, project};

#[test]
fn its_settings_file_chooses_the_model_until_a_setting_of_ours_outranks_it() {
    let (project, local, usual) = (project(), Model::scripted([]), Model::scripted([]));
    let settings = format!(
        "\u{feff}llm-pi-ai:\r\n  providers:\r\n    desk: {{baseURL: '{}'}}\r\n\r\nagent-default-model: {{provider: desk, model: m}}\r\nui-theme: {{mode: dark}}\r\n",
        local.url()
    );
    let file = project.home.join("settings.yaml");
    assert_eq!(project.write(&file, &settings).run(&usual, &["go"]).succeeds().stderr, "");
    assert_eq!((local.requests().len(), usual.requests().len()), (1, 0));
    Outcome::of(&mut project.dsh(&["config", "set", "model", "desk/other"])).succeeds();
    project.run(&usual, &["go"]).succeeds();
    assert_eq!((&local.last().body["model"], project.read(&file)), (&json!("other"), settings));
    project
        .write(&file, "agent-default-model: [")
        .run(&usual, &["go"])
        .fails_with("settings.yaml:");
    assert!(usual.requests().is_empty());
}

#[test]
fn inserting_a_row_that_dsh_ships_adds_to_it_and_drops_no_restriction() {
    let (project, model) = (project(), Model::scripted([testkit::bash("touch a")]));
    project.patch("- {id: approval, merge: {rules: {bash: deny}}}");
    project.write("p.yml", "- insert: [{id: approval, name: '@deepseek-ai/dsh-user-approval', config: {rules: {grep: deny}}}]");
    project.run(&model, &["--patch", "p.yml", "go"]).succeeds();
    assert_has(&model.last().results()[0], "Error");
    assert!(!project.work.join("a").exists());
}

#[test]
fn a_patch_may_chain_fallbacks_and_use_its_keys() {
    let (project, model) = (project(), Model::scripted([]));
    project.patch("- id: attachment-local\n  config: {maxImageBytes: 1000}\n- id: agent-default-model\n  merge:\n    model: !!js process.env.ONE ?? process.env.TWO || 'third'\n");
    for (name, chosen) in [("ONE", "set"), ("TWO", "set"), ("OTHER", "third")] {
        Outcome::of(project.headless(&model, &["go"]).env(name, "set")).succeeds();
        assert_eq!(model.last().body["model"], chosen);
    }
}

#[test]
fn an_unseen_character_and_a_missing_package_are_named() {
    let (project, model) = (project(), Model::scripted([]));
    for (patch, words) in [
        ("- id:\u{a0}tool-todo\n  disabled: true", ":1: this line has a no-break space"),
        ("- id: tool-todo\n\u{3000}disabled: true", "U+3000"),
        ("- id: tool-todo\u{200b}\n  disabled: true", "U+200B"),
        (
            "- insert: [{name: '@acme/dsh-theme/part'}]",
            "`dsh plugin --profile headless add @acme/dsh-theme`",
        ),
    ] {
        project.patch(patch).run(&model, &["go"]).fails_with(words);
    }
    project
        .patch(
            "# a\u{a0}note\n- id: system-prompt\n  merge:\n    personaPrefix: |\n      Bonjour\u{a0}!\n",
        )
        .run(&model, &["go"])
        .succeeds();
}
