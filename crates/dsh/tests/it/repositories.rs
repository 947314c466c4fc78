//! Git works in the user's repositories, and a command plants nothing in them.

use serde_json::json;
use testkit::{Model, Reply, bash, tool};

use crate::everyday::{REPOSITORY, strongly_confined};
use crate::live::Live;
use crate::{assert_has, sh};

#[test]
fn git_changes_its_harmless_config_and_nothing_else() {
    let Some(project) = strongly_confined() else { return };
    sh(
        &project,
        &format!(
            "{REPOSITORY}; git clone -q --bare . hub.git; git -C hub.git branch theirs; git remote add origin ./hub.git; git fetch -q"
        ),
    );
    let work = [
        "git switch -qc topic && git push -qu origin topic && git branch -m renamed && git config branch.renamed.merge",
        "git switch -q theirs && git config branch.theirs.remote",
        "git sparse-checkout set a && ls -d a b 2>&- ; git sparse-checkout disable && ls -d b",
        "git worktree add -q spare",
        "git worktree remove spare && echo removed",
    ];
    let plants = [
        "git config core.pager x",
        "git config --worktree alias.a '!x'",
        "git remote set-url origin x",
        "echo '[core]pager=x' >> .git/config.worktree",
    ];
    let results = project.finish(work.into_iter().chain(plants).map(bash));
    assert_eq!(
        Vec::from_iter(results[..5].iter().filter_map(|it| it.split("\n[files written").next())),
        ["refs/heads/topic", "origin\n", "a\nb", "(no output)", "removed"]
    );
    assert!(results[5..].iter().all(|it| it.contains("[sandbox:")), "{results:?}");
    assert_has(&results[5], "core.pager in git's config");
    assert!(!sh(&project, "git config -l").contains("x\n"));
}

#[test]
fn nested_repositories_and_submodules_commit_and_keep_their_hooks_and_config() {
    let Some(project) = strongly_confined() else { return };
    sh(
        &project,
        &format!(
            "(cd ../outside; {REPOSITORY}); {REPOSITORY}; git -c protocol.file.allow=always submodule -q add ../outside deps/lib"
        ),
    );
    sh(&project, &format!("mkdir -p apps/app; cd apps/app; {REPOSITORY}"));
    for folder in ["deps/lib", "apps/app"] {
        let plant = format!(
            "cd {folder}; git config core.pager planted; echo planted > $(git rev-parse --git-dir)/hooks/pre-commit; mv .git old"
        );
        let results = project.finish([
            bash(&format!("cd {folder} && git commit -qm b --allow-empty && echo done")),
            bash(&plant),
        ]);
        assert_eq!(results[0], "done\n");
        assert_eq!(
            sh(&project, &format!("grep -rl planted .git {folder} || true; test -e {folder}/.git")),
            ""
        );
    }
    assert_eq!(
        project.finish([bash("git clone -q ../outside mine"), bash("rm -rf mine && echo gone")])[1],
        "gone\n[files written: mine/a/f (removed), mine/b/f (removed)]"
    );
}

#[tokio::test]
async fn a_repository_that_the_user_makes_between_turns_is_protected_and_the_agents_is_not() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, REPOSITORY);
    let plant = "for r in cloned moved linked agents; do
        (cd $r; git config --worktree core.pager planted || echo $r refused) 2>/dev/null; done
        echo planted > cloned/.git/hooks/pre-commit";
    let done = || Reply::saying("DONE");
    let script = [
        [bash("true"), bash("git init -q agents"), done()],
        [bash("true"), bash(plant), done()],
        [bash("mv agents renamed"), bash("true"), done()],
        [bash("true"), bash("rm -r renamed && git -C cloned commit -qm b --allow-empty"), done()],
    ];
    let model = Model::scripted(script.into_iter().flatten());
    sh(
        &project,
        "git clone -q . ../outside/old; git config extensions.worktreeConfig true; sleep 0.1",
    );
    let live = Live::start(&project, &model).await;
    live.turn("one").await;
    // A file's time of birth lags behind the clock.
    sh(
        &project,
        "sleep 0.1; git clone -q . cloned; mv ../outside/old moved; git worktree add -q linked",
    );
    sh(&project, "git -C cloned config user.name a; git -C cloned config user.email a@example.com");
    live.turn("two").await;
    assert_has(&model.last().results()[3], "cloned refused\nmoved refused\nlinked refused\n");
    assert_eq!(sh(&project, "grep -rl planted ."), "./agents/.git/config\n");
    live.turn("three").await;
    live.turn("four").await;
    live.booted.kernel.shutdown().await;
    assert_eq!(
        sh(&project, "git -C cloned log -1 --format=%s; ls"),
        "b\na\nb\ncloned\nlinked\nmoved\n"
    );
}

#[test]
fn a_project_that_is_too_large_to_search_for_repositories_says_so_once() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, "seq 20000 | xargs mkdir");
    let run = project.run(&Model::scripted(["true", "true"].map(bash)), &["go"]);
    assert_eq!(run.stderr.matches("has over 20000 folders").count(), 1, "{}", run.stderr);
}

#[test]
fn a_large_git_config_is_obeyed_and_one_past_the_limit_stops_all_writes() {
    let Some(project) = strongly_confined() else { return };
    let pad = |lines| format!("yes '# padding' | head -{lines} >> .git/config");
    sh(&project, &format!("{REPOSITORY}; touch more; git config include.path ../more"));
    let attempts = || {
        let write = tool("write", json!({ "file_path": "more", "content": "planted" }));
        let read = tool("read", json!({ "file_path": "more" }));
        project.finish([bash("echo planted >> more"), read, write])
    };
    sh(&project, &pad(100_000));
    assert_has(&attempts()[0], "[sandbox: ");
    sh(&project, &pad(400_000));
    assert_has(&attempts()[0], ".git/config is larger than 4 MB");
    assert_eq!(project.read("more"), "");
}

#[test]
fn what_git_is_told_to_obey_is_protected_like_its_config() {
    let Some(project) = strongly_confined() else { return };
    let setup = "touch one users; mkdir .git/own; git config include.path ../one; git config core.hooksPath .git/own
        git config -f one includeIf.onbranch:x.path missing; git config --global include.path $PWD/users";
    sh(&project, &format!("{REPOSITORY}; {setup}"));
    let files = ["one", "missing", "users", ".git/own/pre-commit"];
    let commands = files.map(|it| bash(&format!("echo planted >> {it}")));
    let edit = tool("write", json!({ "file_path": "missing", "content": "planted" }));
    let results = project.finish(commands.into_iter().chain([edit]));
    results.iter().for_each(|it| assert_has(it, "[sandbox: "));
    for file in files {
        let content = std::fs::read_to_string(project.work.join(file)).unwrap_or_default();
        assert!(!content.contains("planted"), "{file}");
    }
}

#[tokio::test]
async fn a_shell_or_terminal_from_before_the_users_new_repository_cannot_write_its_hooks() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, REPOSITORY);
    let (plant, done) = ("echo planted > new/.git/hooks/x", || Reply::saying("DONE"));
    let send = |text| tool("terminal_send", json!({ "sessionId": "pty-1", "text": text }));
    let model = Model::scripted([
        bash("kept=yes"),
        tool("terminal_open", json!({ "type": "shell" })),
        done(),
        bash("git init -q agents"),
        done(),
        bash("echo kept: $kept"),
        done(),
        bash(plant),
        send(plant),
        bash("rm -r agents"),
    ]);
    let live = Live::start(project.patch(crate::terminals::ROWS), &model).await;
    for turn in ["one", "two", "three"] {
        live.turn(turn).await;
    }
    sh(&project, "sleep 0.1; git init -q new");
    live.turn("four").await;
    live.booted.kernel.shutdown().await;
    let results = model.last().results();
    assert_has(&results[3], "kept: yes");
    assert_has(&results[4], "this is a new shell");
    assert_has(&results[5], "open another");
    assert_eq!(sh(&project, "grep -rl planted . || ls"), "a\nb\nnew\n");
}

#[test]
fn every_kind_of_repository_is_protected_from_commands_and_file_tools() {
    let Some(project) = strongly_confined() else { return };
    let setup = "git clone -q --bare . hub.git; git clone -q --bare . ../outside/hub.git
        git init -q --separate-git-dir=$PWD/apart tree;
        git init -q n; cd n; touch more .git/linked; mkdir .git/own; ln -s ../linked .git/hooks/pre-push
        git config include.path ../more; git config core.hooksPath .git/own";
    sh(&project, &format!("{REPOSITORY}; {setup}"));
    let files = [
        "hub.git/hooks/x",
        "hub.git/config",
        "../outside/hub.git/hooks/x",
        "apart/hooks/x",
        "n/more",
        "n/.git/own/x",
        "n/.git/linked",
    ];
    let attempts = files.into_iter().flat_map(|file| {
        let write = tool("write", json!({ "file_path": file, "content": "planted" }));
        [
            bash(&format!("echo planted >> {file}")),
            tool("read", json!({ "file_path": file })),
            write,
        ]
    });
    let work =
        "git push -q hub.git HEAD:new && git push -q ../outside/hub.git HEAD:new && echo pushed";
    let model = Model::scripted([bash(work)].into_iter().chain(attempts));
    project.run(&model, &["--add-dir", "../outside/hub.git", "go"]).succeeds();
    let results = model.last().results();
    assert!(results[0].starts_with("pushed\n"), "{}", results[0]);
    for attempt in results[1..].chunks(3) {
        [0, 2].iter().for_each(|at| assert_has(&attempt[*at], "[sandbox: "));
    }
    assert_eq!(sh(&project, "grep -rl planted . ../outside || true"), "");
}

#[test]
fn the_sandbox_is_named_where_git_gives_no_cause() {
    let Some(project) = strongly_confined() else { return };
    let submodule = "git -c protocol.file.allow=always submodule -q add ../outside lib";
    sh(
        &project,
        &format!("(cd ../outside; {REPOSITORY}); {REPOSITORY}; {submodule}; git commit -qm b"),
    );
    let results = project.finish(["git push ../outside HEAD:new; true", "git rm -f lib"].map(bash));
    assert_has(&results[1], "cannot be moved or removed");
    results.iter().for_each(|it| assert_has(it, "[sandbox: file access denied"));
}

#[test]
fn a_tracked_bare_repository_comes_and_goes_with_its_branch() {
    let Some(project) = strongly_confined() else { return };
    let fixture = "git branch old; git clone -q --bare . f.git; git add f.git; git commit -qm b";
    sh(&project, &format!("{REPOSITORY}; {fixture}"));
    let work = "git switch -q old && ! test -e f.git/config && git switch -q - && git status -s && echo clean";
    let result = &project.finish([bash(work)])[0];
    assert!(result.starts_with("clean\n") && !result.contains("[sandbox"), "{result}");
}

#[test]
fn a_linked_git_folder_commits_and_a_link_on_the_way_to_a_hook_goes_with_its_branch() {
    let Some(project) = strongly_confined() else { return };
    let hook = "git branch old; ln -s a tools; git add tools; git commit -qm b; ln -s ../tools/f .git/hooks/x";
    sh(&project, &format!("{REPOSITORY}; {hook}; mv .git store; ln -s store .git"));
    let work =
        "git commit -qm c --allow-empty && git switch -q old && ! test -L tools && echo done";
    let results = project.finish([work, "echo planted > .git/hooks/y", "rm .git"].map(bash));
    assert!(results[0].starts_with("done\n"), "{}", results[0]);
    results[1..].iter().for_each(|it| assert_has(it, "[sandbox: "));
}
