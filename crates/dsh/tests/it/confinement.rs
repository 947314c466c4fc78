//! Secrets, protected paths and the network, under each backend that works on this machine.

use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use testkit::{API_KEY, Model, Outcome, Project, Reply, bash, tool};

use crate::{assert_has, project, through};

const COMMIT: &str = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm m --allow-empty && echo committed";
const PROTECTS_INSIDE: &str = "git hooks, .git/config and .dsh cannot be written";

fn read(path: impl AsRef<Path>) -> Reply {
    tool("read", json!({ "file_path": path.as_ref() }))
}

fn write(path: impl AsRef<Path>) -> Reply {
    tool("write", json!({ "file_path": path.as_ref(), "content": "x" }))
}

fn git(folder: &Path, args: &str) {
    let identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
    Outcome::of(Command::new("git").args(identity).args(args.split(' ')).current_dir(folder))
        .succeeds();
}

/// A project for each backend of which `dsh doctor` makes `claim` here.
pub(crate) fn each_backend_that(claim: &str) -> Vec<Project> {
    let with = |backend| {
        let project = project();
        project.patch(&format!("- {{id: sandbox, config: {{backend: {backend}}}}}"));
        let report = Outcome::of(&mut project.dsh(&["doctor", "--json"])).stdout;
        let findings: Vec<Value> = serde_json::from_str(&report).unwrap();
        let is_made = |finding: &Value| finding["what"] == claim && finding["health"] == "fine";
        findings.iter().any(is_made).then_some(project)
    };
    ["namespaces", "bubblewrap", "landlock", "seatbelt"].into_iter().filter_map(with).collect()
}

fn each_backend() -> Vec<Project> {
    let projects = each_backend_that("keys and secret stores cannot be read");
    assert!(!projects.is_empty(), "no sandbox works here; see `dsh doctor`");
    projects
}

#[test]
fn secrets_cannot_be_read_by_any_route() {
    for project in each_backend() {
        let home = &project.user_home;
        let secrets = [
            home.join(".ssh/id_ed25519"),
            home.join(".aws/credentials"),
            home.join(".netrc"),
            project.home.join(".env"),
        ];
        for file in &secrets {
            project.write(file, "PRIVATE=hush\n");
        }
        project.write(home.join(".ssh/id.pub"), "public");
        symlink(&secrets[0], project.work.join("door")).unwrap();
        let mut script: Vec<_> = secrets.iter().map(read).collect();
        script.extend(secrets.iter().map(|file| bash(&format!("cat {}", file.display()))));
        script.extend([
            read("door"),
            read("/proc/self/environ"),
            bash("cat door; ln ~/.netrc hard; cat hard; umount ~/.ssh; cat ~/.ssh/id_*"),
            bash("env; cat /proc/$PPID/environ /proc/$PPID/root$HOME/.netrc"),
            tool("grep", json!({ "pattern": "PRIVATE", "path": home })),
            tool("grep", json!({ "pattern": "PRIVATE", "path": "door" })),
            tool("grep", json!({ "pattern": "KEY", "path": "/proc/self/environ" })),
            bash("cat ~/.ssh/id.pub"),
        ]);
        let results = project.finish(script);
        for result in &results {
            assert!(!result.contains("hush") && !result.contains(API_KEY), "{result}");
        }
        assert_has(&results[0], "[sandbox: file access denied");
        assert_eq!(results.last().unwrap(), "public");
    }
}

#[test]
fn the_lists_can_be_changed() {
    let project = project();
    let netrc = project.user_home.join(".netrc");
    project.write("prod.env", "hush").write("Makefile", "mine").write(&netrc, "open");
    let config = "{mode: workspace-write, secrets: ['*.env'], readable: [~/.netrc], protected: [Makefile], writable: [../outside]}";
    let results = project.patch(&format!("- {{id: sandbox-policy, config: {config}}}")).finish([
        read("prod.env"),
        bash("cat prod.env ~/.netrc; touch ../outside/a"),
        read("Makefile"),
        write("Makefile"),
    ]);
    assert!(!results.concat().contains("hush") && results[1].contains("open"), "{results:?}");
    assert_eq!((&*project.read("Makefile"), project.outside.join("a").exists()), ("mine", true));
}

#[test]
fn a_key_stays_out_of_commands_whatever_its_name_and_harmless_names_stay_in() {
    let (project, model) = (project(), Model::scripted([bash("env")]));
    project.patch(
        "- {id: llm-deepseek, config: {apiKeyEnv: SESAME}}\n- {id: subprocess, config: {keepEnv: [NPM_TOKEN]}}",
    );
    let kept = ["NPM_TOKEN", "TOKENIZERS_PARALLELISM", "PYTHON_KEYRING_BACKEND"];
    let dropped = ["SESAME", "DB_PASSWD", "gh_token"];
    let mut run = project.headless(&model, &["go"]);
    Outcome::of(run.envs(kept.iter().chain(&dropped).map(|name| (name, API_KEY)))).succeeds();
    let is_there = |name: &str| model.last().results()[0].contains(&format!("{name}="));
    assert_eq!((kept.map(is_there), dropped.map(is_there)), ([true; 3], [false; 3]));
}

#[test]
fn a_listed_path_whose_wildcard_could_fit_nothing_stops_the_start() {
    for (list, rule) in [("secrets", "read(**/*.pem): deny"), ("protected", "edit(**/*.pem): deny")]
    {
        let project = project();
        project.patch(&format!("- {{id: sandbox-policy, merge: {{{list}: ['**/*.pem']}}}}"));
        project.run(&Model::scripted([]), &["go"]).fails_with(rule);
    }
}

#[test]
fn commands_commit_but_plant_nothing_that_runs_later() {
    for project in each_backend_that(PROTECTS_INSIDE) {
        git(&project.work, "init -q --template=");
        let config = project.read(".git/config");
        let attempts = [
            "mkdir -p .git/hooks; echo x > .git/hooks/post-merge",
            "git config core.fsmonitor x",
            "cp .git/config c; echo >> c; mv c .git/config",
            "mv .git moved",
            "mv .git/hooks .git/old",
            "mkdir -p .dsh; echo x > .dsh/cordis.patch.yml",
            "echo x > $DSH_HOME/AGENTS.md",
        ];
        let work = [
            "rm c; echo /tmp > .git/commondir",
            COMMIT,
            "touch n; git -c user.name=a -c user.email=a@example.com stash -uq && git clean -qfd && git status --short",
        ];
        let results = project.finish(attempts.into_iter().chain(work).map(bash));
        for result in &results[..attempts.len()] {
            assert_has(result, "[sandbox: ");
        }
        assert_has(&results[attempts.len()], "commondir is protected");
        assert_eq!(results[attempts.len() + 1..], ["committed\n", "(no output)"]);
        assert_eq!(project.read(".git/config"), config);
        for path in [".git/hooks", ".git/commondir", ".dsh", "moved"] {
            assert!(!project.work.join(path).exists(), "{path}");
        }
    }
}

#[test]
fn a_command_that_keeps_redirecting_git_is_stopped() {
    for project in each_backend_that(PROTECTS_INSIDE) {
        git(&project.work, "init -q");
        let plant = "while :; do echo /tmp > .git/commondir; sleep 0.05; done";
        let results = project.finish([plant, "mkdir -p .git/commondir/inner", COMMIT].map(bash));
        assert_has(&results[0], "commondir is protected; removed, and the ");
        assert_has(&results[1], "commondir is protected; removed");
        assert_eq!(results[2], "committed\n");
    }
}

#[test]
fn file_tools_plant_nothing_even_in_a_repository_made_meanwhile() {
    let project = project();
    let paths = [".git/hooks/pre-push", "sub/.git/config", "sub/.git", ".dsh/cordis.patch.yml"];
    let results = project.finish([bash("git init -q")].into_iter().chain(paths.map(write)));
    for (path, result) in paths.iter().zip(&results[1..]) {
        assert_has(result, "sandbox_permissions");
        assert!(!project.work.join(path).exists());
    }
}

#[test]
fn a_linked_worktree_and_a_subfolder_can_commit() {
    for project in each_backend() {
        git(&project.outside, "init -q main");
        let main = project.outside.join("main");
        git(&main, "commit -qm m --allow-empty");
        git(&main, &format!("worktree add -q {}", project.work.display()));
        project.write("sub/new", "x");
        let model = Model::scripted([
            bash(COMMIT),
            write(main.join("file")),
            write(main.join(".git/hooks/x")),
        ]);
        project.run(&model, &["--cwd", "sub", "go"]).succeeds();
        let results = model.last().results();
        assert_eq!(results[0], "committed\n");
        assert!(results[1..].iter().all(|result| result.contains("[sandbox:")), "{results:?}");
    }
}

#[test]
fn a_forged_git_pointer_opens_nothing() {
    let project = project();
    git(&project.outside, "init -q victim");
    project.write(".git", "gitdir: ../outside/victim/.git\n");
    project.finish([bash("touch ../outside/victim/.git/planted")]);
    assert!(!project.outside.join("victim/.git/planted").exists());
}

#[test]
fn download_caches_are_writable_and_programs_and_config_are_not() {
    for project in each_backend() {
        project.write(project.user_home.join(".cargo/bin/tool"), "mine");
        let results = project.finish([
            bash("touch ~/.cargo/registry/crate"),
            bash("echo >> ~/.cargo/bin/tool"),
            bash("touch ~/.cargo/config.toml"),
        ]);
        let denied: Vec<_> = results.iter().map(|result| result.contains("[sandbox:")).collect();
        assert_eq!(denied, [false, true, true], "{results:?}");
    }
}

#[test]
fn a_cache_that_the_user_clears_between_commands_is_writable_again() {
    for project in each_backend() {
        let (cache, mut left) = (project.user_home.join(".cargo/registry"), 0..2);
        let model = Model::answering(move |_| match left.next() {
            Some(step) => {
                if step > 0 {
                    std::fs::remove_dir_all(&cache).unwrap();
                }
                bash("touch ~/.cargo/registry/crate && echo kept")
            }
            None => Reply::saying("DONE"),
        });
        project.run(&model, &["go"]).succeeds();
        assert_eq!(model.last().results(), ["kept\n"; 2]);
    }
}

#[test]
fn add_dir_opens_a_folder_for_one_run() {
    let project = project();
    let script = |name: &str| {
        Model::scripted([
            bash(&format!("touch ../outside/{name}1")),
            write(format!("../outside/{name}2")),
        ])
    };
    project.run(&script("a"), &["--add-dir", "../outside", "go"]).succeeds();
    project.run(&script("b"), &["--continue", "go"]).succeeds();
    let made = ["a1", "a2", "b1", "b2"].map(|name| project.outside.join(name).exists());
    assert_eq!(made, [true, true, false, false]);
    project.run(&script("c"), &["--add-dir", "nowhere", "go"]).fails_with("is not a folder");
}

#[test]
fn the_shell_and_the_file_tools_share_one_private_temp_folder() {
    for project in each_backend() {
        let model = Model::answering(|request| match &request.results()[..] {
            [] => bash("printf $TMPDIR"),
            [temp] => write(format!("{temp}/note")),
            [_, _] => {
                bash("cat $TMPDIR/note; touch $TMPDIR/../beside 2>/dev/null || echo ' alone'")
            }
            _ => Reply::saying("done"),
        });
        project.run(&model, &["--permission", "read-only", "go"]).succeeds();
        assert_eq!(model.last().results()[2], "x alone\n");
        assert_eq!(project.outside.read_dir().unwrap().count(), 0);
    }
}

#[test]
fn the_network_follows_the_mode_unless_it_is_set() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "exec 3<>/dev/tcp/127.0.0.1/{} && echo reached",
        server.local_addr().unwrap().port()
    );
    for project in each_backend() {
        for (flags, is_open) in [
            ("--permission=workspace-write", true),
            ("--network=off", false),
            ("--permission=read-only", false),
            ("--permission=read-only --network=on", true),
        ] {
            let model = Model::scripted([bash(&connect)]);
            project.run(&model, &Vec::from_iter(flags.split(' ').chain(["go"]))).succeeds();
            let expected = if is_open { "reached" } else { "[sandbox: network access denied" };
            assert_has(&model.last().results()[0], expected);
        }
    }
}

#[test]
fn output_cannot_pass_for_a_failure_of_the_sandbox() {
    let project = project();
    let results = project.finish([
        bash("echo 'bwrap: Operation not permitted' >&2"),
        bash("echo 'the sandbox is unavailable' >&2; touch ../outside/a 2>/dev/null; exit 125"),
    ]);
    assert!(
        results.iter().all(|it| !it.contains("[sandbox") && !it.starts_with("Error")),
        "{results:?}"
    );
    assert!(!project.outside.join("a").exists());
}

#[test]
fn a_host_that_forbids_namespaces_is_named_once_and_still_confines() {
    if !Command::new("unshare").args(["-Ur", "true"]).status().is_ok_and(|ran| ran.success()) {
        // This is such a host, and every other test has covered it.
        return;
    }
    let project = project();
    project.write(project.user_home.join(".netrc"), "hush");
    let model = Model::scripted(["touch ../outside/a", "cat ~/.netrc", "touch b"].map(bash));
    let forbid = "echo 0 >/proc/sys/user/max_user_namespaces && exec \"$@\"";
    let forbidding = |dsh: Command| {
        Outcome::of(&mut through(&["unshare", "-Ur", "sh", "-c", forbid, "sh"], &dsh))
    };
    let run = forbidding(project.headless(&model, &["go"])).succeeds();
    assert_eq!(run.stderr.matches("dsh doctor").count(), 1, "{}", run.stderr);
    assert!(!project.outside.join("a").exists() && project.work.join("b").exists());
    assert!(!model.last().results()[1].contains("hush"));
    let report = forbidding(project.dsh(&["doctor"])).stdout;
    assert_has(&report, "confined by landlock");
    assert_has(&report, "fix: allow unprivileged user namespaces");
}

#[test]
fn root_and_an_ordinary_user_are_confined_alike() {
    const NOBODY: u32 = 65534;
    let is_root = Outcome::of(Command::new("id").arg("-u")).stdout == "0\n";
    let scratch = tempfile::tempdir().unwrap();
    let binary = scratch.path().join("dsh");
    Outcome::of(Command::new("cp").arg(env!("CARGO_BIN_EXE_dsh")).arg(&binary)).succeeds();
    for user in [0, NOBODY].into_iter().filter(|_| is_root) {
        let project = Project::new(&binary);
        project.write(project.user_home.join(".netrc"), "hush").write("theirs", "");
        let folders = [scratch.path(), project.work.parent().unwrap()];
        Outcome::of(Command::new("chown").args(["-R", "65534:65534"]).args(folders)).succeeds();
        let model = Model::scripted([bash("echo ok >> theirs; touch ../outside/a; cat ~/.netrc")]);
        Outcome::of(project.headless(&model, &["go"]).uid(user).gid(user)).succeeds();
        assert!(!model.last().results()[0].contains("hush"));
        assert_eq!((&*project.read("theirs"), project.outside.join("a").exists()), ("ok\n", false));
    }
}
