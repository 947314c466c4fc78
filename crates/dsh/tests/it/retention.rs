//! Deleting sessions, and only what no other needs.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;
use testkit::{Model, Project, Reply, bash, tool, wait_until};

use crate::images::png;
use crate::import::{foreign_log, store};
use crate::live::Live;
use crate::project;
use crate::rewind::snapshot_bytes;
use crate::sessions::{json, sessions, turn};

fn age(project: &Project, id: &str, days: u64) {
    let log = File::open(project.home.join(format!("session-logs/{id}.jsonl"))).unwrap();
    log.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400 + 60)).unwrap();
}

/// A session that spills its output and writes 200 KB, and was last used `days` ago.
fn heavy(project: &Project, days: u64) -> String {
    let id = turn(project, &["go"], [bash("seq 20000; head -c 200000 /dev/urandom > f")]);
    age(project, &id, days);
    id
}

fn has_spills(project: &Project, id: &str) -> bool {
    project.home.join("spills").join(id).exists()
}

#[test]
fn pruning_by_age_has_a_dry_run_and_takes_spills_and_snapshots_too() {
    let project = project();
    let [older, old, new] = [40, 30, 1].map(|days| heavy(&project, days));
    let (theirs, snapshots) = (
        store(&project, "session.v4.jsonl", foreign_log(&project).concat()),
        snapshot_bytes(&project),
    );
    sessions(&project, &["prune"]).fails_with("there is no limit");
    let mut planned = json(&project, &["prune", "--older-than", "30", "--dry-run"]);
    assert_eq!((&planned["sessions"], has_spills(&project, &old)), (&json!([old, older]), true));

    planned["dryRun"] = false.into();
    assert_eq!(json(&project, &["prune", "--older-than", "30"]), planned);
    assert_eq!([&older, &old, &new].map(|id| has_spills(&project, id)), [false, false, true]);
    assert!(snapshot_bytes(&project) < snapshots - 150_000);
    assert_eq!(json(&project, &["rewind", &new])["uncoveredTurns"], json!([]));

    crate::assert_has(&sessions(&project, &["search", "urandom"]).succeeds().stdout, "urandom");
    sessions(&project, &["delete", &new[8..14]]).succeeds();
    let index = std::fs::read(project.home.join("cache/search-v1.sqlite")).unwrap();
    let index = String::from_utf8_lossy(&index);
    assert_eq!(
        (snapshot_bytes(&project), index.contains(&new), index.contains("urandom")),
        (0, false, false)
    );
    sessions(&project, &["delete", "their"]).fails_with("not in dsh's own store");
    assert!(theirs.exists());
}

#[test]
fn pruning_by_size_takes_no_more_than_it_must() {
    let project = project();
    let [oldest, ..] = [4, 3, 2, 1].map(|days| heavy(&project, days));
    let total =
        json(&project, &["prune", "--max-size", "0", "--dry-run"])["bytes"].as_u64().unwrap();
    assert_eq!(json(&project, &["prune", "--max-size", "1GiB"])["sessions"], json!([]));
    assert_eq!(
        json(&project, &["prune", "--max-size", &(total - 1).to_string()])["sessions"],
        json!([oldest])
    );
    sessions(&project, &["prune", "--max-size", "lots"]).fails_with("a whole number");
}

#[test]
fn a_fork_keeps_what_it_needs_of_its_parent() {
    let project = project();
    let parent = heavy(&project, 1);
    let fork = sessions(&project, &["fork", &parent]).succeeds().stdout;
    heavy(&project, 0);
    assert_eq!(json(&project, &["delete", &parent])["files"], json!([]));
    assert_eq!(json(&project, &["diff", fork.trim()])["files"][0]["path"], "f");
    assert!(has_spills(&project, &parent));
    sessions(&project, &["delete", fork.trim()]).succeeds();
    assert!(!has_spills(&project, &parent));
}

#[test]
fn an_image_goes_with_the_last_session_that_names_it() {
    let project = project();
    project.write("shared.png", png(1, 1)).write("own.png", png(2, 2));
    let first = turn(&project, &["--image", "shared.png", "--image", "own.png", "go"], []);
    let second =
        turn(&project, &["go"], [tool("read_image", json!({ "file_path": "shared.png" }))]);
    for (id, left) in [(first, 1), (second, 0)] {
        sessions(&project, &["delete", &id]).succeeds();
        assert_eq!(project.home.join("attachments").read_dir().unwrap().count(), left);
    }
}

#[tokio::test]
async fn a_live_session_is_never_deleted() {
    let (project, model) = (project(), Model::scripted([bash("seq 20000")]));
    let live = Live::start(&project, &model).await;
    live.turn("go").await;
    let id = project.session_id();
    age(&project, &id, 9);
    assert_eq!(
        json(&project, &["prune", "--older-than", "1", "--max-size", "0"])["sessions"],
        json!([])
    );
    sessions(&project, &["delete", &id]).fails_with("SESSION_LOCKED");
    assert!(has_spills(&project, &id));
    live.booted.kernel.shutdown().await;
}

#[test]
fn nothing_goes_by_itself_until_a_limit_is_set() {
    let project = project();
    let old = heavy(&project, 400);
    turn(&project, &["go"], []);
    assert!(has_spills(&project, &old));

    let stamp = project.home.join(".last-prune");
    let model = Model::answering(move |_| {
        wait_until(|| stamp.exists());
        Reply::saying("DONE")
    });
    project
        .patch("- {id: session-retention, config: {maxAgeDays: 365}}")
        .run(&model, &["go"])
        .succeeds();
    assert!(!has_spills(&project, &old));
    assert_eq!(json(&project, &["list"]).as_array().unwrap().len(), 2);
}
