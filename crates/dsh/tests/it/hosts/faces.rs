//! Each host, as its user drives it. Every question about wider access is answered with no.

use std::process::{Child, Command};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testkit::{Site, Terminal};

use super::Stage;
use crate::assert_has;
use crate::rpc::Client;

pub(super) trait Face {
    const RELEASES_IDLE_SESSIONS: bool = false;

    /// Starts the host, in a stored session.
    fn open(stage: &Stage, id: &str) -> Self;
    /// Goes on in the session that a command has made.
    fn enter(&mut self, stage: &Stage, id: &str);
    /// Starts a turn.
    fn prompt(&mut self, stage: &Stage, text: &str);
    /// Waits for the host to hear that the turn has ended.
    fn settle(&mut self) {}
    /// Runs a slash command, whose answer must have `answer`.
    fn command(&mut self, stage: &Stage, line: &str, answer: &str);
    /// Sends an image; the error is what the user is told.
    fn show(&mut self, stage: &Stage, file: &str) -> Result<(), String>;
    fn stop(&mut self);
}

fn image_block(stage: &Stage, file: &str) -> Value {
    let data = BASE64_STANDARD.encode(std::fs::read(stage.project.work.join(file)).unwrap());
    json!({ "type": "image", "data": data, "mimeType": "image/png" })
}

fn accepted(reply: Value) -> Result<(), String> {
    reply.get("error").map_or(Ok(()), |error| Err(error.to_string()))
}

pub(super) struct Headless(String, Option<Child>);

impl Face for Headless {
    fn open(_: &Stage, id: &str) -> Self {
        Self(id.into(), None)
    }

    fn enter(&mut self, _: &Stage, id: &str) {
        self.0 = id.into();
    }

    fn prompt(&mut self, stage: &Stage, text: &str) {
        self.1 =
            stage.project.headless(&stage.model, &["--session-id", &self.0, text]).spawn().ok();
    }

    fn settle(&mut self) {
        self.1.take().unwrap().wait().unwrap();
    }

    fn command(&mut self, stage: &Stage, line: &str, answer: &str) {
        let outcome = stage.project.run(&stage.model, &["--session-id", &self.0, line]);
        assert_has(&outcome.succeeds().stdout, answer);
    }

    fn show(&mut self, stage: &Stage, file: &str) -> Result<(), String> {
        let args = ["--session-id", &self.0, "--image", file, "look"];
        let outcome = stage.project.run(&stage.model, &args);
        (outcome.code == 0).then_some(()).ok_or(outcome.stderr)
    }

    fn stop(&mut self) {
        let id = self.1.as_ref().unwrap().id().to_string();
        assert!(Command::new("kill").args(["-TERM", &id]).status().unwrap().success());
    }
}

pub(super) struct Sdk(Client, String);

impl Face for Sdk {
    const RELEASES_IDLE_SESSIONS: bool = true;

    fn open(stage: &Stage, id: &str) -> Self {
        let mut client = Client::start(&stage.project, &stage.model, "sdk");
        let setup = json!({ "cwd": stage.project.work, "provider": "deepseek-official", "model": "deepseek-v4-flash" });
        accepted(client.call("initialize", setup)).unwrap();
        accepted(client.call("session/resume", json!({ "sessionId": id }))).unwrap();
        Self(client, id.into())
    }

    fn enter(&mut self, _: &Stage, id: &str) {
        self.1 = id.into();
    }

    fn prompt(&mut self, _: &Stage, text: &str) {
        let prompt =
            json!({ "sessionId": self.1, "contentBlocks": [{ "type": "text", "text": text }] });
        accepted(self.0.call("session/prompt", prompt)).unwrap();
    }

    fn settle(&mut self) {
        self.0.call("session/wait", json!({ "sessionId": self.1 }));
    }

    fn command(&mut self, _: &Stage, line: &str, answer: &str) {
        let reply = self.0.call("session/command", json!({ "sessionId": self.1, "line": line }));
        assert_has(reply["result"]["text"].as_str().unwrap(), answer);
    }

    fn show(&mut self, stage: &Stage, file: &str) -> Result<(), String> {
        let prompt = json!({ "sessionId": self.1, "contentBlocks": [image_block(stage, file)] });
        accepted(self.0.call("session/prompt", prompt))
    }

    fn stop(&mut self) {
        self.0.call("session/cancel", json!({ "sessionId": self.1 }));
    }
}

pub(super) struct Editor {
    client: Client,
    id: String,
    request: String,
}

impl Editor {
    fn send(&mut self, block: Value) {
        self.request =
            self.client.send("session/prompt", json!({ "sessionId": self.id, "prompt": [block] }));
    }

    fn reply(&mut self) -> Value {
        self.client.until(|it| it["id"] == self.request)
    }
}

impl Face for Editor {
    fn open(stage: &Stage, id: &str) -> Self {
        let mut client = Client::start(&stage.project, &stage.model, "acp");
        client.call("initialize", json!({ "protocolVersion": 1 }));
        let mut editor = Self { client, id: String::new(), request: String::new() };
        editor.enter(stage, id);
        editor
    }

    fn enter(&mut self, stage: &Stage, id: &str) {
        let session = json!({ "sessionId": id, "cwd": stage.project.work, "mcpServers": [] });
        accepted(self.client.call("session/resume", session)).unwrap();
        self.id = id.into();
    }

    fn prompt(&mut self, _: &Stage, text: &str) {
        self.send(json!({ "type": "text", "text": text }));
    }

    fn settle(&mut self) {
        accepted(self.reply()).unwrap();
    }

    fn command(&mut self, stage: &Stage, line: &str, answer: &str) {
        self.client.seen.clear();
        self.prompt(stage, line);
        self.settle();
        let updates = self.client.all("session/update");
        let said = updates.iter().filter_map(|it| it["update"]["content"]["text"].as_str());
        assert_has(&String::from_iter(said), answer);
    }

    fn show(&mut self, stage: &Stage, file: &str) -> Result<(), String> {
        self.send(image_block(stage, file));
        accepted(self.reply())
    }

    fn stop(&mut self) {
        self.client
            .write(json!({ "method": "session/cancel", "params": { "sessionId": self.id } }));
    }
}

pub(super) struct Browser(Site, String);

impl Face for Browser {
    const RELEASES_IDLE_SESSIONS: bool = true;

    fn open(stage: &Stage, id: &str) -> Self {
        let mut web = stage.project.with_model(&stage.model, &["web", "--no-open"]);
        Self(Site::start(&mut web), format!("/s/{id}"))
    }

    fn enter(&mut self, _: &Stage, id: &str) {
        self.1 = format!("/s/{id}");
    }

    fn prompt(&mut self, _: &Stage, text: &str) {
        self.0.post(&self.1, &[("text", text)]).succeeds();
    }

    fn command(&mut self, _: &Stage, line: &str, answer: &str) {
        // The log can have the end of a turn just before the agent is idle.
        testkit::wait_until(|| {
            let page = self.0.post(&self.1, &[("text", line)]);
            page.status == 200 && page.body.contains(answer)
        });
    }

    fn show(&mut self, stage: &Stage, file: &str) -> Result<(), String> {
        let content = std::fs::read(stage.project.work.join(file)).unwrap();
        let chip = self.0.send(&self.0.head("POST", "/images"), &content).succeeds().json();
        let value = chip["html"].as_str().unwrap().split('"').rfind(|it| it.starts_with("{&quot;"));
        let image = value.unwrap().replace("&quot;", "\"");
        let page = self.0.post(&self.1, &[("text", "look"), ("image", &image)]);
        (page.status == 200).then_some(()).ok_or(page.body)
    }

    fn stop(&mut self) {
        self.0.post(&format!("{}/-/stop", self.1), &[]).succeeds();
    }
}

pub(super) struct Tui(Terminal);

impl Face for Tui {
    fn open(stage: &Stage, id: &str) -> Self {
        let command = stage.project.with_model(&stage.model, &["--session-id", id]);
        let mut tui = Self(Terminal::start(&command, 200, 200));
        tui.settle();
        tui
    }

    fn enter(&mut self, stage: &Stage, id: &str) {
        let log = stage.project.home.join(format!("session-logs/{id}.jsonl"));
        testkit::wait_until(|| stage.project.read(&log).matches("session/end-seed").count() > 1);
        self.settle();
    }

    fn prompt(&mut self, _: &Stage, text: &str) {
        self.0.press(&format!("{text}\r"));
    }

    fn settle(&mut self) {
        self.0.hides("Esc interrupts").shows("Ask anything");
    }

    fn command(&mut self, stage: &Stage, line: &str, answer: &str) {
        self.prompt(stage, &format!("{line} "));
        self.0.until(answer, |screen| {
            let text = screen.contents();
            let after = text.rsplit_once(line).map(|(_, after)| after);
            answer.is_empty()
                || after.is_some_and(|it| it.contains(answer) && it.contains("Ask anything"))
        });
    }

    fn show(&mut self, stage: &Stage, file: &str) -> Result<(), String> {
        self.prompt(stage, &format!("@{file} look"));
        let is_refused = |text: &str| text.contains("images");
        self.0.until("an outcome", |it| {
            is_refused(&it.contents()) || it.contents().matches("DONE").count() > 1
        });
        Some(self.0.text()).filter(|text| is_refused(text)).map_or(Ok(()), Err)
    }

    fn stop(&mut self) {
        self.0.shows("Esc interrupts").press("\x1b");
    }
}

/// A host whose session a terminal in another process has opened first, and holds the lock of.
pub(super) struct Guest<F> {
    face: F,
    _holder: Tui,
}

impl<F: Face> Face for Guest<F> {
    fn open(stage: &Stage, id: &str) -> Self {
        let _holder = Tui::open(stage, id);
        Self { face: F::open(stage, id), _holder }
    }

    fn enter(&mut self, stage: &Stage, id: &str) {
        self.face.enter(stage, id);
    }

    fn prompt(&mut self, stage: &Stage, text: &str) {
        self.face.prompt(stage, text);
    }

    fn settle(&mut self) {
        self.face.settle();
    }

    fn command(&mut self, stage: &Stage, line: &str, answer: &str) {
        self.face.command(stage, line, answer);
    }

    fn show(&mut self, stage: &Stage, file: &str) -> Result<(), String> {
        self.face.show(stage, file)
    }

    fn stop(&mut self) {
        self.face.stop();
    }
}
