//! A protected name that is missing cannot be made, and every other name can, just as ever.
#![cfg(target_os = "linux")]

use std::os::unix::process::CommandExt;
use std::process::Command;

use testkit::{Model, Outcome, Project, bash};

use crate::assert_has;
use crate::confinement::each_backend_that;
use crate::running_commands::SUPERVISED;

const RULES: &str = "\
- {id: sandbox-policy, merge: {protected: [.husky, .github/workflows, '*.sh']}}
- {id: approval, merge: {rules: {'edit(./NOTICE)': deny, 'edit(**/*.lock)': deny, 'edit(./conf/*.yml)': deny}}}";
const MAKES_NAMES: &str = include_str!("../fixtures/makes_names.py");

#[test]
fn a_protected_name_that_is_missing_cannot_be_made() {
    for project in each_backend_that(SUPERVISED) {
        project.write("file", "x").patch(RULES);
        let refused = [
            "mkdir .husky",
            "echo x > .husky",
            "ln -s .husky door; echo x > door",
            "mkdir -p .github/workflows",
            "rmdir .github; mkdir -p other/workflows; mv other .github",
            "ln -s other .github",
            "cp file NOTICE",
            "ln file NOTICE",
            "mkfifo NOTICE",
            "cp file run.sh",
            "cp file /proc/self/cwd/NOTICE",
            "mkdir sub; cd sub; mv ../file ../NOTICE",
            "tar cf - --transform s/file/a.lock/ file | tar xf - -C sub",
            "mkdir -p node_modules/m; touch node_modules/m/a.lock; mv node_modules/m sub",
            "mkdir conf made; touch made/a.yml; mv -T made conf",
        ];
        let allowed = "mkdir -p .github node_modules && touch .github/a node_modules/a.lock && git init -q && git add file && echo made";
        let results = project.finish(refused.into_iter().chain([allowed]).map(bash));
        results[..refused.len()]
            .iter()
            .for_each(|it| assert_has(it, "is protected, and cannot be made"));
        assert!(results[refused.len()].starts_with("made\n"), "{results:?}");
        for path in
            [".husky", ".github/workflows", "NOTICE", "run.sh", "sub/a.lock", "sub/m", "conf/a.yml"]
        {
            assert!(!project.work.join(path).exists(), "{path}");
        }
    }
}

#[test]
fn a_rule_keeps_the_file_that_redirects_git_from_ever_appearing() {
    for project in each_backend_that(SUPERVISED) {
        crate::sh(&project, "git init -q; echo 'echo . > .git/commondir' > script");
        project.patch("- {id: approval, merge: {rules: {'edit(./.git/commondir)': deny}}}");
        let result = &project.finish([bash("sh script; git config user.name n && echo alive")])[0];
        assert_has(result, "commondir is protected, and cannot be made");
        assert_has(result, "alive");
    }
}

#[test]
fn a_program_that_changes_its_call_after_the_check_makes_no_protected_name() {
    const RACE: &str = "
import ctypes, mmap, os
libc, shared = ctypes.CDLL(None), mmap.mmap(-1, 8)
shared[:7] = b'NOTICX\\0'
if (flipper := os.fork()) == 0:
    while True: shared[5] = ord('E'); shared[5] = ord('X')
name = (ctypes.c_char * 8).from_buffer(shared)
for _ in range(1000):
    libc.mkdir(name, 0o755); libc.rmdir(b'NOTICX')
    libc.close(libc.open(name, os.O_CREAT | os.O_WRONLY, 0o644)); libc.unlink(b'NOTICX')
os.kill(flipper, 9)
print('raced')";
    for project in each_backend_that(SUPERVISED) {
        project.write("race.py", RACE).patch(RULES);
        // The supervisor cannot follow the second path, and leaves the call to the kernel.
        let results = project.finish(["python3 race.py", "touch /proc/$$/cwd/NOTICE"].map(bash));
        assert_has(&results[0], "raced");
        assert_has(&results[1], "Permission denied");
        assert!(!project.work.join("NOTICE").exists());
    }
}

#[test]
fn other_names_are_made_just_as_the_kernel_makes_them() {
    const NOBODY: u32 = 65534;
    if each_backend_that(SUPERVISED).is_empty() {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let binary = scratch.path().join("dsh");
    Outcome::of(Command::new("cp").arg(env!("CARGO_BIN_EXE_dsh")).arg(&binary)).succeeds();
    let is_root = Outcome::of(Command::new("id").arg("-u")).stdout == "0\n";
    for user in [None].into_iter().chain(is_root.then_some(Some(NOBODY))) {
        let [by_kernel, by_supervisor] = ["[]", RULES].map(|patch| {
            let project = Project::new(&binary);
            project.write("makes_names.py", MAKES_NAMES).patch(patch);
            let model = Model::scripted([bash("python3 makes_names.py >> found 2>&1")]);
            let mut run = project.headless(&model, &["go"]);
            if let Some(user) = user {
                let folders = [scratch.path(), project.work.parent().unwrap()];
                Outcome::of(Command::new("chown").args(["-R", "65534:65534"]).args(folders))
                    .succeeds();
                run.uid(user).gid(user);
            }
            Outcome::of(&mut run).succeeds();
            project.read("found")
        });
        assert!(by_kernel.ends_with("done\n"), "{by_kernel}");
        for (expected, found) in by_kernel.lines().zip(by_supervisor.lines()) {
            assert_eq!(found, expected);
        }
        assert_eq!(by_supervisor.len(), by_kernel.len());
    }
}
