//! Slips, changes, work in the background, and the keys that people know.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use testkit::{Model, Reply, Terminal, Wire, bash, tool, wait_until};

use super::{BUSY, ESC, READY, WAIT, say, settles_on, start};
use crate::{assert_has, delegating, project};

#[test]
fn a_picker_starts_on_the_current_value_and_widening_asks() {
    let (project, model) = (project(), Model::scripted([]));
    let terminal = start(&project, &model, &[]);
    say(&terminal, "/permission ");
    terminal
        .shows("› 3. workspace-write (current)  writes in the workspace")
        .press("\r")
        .shows(READY);
    say(&terminal, "/permission ");
    terminal
        .shows("Choose for /permission")
        .press("4")
        .shows("no sandbox")
        .shows("› 1. No")
        .press("\r")
        .shows(READY);
    assert!(terminal.screen().contents().contains("flash · workspace-write"));
    say(&terminal, "/permission ");
    terminal
        .shows("Choose for /permission")
        .press("4")
        .shows("2. Yes")
        .press("2")
        .shows("flash · danger-full-access");

    say(&terminal, "/model ");
    terminal
        .shows("deepseek-flash (current)")
        .press("\r")
        .shows("5. max")
        .press("5")
        .shows("· effort max")
        .shows(READY);
    say(&terminal, "hello");
    settles_on(&terminal, "DONE");
    assert_has(&model.last().raw, "effort\":\"max\"");
}

#[test]
fn keys_that_are_meant_for_the_draft_never_answer_an_approval() {
    let (project, model) = (project(), Model::scripted([bash("touch a")]));
    let terminal =
        start(project.patch("- {id: approval, config: {rules: {bash: ask}}}"), &model, &[]);
    say(&terminal, "go");
    terminal.shows("Allow this?").press("use port ").shows("› use port").hides("Allow this?");
    terminal
        .shows("Choose with a number")
        .press("\r\x0f")
        .shows("from here on")
        .press("4")
        .shows("› 4. No");
    assert!(project.logged("approval/decided").is_empty() && !project.work.join("a").exists());
    terminal.press("\r").shows("DONE").shows("› use port");
    assert!(!project.work.join("a").exists());
    assert_has(&terminal.received(), "\x1b]9;dsh: the agent waits");
}

#[test]
fn changes_have_line_numbers_and_open_in_a_pager() {
    let edit = json!({ "file_path": "a.py", "old_string": "x50 = 1", "new_string": "x50 = 2" });
    let script = [
        tool("read", json!({ "file_path": "a.py" })),
        tool("edit", edit),
        bash("seq 1000 1500 > b.txt"),
    ];
    let (project, model) = (project(), Model::scripted(script));
    project.write("a.py", String::from_iter((1..100).map(|n| format!("x{n} = 1\n"))));
    let terminal = start(&project, &model, &[]);
    say(&terminal, "change it");
    settles_on(&terminal, "DONE");
    terminal
        .shows("a.py  +1 −1")
        .shows("  49   x49 = 1\n  │   50 - x50 = 1\n  │   50 + x50 = 2")
        .shows("b.txt (new)");

    say(&terminal, "/diff");
    terminal
        .shows("2. b.txt  +501 −0  new")
        .press("2")
        .shows("1–45 of 501")
        .press("G")
        .shows(" 501 + 1500");
    terminal.press("q").shows("› 2. b.txt").press(ESC).shows(READY);
    assert!(!terminal.text().contains("+ 1250"));

    terminal
        .press(ESC)
        .shows("Esc again")
        .press(ESC)
        .shows("Edit which prompt?")
        .press("\r")
        .shows("1. Go back, and restore the files")
        .press("\r");
    terminal.shows("To undo that: /rewind undo").shows("› change it\n  deepseek");
    assert!(!project.work.join("b.txt").exists());
    terminal.press("\x03").shows(READY);
    say(&terminal, "/rewind undo");
    terminal.shows("1. Undo the rewind").press("\r");
    wait_until(|| project.work.join("b.txt").exists());
    terminal.shows("DONE\n\n› Ask anything");
}

#[test]
fn a_job_is_counted_followed_named_at_quitting_and_stopped() {
    let server = json!({ "command": format!("{WAIT}; echo request-$((1 + 1)); sleep 600"), "description": "d", "run_in_background": true });
    let (project, model) = (project(), Model::scripted([tool("bash", server)]));
    let mut terminal = start(&project, &model, &[]);
    say(&terminal, "serve");
    settles_on(&terminal, "1 job");
    terminal.press("\x04").shows("○ job: echo waiting").shows("› 1. Stay").press("\r").shows(READY);
    say(&terminal, "/fork ");
    terminal.shows("› 1. Stay").press("\r").shows(READY);
    say(&terminal, "/jobs ");
    terminal.shows("Follow which?").press("\r").shows("\nwaiting\n");
    project.write("../outside/go", "");
    terminal
        .shows("\nrequest-2\n")
        .press("s")
        .shows("is stopping")
        .hides("1 job")
        .shows(READY)
        .press("\x04");
    assert!(terminal.ends().success());
}

#[test]
fn a_subagent_is_counted_followed_and_stopped_alone() {
    let (project, model) = (project(), delegating(json!({}), [bash(WAIT)]));
    let terminal = start(&project, &model, &[]);
    say(&terminal, "delegate");
    terminal.shows("1 subagent");
    say(&terminal, "/jobs ");
    terminal
        .shows("1. subagent: d")
        .press("\r")
        .shows("› child")
        .shows("○ bash echo waiting")
        .press("s");
    terminal.shows("✗ subagent d").hides(BUSY).hides("1 subagent");
    assert!(!terminal.text().contains("Interrupted."));
}

#[test]
fn shift_tab_never_goes_beyond_the_users_own_preset() {
    let (project, model) = (project(), Model::scripted([]));
    let terminal = start(&project, &model, &["--permission", "workspace-ask"]);
    terminal
        .press("\x1b[Z")
        .shows("workspace-ask · plan")
        .press("\x1b[Z")
        .shows("flash · read-only")
        .hides("· plan");
    terminal.press("\x1b[Z").shows("flash · workspace-ask").hides("· plan").shows(READY);
}

#[test]
fn a_paste_folds_and_history_title_and_clipboard_work() {
    let (project, model) = (project(), Model::scripted([Reply::saying("copy me")]));
    let terminal = start(&project, &model, &[]);
    let log = Vec::from_iter((0..40).map(|n| format!("line-{n}"))).join("\n");
    terminal
        .press(&format!("\x1b[200~{log}!\x1b[201~"))
        .shows("› [paste 1: 40 lines]")
        .press("\x7f")
        .shows(READY);
    terminal
        .press(&format!("explain \x1b[200~{log}\x1b[201~"))
        .shows("› explain [paste 2: 40 lines]")
        .press("\r");
    settles_on(&terminal, "copy me");
    assert!(model.last().said_by("user").contains(&format!("explain {log}")));
    assert!(!terminal.text().contains("line-20"));

    say(&terminal, "/copy");
    terminal.shows("clipboard");
    say(&terminal, "/rename Log study");
    terminal.shows("The title is now");
    wait_until(|| terminal.received().contains("\x1b]2;Log study · "));
    assert_has(&terminal.received(), "\x1b]52;c;Y29weSBtZQ==");
    terminal.press("\x12").shows("Which earlier prompt?").press("expl").shows("1 of 3").press("\r");
    terminal.until("the draft", |it| it.contents().matches("› explain [paste 2").count() == 2);
}

#[test]
fn an_image_is_pasted_from_the_clipboard() {
    let (project, model) = (project(), Model::scripted([]));
    project.patch(&model.patch(Wire::Chat)).write("../outside/a.png", crate::images::png(8, 8));
    let outside = project.work.join("../outside");
    project.write(outside.join("wl-paste"), format!("#!/bin/sh\ncat {}/a.png", outside.display()));
    std::fs::set_permissions(outside.join("wl-paste"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = project.with_model(&model, &[]);
    let terminal = Terminal::start(
        command.env("PATH", format!("{}:/usr/bin:/bin", outside.display())),
        80,
        50,
    );
    terminal.shows(READY).press("\x16").shows("pasted-").press("\r");
    settles_on(&terminal, "image, 8×8");
    assert_eq!(model.last().images().len(), 1);
}

#[test]
fn a_side_question_uses_the_context_even_in_mid_call_and_leaves_it_as_it_is() {
    let (project, model) =
        (project(), Model::scripted([bash(WAIT), Reply::saying("It is a loop.")]));
    let terminal = start(&project, &model, &[]);
    say(&terminal, "wait for it");
    terminal.shows("│ waiting");
    say(&terminal, "/btw what runs?");
    terminal.shows("It is a loop.").shows(BUSY);
    let (step, side) = (model.requests()[0].body.clone(), model.last().body.clone());
    assert_eq!(
        side["messages"].as_array().unwrap().split_last().unwrap().1,
        step["messages"].as_array().unwrap()
    );
    assert_eq!(side["tools"], step["tools"]);
    project.write("../outside/go", "");
    settles_on(&terminal, "DONE");
    assert!(!model.last().raw.contains("what runs") && !model.last().raw.contains("a loop"));
}

#[test]
fn a_rewind_asks_about_running_jobs_before_it_changes_a_file() {
    let server = json!({ "command": "sleep 600", "run_in_background": true });
    let (project, model) = (project(), Model::scripted([bash("touch made"), tool("bash", server)]));
    let terminal = start(&project, &model, &[]);
    say(&terminal, "serve");
    settles_on(&terminal, "1 job");
    for (answer, shown, is_kept) in [("1", READY, true), ("2", "Changed 1 path", false)] {
        say(&terminal, "/rewind ");
        terminal.shows("Go ahead").press("\r").shows("› 1. Stay").press(answer).shows(shown);
        assert_eq!(project.work.join("made").exists(), is_kept);
    }
}
