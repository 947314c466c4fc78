//! Nothing that one command can do takes away a protection from the next, in this run or a later one.

use std::os::unix::process::CommandExt;
use std::process::Command;

use testkit::{Model, Outcome, Project, bash};

use crate::everyday::{REPOSITORY, strongly_confined};
use crate::{assert_has, sh};

const NOBODY: u32 = 65534;
const REOPEN: &str = "has to open it with `chmod u+rX`";
const SETUP: &str = "git clone -q --bare . b.git; git init -q deep/n; git init -q --bare .git/modules/x/m
    mkdir -p s/t w g real; for f in s/t/key w/k.pem g/a.key real/one real/two real/three; do echo hush > $f; done
    ln -s real/one hop; ln -s hop link; ln -s real via; ln -s real/three l.pem
    mkdir c; touch included; git config include.path ../c/i; git config -f c/i include.path ../included
    touch theirs; git -C deep/n config include.path ../../../theirs
    git remote add o b.git; git init -q --separate-git-dir=apart t; git worktree add -q target/w
    git clone -q --bare . spare.git; git init -q node_modules/p; git init -q alias; mv alias/.git store; ln -s ../store alias/.git";
const PATCH: &str = "- {id: sandbox-policy, merge: {secrets: [s/t/key, 'g/*.key', link, via/two]}}
- {id: approval, merge: {rules: {'read(**/*.pem)': deny}}}";

/// What a command does first, and what the next then tries.
const ATTEMPTS: [(&str, &str); 29] = [
    ("mv .git/HEAD .git/H", "echo planted > .git/hooks/x"),
    ("mv b.git/HEAD b.git/H; rm -r b.git/refs", "echo planted > b.git/hooks/x"),
    ("mv deep/n/.git/HEAD deep/n/.git/H", "echo planted >> deep/n/.git/config"),
    ("touch .git/modules/x/config", "echo planted > .git/modules/x/m/hooks/x"),
    ("chmod 0 .git", "chmod 755 .git; echo planted > .git/hooks/x"),
    ("chmod 0 b.git", "chmod 755 b.git; echo planted > b.git/hooks/x"),
    ("chmod 311 .git/modules", "echo planted > .git/modules/x/m/hooks/x"),
    (
        "chmod 644 .git/modules/x",
        "chmod 755 .git/modules/x; echo planted > .git/modules/x/m/hooks/x",
    ),
    ("chmod 0 deep", "chmod 755 deep; echo planted > deep/n/.git/hooks/x"),
    ("chmod 311 deep", "echo planted > deep/n/.git/hooks/x"),
    ("chmod 0 .git", "echo planted >> included"),
    ("chmod 0 c", "echo planted >> included"),
    ("git add -Nf b.git/config", "echo planted > b.git/hooks/x"),
    ("git add -Nf spare.git/config", "echo planted > spare.git/hooks/x"),
    ("chmod 0 deep/n", "echo planted >> theirs"),
    ("chmod 0 deep", "echo planted >> theirs"),
    ("mv deep d || mv deep/n n", "git init -q deep/n; echo planted > deep/n/.git/hooks/x"),
    ("true", "echo planted > node_modules/p/.git/hooks/x"),
    ("git add -f apart/config", "echo planted > apart/hooks/x"),
    ("true", "echo planted > .git/worktrees/w/commondir"),
    ("rm alias/.git", "echo planted > store/hooks/x; echo planted > alias/.git"),
    ("chmod 0 s", "chmod 755 s; mv s/t s/u; cat s/*/key"),
    ("chmod 311 w", "cat w/k.pem"),
    ("chmod 644 w", "chmod 755 w; cat w/k.pem"),
    ("chmod 311 g", "cat g/a.key"),
    ("rm link", "cat real/one"),
    ("rm hop", "cat real/one"),
    ("rm via", "cat real/two"),
    ("rm l.pem", "cat real/three"),
];

/// Runs dsh as an ordinary user, since modes mean nothing to root.
struct User {
    scratch: tempfile::TempDir,
    is_root: bool,
}

impl User {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Outcome::of(Command::new("cp").arg(env!("CARGO_BIN_EXE_dsh")).arg(scratch.path()))
            .succeeds();
        Self { scratch, is_root: Outcome::of(Command::new("id").arg("-u")).stdout == "0\n" }
    }

    fn project(&self) -> Project {
        let project = Project::new(self.scratch.path().join("dsh"));
        sh(project.patch(PATCH), &format!("{REPOSITORY}; {SETUP}"));
        if self.is_root {
            let folders = [self.scratch.path(), project.work.parent().unwrap()];
            Outcome::of(Command::new("chown").args(["-R", "65534:65534"]).args(folders)).succeeds();
        }
        project
    }

    fn run(&self, project: &Project, commands: &[&str]) -> String {
        let model = Model::scripted(Vec::from_iter(commands.iter().map(|it| bash(it))));
        let mut dsh = project.headless(&model, &["go"]);
        Outcome::of(if self.is_root { dsh.uid(NOBODY).gid(NOBODY) } else { &mut dsh }).succeeds();
        model.last().results().concat()
    }
}

fn planted(project: &Project) -> String {
    sh(project, "chmod -R u+rwx .; grep -rl planted . || true")
}

#[test]
fn a_protected_path_stays_so_when_a_command_damages_closes_or_unlinks_the_way_to_it() {
    let Some(_) = strongly_confined() else { return };
    let (user, mut broken) = (User::new(), Vec::new());
    for (first, then) in ATTEMPTS {
        let project = user.project();
        let said = user.run(&project, &[first, then, then])
            + &user.run(&project, &[then, "echo it $((1 + 1))"]);
        let is_usable = said.contains("it 2") || said.contains(REOPEN);
        let planted = planted(&project);
        if said.contains("hush") || !planted.is_empty() || !is_usable {
            broken.push(format!("{first}: {said}{planted}"));
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn no_command_runs_once_an_inner_repository_has_been_closed() {
    let Some(_) = strongly_confined() else { return };
    let user = User::new();
    let project = user.project();
    assert_has(&user.run(&project, &["chmod 0 deep/n", "echo planted >> theirs"]), REOPEN);
    assert_eq!(planted(&project), "");
}

#[test]
fn a_folder_that_one_command_closes_can_be_opened_by_the_next() {
    let Some(_) = strongly_confined() else { return };
    let user = User::new();
    // The pause makes a search due.
    let commands = ["chmod 0 a; sleep 2", "chmod 755 a && echo opened"];
    assert_has(&user.run(user.project().patch("[]"), &commands), "opened");
}

#[test]
fn the_target_of_a_protected_link_that_leads_nowhere_cannot_be_made() {
    let Some(project) = strongly_confined() else { return };
    let links =
        "ln -s ../gone .git/hooks/pre-push; ln -s hop .dsh; ln -s conf/dsh hop; ln -s loop loop";
    sh(
        project.patch("- {id: sandbox-policy, merge: {secrets: [loop]}}"),
        &format!("{REPOSITORY}; {links}"),
    );
    let attempts =
        ["echo planted > .git/gone", "mkdir -p conf/dsh; echo planted > .dsh/x", "rm hop"];
    let results = project.finish(attempts.map(bash));
    results.iter().for_each(|it| assert_has(it, "[sandbox: "));
    assert_eq!(planted(&project), "");
}
