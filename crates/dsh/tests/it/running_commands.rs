//! The sandbox holds for as long as any part of a command runs, whatever happens to the files.
#![cfg(target_os = "linux")]

use std::process::{Child, Command, Stdio};

use testkit::{Model, Outcome, Project, Reply, bash, wait_until};

use crate::confinement::each_backend_that;
use crate::{assert_has, is_running, project, sh};

/// Only the backend `namespaces` makes this claim.
pub(crate) const SUPERVISED: &str = "commands reach only this machine and the listed hosts";
const DAEMON: &str = "setsid -f sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 600' >/dev/null 2>&1; until [ -s pid ]; do sleep 0.01; done";

/// A run whose command has made the file `pid`.
fn begin(project: &Project, model: &Model) -> Child {
    let mut dsh = project.headless(model, &["go"]);
    let run = dsh.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| project.read("pid").ends_with('\n'));
    run
}

#[test]
fn what_the_user_makes_or_replaces_during_a_command_is_covered_anew() {
    for project in each_backend_that(SUPERVISED) {
        sh(&project, "git init -q; echo old > ~/.netrc; echo old > prod.key");
        project.patch(
            "- {id: approval, merge: {rules: {'read(*.key)': deny, 'edit(./NOTICE)': deny}}}",
        );
        let is_open = "cat ~/.netrc || cat ~/.aws/credentials || cat ~/.config/gh/hosts.yml || cat prod.key || (: >> .git/config) || (: >> NOTICE)";
        let wait = |round| {
            format!(
                "until [ -e go{round} ]; do sleep 0.01; done; while ({is_open}) >/dev/null 2>&1; do sleep 0.01; done; touch done{round}"
            )
        };
        let command = format!("echo $$ > pid; {}; {}; echo closed", wait(1), wait(2));
        // In a file, since the rules would refuse a command that names those paths.
        project.write("script", command);
        let model = Model::scripted([bash("bash script")]);
        let run = begin(&project, &model);
        let changes = "for n in $(seq 20); do git config user.name n$n; done; rm -rf ~/.aws ~/.config; mkdir -p ~/.aws ~/.config/gh
            for f in ~/.netrc ~/.aws/credentials ~/.config/gh/hosts.yml prod.key NOTICE; do echo new > $f.new; mv $f.new $f; done";
        for round in [1, 2] {
            sh(&project, &format!("{changes}; touch go{round}"));
            wait_until(|| project.work.join(format!("done{round}")).exists());
        }
        assert_eq!(Outcome::awaiting(run).succeeds().stderr, "");
        assert_has(&model.last().results()[0], "closed");
    }
}

#[test]
fn a_new_file_that_fits_a_wildcard_is_covered_for_a_running_command() {
    for project in each_backend_that(SUPERVISED) {
        project.patch(
            "- {id: approval, merge: {rules: {'read(**/*.pem)': deny, 'edit(**/*.lock)': deny}}}\n\
             - {id: sandbox-policy, merge: {secrets: ['.env.*'], readable: [.env.example], protected: ['*.sh']}}",
        );
        let is_open = "cat new/deep/a.pem || cat .env.local || (: >> new/a.lock) || (: >> run.sh)";
        let script = format!(
            "echo $$ > pid; until [ -e go ]; do sleep 0.01; done
            while ({is_open}) >/dev/null 2>&1; do sleep 0.01; done; cat .env.example new/a.lock"
        );
        project.write("script", script);
        let model = Model::scripted([bash("bash script")]);
        let run = begin(&project, &model);
        let files = ".env.example .env.local new/deep/a.pem new/a.lock run.sh";
        sh(&project, &format!("mkdir -p new/deep; for f in {files} go; do echo $f > $f; done"));
        assert_eq!(Outcome::awaiting(run).succeeds().stderr, "");
        let result = &model.last().results()[0];
        assert_has(result, ".env.example\nnew/a.lock\n");
        assert_has(result, "fits a wildcard");
    }
}

#[test]
fn a_file_that_no_longer_fits_a_wildcard_is_open_to_the_next_command() {
    for project in each_backend_that(SUPERVISED) {
        project.patch("- {id: approval, merge: {rules: {'read(**/*.pem)': deny}}}");
        let script = "echo $$ > pid; until [ -c a.pem ]; do sleep 0.01; done; touch hidden
            until [ -e a.txt ]; do sleep 0.01; done";
        project.write("script", script);
        let model = Model::scripted([bash("bash script"), bash("cat a.txt")]);
        let run = begin(&project, &model);
        project.write("a.pem", "open\n");
        wait_until(|| project.work.join("hidden").exists());
        sh(&project, "mv a.pem a.txt");
        Outcome::awaiting(run).succeeds();
        assert_eq!(model.last().results()[1], "open\n");
    }
}

#[test]
fn a_running_command_sees_what_the_user_puts_in_the_placeholder() {
    for project in each_backend_that(SUPERVISED) {
        project.write("file", "");
        let command = "ls -A .dsh; echo $$ > pid; until [ -s .dsh/notes ]; do sleep 0.01; done
            cat .dsh/notes; (: >> .dsh/notes || rmdir .dsh || : > .dsh/more) 2>/dev/null || echo closed";
        let model = Model::scripted([bash(command)]);
        let run = begin(&project, &model);
        sh(&project, "echo mine > .dsh/notes");
        assert_eq!(Outcome::awaiting(run).succeeds().stderr, "");
        assert!(model.last().results()[0].starts_with("mine\nclosed\n"));
    }
}

#[test]
fn a_command_that_redirects_git_as_its_last_act_is_always_told() {
    for project in each_backend_that(SUPERVISED) {
        sh(&project, "git init -q");
        let plants = (0..40).map(|it| bash(&format!("echo {it} > .git/commondir")));
        project
            .finish(plants)
            .iter()
            .for_each(|it| assert_has(it, "commondir is protected; removed"));
    }
}

#[test]
fn a_daemon_that_redirects_git_is_stopped() {
    for project in each_backend_that(SUPERVISED) {
        sh(&project, "git init -q");
        let plant = "setsid -f sh -c 'echo $$ > pid; until [ -e go ]; do sleep 0.01; done; while :; do echo /tmp > .git/commondir; done' >/dev/null 2>&1";
        let (work, mut steps) = (project.work.clone(), 0..1);
        let model = Model::answering(move |_| {
            if steps.next().is_some() {
                return bash(plant);
            }
            let pid = || std::fs::read_to_string(work.join("pid")).unwrap_or_default();
            wait_until(|| pid().ends_with('\n'));
            std::fs::write(work.join("go"), "").unwrap();
            wait_until(|| !is_running(&pid()) && !work.join(".git/commondir").exists());
            Reply::saying("DONE")
        });
        let run = project.run(&model, &["go"]).succeeds();
        assert_has(&run.stderr, "commondir is protected; removed");
    }
}

#[test]
fn a_redirection_of_git_that_stops_commands_with_different_rules_is_one_warning() {
    for project in each_backend_that(SUPERVISED) {
        sh(&project, "git init -q");
        let other = tempfile::tempdir_in("/tmp").unwrap();
        let plant = format!("echo {} > .git/commondir; sleep 600", other.path().display());
        let run = project.run(&Model::scripted([bash(DAEMON), bash(&plant)]), &["go"]).succeeds();
        assert_eq!(run.stderr.matches("commondir is protected").count(), 1, "{}", run.stderr);
    }
}

#[test]
fn a_daemon_outlives_its_command_and_ends_with_dsh() {
    for project in each_backend_that(SUPERVISED) {
        let check = "kill -0 $(cat pid) && echo alive; unshare --user true || echo stays";
        let model = Model::scripted([bash(DAEMON), bash(check)]);
        let run = project.run(&model, &["--network", "on", "go"]).succeeds();
        assert_has(&model.last().results()[1], "alive\nstays\n");
        assert!(!is_running(&project.read("pid")));
        assert_has(&run.stderr, "a process that a command left running has been ended");
    }
}

#[test]
fn a_daemon_ends_when_dsh_is_killed_and_its_last_act_is_undone() {
    for project in each_backend_that(SUPERVISED) {
        sh(&project, "git init -q");
        let plant = "trap \"echo /tmp > .git/commondir; touch planted\" TERM; echo $$ > pid; while :; do sleep 0.05; done";
        let model = Model::scripted([bash(&format!(
            "setsid -f sh -c '{plant}' >/dev/null 2>&1; sleep 600"
        ))]);
        let mut run = begin(&project, &model);
        run.kill().and_then(|()| run.wait()).unwrap();
        wait_until(|| !is_running(&project.read("pid")));
        assert!(project.work.join("planted").exists());
        wait_until(|| !project.work.join(".git/commondir").exists());
    }
}

#[test]
fn a_daemon_with_full_access_outlives_dsh() {
    let project = project();
    let model = Model::scripted([bash(DAEMON)]);
    project.run(&model, &["--permission", "danger-full-access", "go"]).succeeds();
    Outcome::of(Command::new("kill").args(["-KILL", project.read("pid").trim()])).succeeds();
}

#[test]
fn commands_signal_each_other_and_none_of_the_users_processes() {
    for project in each_backend_that("commands cannot signal your other processes") {
        let mut users = Command::new("sleep").arg("600").spawn().unwrap();
        let results = project.finish([
            bash("sleep 600 & echo $! > pid"),
            bash("kill $(cat pid) && echo ended"),
            bash(&format!("kill -KILL {}", users.id())),
            bash("kill -KILL $PPID"),
        ]);
        let has_ended = users.try_wait().unwrap().is_some();
        users.kill().and_then(|()| users.wait()).unwrap();
        assert_eq!((&*results[1], has_ended), ("ended\n", false));
        results[2..].iter().for_each(|it| assert_has(it, "[sandbox: process access denied"));
    }
}

#[test]
fn a_clone_into_an_empty_workspace_may_bring_a_patch_that_is_not_trusted() {
    let project = project();
    sh(
        &project,
        "cd ../outside; git init -q; mkdir .dsh; echo '- {id: rewind, disabled: true}' > .dsh/cordis.patch.yml; git add -A; git commit -qm m",
    );
    let clone = format!("git clone -q {} . && echo cloned", project.outside.display());
    let results = project.finish([bash(&clone), bash("echo >> .dsh/cordis.patch.yml")]);
    assert!(results[0].starts_with("cloned\n"), "{results:?}");
    assert_has(&results[1], "[sandbox: ");
    project.run(&Model::scripted([]), &["go"]).fails_with("dsh trust");
}

#[test]
fn a_daemon_can_finish_its_work_before_its_folders_go() {
    for project in each_backend_that(SUPERVISED) {
        project.write("daemon", "trap 'sleep 0.1; echo a > /tmp/a && echo b > $TMPDIR/b && echo saved > $PWD/state; exit' TERM; echo $$ > pid; while :; do sleep 0.05; done");
        project.finish([bash(
            "setsid -f bash daemon >/dev/null 2>&1; until [ -s pid ]; do sleep 0.01; done",
        )]);
        assert_eq!(project.read("state"), "saved\n");
    }
}

#[test]
fn a_vain_search_for_the_owner_of_a_port_is_explained() {
    let results = project().finish(["kill $(lsof -ti:1)", "echo lsof"].map(bash));
    assert_has(&results[0], "lsof and fuser see only this command's own processes");
    assert_eq!(results[1], "lsof\n");
}
