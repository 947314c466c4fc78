//! The command lines that people bring from Claude Code and Codex CLI.

use kernel::Fault;

/// Flags that mean something else or nothing here, and what to write.
const OTHER_FLAGS: [(&[&str], &str); 6] = [
    (
        &["--dangerously-skip-permissions", "--dangerously-bypass-approvals-and-sandbox", "--yolo"],
        "--permission danger-full-access",
    ),
    (&["--permission-mode", "--sandbox", "--full-auto"], "--permission PRESET"),
    (&["--output-format"], "--json"),
    (&["--max-turns"], "--max-steps N"),
    (&["--max-budget-usd"], "--max-usd N"),
    (
        &["--allowedTools", "--disallowedTools", "--allowed-tools", "--disallowed-tools"],
        "rules in a --patch FILE",
    ),
];

pub(crate) fn respell(mut args: Vec<String>) -> Result<Vec<String>, Fault> {
    let first = args.first().cloned().unwrap_or_default();
    if first == "attach" {
        args.splice(..1, ["--profile=tui".into(), "--attach".into()]);
        return Ok(args);
    }
    // After a profile's or a command's name, these could be its own words.
    let is_bare = first.starts_with('-') && !args.iter().any(|arg| arg.starts_with("--profile"));
    if !is_bare && !matches!(&*first, "exec" | "resume") {
        return Ok(args);
    }
    let literal = args.split_off(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
    for flag in args.iter().filter_map(|arg| arg.split('=').next()) {
        if let Some((_, ours)) = OTHER_FLAGS.iter().find(|(theirs, _)| theirs.contains(&flag)) {
            return Err(format!("dsh has no `{flag}`; use {ours}").into());
        }
    }
    // Before `-p`, the word cannot be the task.
    if let Some(at) = args.windows(3).position(|it| {
        it[0] == "--worktree" && !it[1].starts_with('-') && matches!(&*it[2], "-p" | "--print")
    }) {
        args[at] = format!("--worktree={}", args.remove(at + 1));
    }
    let prints = args.extract_if(.., |arg| matches!(&**arg, "-p" | "--print")).count() > 0;
    let is_headless = prints || first == "exec";
    args.drain(..usize::from(first == "exec"));
    let resumes = |(at, arg): (usize, &String)| {
        matches!(&**arg, "-r" | "--resume") || (at == 0 && arg == "resume")
    };
    if let Some(at) = args.iter().enumerate().position(resumes) {
        match args.get(at + 1).map(String::as_str) {
            Some("--last") => drop(args.splice(at..at + 2, ["--continue".into()])),
            Some(id) if !id.starts_with('-') && !id.contains(' ') => args[at] = "--session-id".into(),
            None if !is_headless => args.splice(at.., ["--profile=tui".into(), "/resume".into()]).for_each(drop),
            _ => return Err("give the id of a session from `dsh sessions list`, or use --continue for the latest".into()),
        }
    }
    let is_resume = first == "resume" && !args.iter().any(|arg| arg.starts_with("--profile"));
    let profile = if is_headless {
        Some("--profile=headless".into())
    } else {
        is_resume.then(|| "--profile=tui".into())
    };
    Ok(profile.into_iter().chain(args).chain(literal).collect())
}
