//! `bash` and its jobs.

use serde_json::json;
use testkit::{Model, Outcome, Reply, bash, tool};

use crate::{assert_has, is_running, project};

fn job_id(result: &str) -> String {
    result[result.rfind("bash-").unwrap()..][..21].into()
}

#[test]
fn a_result_has_both_streams_and_the_exit_code() {
    let results = project().finish([
        bash("echo out; echo err >&2; exit 3"),
        bash("true"),
        bash("kill -9 $$"),
        bash("printf 'a\\377\\0'"),
    ]);
    assert_eq!(
        results,
        [
            "out\n[stderr]\nerr\n[exit code: 3]",
            "(no output)",
            "(no output)\n[killed by signal: 9]",
            "a\u{fffd}\u{fffd}"
        ]
    );
}

/// The two are started in different ways.
#[test]
fn a_command_starts_clean_inside_the_sandbox_and_outside() {
    for permission in ["workspace-write", "danger-full-access"] {
        let model = Model::scripted([
            bash("echo \0"),
            bash(&format!("echo {}", "x".repeat(200_000))),
            bash("yes | head -0; echo ${PIPESTATUS[0]} $0"),
            bash("exec grep SigBlk /proc/self/status"),
            bash("grep -s \"^$$ .* $$ $$ \" -c /proc/$$/stat; :"),
        ]);
        project().run(&model, &["--permission", permission, "go"]).succeeds();
        let results = model.last().results();
        assert_has(&results[0], "nul byte");
        assert_has(&results[1], "the command is too long");
        let clean = ["141 bash\n", "SigBlk:\t0000000000000000\n", "1\n"];
        assert_eq!(results[2..], clean, "{permission}");
    }
}

#[test]
fn a_child_that_keeps_the_pipe_does_not_hold_the_call_and_ends_with_the_run() {
    let project = project();
    let detached = bash("setsid sh -c 'while [ -e pid ]; do sleep 0.1; done' & echo ok");
    let results = project.finish([
        bash("sleep 600 & echo $! > pid; echo ok"),
        detached,
        bash("kill -0 $(cat pid) && echo alive"),
    ]);
    assert_eq!(results, ["ok\n[files written: pid (new)]", "ok\n", "alive\n"]);
    assert!(!is_running(&project.read("pid")));
}

#[test]
fn a_timeout_ends_a_group_that_ignores_sigterm() {
    let project = project();
    project.patch("- {id: tool-bash, config: {promoteOnTimeout: false}}\n- {id: bash-sandbox, config: {graceMs: 100}}");
    let command = "echo early; sh -c 'trap \"\" TERM; echo $$ > pid; sleep 600' | cat";
    let results = project.finish([
        tool("bash", json!({ "description": "d", "command": command, "timeoutMs": 1500 })),
        bash("echo on"),
    ]);
    assert_eq!(results, ["early\n[timed out after 1500ms]\n[files written: pid (new)]", "on\n"]);
    assert!(!is_running(&project.read("pid")));
}

#[test]
fn nothing_waits_for_a_person_and_no_secret_is_inherited() {
    let project = project();
    let git = "git init -q; git config user.name a; git config user.email a@example.com; git commit --allow-empty -qm first";
    let script = [
        bash(&format!("{git}; git -p log")),
        bash("git commit --allow-empty"),
        bash("cat; read -r x </dev/tty"),
        bash("env"),
    ];
    let model = Model::scripted(script);
    let blocking = [
        ("PAGER", "sleep 600"),
        ("GIT_EDITOR", "sleep 600"),
        ("my_token", "t0ps3cret"),
        ("KEEP", "1"),
    ];
    Outcome::of(project.headless(&model, &["go"]).envs(blocking)).succeeds();
    let results = model.last().results();
    for (result, words) in
        results.iter().zip(["first", "empty commit message", "/dev/tty", "KEEP=1"])
    {
        assert_has(result, words);
    }
    assert_has(&results[3], &format!("DSH_SESSION_ID={}", project.session_id()));
    assert!(!results[3].contains("t0ps3cret") && !results[3].contains(testkit::API_KEY));
}

#[test]
fn a_workspace_that_has_gone_is_named_and_the_session_can_move() {
    let project = project();
    let (old, new) = (project.work.clone(), project.work.with_file_name("renamed"));
    let (from, to) = (old.clone(), new.clone());
    let mut script =
        [bash("pwd"), tool("working_directory", json!({ "cd": new })), bash("pwd")].into_iter();
    let model = Model::answering(move |request| {
        if request.results().is_empty() {
            std::fs::rename(&from, &to).unwrap();
        }
        script.next().unwrap_or(Reply::saying("DONE"))
    });
    project.run(&model, &["go"]).succeeds();
    let results = model.last().results();
    assert_eq!(results[0], format!("Error: the directory {} does not exist", old.display()));
    assert_eq!(results[2], format!("{}\n", new.display()));

    let later = Model::scripted([bash("touch made")]);
    Outcome::of(
        project.headless(&later, &["--session-id", &project.session_id(), "on"]).current_dir(&new),
    )
    .succeeds();
    assert!(new.join("made").exists());
}

#[test]
fn the_shell_is_found_on_path() {
    let (project, model) = (project(), Model::scripted([bash("echo hi")]));
    project.write("bin/bash", "#!/bin/sh\necho \"the one on PATH\"\n");
    Outcome::of(std::process::Command::new("chmod").arg("+x").arg(project.work.join("bin/bash")))
        .succeeds();
    Outcome::of(project.headless(&model, &["go"]).env("PATH", project.work.join("bin"))).succeeds();
    assert_eq!(model.last().results(), ["the one on PATH\n"]);
}

#[test]
fn long_output_keeps_both_ends_and_spills_to_a_capped_file_that_the_model_can_read() {
    let project = project();
    project.patch("- {id: spill-local, config: {maxFileBytes: 500000}}");
    let model = Model::answering(|request| match &request.results()[..] {
        [] => bash("echo first; yes 日本語😀 | head -n 300000; echo last"),
        [long] => {
            let path = long.split(' ').find(|word| word.contains("/spills/")).unwrap();
            Reply::together([
                tool("read", json!({ "file_path": path, "limit": 1 })),
                bash(&format!("wc -c < {path}")),
            ])
        }
        _ => Reply::saying("DONE"),
    });
    project.run(&model, &["go"]).succeeds();
    let results = model.last().results();
    assert!(
        results[0].ends_with("last\n")
            && results[0].starts_with("first\n")
            && results[0].len() < 12_300
            && !results[0].contains('\u{fffd}')
    );
    assert_has(&results[0], "the start of the output is in");
    assert_has(&results[1], "1: first");
    assert_eq!(results[2], "500000\n");
}

#[test]
fn a_slow_command_becomes_a_job_that_can_be_read_listed_and_killed() {
    let model = Model::answering(|request| {
        let results = request.results();
        let job = |name, wait| tool(name, json!({ "job_id": job_id(&results[0]), "wait": wait }));
        let command =
            "echo early; until [ -e go ]; do sleep 0.02; done; echo late; touch said; sleep 600";
        match results.len() {
            0 => tool("bash", json!({ "description": "d", "command": command, "timeoutMs": 1000 })),
            1 => bash("touch go; until [ -e said ]; do sleep 0.02; done"),
            2 => Reply::together([
                tool("job_list", json!({})),
                job("job_kill", false),
                job("job_output", true),
                job("job_kill", false),
            ]),
            _ => Reply::saying("DONE"),
        }
    });
    project().run(&model, &["go"]).succeeds();
    let results = model.last().results();
    let id = job_id(&results[0]);
    assert_eq!(
        results[0],
        format!("early\n[still running after 1000ms; moved to background job {id}]")
    );
    assert!(results[2].starts_with(&format!("{id} [bash] running — echo early;")));
    assert!(results[4].starts_with("late\n[status: killed"), "{results:?}");
    assert_has(&results[5], "already ended");
}

#[test]
fn the_end_of_a_job_is_announced_and_jobs_are_limited() {
    let project = project();
    project.patch("- {id: jobs, config: {maxConcurrentJobsPerOwner: 1}}");
    let start = || {
        tool(
            "bash",
            json!({ "description": "d", "command": "until [ -e go ]; do sleep 0.02; done; exit 2", "run_in_background": true }),
        )
    };
    let model = Model::answering(move |request| match request.said_by("user").last().unwrap() {
        _ if request.results().is_empty() => Reply::together([start(), start()]),
        notice if notice.starts_with("Background job") => Reply::saying(notice),
        _ => bash("touch go; sleep 0.05"),
    });
    assert_has(
        &project.run(&model, &["go"]).succeeds().stdout,
        "has ended [status: failed, exit code: 2]",
    );
    assert_has(&model.last().results()[1], "which is the limit");
}
