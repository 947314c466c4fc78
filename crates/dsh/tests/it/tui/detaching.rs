//! Sessions that outlive a terminal, and that several hosts share.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use serde_json::{Value, json};
use testkit::{Model, Outcome, Project, Reply, Site, Terminal, bash, wait_until};

use super::{BUSY, READY, WAIT, say, settles_on, start};
use crate::{assert_has, is_running, project, sh};

fn listing(project: &Project) -> Outcome {
    Outcome::of(&mut project.dsh(&["attach", "--list"])).succeeds()
}

fn attach(project: &Project, model: &Model) -> Terminal {
    Terminal::start(&project.with_model(model, &["attach"]), 80, 50)
}

/// The file with this ending of the one process that listens.
fn run_file(project: &Project, ending: &str) -> PathBuf {
    let machine = project.home.join("run").read_dir().unwrap().next().unwrap().unwrap().path();
    let mut files = machine.read_dir().unwrap().map(|file| file.unwrap().path());
    files.find(|file| file.extension().unwrap() == ending).unwrap()
}

#[test]
fn a_turn_outlives_its_terminal_is_approved_in_a_browser_and_shows_each_event_once() {
    let script = [
        bash(WAIT),
        bash("echo approved-$((6 * 7))"),
        bash("until [ -e ../outside/end ]; do sleep 0.05; done; echo last-$((1 + 1))"),
        Reply::saying("All finished."),
    ];
    let (project, model) = (project(), Model::scripted(script));
    project.patch("- {id: approval, config: {rules: {'bash(echo approved*)': ask}}}");
    project.write(
        project.home.join("profiles/tui/cordis.patch.yml"),
        "- {id: tui, config: {idleSeconds: 1}}",
    );
    let mut first = start(&project, &model, &[]);
    say(&first, "do it all");
    first.shows("│ waiting");
    say(&first, "/detach");
    first.shows("To come back: dsh attach");
    first.close();
    assert_has(&listing(&project).stdout, "running");

    project.write("../outside/go", "");
    wait_until(|| listing(&project).stdout.contains("waits for an answer"));
    let (site, url) = (
        Site::start(&mut project.with_model(&model, &["web", "--no-open"])),
        format!("/s/{}", project.session_id()),
    );
    let page = site.get(&url).succeeds().body;
    let ask = page.split("id=\"ask-").nth(1).unwrap().split('"').next().unwrap();
    site.post(&format!("{url}/-/answer?ask={ask}"), &[("allow", "once")]).succeeds();
    drop(site);

    wait_until(|| model.requests().len() == 3);
    let printed = first.text().rsplit(' ').next().unwrap().to_owned();
    assert!(printed.len() == 8 && project.session_id().starts_with(&format!("session-{printed}")));
    let mut second = Terminal::start(&project.with_model(&model, &["attach", &printed]), 80, 50);
    second.shows("○ bash until").shows(BUSY);
    project.write("../outside/end", "");
    settles_on(&second, "All finished.");
    for event in ["› do it all", "│ waiting", "│ approved-42", "│ last-2", "All finished."]
    {
        assert_eq!(second.text().matches(event).count(), 1, "{event}:\n{}", second.text());
    }
    assert_eq!((project.logged("turn/start").len(), project.logged("tool/result").len()), (1, 3));

    say(&second, "/detach");
    assert!(second.ends().success());
    wait_until(|| !is_running(&first.id().to_string()));
    assert_has(&listing(&project).stdout, "closed");
}

#[test]
fn either_terminal_answers_and_killing_either_loses_nothing() {
    let script = [
        bash("touch a"),
        Reply::saying("Made it."),
        bash(WAIT),
        Reply::saying("Waited."),
        bash("echo never-$((1 + 1)); sleep 600"),
    ];
    let (project, model) = (project(), Model::scripted(script));
    let holder = start(
        project.patch("- {id: approval, config: {rules: {'bash(touch *)': ask}}}"),
        &model,
        &[],
    );
    say(&holder, "one");
    holder.shows("Allow this?");
    let guest = attach(&project, &model);
    guest.shows("Allow this?").press("1");
    settles_on(&holder, "Made it.");

    settles_on(&guest, "Made it.");
    say(&guest, "two");
    holder.shows("│ waiting");
    drop(guest);
    project.write("../outside/go", "");
    settles_on(&holder, "Waited.");

    let guest = attach(&project, &model);
    guest.shows("Waited.").shows(READY);
    say(&guest, "three");
    guest.shows("│ never-2");
    drop(holder);
    settles_on(&guest, "held this session has ended");
    say(&guest, "four");
    settles_on(&guest, "DONE");
    assert_eq!(model.last().said_by("user").iter().filter(|it| it.len() < 6).count(), 4);
    for event in ["› one", "Made it.", "› two", "Waited.", "› three", "› four"] {
        assert_eq!(guest.text().matches(event).count(), 1, "{event}:\n{}", guest.text());
    }
}

#[test]
fn a_hangup_ends_the_session_unless_the_user_has_asked_otherwise() {
    for stays in [false, true] {
        let (project, model) = (project(), Model::scripted([bash(WAIT)]));
        project.write(
            project.home.join("profiles/tui/cordis.patch.yml"),
            format!("- {{id: tui, config: {{idleSeconds: 1, detachOnHangup: {stays}}}}}"),
        );
        let mut terminal = start(&project, &model, &[]);
        say(&terminal, "go");
        terminal.shows("│ waiting");
        sh(&project, &format!("kill -HUP {}", terminal.id()));
        terminal.close();
        project.write("../outside/go", "");
        wait_until(|| !is_running(&terminal.id().to_string()));
        assert_eq!(
            project.logged("turn/end")[0]["reason"]["kind"],
            if stays { "completed" } else { "aborted" }
        );
    }
}

#[test]
fn a_session_of_the_web_server_is_joined_and_left_running() {
    let (project, model) = (project(), Model::scripted([bash(WAIT), Reply::saying("Waited.")]));
    let site = Site::start(&mut project.with_model(&model, &["web", "--no-open"]));
    site.post("/", &[("text", "from the browser")]).succeeds();
    let mut terminal = attach(&project, &model);
    terminal.shows("› from the browser").shows(BUSY).press("\x04").shows("The session goes on");
    assert!(terminal.ends().success());
    project.write("../outside/go", "");
    wait_until(|| site.get(&format!("/s/{}", project.session_id())).body.contains("Waited."));

    let limited =
        Terminal::start(&project.with_model(&model, &["--continue", "--network", "off"]), 200, 20);
    limited.shows("--network would not hold");
}

#[test]
fn the_socket_wants_its_token_and_version_and_is_hidden_from_commands() {
    let (project, model) = (project(), Model::scripted([bash("cat $DSH_HOME/run/*/*.token")]));
    let terminal = start(&project, &model, &[]);
    say(&terminal, "go");
    settles_on(&terminal, "DONE");
    let (socket, token) = (run_file(&project, "sock"), project.read(run_file(&project, "token")));
    assert!(token.len() == 32 && !model.last().raw.contains(&token));
    assert_eq!(socket.parent().unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let ours = env!("CARGO_PKG_VERSION");
    for (token, version, is_admitted) in
        [("guess", ours, false), (&token, "0.0.0-other", false), (&token, ours, true)]
    {
        let stream = UnixStream::connect(&socket).unwrap();
        let mut lines = BufReader::new(&stream)
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let mut ask = |method, params| {
            writeln!(&stream, "{}", json!({ "id": 1, "method": method, "params": params }))
                .unwrap();
            lines.find(|line| line["id"] == 1).unwrap()
        };
        ask("hello", json!({ "token": token, "version": version }));
        assert_eq!(
            ask("call", json!({ "State": project.session_id() }))["result"]["Ok"].is_object(),
            is_admitted
        );
    }

    let other = UnixListener::bind(socket.with_file_name("other.sock")).unwrap();
    project.write(socket.with_file_name("other.token"), "t");
    std::thread::spawn(move || {
        let stream = other.accept().unwrap().0;
        for _ in BufReader::new(&stream).lines().map_while(Result::ok) {
            writeln!(&stream, "{}", json!({ "id": 1, "result": "0.0.0-other" })).unwrap();
        }
    });
    assert_has(&listing(&project).stderr, "a dsh of version 0.0.0-other is running");
}
