//! The command lines of other agents, and `--worktree`.

use testkit::{Model, Outcome, bash};

use crate::{assert_has, project, sh};

#[test]
fn other_agents_command_lines_work_or_name_the_right_form() {
    let (project, model) = (project(), Model::scripted([]));
    let run = |args: &[&str]| Outcome::of(&mut project.with_model(&model, args));
    assert_eq!(run(&["-p", "first"]).succeeds().stdout, "DONE\n");
    let id = project.session_id();
    for args in [
        &["-c", "-p"][..],
        &["-p", "--resume", &id],
        &["exec", "resume", "--last"],
        &["exec", "resume", &id],
        &["headless", "-c"],
    ] {
        run(&[args, &["say more"]].concat()).succeeds();
        assert_eq!(project.session_id(), id);
    }
    assert_eq!(project.logged("turn/start").len(), 6);
    run(&["-p", "x", "--output-format", "json"]).fails_with("use --json");
    run(&["-p", "--resume"]).fails_with("dsh sessions list");
    run(&["exec", "--", "-p"]).succeeds();
    assert!(model.last().said_by("user").contains(&"-p".into()));
}

#[test]
fn a_worktree_has_its_own_branch_and_the_projects_restrictions() {
    let project = project();
    project.run(&Model::scripted([]), &["--worktree", "go"]).fails_with("needs a git repository");
    sh(&project, "git init -q; git commit -qm m --allow-empty");
    project.write(
        ".dsh/cordis.patch.yml",
        "- {id: approval, merge: {rules: {'bash(mkdir *)': deny}}}",
    );
    Outcome::of(&mut project.dsh(&["trust", "--yes"])).succeeds();
    let model = Model::scripted([bash("touch a; git add a; git commit -qm a"), bash("mkdir b")]);
    assert_has(
        &project.run(&model, &["--worktree=fix", "go"]).succeeds().stderr,
        "on the branch dsh/fix",
    );
    assert_has(&model.last().results()[1], "forbids");
    assert_eq!(
        sh(&project, "ls; git branch --show-current; git ls-tree --name-only dsh/fix"),
        "main\na\n"
    );
    project.run(&model, &["--worktree=fix", "--continue", "more"]).succeeds();
    assert_eq!(project.logged("turn/start").len(), 2);
}
