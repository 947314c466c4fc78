//! What every host has to do alike. Each case runs once for each of the five, and for a terminal
//! and a browser that reach the session over the socket.

mod faces;

use std::collections::VecDeque;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use testkit::{Model, Project, Reply, Wire, bash, tool, wait_until};

use crate::{assert_has, project};
use faces::Face;

/// A project, and a model that gives the replies which a case has queued.
struct Stage {
    project: Project,
    model: Model,
    replies: Arc<Mutex<VecDeque<Reply>>>,
}

impl Stage {
    fn new() -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::new()));
        let queue = replies.clone();
        let next = move |_: &_| queue.lock().unwrap().pop_front().unwrap_or(Reply::saying("DONE"));
        let project = project();
        for (profile, row) in [("web", "web-server"), ("sdk", "sdk-server")] {
            let patch = project.home.join(format!("profiles/{profile}/cordis.patch.yml"));
            project.write(patch, format!("- {{id: {row}, config: {{idleSeconds: 1}}}}"));
        }
        Self { project, model: Model::answering(next), replies }
    }

    fn logs(&self) -> Vec<PathBuf> {
        let files = std::fs::read_dir(self.project.home.join("session-logs"));
        let files = files.into_iter().flatten().map(|file| file.unwrap().path());
        files.filter(|file| file.extension().is_some_and(|end| end == "jsonl")).collect()
    }

    fn ids(&self) -> Vec<String> {
        self.logs().iter().map(|it| it.file_stem().unwrap().to_str().unwrap().into()).collect()
    }

    fn turn_ends(&self) -> Vec<Value> {
        let logs = String::from_iter(self.logs().iter().map(|log| self.project.read(log)));
        let entries = logs.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter(|entry| entry["type"] == "turn/end").collect()
    }

    /// Whether a turn in which the model writes a file has made it.
    fn can_write(&self, face: &mut impl Face) -> bool {
        let (turns, name) = (self.turn_ends().len(), format!("f{}", self.model.requests().len()));
        let write = tool("write", json!({ "file_path": name, "content": "x" }));
        self.replies.lock().unwrap().push_back(write);
        face.prompt(self, "write");
        wait_until(|| self.turn_ends().len() > turns);
        face.settle();
        assert!(self.replies.lock().unwrap().is_empty());
        self.project.work.join(name).exists()
    }

    /// Runs a command that makes a session, and goes on in that.
    fn switch(&self, face: &mut impl Face, line: &str) {
        let known = self.ids();
        face.command(self, line, "");
        wait_until(|| self.ids().len() > known.len());
        face.enter(self, &self.ids().into_iter().find(|id| !known.contains(id)).unwrap());
    }

    /// A session that has had one turn, in `F`.
    fn begun<F: Face>(&self, flags: &[&str]) -> (F, String) {
        self.project.run(&self.model, &[flags, &["hello"]].concat()).succeeds();
        let id = self.project.session_id();
        (F::open(self, &id), id)
    }
}

fn read_only_holds_until_it_is_lifted<F: Face>() {
    let stage = Stage::new();
    let (mut face, id) = stage.begun::<F>(&[]);
    assert!(stage.can_write(&mut face));
    face.command(&stage, "/permission read-only", "read-only");
    assert!(!stage.can_write(&mut face));

    if F::RELEASES_IDLE_SESSIONS {
        wait_until(|| File::open(stage.project.log_file()).unwrap().try_lock().is_ok());
        assert!(!stage.can_write(&mut face), "after an idle release");
    }
    drop(face);
    let mut face = F::open(&stage, &id);
    assert!(!stage.can_write(&mut face), "after a resume");
    stage.switch(&mut face, "/fork");
    assert!(!stage.can_write(&mut face), "after a fork");
    // The fork has none of the turns that were read-only.
    stage.switch(&mut face, "/rewind 2 conversation yes");
    assert!(!stage.can_write(&mut face), "after a rewind");

    face.command(&stage, "/permission workspace-write", "workspace-write");
    assert!(stage.can_write(&mut face));
}

fn a_command_is_answered_without_the_model<F: Face>() {
    let stage = Stage::new();
    let (mut face, _) = stage.begun::<F>(&[]);
    face.command(&stage, "/model deepseek-v4-pro", "deepseek-v4-pro");
    assert_eq!(stage.model.requests().len(), 1);
    stage.can_write(&mut face);
    assert_eq!(stage.model.last().body["model"], "deepseek-v4-pro");
    assert!(!stage.model.last().raw.contains("/model"));
}

fn an_image_reaches_a_model_that_takes_it_and_is_refused_for_another<F: Face>() {
    let (blind, seeing) = (Stage::new(), Stage::new());
    seeing.project.patch(&seeing.model.patch(Wire::Chat));
    for stage in [&blind, &seeing] {
        stage.project.write("a.png", crate::images::png(8, 8));
    }
    let (mut face, _) = blind.begun::<F>(&["--model", "deepseek-v4-pro"]);
    assert_has(&face.show(&blind, "a.png").unwrap_err(), "takes no images");
    assert_eq!(blind.model.requests().len(), 1);

    let (mut face, _) = seeing.begun::<F>(&[]);
    face.show(&seeing, "a.png").unwrap();
    wait_until(|| seeing.model.requests().len() == 2);
    assert_eq!(seeing.model.last().images().len(), 1);
}

fn a_stop_ends_the_turn_and_its_command<F: Face>() {
    let stage = Stage::new();
    let (mut face, _) = stage.begun::<F>(&[]);
    let forever = "while :; do echo >> beats; sleep 0.02; done";
    stage.replies.lock().unwrap().push_back(bash(forever));
    face.prompt(&stage, "wait");
    wait_until(|| stage.project.work.join("beats").exists());
    face.stop();
    wait_until(|| stage.turn_ends().len() == 2);
    face.settle();
    assert_eq!(stage.turn_ends()[1]["data"]["reason"]["kind"], "aborted");
    assert_eq!(stage.project.logged("tool/result")[0]["status"], "cancelled");
    let beats = stage.project.read("beats");
    assert!(stage.can_write(&mut face));
    assert_eq!(stage.project.read("beats"), beats);
}

macro_rules! for_each_host {
    ($($case:ident),*) => {$(
        mod $case {
            use super::faces::{Browser, Editor, Guest, Headless, Sdk, Tui};

            #[test] fn headless() { super::$case::<Headless>() }
            #[test] fn sdk() { super::$case::<Sdk>() }
            #[test] fn acp() { super::$case::<Editor>() }
            #[test] fn web() { super::$case::<Browser>() }
            #[test] fn tui() { super::$case::<Tui>() }
        #[test] fn tui_over_the_socket() { super::$case::<Guest<Tui>>() }
        #[test] fn web_over_the_socket() { super::$case::<Guest<Browser>>() }
        }
    )*};
}

for_each_host!(
    read_only_holds_until_it_is_lifted,
    a_command_is_answered_without_the_model,
    an_image_reaches_a_model_that_takes_it_and_is_refused_for_another,
    a_stop_ends_the_turn_and_its_command
);
