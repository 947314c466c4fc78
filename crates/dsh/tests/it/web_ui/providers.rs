//! The user's own providers, their models and their keys.

use serde_json::json;
use testkit::{Model, Reply, Site};

use super::{assert_has, attribute, between, finished, site};
use crate::project;

/// Adds the provider `own`, and makes one of its models the default.
fn add_own(site: &Site, server: &Model) {
    let url = server.url();
    let form = [("id", "own"), ("api", "openai-completions"), ("url", &url), ("key", "sk-own")];
    site.post("/x/provider", &form).succeeds();
    site.post("/x/default-model", &[("model", "own/small")]).succeeds();
}

#[test]
fn a_provider_of_ones_own_is_added_and_becomes_the_default() {
    let (project, model, own) = (project(), Model::scripted([]), Model::scripted([]));
    let site = site(&project, &model);
    add_own(&site, &own);
    finished(&site, "go");
    assert_eq!(
        (&*own.last().headers["authorization"], &own.last().body["model"]),
        ("Bearer sk-own", &json!("small"))
    );
    assert!(!project.read(project.home.join("cordis.patch.yml")).contains("sk-own"));
}

#[test]
fn providers_with_like_names_keep_their_own_keys() {
    let (project, model, servers) =
        (project(), Model::scripted([]), [(); 2].map(|()| Model::scripted([])));
    let (site, names) = (site(&project, &model), ["my-srv", "My-Srv"]);
    for (name, server) in names.iter().zip(&servers) {
        site.post(
            "/x/provider",
            &[
                ("id", name),
                ("api", "openai-completions"),
                ("url", &server.url()),
                ("key", &format!("key-{name}")),
            ],
        )
        .succeeds();
    }
    for (name, server) in names.iter().zip(&servers) {
        site.post("/x/default-model", &[("model", &format!("{name}/m"))]).succeeds();
        finished(&site, "go");
        assert_eq!(server.last().headers["authorization"], format!("Bearer key-{name}"));
    }
}

#[test]
fn a_providers_models_are_found_on_every_wire_and_it_is_edited_and_removed() {
    let (plain, google) =
        (json!({ "data": [{ "id": "tiny" }] }), json!({ "models": [{ "name": "models/tiny" }] }));
    let ollama = json!({ "models": [{ "name": "tiny" }] });
    let wires = [
        ("openai-completions", &plain, "/models", "authorization"),
        ("openai-responses", &plain, "/models", "authorization"),
        ("anthropic-messages", &plain, "/v1/models", "x-api-key"),
        ("google-generative-ai", &google, "/models", "x-goog-api-key"),
        ("ollama-chat", &ollama, "/api/tags", "authorization"),
    ];
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    for (api, list, path, header) in wires {
        let own =
            Model::scripted([Reply { raw: Some(list.to_string()), ..Reply::default() }]).lenient();
        let url = own.url();
        let form = [("id", "own"), ("api", api), ("url", &url), ("key", "sk-own")];
        site.post("/x/provider", &form).succeeds();
        assert_has(&site.get("/x/provider?provider=own").body, &[&format!("\"{api}\" selected")]);
        assert_has(
            &site.post("/x/discover?provider=own", &[]).succeeds().body,
            &["value=\\\"tiny\\\""],
        );
        assert!(
            own.last().path.starts_with(path) && own.last().headers[header].contains("sk-own"),
            "{api}"
        );
        let offers = |name: &str| site.get("/").body.contains(&format!("value=\"own/{name}\""));
        site.post("/x/provider-models?provider=own", &[("model", "tiny"), ("model", "big")])
            .succeeds();
        site.post("/x/provider-models?provider=own", &[("model", "tiny")]).succeeds();
        assert_eq!([offers("tiny"), offers("big")], [true, false]);
        site.post("/x/change-provider", &[&form[..3], &[("models", "new")]].concat()).succeeds();
        assert_eq!([offers("tiny"), offers("new")], [false, true]);
        site.post("/x/change-provider", &[&form[..3], &[("remove", "yes")]].concat()).succeeds();
        assert!(
            !offers("new")
                && !project.read(project.home.join(".credentials.yaml")).contains("sk-own")
        );
    }
}

#[test]
fn a_model_that_is_unticked_leaves_the_picker() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    add_own(&site, &model);
    let keep = |models: &[_]| site.post("/x/provider-models?provider=own", models).succeeds();
    let offered = || ["own/tiny", "own/big"].map(|name| site.get("/").body.contains(name));
    keep(&[("model", "tiny"), ("model", "big")]);
    assert_eq!(offered(), [true, true]);
    keep(&[("model", "tiny")]);
    assert_eq!(offered(), [true, false]);
}

#[test]
fn an_edited_provider_gets_the_next_request_at_its_new_address_with_its_new_key() {
    let (project, [model, old, new]) = (project(), [(); 3].map(|()| Model::scripted([])));
    let (site, url) = (site(&project, &model), new.url());
    add_own(&site, &old);
    let dialog = site.get(&attribute(&site.get("/settings/models").body, "href", "/x/provider"));
    let form = [("id", "own"), ("api", "openai-completions"), ("url", &url), ("key", "sk-new")];
    site.post(&attribute(&dialog.body, "action", "provider"), &form).succeeds();
    finished(&site, "go");
    assert_eq!((old.requests().len(), &*new.last().headers["authorization"]), (0, "Bearer sk-new"));
}

#[test]
fn a_stored_key_is_removed() {
    let (project, model, own) = (project(), Model::scripted([]), Model::scripted([]));
    let site = site(&project, &model);
    add_own(&site, &own);
    assert_has(&site.get("/x/key?provider=own").body, &["Remove the stored key"]);
    site.post("/x/key", &[("provider", "own"), ("remove", "yes")]).succeeds();
    assert!(!project.read(project.home.join(".credentials.yaml")).contains("sk-own"));
    assert_has(&site.get(&finished(&site, "go")).body, &["Set a key"]);
    assert_eq!(own.requests().len(), 0);
}

#[test]
fn a_secret_header_is_not_in_its_form_and_outlives_a_save() {
    let (project, [model, old, new]) = (project(), [(); 3].map(|()| Model::scripted([])));
    let own = json!({ "api": "openai-completions", "baseURL": old.url(), "headers": { "X-Key": "dummy-secret" } });
    project.patch(&format!("- {{id: llm-pi-ai, config: {{providers: {{own: {own}}}}}}}"));
    let site = site(&project, &model);
    let page = site.get("/settings/plugins?row=llm-pi-ai").body;
    assert!(page.contains("X-Key") && !page.contains("dummy-secret"));

    let shown = between(&page, "name=\"was.config.providers\" value=\"", "\"");
    let edited = shown.replace(&old.url(), &new.url());
    let form = [("was.config.providers", shown), ("config.providers", &edited)];
    site.post("/x/row?row=llm-pi-ai", &form).succeeds();
    site.post("/x/default-model", &[("model", "own/small")]).succeeds();
    finished(&site, "go");
    assert_eq!(new.last().headers["x-key"], "dummy-secret");
}
