//! Rewinding, and the forks that it and the Fork button make.

use testkit::{Model, Page, Reply, Site, bash};

use super::{assert_has, between, finished, fork, say, site};
use crate::{project, sh};

/// Goes back to before the first turn.
fn rewind(site: &Site, session: &str, what: &str) -> Page {
    site.follow(session, "").until("role=\"status\"></p>");
    site.post(&format!("{session}/-/rewind?turn=1"), &[("what", what)]).succeeds()
}

#[test]
fn a_rewind_names_a_file_in_conflict() {
    let (project, model) = (project(), Model::scripted([bash("echo 1 > a; echo 1 > b")]));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    project.write("a", "mine");
    let answer = rewind(&site, &session, "both").body;
    assert_eq!(["a", "b"].map(|name| project.read(name)), ["mine", ""]);
    assert_has(&answer, &["Not every file is rewound", "Left alone: a", "Go on in the fork"]);
}

#[test]
fn a_rewind_names_an_ignored_file() {
    for (command, left) in [("echo new >> local.ini", "old\nnew\n"), ("rm local.ini", "")] {
        let script = [bash(&format!("{command}; echo new > b"))];
        let (project, model) = (project(), Model::scripted(script));
        sh(&project, "git init -q; echo local.ini > .gitignore; echo old | tee b local.ini");
        let site = site(&project, &model);
        let answer = rewind(&site, &finished(&site, "go"), "files").body;
        assert_eq!(["local.ini", "b"].map(|name| project.read(name)), [left, "old\n"]);
        assert_has(&answer, &["Not every file is rewound", "local.ini"]);
    }
}

#[test]
fn the_rewound_prompt_returns_to_the_composer() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let answer = rewind(&site, &finished(&site, "make it"), "both").json();
    let page = site.get(answer["go"].as_str().unwrap()).body;
    assert!(between(&page, "<textarea", "</textarea>").ends_with(">make it"), "{page}");
}

#[test]
fn a_rewind_is_undone_from_the_fork_that_it_has_made() {
    let (project, model) = (project(), Model::scripted([bash("echo 1 > a")]));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    let answer = rewind(&site, &session, "both").json();
    assert_eq!(project.read("a"), "");
    let fork = answer["go"].as_str().unwrap().split('?').next().unwrap();
    let undone = site.post(fork, &[("text", "/rewind undo yes")]);
    assert_eq!(project.read("a"), "1\n", "{undone:?}");
    assert_eq!(undone.json()["go"], session);
}

#[test]
fn a_fork_says_that_the_files_are_those_of_the_later_turns() {
    let (project, model) = (project(), Model::scripted([Reply::saying("one"), bash("echo 2 > a")]));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    say(&site, &session, "on");
    site.follow(&session, "").until("Turn 2");
    let page = site.get(&fork(&site, &session)).body;
    assert_has(&page, &["the files, which stay as the later turns left them"]);
    assert_eq!((&*project.read("a"), page.contains("Turn 2")), ("2\n", false));
}

#[test]
fn a_fork_links_to_its_parent() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    let page = site.get(&fork(&site, &session)).body;
    assert_has(between(&page, "<header", "</header>"), &[&format!("href=\"{session}\"")]);
}

#[test]
fn a_fork_is_told_from_its_parent_in_every_list() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let [session, other] = ["quokka", "other"].map(|text| finished(&site, text));
    let both = [fork(&site, &session), session];
    for list in ["/", "/sessions", "/search?words=quokka"] {
        let page = site.get(list).body;
        let page = if list == "/sessions" { between(&page, "<main", "</main>") } else { &page };
        let marks = both.each_ref().map(|it| between(page, it, "</a>").contains("\"Fork\""));
        assert_eq!(marks, [true, false], "{list}");
    }
    let page = site.get(&format!("{other}/trajectory?mode=compare")).body;
    let option = |it: &String| between(&page, &format!("value=\"{}\"", &it[3..]), "</option>");
    assert_eq!(both.each_ref().map(|it| option(it).contains("(Fork)")), [true, false]);
    let menu = site.get("/mentions?word=@quokka").body;
    let offer = |it: &String| between(&menu, &it[3..], "</div>");
    assert_eq!(both.each_ref().map(|it| offer(it).contains(">Fork<")), [true, false]);
}
