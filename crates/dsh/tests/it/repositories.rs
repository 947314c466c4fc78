//! Git works in the user's repositories, and a command plants nothing in them.

use std::process::Command;

use serde_json::json;
use testkit::{Model, Outcome, Reply, bash, tool};

use crate::confinement::each_backend_that;
use crate::everyday::{REPOSITORY, strongly_confined};
use crate::live::{Live, launch};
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
fn a_refused_removal_leaves_the_history_whole_and_git_can_still_tidy_it() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, &format!("{REPOSITORY}; git clone -q . app; git clone -q --bare . hub.git"));
    sh(&project, "cd app; git config user.name a; git config user.email a@example.com");
    sh(&project, "cd app; git update-index --split-index; echo mine >> .git/info/exclude");
    let python = "python3 -c 'import shutil; shutil.rmtree(\"app/.git/objects\")'";
    let tidy = "cd .git; mkdir rebase-merge objects/zz; \
        touch refs/a.lock refs/.DS_Store objects/zz/tmp_obj rebase-merge/onto; rm -r rebase-merge && \
        find . '(' -name '*.lock' -o -name .DS_Store -o -path './objects/zz*' ')' -delete";
    let results = project.finish(
        [
            "cd app; git commit -qm unpushed --allow-empty; git gc -q --prune=now && echo tidied",
            &format!("{tidy} && echo unlocked"),
            "git clone -q . own; mkdir -p out/objects/a; rm -r own out && echo removed",
            "rm -rf app",
            "find hub.git -delete",
            "rm -rf .git",
            python,
            "python3 -c 'import shutil; shutil.rmtree(\"app\", ignore_errors=True)'",
        ]
        .map(bash),
    );
    for (result, word) in results.iter().zip(["tidied", "unlocked", "removed"]) {
        assert!(result.starts_with(word), "{result}");
    }
    results[3..].iter().for_each(|it| assert_has(it, "cannot be moved or removed"));
    sh(&project, "for it in .git app/.git hub.git; do git --git-dir $it fsck || exit; done");
    assert_eq!(sh(&project, "git --git-dir app/.git log -1 --format=%s"), "unpushed\n");
    assert_eq!(
        sh(&project, "git --git-dir hub.git rev-parse HEAD"),
        sh(&project, "git rev-parse HEAD")
    );
    assert_eq!(sh(&project, "tail -1 app/.git/info/exclude"), "mine\n");
    assert_eq!(sh(&project, "cd app; git checkout -q .; git status --short"), "");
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
fn a_repository_is_found_among_many_folders_unless_its_folder_is_listed_as_unsearched() {
    let Some(project) = strongly_confined() else { return };
    let repositories = "a/deep/one .venv/src/two target skipped/three";
    sh(
        &project,
        &format!("seq 21000 | xargs mkdir; for r in {repositories}; do git init -q $r; done"),
    );
    let plant = format!("for r in {repositories}; do touch $r/.git/hooks/x 2>&- && echo $r; done");
    project.patch("- {id: sandbox-policy, merge: {unsearched: [skipped, link]}}");
    sh(&project, "ln -s a link");
    assert_eq!(project.finish([bash(&plant)]), ["skipped/three\n"]);
}

#[test]
fn a_folder_with_too_many_repositories_cannot_be_changed_and_the_user_is_told_once() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, "mkdir many; cd many; seq -f %g/.git 2001 | xargs mkdir -p");
    let model = Model::scripted(["touch many/1/.git/config", "touch beside"].map(bash));
    let run = project.run(&model, &["go"]);
    assert_eq!(run.stderr.matches("or 2000 repositories").count(), 1, "{}", run.stderr);
    assert_has(&model.last().results()[0], "[sandbox: ");
    assert!(project.work.join("beside").exists());
}

#[test]
fn files_move_beside_a_repository_and_the_folders_above_it_stay() {
    // With the rule, the supervisor does the renames.
    for rule in ["", "- {id: approval, merge: {rules: {'edit(./missing)': deny}}}"] {
        for project in each_backend_that("git hooks, .git/config and .dsh cannot be written") {
            let backend = project.read(project.home.join("cordis.patch.yml"));
            project.patch(&format!("{backend}\n{rule}"));
            sh(&project, &format!("{REPOSITORY}; git init -q a/in/lib"));
            let moves = "git mv a/f f && ln f a/in/lib/g && git mv b a/in && echo moved";
            let results = project.finish([moves, "mv a/in out", "mv a z", "ln f /tmp/f"].map(bash));
            assert!(results[0].starts_with("moved\n"), "{}", results[0]);
            results[1..3].iter().for_each(|it| assert_has(it, "cannot be moved or removed"));
            assert_has(&results[3], "count as separate devices");
        }
    }
}

#[test]
fn a_repository_that_the_user_makes_between_commands_is_protected_and_the_agents_copy_is_not() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, &format!("{REPOSITORY}; git clone -q --bare . ../outside/hub.git"));
    let (work, mut step) = (project.work.clone(), 0);
    let model = Model::answering(move |_| {
        step += 1;
        let user = |script: &str| {
            // The pauses are for the clock of files, and for the next search to be due.
            let script = format!("sleep 0.5; {script}; sleep 2");
            Outcome::of(Command::new("sh").args(["-ec", &script]).current_dir(&work)).succeeds();
        };
        match step {
            1 => bash("cp -r ../outside/hub.git copy.git"),
            2 => {
                user("git init -q one");
                bash("echo planted > one/.git/hooks/x; rm -r copy.git")
            }
            3 => {
                user("git init -q --bare two.git");
                tool("write", json!({ "file_path": "two.git/hooks/x", "content": "planted" }))
            }
            _ => Reply::saying("DONE"),
        }
    });
    project.run(&model, &["go"]).succeeds();
    assert_eq!(sh(&project, "grep -rl planted . || ls"), "a\nb\none\ntwo.git\n");
}

/// A job that runs each line which is put in the file `order`, and then removes that.
const OBEYING_JOB: &str = "setsid -f sh -c 'cd vendor; while sleep 0.01; do
    test -e ../order && { sh ../order > ../said 2>&1; rm ../order; }; done' >/dev/null 2>&1";

fn order(line: &str) -> String {
    let wait = "timeout 30 sh -c 'while test -e order; do sleep 0.01; done'";
    format!("echo '{line}' > o; mv o order; {wait}; cat said")
}

#[tokio::test]
async fn a_running_job_loses_the_users_new_repository_and_keeps_its_own_here_and_on_a_remote() {
    for is_remote in [false, true] {
        let Some(project) = strongly_confined() else { return };
        let work = if is_remote { "../outside/far" } else { "." };
        if is_remote {
            crate::world::go_remote(&project, json!({}));
        }
        let user = |script: &str| sh(&project, &format!("cd {work}; {script}"));
        user("mkdir vendor");
        let plants = "for r in new $PWD/new; do echo planted > $r/.git/hooks/x; \
            git -C $r config core.pager planted; mv $r/.git g; mv $r n; done; mv $PWD ../v";
        let model = Model::scripted([
            bash(&format!("{OBEYING_JOB}; {}", order("true"))),
            Reply::saying("DONE"),
            bash(&order(plants)),
            bash("echo planted > vendor/new/.git/hooks/y"),
            bash(&order("git -C new config user.name a && git -C own config core.pager b")),
            bash("rm -r vendor/own && echo removed"),
            bash(&order("echo . > new/.git/commondir; sleep 600")),
        ]);
        let mut launch = launch(&project, &model);
        launch.cwd = project.work.join(work).canonicalize().unwrap();
        let live = Live::launched(&dsh::product(), launch).await.unwrap();
        live.turn("one").await;
        user(&format!(
            "sleep 0.1; git init -q --template= vendor/new; {}",
            order("git init -q own")
        ));
        live.turn("two").await;
        live.booted.kernel.shutdown().await;
        let results = model.last().results();
        assert!(results[4].starts_with("removed\n"), "{results:?}");
        assert!(results[3].starts_with("(no output)"), "{}", results[3]);
        assert_has(&results[5], "commondir is protected");
        assert_eq!(
            user("git -C vendor/new config user.name; grep -rl planted vendor || ls vendor"),
            "a\nnew\n"
        );
    }
}

#[tokio::test]
async fn a_job_outlives_the_users_new_clone_and_the_agent_can_use_the_place_of_a_removed_one() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, "mkdir vendor");
    let done = || Reply::saying("DONE");
    let model = Model::scripted([
        bash(&format!("{OBEYING_JOB}; {}", order("true"))),
        done(),
        bash("true"),
        done(),
        bash(&order("mv again moved; mv kept moved; echo planted > again/.git/hooks/x; ls")),
        bash("git init -q vendor/gone"),
        bash("rm -r vendor/gone"),
    ]);
    let live = Live::start(&project, &model).await;
    live.turn("one").await;
    sh(&project, "sleep 0.1; cd vendor; for r in again gone kept; do git init -q $r; done");
    live.turn("two").await;
    sh(&project, "sleep 0.1; cd vendor; rm -r again gone; git init -q again");
    live.turn("three").await;
    live.booted.kernel.shutdown().await;
    assert_has(&model.last().results()[2], "\nagain\nkept\n");
    assert_eq!(sh(&project, "grep -rl planted vendor || ls vendor"), "again\nkept\n");
}

#[tokio::test]
async fn a_project_that_the_user_moves_aside_and_clones_anew_is_protected_and_both_are_left_clean()
{
    let Some(project) = strongly_confined() else { return };
    sh(&project, &format!("{REPOSITORY}; rm -r .git/hooks"));
    let plants = "for f in .dsh .git/hooks; do mkdir -p $f; echo planted > $f/x; done; echo tried";
    let model = Model::scripted([bash("true"), Reply::saying("DONE"), bash(plants)]);
    let live = Live::start(&project, &model).await;
    live.turn("one").await;
    sh(&project, "new=$PWD; cd ..; mv $new old; git clone -q --template= old $new");
    live.turn("two").await;
    live.booted.kernel.shutdown().await;
    assert_has(&model.last().results()[1], "tried");
    let left = "find . ../old -name .dsh -o -name hooks -o -name config.worktree";
    assert_eq!(sh(&project, left), "");
}

#[test]
fn the_user_is_told_here_of_a_repository_that_has_become_tracked_on_a_remote() {
    let Some(project) = strongly_confined() else { return };
    crate::world::go_remote(&project, json!({}));
    sh(&project, &format!("cd ../outside/far; {REPOSITORY}; git clone -q --bare . f.git"));
    let run = |command| project.run(&Model::scripted([bash(command)]), &["go"]).stderr;
    assert_eq!(run("git add f.git; git commit -qm b"), "");
    assert_has(&run("true"), "far/f.git stays protected");

    sh(&project, "cd ../outside/far; rm -r f.git; git checkout -q f.git");
    assert_eq!(run("rm -r f.git"), "");
    assert!(!project.outside.join("far/f.git").exists());
}

#[tokio::test]
async fn a_shell_that_has_made_the_projects_repository_cannot_plant_in_it_from_the_next_turn() {
    let Some(project) = strongly_confined() else { return };
    let plants = "echo planted > .git/hooks/x; git config core.pager planted; mv .git old";
    let model = Model::scripted([
        bash("git init -q; kept=yes"),
        Reply::saying("DONE"),
        bash(plants),
        bash("git config user.name $kept"),
    ]);
    let live = Live::start(project.patch(crate::terminals::ROWS), &model).await;
    live.turn("one").await;
    live.turn("two").await;
    live.booted.kernel.shutdown().await;
    assert_eq!(sh(&project, "git config user.name; grep -rl planted . || ls -A"), "yes\n.git\n");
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
    assert!(!results[0].contains("config.worktree"), "{}", results[0]);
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
fn a_bare_repository_that_the_agent_writes_stays_its_own() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, "mkdir fixture");
    let content = "[core]\nrepositoryformatversion = 0\n";
    let write = tool("write", json!({ "file_path": "fixture/config", "content": content }));
    // The pause makes a search due.
    project.finish([bash("true"), write, bash("sleep 1"), bash("rm -r fixture")]);
    assert!(!project.work.join("fixture").exists());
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
