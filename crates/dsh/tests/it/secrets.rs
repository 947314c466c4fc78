//! Programs can use a secret, and the model does not see it.

use serde_json::json;
use testkit::{Model, Outcome, Reply, bash, tool};

use crate::everyday::strongly_confined;
use crate::{assert_has, project, sh};

const SECRET: &str = "dummy-0123456789abcdef";

fn read(path: &str) -> Reply {
    tool("read", json!({ "file_path": path }))
}

#[test]
fn a_known_value_is_in_no_result_spill_or_log() {
    let project = project();
    project.write(
        ".env",
        format!("PORT=3000\r\nAPI_KEY=\"{SECRET}1\"\r\nDB=postgres://me:postgres@db/x\r\n"),
    );
    project.write("apps/api/.env.production", format!("TOKEN={SECRET}2\n"));
    project.write(project.user_home.join(".npmrc"), format!("//r/:_authToken={SECRET}3\n"));
    let model = Model::scripted([
        read(".env"),
        bash("grep -r dumm[y] . ~/.npmrc; env | grep -e MIRROR -e OTLP; echo postgres"),
        bash("seq 20000; cat .env; seq 20000"),
        bash(
            "mv .env moved; . ./moved; echo ${#API_KEY}; for c in $(echo $API_KEY | fold -w9); do printf $c; sleep 0.05; done",
        ),
    ]);
    let variables = [
        ("MIRROR", format!("https://me:{SECRET}4@host/")),
        ("OTEL_EXPORTER_OTLP_HEADERS", format!("a={SECRET}5")),
    ];
    Outcome::of(project.headless(&model, &["go"]).envs(variables)).succeeds();
    let results = model.last().results();
    assert_has(
        &results[0],
        "1: PORT=3000\n2: API_KEY=\"[secret:API_KEY]\"\n3: DB=postgres://me:[secret:password]@db/x",
    );
    assert!(results[1].ends_with("\npostgres\n") && !results[1].contains("OTLP"), "{}", results[1]);
    assert_has(&results[3], "24\n[secret:API_KEY]");
    let stored = format!(
        "cd {}; grep -rl API_KEY spills session-logs | wc -l; grep -rl {SECRET} spills session-logs || true",
        project.home.display()
    );
    assert_eq!(sh(&project, &stored), "2\n");
}

#[test]
fn an_edit_keeps_the_real_values_and_no_mark_is_written_in_their_place() {
    let project = project();
    project.write(".env", format!("PORT=3000\nAPI_KEY={SECRET}\nDB_PASS=short\n"));
    let write = |path, content| tool("write", json!({ "file_path": path, "content": content }));
    let results = project.finish([
        read(".env"),
        tool("edit", json!({ "file_path": ".env", "old_string": "API_KEY=[secret:API_KEY]", "new_string": "KEY=[secret:API_KEY]" })),
        write(".env", "PORT=1\nKEY=[secret:API_KEY]\nDB_PASS=[secret:DB_PASS]\n"),
        write(".env", "PORT=1\nKEY=[secret:API_KEY]\nRENAMED=[secret:DB_PASS]\n"),
        write("copy.js", "const key = '[secret:API_KEY]'"),
    ]);
    assert_eq!(
        project.read(".env"),
        format!("PORT=1\nKEY={SECRET}\nDB_PASS=short\n"),
        "{results:?}"
    );
    assert!(
        results[3..].iter().all(|it| it.starts_with("Error"))
            && !project.work.join("copy.js").exists(),
        "{results:?}"
    );
}

#[test]
fn a_command_cannot_store_a_label_in_place_of_the_value() {
    let (project, file) = (project(), format!("PORT=3000\nAPI_KEY={SECRET}\nDB_PASS=short\n"));
    let results = project.write(".env", &file).finish(
        [
            "cat > .env <<'X'\nPORT=4000\nAPI_KEY=[secret:API_KEY]\nX",
            "echo 'OTHER=[secret:DB_PASS]' > .env",
            "echo 'RENAMED=[secret:RENAMED]' > .env",
            "printf 'API_KEY=[%s:UNKNOWN]\\n' secret > .env.local; cat .env.local",
            "python3 -c 'secret, end = 1, 3; word = \"abcd\"; print(word[secret:end])'",
        ]
        .map(bash),
    );
    assert_eq!(project.read(".env"), file);
    assert_has(&results[0], "the command did not run: [secret:API_KEY] only stands for a secret");
    assert_has(&results[1], "the command did not run: [secret:DB_PASS]");
    assert_has(&results[2], "the command did not run: [secret:RENAMED]");
    assert!(results[3].starts_with("API_KEY=[secret:UNKNOWN]\n"), "{}", results[3]);
    assert_eq!(results[4], "bc\n");
}

#[test]
fn a_label_from_before_a_resume_keeps_its_value_or_is_refused() {
    let project = project();
    project.write(".env", format!("API_KEY={SECRET}1\n#API_KEY={SECRET}2\n"));
    project.write(".env.local", format!("TOKEN={SECRET}3\n"));
    let write = |path, content| tool("write", json!({ "file_path": path, "content": content }));
    let swap = |lead: &str| {
        let content = format!("{lead}API_KEY=[secret:API_KEY#2]\n#API_KEY=[secret:API_KEY]\n");
        tool("write", json!({ "file_path": ".env", "content": content }))
    };
    project.finish([read(".env"), read(".env.local"), swap("")]);
    let model = Model::scripted([
        read(".env"),
        swap("PORT=1\n"),
        read(".env.local"),
        write(".env.local", "PORT=1\nTOKEN=[secret:TOKEN]\n"),
    ]);
    project.run(&model, &["--continue", "go"]).succeeds();
    assert_has(&model.last().results()[4], "as a new read of the file shows it");
    assert_eq!(project.read(".env"), format!("API_KEY={SECRET}2\n#API_KEY={SECRET}1\n"));
    assert_eq!(project.read(".env.local"), format!("PORT=1\nTOKEN={SECRET}3\n"));
}

#[test]
fn files_of_secrets_are_found_deep_in_the_project_and_by_their_names_in_output() {
    let project = project();
    let searched = ["a/b/c/d/e/f/.env", ".env-prod", ".flaskenv", ".docker/my app/.env"];
    for (at, file) in searched.iter().chain(&["target/.env", "fixtures/.env"]).enumerate() {
        project.write(file, format!("TOKEN={SECRET}{at}\n"));
    }
    project.write(".env_example", "TOKEN=put-your-own-token-here\n");
    let results = project.write(".env_loader.py", "TOKEN=load_token_v2()\n").finish([
        bash("grep -rh TOKEN --exclude-dir target --exclude-dir fixtures ."),
        bash("grep -r TOKEN target"),
        tool("grep", json!({ "pattern": "TOKEN", "path": "fixtures" })),
    ]);
    let masked = Vec::from_iter(results.iter().map(|it| it.matches("=[secret:TOKEN").count()));
    assert_eq!(masked, [4, 1, 1], "{results:?}");
    ["put-your-own-token-here", "load_token_v2()"]
        .iter()
        .for_each(|it| assert_has(&results[0], it));
}

#[test]
fn every_file_of_secrets_that_one_output_names_is_masked() {
    let project = project();
    for at in 100..350 {
        project.write(format!("target/{at}/.env"), format!("KEY=dummy-{at}-x\n"));
    }
    let result = &project.finish([bash("grep -r KEY target")])[0];
    assert_eq!((result.matches("=[secret:KEY").count(), result.contains("dummy")), (250, false));
}

#[test]
fn a_label_for_a_key_in_quotes_is_refused_like_any_other() {
    let (project, file) = (project(), format!("{{\n  \"A_TOKEN\": \"{SECRET}\"\n}}\n"));
    project.write(".env.json", &file);
    let model = Model::answering(|request| match &request.results()[..] {
        [] => bash("cat .env.json"),
        [shown] => bash(&format!("cat > .env.json <<'X'\n{shown}X")),
        _ => Reply::saying("DONE"),
    });
    project.run(&model, &["go"]).succeeds();
    assert_has(&model.last().results()[1], "the command did not run: [secret:A_TOKEN]");
    assert_eq!(project.read(".env.json"), file);
}

#[test]
fn a_value_is_masked_in_the_result_of_the_command_that_stores_it() {
    let project = project();
    project.write("../outside/value", SECRET).write("setup", "echo $1=$(cat ../outside/value)$2");
    let results = project.finish(
        [
            "sh setup A_TOKEN 1 > .e\\nv; grep -rh _TOKEN= .",
            "sh setup B_TOKEN 2 >> .env; tail -1 .env",
            "mkdir app; sh setup C_TOKEN 3 | tee app/.env.production",
            "mkdir deep; cd deep; echo D_TOKEN=$(cat ../../outside/value)4 | tee .env; seq 20000",
        ]
        .map(bash),
    );
    for (result, name) in results.iter().zip(["A_TOKEN", "B_TOKEN", "C_TOKEN", "D_TOKEN"]) {
        assert!(result.starts_with(&format!("{name}=[secret:{name}]\n")), "{result}");
    }
    let stored = format!(
        "cd {}; grep -rh ^D_ spills; ! grep -r {SECRET} spills session-logs",
        project.home.display()
    );
    assert_eq!(sh(&project, &stored), format!("D_TOKEN={}\n", "*".repeat(SECRET.len() + 1)));
}

#[test]
fn other_sessions_and_the_targets_of_linked_keys_are_hidden() {
    let project = project();
    project.finish([bash("seq 20000; echo walrus")]);
    sh(
        &project,
        "mkdir -p ~/.ssh ~/dotfiles; echo walrus > ~/dotfiles/id; ln -s ~/dotfiles/id ~/.ssh/id_rsa",
    );
    let results = project.finish([
        bash("seq 20000; echo own"),
        bash("grep -rsh -e walru[s]$ -e ^own $DSH_HOME ~/dotfiles | uniq"),
    ]);
    assert_eq!(results[1], "own\n");
}

#[test]
fn a_rule_that_denies_a_path_holds_for_commands_and_searches() {
    let project = project();
    project
        .write("a/b/plan.txt", "merger\n")
        .write("keys/x.pem", "merger\n")
        .write("db/1.sql", "old\n")
        .write("open", "mergers\n");
    let rules = "{'read(plan.txt)': deny, 'read(keys/*.pem)': deny, 'write(db/**)': deny, 'bash(touch *)': deny}";
    let results =
        project.patch(&format!("- {{id: approval, merge: {{rules: {rules}}}}}")).finish([
            bash("grep -rsh merger .; mv a/b a/c; cat a/*/*; sed -i s/old/new/ db/*; true"),
            tool("grep", json!({ "pattern": "merger" })),
            bash("env A=$HOME touch f"),
            bash("uv run --no-sync touch f"),
        ]);
    assert!(
        results[0].starts_with("mergers\n") && results[0].matches("merger").count() == 1,
        "{}",
        results[0]
    );
    assert_has(&results[1], "Found 1 match\n");
    assert!(results[2..].iter().all(|it| it.contains("forbids this call")), "{results:?}");
    assert_eq!(project.read("db/1.sql"), "old\n");
}

#[test]
fn a_failure_at_a_denied_path_names_the_rule_and_offers_no_way_around() {
    let Some(project) = strongly_confined() else { return };
    project.write("conf/plan.txt", "merger\n").write("private/a", "merger\n");
    let rules = "{'read(plan.txt)': deny, 'read(private/**)': deny}";
    let results = project
        .patch(&format!("- {{id: approval, merge: {{rules: {rules}}}}}"))
        .finish(["cat conf/* 2>&1 | head", "cat private/a", "rm conf/*", "cat missing"].map(bash));
    for (result, name) in results.iter().zip(["plan.txt", "private", "plan.txt"]) {
        let (_, hint) = result.split_once("a rule of the user's denies reading").expect(result);
        assert!(hint.contains(name) && !result.contains("sandbox_permissions"), "{result}");
    }
    assert!(!results[3].contains("[sandbox"), "{}", results[3]);
}

#[test]
fn a_rule_is_not_blamed_for_another_path_and_takes_no_other_hint_away() {
    let Some(project) = strongly_confined() else { return };
    project.write("config/a.json", "{}\n").write("a.pem", "key\n");
    let rules = "{'read(*.pem)': deny, 'read(config/*.json)': deny, 'read(secrets/**)': deny}";
    let results = project.patch(&format!("- {{id: approval, merge: {{rules: {rules}}}}}")).finish(
        [
            "cat package.json missing.pem src/secrets/index.ts",
            "touch ../outside/a.json ../outside/a.pem",
            "cat config/a.json; touch ../outside/b",
        ]
        .map(bash),
    );
    let hints = |it: &String| (it.contains("a rule of the user's"), it.contains("sandbox_folder"));
    assert_eq!(
        Vec::from_iter(results.iter().map(hints)),
        [(false, false), (false, true), (true, true)],
        "{results:?}"
    );
}

#[test]
fn the_user_is_told_that_full_access_lifts_the_rules_that_deny_paths() {
    let project = project();
    project.patch("- {id: approval, merge: {rules: {'read(plan.txt)': deny}}}");
    let lifted = "plan.txt do not hold for commands";
    let asking = json!({ "command": "true", "sandbox_permissions": "danger-full-access", "justification": "j" });
    let run = project.run(&Model::scripted([tool("bash", asking), bash("true")]), &["go"]);
    assert!(!run.succeeds().stderr.contains(&format!("{lifted}\n")));
    let asked = project.log().into_iter().find(|it| it["type"] == "approval/asked").unwrap();
    assert_has(&asked.to_string(), lifted);

    let model = Model::scripted([bash("true"), bash("true")]);
    let run = project.run(&model, &["--permission", "danger-full-access", "go"]).succeeds();
    assert_eq!(run.stderr.matches(lifted).count(), 1, "{}", run.stderr);
}

#[test]
fn with_the_network_off_no_agent_of_the_users_can_be_reached() {
    let project = project();
    let path = project.outside.join("agent");
    let _agent = std::os::unix::net::UnixListener::bind(&path).unwrap();
    let connect = format!(
        "python3 -c \"import socket; socket.socket(1).connect('{}'); print('in' + 'side')\"",
        path.display()
    );
    for (flags, is_reached) in [(&["go"][..], true), (&["--network", "off", "go"], false)] {
        let model = Model::scripted([bash(&connect)]);
        project.run(&model, flags).succeeds();
        assert_eq!(
            model.last().results()[0].contains("inside"),
            is_reached,
            "{:?}",
            model.last().results()
        );
    }
}

#[test]
fn a_setting_that_only_names_a_secret_is_shown() {
    let file = "TOKEN_URL=https://auth.corp.test/token\nJWT_SECRET_NAME=prod-jwt-v1\nSECRET_URL=https://x.test/9f8e7d6c5b4a\n";
    let shown = &project().write(".env", file).finish([bash("cat .env")])[0];
    assert_eq!(*shown, file.replace("https://x.test/9f8e7d6c5b4a", "[secret:SECRET_URL]"));
}
