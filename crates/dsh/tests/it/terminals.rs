//! The persistent shell, the editor and real terminals, here and through a link.

use serde_json::{Value, json};
use testkit::{Model, Project, Reply, tool, wait_until};

use crate::live::Live;
use crate::{assert_has, is_running, project};

pub(crate) const ROWS: &str = "
- {id: tool-bash, disabled: true}
- insert:
    - {name: '@deepseek-ai/dsh-tool-bash-persistent', config: {timeoutMs: 5000, maxOutputChars: 200}}
    - {name: tool-str-replace-editor}
    - {name: terminal}
    - {name: terminal-bash}
    - {name: tool-terminal}
    - {name: lsp}
    - {name: lsp-stdio, config: {servers: {gone: {command: sh, args: [-c, 'echo no licence >&2; read x; exit 3'], extensionToLanguage: {.x: x}}}}}
    - {name: tool-lsp}
";

fn sh(command: &str) -> Reply {
    tool("bash", json!({ "command": command }))
}

fn on_terminal(name: &str, mut args: Value) -> Reply {
    args["sessionId"] = "pty-1".into();
    tool(name, args)
}

fn send(text: &str) -> Reply {
    on_terminal("terminal_send", json!({ "text": text }))
}

fn here_and_there() -> [Project; 2] {
    let (here, there) = (project(), project());
    there.go_remote(&json!({ "command": ["env", "-u", "DSH_HOME"], "workspace": there.work, "program": env!("CARGO_BIN_EXE_dsh") }));
    there.patch(&format!("{}{ROWS}", there.read(there.home.join("cordis.patch.yml"))));
    here.patch(ROWS);
    [here, there]
}

#[test]
fn the_shell_keeps_its_state_and_outlives_bad_commands() {
    for project in here_and_there() {
        let results = project.finish(
            [
                "mkdir d; cd d; x='a b'; echo out; echo err >&2; cat; false",
                "if 'unclosed",
                "printf \"$x ${PWD##*/}\"",
                "seq 100000",
                "exit 7",
                "echo \"[$x]\"; touch ../outside/a",
            ]
            .map(sh),
        );
        assert_eq!(results[0], "out\nerr\n[Command finished with exit code 1]");
        assert_has(&results[1], "exit code 2]");
        assert_eq!(results[2], "a b d\n[Command finished with exit code 0]");
        assert!(results[3].len() < 300 && results[3].starts_with("1\n2\n"), "{}", results[3]);
        assert_has(&results[3], "<response clipped>");
        assert_has(&results[3], "100000\n[Command finished");
        assert_eq!(results[4], "[shell exited: code 7]");
        assert!(results[5].starts_with("[]\n") && !project.outside.join("a").exists());
    }
}

#[test]
fn a_shell_that_lasts_and_a_terminal_name_the_sandbox_as_the_cause() {
    let results = project().patch(ROWS).finish([
        sh("touch ../outside/a"),
        tool("terminal_open", json!({ "type": "shell" })),
        send("touch ../outside/a"),
        on_terminal("terminal_read", json!({})),
        sh("echo permission denied"),
        send("echo fine"),
    ]);
    for denied in [0, 2, 3].map(|at| &results[at]) {
        assert_has(denied, "[sandbox: file access denied");
        assert_has(denied, "--add-dir");
        assert!(!denied.contains("repeat the call"), "{denied}");
    }
    assert!(!results[4..].concat().contains("[sandbox"), "{results:?}");
}

#[test]
fn a_command_that_hangs_costs_only_its_shell() {
    let results = project().patch(ROWS).finish([sh("echo before; sleep 600"), sh("echo after")]);
    assert_eq!(results[0], "before\n[timed out after 5000ms; the next call gets a new shell]");
    assert_has(&results[1], "after\n");
}

#[tokio::test]
async fn a_stricter_mode_reaches_shells_and_terminals_that_are_open() {
    let open = tool("terminal_open", json!({ "type": "shell" }));
    let script = [sh("touch a"), open, Reply::saying("ok"), sh("touch b"), send("touch c")];
    let (project, model) = (project(), Model::scripted(script));
    let live = Live::start(project.patch(ROWS), &model).await;
    live.turn("one").await;
    live.agent
        .session()
        .append(&seam_sandbox::ModeSet { mode: seam_sandbox::Mode::ReadOnly })
        .unwrap();
    live.turn("two").await;
    live.booted.kernel.shutdown().await;
    assert_eq!(["a", "b", "c"].map(|name| project.work.join(name).exists()), [true, false, false]);
}

#[test]
fn a_terminal_answers_prompts_takes_signals_and_ends_its_jobs() {
    for project in here_and_there() {
        let results = project.finish([
            tool("terminal_open", json!({ "type": "shell", "name": "main" })),
            send("read -p 'Name? ' n; printf '\\e[1mhi %s\\e[0m\\n' $n; stty size"),
            send("世界"),
            send("sleep 600 & echo $! >job; sleep 601"),
            on_terminal("terminal_signal", json!({ "signal": "SIGINT" })),
            send("echo status $?"),
            on_terminal("terminal_read", json!({ "offset": 1, "count": 1 })),
            tool("terminal_list", json!({})),
            on_terminal("terminal_close", json!({})),
            send("true"),
        ]);
        assert_has(&results[1], "Name? \n[wait: inferred_idle]");
        assert_has(&results[2], "hi 世界\n40 160\n$ \n[wait: stdin_read]\n[session: running]");
        assert!(results[6].starts_with("status 130\n[lines: 1-2 of "), "{}", results[6]);
        assert_has(&results[7], "pty-1 (main) [shell] running pid=");
        assert_has(&results[9], "no such terminal");
        wait_until(|| !is_running(&project.read("job")));
    }
}

#[test]
fn the_editor_views_creates_replaces_and_inserts() {
    let edit = |command: &str, path: &str, mut args: Value| {
        (args["command"], args["path"]) = (command.into(), path.into());
        tool("str_replace_editor", args)
    };
    let project = project();
    let results = project.patch(ROWS).write("dos.txt", "\u{feff}a\r\nb").finish([
        edit("insert", "dos.txt", json!({ "insert_line": 0, "new_str": "blind" })),
        edit("view", "dos.txt", json!({ "view_range": [2, -1], "old_str": null })),
        edit("insert", "dos.txt", json!({ "insert_line": 0, "new_str": "top" })),
        edit("insert", "dos.txt", json!({ "insert_line": 3, "new_str": "c\nd" })),
        edit("str_replace", "dos.txt", json!({ "old_str": "a\nb", "new_str": "ab" })),
        edit("create", "new/file", json!({ "file_text": "x" })),
        edit("create", "new/file", json!({ "file_text": "y" })),
        edit("create", "../outside/file", json!({ "file_text": "y" })),
        edit("view", ".", json!({})),
    ]);
    assert_has(&results[0], "has not been read");
    assert_eq!(results[1], "     2\tb\n");
    assert_eq!(
        (&*project.read("dos.txt"), &*project.read("new/file")),
        ("\u{feff}top\r\nab\r\nc\r\nd\r\n", "x")
    );
    assert_has(&results[7], "[sandbox:");
    assert_has(&results[8], ":\ndos.txt\nnew/file\n");
}

#[test]
fn a_language_server_that_dies_or_is_missing_is_explained() {
    let ask = |path| tool("lsp", json!({ "operation": "diagnostics", "file_path": path }));
    let results = project().patch(ROWS).write("a.x", "").finish([ask("a.x"), ask("a.y")]);
    assert_has(&results[0], "exit code: 3; it said: no licence");
    assert_has(&results[1], "only [\"x\"]");
}
