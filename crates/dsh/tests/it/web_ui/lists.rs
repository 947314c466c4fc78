//! A list that is cut says so, and leads to the rest.

use std::collections::BTreeSet;

use serde_json::json;
use testkit::{Model, Reply, Site, bash, tool};

use super::{assert_has, between, finished, fork, long_answer, say, site};
use crate::{project, sh};

/// Where the link with this text leads, from the page at `path`.
fn link(html: &str, path: &str, text: &str) -> Option<String> {
    let (before, _) = html.split_once(&format!(">{text}</a>"))?;
    let target = before.rsplit_once("href=\"")?.1.split('"').next()?.replace("&amp;", "&");
    Some(if target.starts_with('?') {
        format!("{}{target}", path.split('?').next()?)
    } else {
        target
    })
}

/// The page at `path`, and each that the links with these texts lead on to.
fn pages(site: &Site, path: &str, texts: &[&str]) -> Vec<String> {
    let (mut all, mut next) = (Vec::new(), Some(path.to_owned()));
    while let Some(path) = next {
        let page = site.get(&path).succeeds().body;
        // Every page has the sidebar, and with it the link to the first page of sessions.
        let page = page.split_once("<main").filter(|_| !all.is_empty()).map_or(&*page, |it| it.1);
        next = texts.iter().find_map(|text| link(page, &path, text));
        all.push(page.to_owned());
    }
    all
}

fn steps(count: usize) -> impl Iterator<Item = Reply> {
    (0..count).map(|step| tool("glob", json!({ "pattern": format!("step-{step}.{:200}", "") })))
}

#[track_caller]
fn assert_has_steps(pages: &[String], count: usize) {
    let all = pages.concat();
    let missing = Vec::from_iter((0..count).filter(|step| !all.contains(&format!("step-{step}."))));
    assert_eq!(missing, [0; 0]);
}

/// A session, and forks of it that make `count` in all.
fn sessions(site: &Site, count: usize) -> BTreeSet<String> {
    let first = finished(site, "quokka");
    (1..count).map(|_| fork(site, &first)).chain([first.clone()]).collect()
}

fn missing(sessions: &BTreeSet<String>, html: &str) -> usize {
    sessions.iter().filter(|it| !html.contains(&it[3..])).count()
}

#[test]
fn the_sidebar_leads_to_more_than_a_hundred_sessions() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let all = sessions(&site, 105);
    let pages = pages(&site, "/", &["All sessions", "Earlier"]);
    assert_eq!([missing(&all, &pages[0]), missing(&all, &pages[1..].concat())], [5, 0]);
}

#[test]
fn compare_offers_every_session() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let all = sessions(&site, 205);
    let page = site.get(&format!("{}/trajectory?mode=compare", finished(&site, "other"))).body;
    assert_eq!(missing(&all, between(&page, "name=\"with\"", "</select>")), 0);
}

#[test]
fn a_search_leads_to_more_than_forty_hits() {
    let (project, model) = (project(), Model::answering(|_| Reply::saying("a quokka")));
    let site = site(&project, &model);
    let all = BTreeSet::from_iter((0..45).map(|_| finished(&site, "go")));
    let pages = pages(&site, "/search?words=quokka", &["Show more"]);
    assert_eq!([&pages[0], pages.last().unwrap()].map(|it| missing(&all, it)), [5, 0]);
}

#[test]
fn compare_leads_to_the_end_of_a_long_side() {
    let script = [Reply::saying("one")].into_iter().chain(steps(90));
    let (project, model) = (project(), Model::scripted(script));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    say(&site, &session, "on");
    site.follow(&session, "").until("Turn 2");
    let pages =
        pages(&site, &format!("{}/trajectory?mode=compare", fork(&site, &session)), &["Next"]);
    assert!(!pages[0].contains("step-89."));
    assert_has_steps(&pages, 90);
}

#[test]
fn compaction_leads_to_more_than_twenty_compactions() {
    let model = Model::answering(|request| match request.said_by("user").last() {
        Some(last) if last == "go" => long_answer(),
        _ => Reply::saying("the notes"),
    });
    let project = project();
    let site = site(&project, &model);
    let session = finished(&site, "go");
    for text in [["go", "/compact"]; 22].concat() {
        say(&site, &session, text);
    }
    let pages = pages(&site, &format!("{session}/trajectory?mode=compaction"), &["Next"]);
    assert_eq!(Vec::from_iter(pages.iter().map(|it| it.matches("Seen instead").count())), [20, 2]);
}

#[test]
fn compaction_leads_to_every_message_that_it_has_masked() {
    let (project, model) = (project(), Model::scripted(steps(90)));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    for text in ["on", "/compact"] {
        say(&site, &session, text);
    }
    let path = format!("{session}/trajectory?mode=compaction");
    let pages = pages(&site, &path, &["Show every message"]);
    assert_has(&pages[0], &["earlier messages"]);
    let masked = pages.iter().map(|page| between(page, ">Masked<", ">Seen instead<").to_owned());
    assert_has_steps(&Vec::from_iter(masked), 65);
}

#[test]
fn a_filter_of_the_timeline_sees_every_page() {
    let (project, model) = (project(), Model::scripted(steps(60)));
    let site = site(&project, &model);
    let session = finished(&site, "the first prompt");
    let timeline = |query: &str| {
        let page = site.get(&format!("{session}/trajectory{query}")).body;
        between(&page, "class=\"timeline\"", "</main>").to_owned()
    };
    assert!(!timeline("").contains("the first prompt"), "it is not on the page that opens");
    assert_has(&timeline("?source=user"), &["the first prompt"]);
}

#[test]
fn the_picker_of_folders_says_when_it_is_cut() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let is_cut = || site.get("/workspaces/new").succeeds().body.contains("the first 500 folders");
    for number in 0..500 {
        project.write(format!("{number}/a"), "");
    }
    assert!(!is_cut());
    project.write("one-more/a", "");
    assert!(is_cut());
}

#[test]
fn the_changes_name_every_file_that_they_do_not_cover() {
    let (project, model) = (project(), Model::scripted([bash("echo more | tee -a *.ini")]));
    sh(&project, "git init -q; echo '*.ini' > .gitignore; touch {1..8}.ini");
    let site = site(&project, &model);
    let panel = site.get(&format!("{}/panel/changes", finished(&site, "go"))).body;
    (1..=8).for_each(|number| assert_has(&panel, &[&format!("Left alone: {number}.ini")]));
}
