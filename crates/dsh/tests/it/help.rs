//! `--help`, and what is made from it.

use std::process::Command;

use testkit::{Outcome, Project};

use crate::{assert_has, project};

fn printed(project: &Project, args: &[&str]) -> String {
    Outcome::of(&mut project.dsh(args)).succeeds().stdout
}

#[test]
fn every_help_is_short_has_an_example_and_is_in_the_man_page() {
    let (project, product) = (project(), dsh::product());
    let page = printed(&project, &["completions", "man"]).replace("\\-", "-");
    let profiles = product.profiles.iter().map(|(name, _)| *name);
    let own = ["completions", "config", "plugin", "profile", "trust"];
    for name in profiles.chain(product.commands.iter().map(|it| it.name)).chain(own) {
        let help = printed(&project, &Vec::from_iter(name.split(' ').chain(["--help"])));
        assert!(help.contains("\nExample") && help.lines().count() <= 40, "{help}");
        assert_has(&page, &format!("\n.SH \"dsh {name}\"\n"));
    }
    assert_has(&page, "--older-than");
}

#[test]
fn bash_completes_commands_flags_and_profiles() {
    let project = project();
    printed(&project, &["profile", "new", "team"]);
    project.write("completions", printed(&project, &["completions", "bash"]));
    let completed = |line: &str| {
        let script = format!(
            r#". ./completions; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _dsh dsh "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
            echo -n $(printf '%s\n' "${{COMPREPLY[@]}}" | sort)"#
        );
        let mut bash = Command::new("bash");
        bash.args(["-c", &script, env!("CARGO_BIN_EXE_dsh")]).current_dir(&project.work);
        Outcome::of(bash.env("DSH_HOME", &project.home)).succeeds().stdout
    };
    assert_eq!(completed("dsh t"), "team trust tui");
    assert_eq!(completed("dsh --cont"), "--continue");
    assert_eq!(completed("dsh sessions re"), "replay rewind");
    assert_eq!(completed("dsh sessions prune --o"), "--older-than");
    assert_eq!(completed("dsh plugin p"), "promote");
    assert_eq!(completed("dsh config --profile te"), "team");
    assert_eq!(completed("dsh headless --patch comp"), "completions");
}
