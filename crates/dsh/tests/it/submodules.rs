//! Git recurses into submodules in the sandbox, and they stay protected.

use testkit::{Project, bash};

use crate::everyday::{REPOSITORY, strongly_confined};
use crate::{assert_has, sh};

/// The branch `later` differs in a file of its own and in the submodule `deps/lib`.
fn with_submodule() -> Option<Project> {
    let project = strongly_confined()?;
    let script = format!(
        "(cd ../outside; {REPOSITORY}); {REPOSITORY}
        git -c protocol.file.allow=always submodule -q add ../outside deps/lib; git commit -qm b
        git switch -qc later; echo later | tee a/f > deps/lib/a/f
        git -C deps/lib commit -qam c; git commit -qam c
        git config submodule.recurse true; git switch -q -"
    );
    sh(&project, &script);
    Some(project)
}

#[test]
fn switching_and_resetting_recurse_into_a_submodule() {
    let Some(project) = with_submodule() else { return };
    let results = project.finish(
        [
            "git switch -q later && echo switched",
            "echo x > deps/lib/a/f; git reset -q --hard && echo reset",
            "echo x > deps/lib/a/f; git checkout -q -- . && echo restored",
        ]
        .map(bash),
    );
    for (result, word) in results.iter().zip(["switched\n", "reset\n", "restored\n"]) {
        assert!(result.starts_with(word) && !result.contains("[stderr]"), "{result}");
    }
    let state = "git branch --show-current; git status --short; cat deps/lib/a/f";
    assert_eq!(sh(&project, state), "later\nlater\n");
}

#[test]
fn a_submodule_that_a_branch_has_dropped_or_the_user_has_emptied_comes_back() {
    for (away, back) in [
        ("git switch -qc first HEAD~", "git switch -q later"),
        ("git switch -q later; git submodule -q deinit --all", "git submodule -q update --init"),
    ] {
        let Some(project) = with_submodule() else { return };
        sh(&project, away);
        let plant = bash("echo 'gitdir: planted' > deps/lib/.git");
        let result = &project.finish([bash(&format!("{back} && echo back")), plant])[0];
        assert!(result.starts_with("back\n") && !result.contains("[sandbox"), "{result}");
        assert_eq!(sh(&project, "git reset -q --hard; git status -s; cat deps/lib/a/f"), "later\n");
    }
}

#[test]
fn a_branch_that_has_moved_a_submodule_can_be_left_again() {
    let Some(project) = with_submodule() else { return };
    sh(
        &project,
        "git switch -qc moved; git mv deps/lib lib; git commit -qm d; git switch -q later",
    );
    let switch = |branch| bash(&format!("git switch -q {branch} && echo switched"));
    let results = project.finish(["moved", "later", "moved", "later"].map(switch));
    assert!(results.iter().all(|it| it.starts_with("switched\n")), "{results:?}");
    assert_eq!(sh(&project, "git status -s -uno; cat deps/lib/a/f"), "later\n");
}

#[test]
fn a_submodule_cannot_be_given_another_work_tree() {
    let Some(project) = with_submodule() else { return };
    let config = ".git/modules/deps/lib/config";
    let before = project.read(config);
    let set = |tree: &str| bash(&format!("git config -f {config} core.worktree {tree}"));
    let results = project.finish([
        bash("ln -s deps/lib link; echo \"gitdir: $PWD/.git/modules/deps/lib\" > /tmp/.git"),
        set("../../../../a"),
        set("../../../../link"),
        set("$HOME"),
        set("/tmp"),
    ]);
    results[1..].iter().for_each(|it| assert_has(it, "core.worktree in git's config cannot"));
    assert_eq!(project.read(config), before);
}

#[test]
fn a_repository_in_a_folder_named_modules_is_no_submodule() {
    let Some(project) = strongly_confined() else { return };
    sh(&project, &format!("mkdir -p modules/app; cd modules/app; {REPOSITORY}"));
    let plant = "cd modules/app; echo 'gitdir: ../.git' > a/.git; git config core.worktree ../a";
    assert_has(&project.finish([bash(plant)])[0], "core.worktree in git's config cannot");
    assert!(!project.read("modules/app/.git/config").contains("worktree"));
}

#[test]
fn a_change_to_a_submodules_git_file_never_reaches_it_and_is_undone_for_commands_too() {
    let Some(project) = with_submodule() else { return };
    let pointer = project.read("deps/lib/.git");
    let results = project.finish(
        [
            "echo 'gitdir: ../../planted' > deps/lib/.git",
            "cat deps/lib/.git",
            "ln deps/lib/.git linked; mv deps/lib/.git moved; rm deps/lib/.git; ls",
        ]
        .map(bash),
    );
    assert_has(&results[0], "deps/lib/.git is protected; the change to it is undone");
    assert_eq!((&results[1], &project.read("deps/lib/.git")), (&pointer, &pointer));
    assert!(results[2].starts_with("a\nb\ndeps\n[stderr]"), "{}", results[2]);
}

#[test]
fn a_refused_removal_of_a_submodule_or_a_remote_says_what_it_needs() {
    let Some(project) = with_submodule() else { return };
    sh(&project, "git remote add origin ../outside");
    let results = project.finish(
        [
            "git remote remove origin",
            "git switch -c first HEAD~",
            "git switch -f later; git submodule deinit -f deps/lib",
            "rm -rf deps 2>/dev/null",
        ]
        .map(bash),
    );
    assert_has(&results[0], "To remove the key, use sandbox_permissions");
    results[1..].iter().for_each(|it| assert_has(it, "cannot be moved or removed"));
    assert!(results.iter().all(|it| !it.contains("git -c")), "{results:?}");
}
