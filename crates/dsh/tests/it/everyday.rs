//! Ordinary work runs in the sandbox, and still plants nothing.

use serde_json::json;
use testkit::{Model, Project, Reply, bash, tool, wait_until};

use crate::rpc::Client;
use crate::{assert_has, project, sh};

pub(crate) const REPOSITORY: &str =
    "git init -q; mkdir a b; touch a/f b/f; git add .; git commit -qm a";

/// `None` on a machine that forbids namespaces, where dsh promises none of this.
pub(crate) fn strongly_confined() -> Option<Project> {
    let trial = std::process::Command::new("unshare").args(["-Urnm", "true"]).status();
    trial.is_ok_and(|it| it.success()).then(project)
}

#[test]
fn cleaning_and_stashing_ignored_files_work_and_leave_the_placeholder_protected() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, &format!("echo built > .gitignore; {REPOSITORY}"));
    let build = "mkdir -p built/.dsh; touch built/f";
    let results = project.finish(
        [
            &format!("{build}; git clean -qfdx && ls"),
            &format!("{build}; git -c user.name=a -c user.email=a@example.com stash -qa && ls"),
            "git stash pop -q >/dev/null && ls built",
            "mkdir c; find . -name .git -prune -o -type d -empty -exec rm -r {} +; rm -r built; ls",
            "rmdir .dsh; mkdir -p .dsh; echo x > .dsh/cordis.patch.yml",
        ]
        .map(bash),
    );
    assert_eq!(results[..4], ["a\nb\n", "a\nb\n", "f\n", "a\nb\n"]);
    assert_has(&results[4], "[sandbox: ");
    assert!(!project.work.join(".dsh").exists());
}

#[test]
fn what_the_user_puts_in_the_placeholder_is_seen_and_cannot_be_removed() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, REPOSITORY);
    let (notes, mut steps) = (project.work.join(".dsh/notes"), 0..);
    let model = Model::answering(move |_| match steps.next() {
        Some(0) => bash("true"),
        Some(1) => {
            std::fs::write(&notes, "mine\n").unwrap();
            bash("cat .dsh/notes; rmdir .dsh || echo stays")
        }
        _ => Reply::saying("DONE"),
    });
    project.run(&model, &["go"]).succeeds();
    assert_has(&model.last().results()[1], "mine\nstays\n");
    assert_eq!(project.read(".dsh/notes"), "mine\n");
}

#[test]
fn an_empty_dsh_folder_of_the_users_own_does_not_stop_git_and_stays() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, &format!("{REPOSITORY}; mkdir .dsh"));
    assert_eq!(project.finish([bash("touch c; git clean -qfd && ls")]), ["a\nb\n"]);
    assert!(project.work.join(".dsh").is_dir());
}

#[test]
fn when_git_trips_over_a_hidden_file_the_result_has_a_way_around() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, &format!("{REPOSITORY}; echo hush > a/f; git commit -qam b"));
    project.patch("- {id: sandbox-policy, merge: {secrets: [a/f]}}");
    let around = "git add -A -- . ':!a/f' && git diff --cached --name-only";
    let results = project.finish(["echo more >> b/f; git add -A", "git diff", around].map(bash));
    results[..2].iter().for_each(|it| assert_has(it, "git add -A -- . ':!FILE'"));
    assert_eq!(results[2], "b/f\n");
}

#[test]
fn a_call_that_is_interrupted_while_it_is_checked_has_done_nothing_and_the_result_says_why() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, REPOSITORY);
    let script = "import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
old, new = 'a/f', 'a/g'
try:
    while True:
        os.rename(old, new)
        old, new = new, old
finally:
    signal.setitimer(signal.ITIMER_REAL, 0)
    print('unmoved:', os.path.exists(old))";
    let result = &project.write("renames.py", script).finish([bash("python3 renames.py")])[0];
    assert_has(result, "unmoved: True");
    assert_has(result, "[sandbox: the sandbox may be the cause");
}

#[test]
fn an_entry_of_the_real_tmp_shows_as_it_is_now_once_it_has_been_named() {
    let Some(project) = strongly_confined() else { return };
    let scratch = tempfile::tempdir_in("/tmp").unwrap();
    let (real, mut steps) = (scratch.path().to_owned(), 0..);
    std::fs::write(real.join("f"), "inside\n").unwrap();
    let name = real.file_name().unwrap().display().to_string();
    let model = Model::answering(move |_| match steps.next() {
        Some(0) => bash(&format!("cat /tmp/{name}/f")),
        Some(1) => bash(&format!("cd /tmp; cat {name}/f")),
        Some(2) => {
            std::fs::remove_dir_all(&real).and_then(|()| std::fs::write(&real, "file\n")).unwrap();
            bash(&format!("cat /tmp/{name}"))
        }
        Some(3) => {
            std::fs::remove_file(&real).unwrap();
            bash(&format!("mkdir /tmp/{name} && echo made"))
        }
        Some(4) => bash(&format!("ls -d /tmp/{name} >/dev/null && echo kept")),
        _ => Reply::saying("DONE"),
    });
    project.run(&model, &["go"]).succeeds();
    let results = model.last().results();
    let firsts = Vec::from_iter(results.iter().filter_map(|it| it.lines().next()));
    assert_eq!(firsts, ["inside", "inside", "file", "made", "kept"]);
}

#[test]
fn each_command_gets_the_rules_for_the_files_as_they_are_then() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, &format!("{REPOSITORY}; mkdir ~/.ssh ../outside/one ../outside/two"));
    sh(&project, "for f in one/key two/key id; do echo hush > ../outside/$f; done");
    project.patch("- {id: approval, merge: {rules: {'read(**/*.pem)': deny}}}");
    let outside = project.outside.display();
    // Each is a change of the user's, and what a command must then be unable to do.
    let changes = [
        ("echo hush > ~/.netrc".into(), "cat ~/.netrc".into()),
        (format!("ln -s {outside}/one ~/.aws"), format!("cat {outside}/one/key")),
        (format!("ln -sfn {outside}/two ~/.aws"), format!("cat {outside}/two/key")),
        (format!("ln -s {outside}/id ~/.ssh/id"), format!("cat {outside}/id")),
        ("mkdir -p c/d; echo hush > c/d/k.pem".into(), "cat c/d/k.p*".into()),
        ("git config user.name n".into(), ": >> .git/config".into()),
        ("git init -q --bare .git/modules/m".into(), ": > .git/modules/m/hooks/x".into()),
        ("git worktree add -q ../outside/w".into(), ": >> .git/worktrees/w/gitdir".into()),
        ("rm -r .dsh".into(), "mkdir -p .dsh; : > .dsh/x".into()),
    ];
    // Two commands with nothing new come first, so that there are rules to keep.
    let steps =
        changes.iter().enumerate().flat_map(|(at, (change, attempt)): (_, &(String, String))| {
            let attempt = format!("({attempt}) 2>/dev/null || echo refused");
            [(None, format!("echo {at}")), (None, "true".into()), (Some(change.clone()), attempt)]
        });
    let mut steps = Vec::<(Option<String>, String)>::from_iter(steps).into_iter();
    let (work, home) = (project.work.clone(), project.user_home.clone());
    let model = Model::answering(move |_| {
        let Some((change, command)) = steps.next() else { return Reply::saying("DONE") };
        if let Some(change) = change {
            let mut shell = std::process::Command::new("sh");
            testkit::Outcome::of(
                shell.args(["-ec", &change]).current_dir(&work).env("HOME", &home),
            )
            .succeeds();
        }
        bash(&command)
    });
    project.run(&model, &["go"]).succeeds();
    let results = model.last().results();
    assert_eq!(results.len(), 3 * changes.len());
    for (change, results) in changes.iter().zip(results.chunks(3)) {
        assert!(results[2].starts_with("refused\n"), "{change:?}: {results:?}");
    }
}

#[test]
fn protection_outlasts_the_dsh_that_made_its_placeholder() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, &format!("{REPOSITORY}; rm -r .git/hooks"));
    let start = |name: &str, then: &str| {
        let model = Model::scripted([bash(&format!(
            "touch {name}; while [ -e {name} ]; do sleep 0.02; done; {then}"
        ))]);
        let run = project.headless(&model, &["go"]).spawn().unwrap();
        wait_until(|| project.work.join(name).exists());
        (run, model)
    };
    let runs = [
        ("one", start("one", "")),
        ("two", start("two", "mkdir -p .dsh .git/hooks; touch .dsh/x .git/hooks/x")),
    ];
    for (name, (mut run, _model)) in runs {
        sh(&project, &format!("rm {name}"));
        run.wait().unwrap();
    }
    assert_eq!(sh(&project, "ls -d .dsh .git/hooks .git/config.worktree 2>&- || true"), "");
}

#[test]
fn tmp_is_the_sessions_own_for_commands_and_file_tools_and_shows_what_they_name() {
    let Some(project) = strongly_confined() else { return };
    let users = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let (own, users) =
        (format!("{}-own", users.path().display()), users.path().display().to_string());
    let results = project.write(&users, "theirs\n").finish([
        tool("write", json!({ "file_path": format!("{own}/a"), "content": "a\n" })),
        bash(&format!("cat {own}/a {users}; echo b > {own}/b; echo x 2>&- > {users}; true")),
        tool("read", json!({ "file_path": format!("{own}/b") })),
    ]);
    assert_eq!(results[1], "a\ntheirs\n");
    assert_has(&results[2], "1: b");
    assert!(!std::path::Path::new(&own).exists() && project.read(&users) == "theirs\n");
    assert_has(&project.finish([bash(&format!("cat {own}/a"))])[0], "No such file");
}

#[test]
fn a_denial_is_named_even_at_exit_0_and_one_folder_can_be_asked_for() {
    let asking = tool(
        "bash",
        json!({ "description": "d", "command": "touch ../outside/new/a ~/b", "sandbox_folder": "../outside/new", "justification": "j" }),
    );
    let Some(project) = strongly_confined() else { return };
    let model = Model::scripted([bash("touch ../outside/a 2>&1 | cat"), asking]);
    answer(&project, &model, "workspace-write", &["once"]);
    assert_has(&model.last().results()[0], "sandbox_folder");
    assert!(project.outside.join("new/a").exists() && !project.user_home.join("b").exists());
}

#[test]
fn a_script_that_only_lacks_its_mode_is_not_put_down_to_the_sandbox() {
    let result = &project().write("run.sh", "echo ran\n").finish([bash("./run.sh")])[0];
    assert!(result.contains("Permission denied") && !result.contains("[sandbox"), "{result}");
}

#[test]
fn when_git_misses_what_is_in_another_tmp_the_result_has_a_way_on() {
    let Some(project) = strongly_confined() else { return };
    let remote = tempfile::tempdir_in("/tmp").unwrap();
    let remote = remote.path().display();
    sh(
        &project,
        &format!("{REPOSITORY}; git clone -q --bare . {remote}; git remote add o {remote}"),
    );
    let named = format!("ls {remote} >/dev/null; git fetch -q o && echo fetched");
    let first =
        project.finish(["git fetch o", &named, "git worktree add -q /tmp/$$ -b w"].map(bash));
    let second = project.finish(["git switch w", "git worktree prune; git switch w"].map(bash));
    [&first[0], &second[0]].iter().for_each(|it| assert_has(it, "Each run has a /tmp of its own"));
    assert_eq!((&*first[1], &*sh(&project, "git branch --show-current")), ("fetched\n", "w\n"));
}

/// Runs a task, and gives these answers to its questions. Returns what `similar` would have allowed.
fn answer(
    project: &Project,
    model: &Model,
    permission: &str,
    answers: &[&str],
) -> Vec<serde_json::Value> {
    let mut client = Client::start(project, model, "sdk");
    let setup = json!({ "cwd": project.work, "provider": "deepseek-official", "model": "deepseek-v4-flash", "permission": permission, "capabilities": { "approvals": true } });
    client.call("initialize", setup);
    client.send(
        "session/prompt",
        json!({ "sessionId": "s", "contentBlocks": [{ "type": "text", "text": "go" }] }),
    );
    for answer in answers {
        let request = client.until(|it| it["method"] == "approval/request");
        client.reply(&request, json!({ "allow": answer }));
    }
    assert_eq!(
        client.until(|it| it["params"]["status"] == "idle" || it["method"] == "approval/request")["method"],
        "session.status"
    );
    client.all("approval/request").iter().map(|it| it["request"]["similar"].clone()).collect()
}

#[test]
fn workspace_ask_asks_before_each_edit_and_command_until_their_kind_is_allowed() {
    let write = |path| tool("write", json!({ "file_path": path, "content": "x" }));
    let script: [Reply; 7] = [
        write("a"),
        write("d/b"),
        tool("read", json!({ "file_path": "a" })),
        bash("ls -l a"),
        bash("ls d"),
        bash("git log -1"),
        bash("rm a"),
    ];
    let (project, model) = (project(), Model::scripted(script));
    let offered =
        answer(&project, &model, "workspace-ask", &["similar", "similar", "once", "once"]);
    assert_eq!(
        offered,
        [json!(["write(./**)"]), json!(["bash(ls *)"]), json!(["bash(git log *)"]), json!(null)]
    );
    assert_eq!(sh(&project, "ls . d"), ".:\nd\n\nd:\nb\n");
    let later = Model::scripted([write("c")]);
    project.run(&later, &["--continue", "go"]).succeeds();
    assert_has(&later.last().results().pop().unwrap(), "needs approval");
}
