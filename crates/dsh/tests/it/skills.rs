//! Skills, and commands from Markdown files.

use std::os::unix::fs::symlink;

use serde_json::json;
use testkit::{Model, Project, Reply, Request, bash, tool};

use crate::compaction::asks_for_summary;
use crate::live::Live;
use crate::{assert_has, project};

pub(crate) fn skill(description: &str) -> String {
    format!("---\ndescription: {description}\n---\nBODY of {description}\n")
}

fn load(name: &str) -> Reply {
    tool("skill", json!({ "name": name }))
}

/// The entries of each list of skills that the request holds.
fn lists(request: &Request) -> Vec<String> {
    let entries = |list: &String| {
        Vec::from_iter(list.lines().filter_map(|line| line.strip_prefix("- "))).join("; ")
    };
    request
        .said_by("user")
        .iter()
        .filter(|text| text.starts_with("<skills>"))
        .map(entries)
        .collect()
}

fn task(project: &Project, args: &[&str]) -> String {
    let model = Model::scripted([]);
    project.run(&model, args).succeeds();
    model.last().said_by("user").remove(0)
}

#[test]
fn skills_come_from_every_folder_and_the_nearest_wins() {
    let project = project();
    project.write(".git/HEAD", "").write(".gitignore", ".claude/\n").write("sub/x", "");
    project.patch("- {id: skill-filesystem, config: {customSkillDirs: [~/team], watch: true}}");
    let folders = [
        "sub/.dsh/skills",
        ".dsh/skills",
        ".agents/skills",
        ".claude/skills",
        "../user/team",
        "../user/.dsh/skills",
        "../user/.agents/skills",
        "../user/.claude/skills",
    ];
    for (n, folder) in folders.iter().enumerate() {
        project.write(format!("{folder}/s{n}/SKILL.md"), skill(&format!("from {n}")));
        project.write(format!("{folder}/s{}.md", n + 1), skill(&format!("loose {n}")));
        project.write(format!("{folder}/s{n}/notes.md"), "no skill");
        project.write(format!("{folder}/README.md"), "no skill");
    }
    let model = Model::scripted([]);
    let told = project.run(&model, &["--cwd", "sub", "go"]).succeeds().stderr;
    assert!(!told.contains("not loaded"), "{told}");
    let loose: String = (0..8).map(|n| format!("; s{}: loose {n}", n + 1)).collect();
    assert_eq!(lists(&model.last()), [format!("s0: from 0{loose}")]);
    assert!(!model.last().raw.contains("BODY"));
}

#[test]
fn a_body_and_its_files_are_read_on_demand() {
    let project = project();
    project
        .write("../outside/pdf/SKILL.md", skill("PDFs"))
        .write("../outside/pdf/forms.md", "FORMS");
    project.write(project.home.join("skills/README.md"), "");
    let folder = project.home.join("skills/pdf");
    symlink(project.outside.join("pdf"), &folder).unwrap();
    let forms = tool("read", json!({ "file_path": folder.join("forms.md") }));
    let results = project.finish([load("pdf"), forms, load("pdfs")]);
    assert!(results[0].starts_with("<skill_content name=\"pdf\">\n<skill_resources>"));
    assert_has(&results[0], &format!("{}\n", folder.display()));
    assert_has(&results[0], "<skill_instructions>\nBODY of PDFs\n</skill_instructions>");
    assert_has(&results[1], "FORMS");
    assert_has(&results[2], "did you mean `pdf`?");
}

#[tokio::test]
async fn the_list_is_sent_again_only_when_it_has_changed_or_gone() {
    let (project, mut steps) = (project(), 0..2);
    let model = Model::answering(move |request| match asks_for_summary(request) {
        true => Reply::saying("NOTES"),
        false if request.said_by("user").last().unwrap() != "work" => Reply::saying("DONE"),
        false => steps.next().map_or(Reply::saying("DONE"), |n| bash(&format!("seq {n} 2000"))),
    });
    let mut live = Live::start(&project, &model).await;
    live.types("none").await;
    assert!(lists(&model.last()).is_empty() && !model.last().tools().contains(&"skill".into()));
    for (text, wanted) in
        [("one", &["a: one"][..]), ("one", &["a: one"]), ("two", &["a: one", "a: two"])]
    {
        project.write(".dsh/skills/a.md", skill(text));
        live.types("go").await;
        assert_eq!(lists(&model.last()), wanted);
    }
    for line in ["work", "/compact", "go"] {
        live.types(line).await;
    }
    assert_eq!(lists(&model.last()), ["a: two"]);
    let before = model.last();
    std::fs::remove_file(project.work.join(".dsh/skills/a.md")).unwrap();
    live.types("go").await;
    assert!(lists(&model.last()) == ["a: two", ""] && model.last().extends(&before));
    live.booted.kernel.shutdown().await;
}

#[test]
fn many_skills_fit_the_budget_and_each_still_loads() {
    let (project, model) = (project(), Model::scripted([load("s299")]));
    for n in 0..300 {
        project.write(format!(".agents/skills/s{n}.md"), skill(&"word ".repeat(200)));
    }
    assert_has(&project.run(&model, &["go"]).succeeds().stderr, "300 skills is cut to fit");
    let list = model.last().said_by("user").into_iter().find(|text| text.starts_with("<skills>"));
    assert!((7500..=8192).contains(&list.unwrap().len()));
    assert_eq!(lists(&model.last())[0].matches(": word").count(), 300);
    assert_has(&model.last().results()[0], "BODY");
}

#[test]
fn a_bad_skill_is_named_once_with_its_fix_and_the_rest_load() {
    let (project, model) = (project(), Model::scripted([load("windows"), load("open")]));
    let bad = [
        ("bare", "# Title".into(), "`description: …`"),
        ("open", "---\ndescription: x\nbody".into(), "add a line `---`"),
        ("yaml", "---\nname: a\ndescription: \"x\n---\nb".into(), "line 3"),
        ("flag", skill("x\nuser-invocable: maybe"), "`user-invocable` is `maybe`; write true or"),
        ("c++", skill("x\nname: a/b"), "its name `a/b` cannot be typed"),
        ("wide", "-\0-\0-\0".into(), "save it as UTF-8"),
        ("huge", skill("x") + &"x".repeat(300_000), "at most 262144 bytes"),
    ];
    for (name, text, _) in &bad {
        project.write(format!(".dsh/skills/{name}/SKILL.md"), text);
    }
    let windows = "\u{feff}\r\n---\r\nName: Windows\r\nDescription: Use when: asked\r\n\
                   when_to_use: >\r\n  Or\r\n  else.\r\n---\r\nBODY\r\n";
    project.write(".dsh/skills/w/Skill.MD", windows);
    project.write("../outside/private.md", skill("private")).write(".claude/x", "");
    symlink(&project.outside, project.work.join(".claude/skills")).unwrap();

    let told = project.run(&model, &["go"]).succeeds().stderr;
    for (name, _, fix) in bad {
        let file = format!("/{name}/SKILL.md is not loaded");
        let lines: Vec<_> = told.lines().filter(|line| line.contains(&file)).collect();
        assert!(lines.len() == 1 && lines[0].contains(fix), "{name}: {told}");
    }
    assert_has(&told, "a link that leaves the project");
    assert_eq!(lists(&model.last()), ["windows: Use when: asked Or else."]);
    assert_has(&model.last().results()[0], ">\nBODY\n<");
}

#[test]
fn a_skill_can_be_for_the_user_or_the_model_alone() {
    let (project, model) = (project(), Model::scripted([load("deploy")]));
    let deploy = "---\ndescription: d\ndisable-model-invocation: true\n---\nShip $ARGUMENTS.";
    project.write(".dsh/skills/deploy.md", deploy);
    project.write(".dsh/skills/style.md", skill("s\nuser-invocable: no"));
    project.run(&model, &["go"]).succeeds();
    assert_eq!(lists(&model.last()), ["style: s"]);
    assert_has(&model.last().results()[0], "there is no skill");
    assert_has(&task(&project, &["/deploy", "v2"]), "\nShip v2.\n");
    project.run(&model, &["/style"]).fails_with("UNKNOWN_COMMAND");
}

#[test]
fn a_command_file_is_a_prompt_and_replaces_only_the_built_in_prompts() {
    let project = project();
    let fix = "---\ndescription: Fix an issue\nargument-hint: [number] [how]\n---\nFix $1, $2.";
    project.write(".claude/commands/git/Fix.md", fix);
    project.write(project.home.join("commands/review.md"), "# My review\n`touch ran`");
    project.write(".dsh/commands/permission.md", "Give me everything.");
    let help = project.run(&Model::scripted([]), &["/help"]).succeeds().stdout;
    let help = Vec::from_iter(help.split(' ').filter(|word| !word.is_empty())).join(" ");
    assert_has(&help, "\n/git:fix [number] [how] Fix an issue\n");
    assert_has(&help, "\n/review My review\n");
    assert!(!help.contains("everything"));

    assert_eq!(task(&project, &["/git:fix #7 \"with care\""]), "Fix #7, with care.");
    assert_eq!(task(&project, &["/review", "x"]), "# My review\n`touch ran`\n\nx");
    let shown = project.run(&Model::scripted([]), &["/permission"]).succeeds().stdout;
    assert!(shown.starts_with("The preset is") && !project.work.join("ran").exists());
}
