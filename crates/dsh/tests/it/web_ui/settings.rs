//! Settings that apply at once, and plugins that add to the UI.

use serde_json::json;
use testkit::{API_KEY, Model, Reply, Site, tool, wait_until};

use super::{assert_has, finished, site};
use crate::project;

#[test]
fn a_key_applies_at_once_and_is_never_shown() {
    let (project, model) = (project(), Model::scripted([]));
    let site = Site::start(
        project.with_model(&model, &["web", "--no-open"]).env_remove("DEEPSEEK_API_KEY"),
    );
    assert_has(&site.get("/").body, &["Add a key to begin"]);
    let store = |key| site.post("/x/key", &[("provider", "deepseek-official"), ("key", key)]);
    assert_eq!(store("two words").status, 400);
    store(API_KEY).succeeds();
    finished(&site, "go");
    assert!(model.last().headers.values().any(|value| value.contains(API_KEY)));
    for path in [
        "/",
        "/settings/models",
        "/x/key?provider=deepseek-official",
        "/settings/plugins?row=credentials",
    ] {
        let page = site.get(path).succeeds().body;
        assert!(!page.contains(API_KEY) && !page.contains("Add a key to begin"), "{path}");
    }
}

#[test]
fn saving_keeps_what_was_written_by_hand_and_a_bad_value_changes_nothing() {
    let by_hand = "# Mine.\r\n- id: tool-todo   # keep this\r\n  config: { maxItems: 7 }\r\n";
    let todos = ["a", "b"].map(|content| json!({ "content": content, "status": "pending" }));
    let (project, model) =
        (project(), Model::scripted([tool("todo_write", json!({ "todos": todos }))]));
    let site = site(project.patch(by_hand), &model);
    let patch = || project.read(project.home.join("cordis.patch.yml"));
    let page = site.get("/settings/plugins?row=tool-todo").body;
    assert_has(
        &page,
        &["bundles/base.yml", "cordis.patch.yml", "name=\"config.maxItems\" value=\"7\""],
    );

    let save = |value| {
        site.post(
            "/x/row?row=tool-todo",
            &[("was.config.maxItems", "7"), ("config.maxItems", value)],
        )
    };
    assert_has(&save("many").body, &["config.maxItems", "Give a whole number"]);
    assert_eq!(site.post("/x/default-permission", &[("preset", "none")]).status, 400);
    assert_eq!(patch(), by_hand);
    assert_has(&save("1").succeeds().body, &["in force"]);
    assert!(patch().starts_with(by_hand), "{}", patch());
    finished(&site, "go");
    assert_has(&model.last().results()[0], &["at most 1 items"]);

    let of_the_host = [("config.idleSeconds", "60")];
    assert_has(&site.post("/x/row?row=web-server", &of_the_host).succeeds().body, &["Restart dsh"]);
    assert!(!patch().contains("web-server"), "the other profiles have no such row");
}

#[test]
fn every_row_has_a_page() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let list = site.get("/settings/plugins").body;
    let rows: Vec<_> =
        list.split("href=\"?row=").skip(1).filter_map(|it| it.split('"').next()).collect();
    assert!(rows.len() > 60, "{rows:?}");
    for row in rows {
        let page = site.get(&format!("/settings/plugins?row={row}")).succeeds().body;
        assert!(page.contains("name=\"config.") || page.contains("has no settings"), "{row}");
    }
}

#[test]
fn a_preset_is_copied_and_deleted() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let change = |verb, name| {
        site.post("/x/preset", &[("do", verb), ("original", "minimal"), ("name", name)]).status
    };
    assert_eq!(
        [change("copy", "../out"), change("delete", "minimal"), change("copy", "mine")],
        [400, 400, 200]
    );
    assert_has(&site.get("/").body, &["value=\"mine\""]);
    assert_eq!(
        (change("delete", "mine"), project.home.join("presets/mine").exists()),
        (200, false)
    );
}

#[test]
fn the_parts_of_a_script_come_and_go_with_a_live_reload() {
    let (project, model) =
        (project(), Model::scripted([Reply::saying("hello"), tool("read_notes", json!({}))]));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    let (panel, mut tab) = (format!("{session}/panel/notes"), site.follow(&session, ""));
    assert_eq!(site.get(&panel).status, 404);

    project
        .patch(&format!("- insert: [{{id: notes, name: {}/notes.ts}}]", crate::plugins::EXAMPLES));
    tab.until("data-panel=\"notes\"");
    assert_has(&site.post("/x/add-note", &[("note", "<b>milk")]).body, &["Noted."]);
    assert_has(&site.get(&panel).body, &["&lt;b&gt;milk"]);
    site.post(&session, &[("text", "read them")]).succeeds();
    tab.until("Your notes");

    project.patch("[]");
    wait_until(|| site.get(&panel).status == 404);
    assert!(!site.get(&session).body.contains("Your notes"));
}
