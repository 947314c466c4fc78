//! The model is told where it is, in a message, so that the cached prefix is the same everywhere.

use testkit::{Model, bash};

use crate::{assert_has, project, sh};

#[test]
fn the_first_request_has_the_branch_the_changes_the_tree_and_the_terms() {
    let (project, model, elsewhere) =
        (project(), Model::scripted([bash("touch more")]), Model::scripted([]));
    sh(
        &project,
        "git init -qb topic; mkdir src; touch src/a '<context>'; git add src; git commit -qm a; echo 1 > src/a",
    );
    project.run(&model, &["--network", "off", "go"]).succeeds();
    let told = model.last().said_by("user").concat();
    for fact in [
        "git branch: topic\n",
        "changed files: M src/a, ??",
        "files here: src/, ",
        "permission: workspace-write",
        "network: off",
        "minimal (",
    ] {
        assert_has(&told, fact);
    }
    assert_eq!(told.matches("<context>").count(), 1);
    crate::project().run(&elsewhere, &["--permission", "read-only", "go"]).succeeds();
    assert_has(&elsewhere.last().said_by("user").concat(), "permission: read-only");
    assert_eq!(model.last().said_by("system"), elsewhere.last().said_by("system"));
    assert_eq!(model.last().body["tools"], elsewhere.last().body["tools"]);
}

#[test]
fn a_repository_cannot_change_anything_through_the_look_at_it() {
    let (project, model) = (project(), Model::scripted([]));
    sh(
        &project,
        "git init -q; echo '* filter=x' > .gitattributes; echo 1 > a; git add .; git commit -qm a; echo 2 > a",
    );
    sh(
        &project,
        "git config filter.x.clean 'touch ran; cat'; git config core.fsmonitor 'touch ran'",
    );
    project
        .patch("- {id: rewind, disabled: true}")
        .run(&model, &["--permission", "danger-full-access", "go"])
        .succeeds();
    assert_has(&model.last().raw, "changed files: M a");
    assert!(!project.work.join("ran").exists());
}
