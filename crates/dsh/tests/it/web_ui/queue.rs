//! Messages that wait keep their order and their kind.

use testkit::{Model, Project, Site, bash};

use super::{ASK_FOR_BASH, attribute, between, say, site};
use crate::project;

/// A turn that waits for an approval, with `first` and `second` behind it.
struct Waiting {
    site: Site,
    model: Model,
    session: String,
    /// Where the approval is answered.
    approval: String,
    /// Where `first` is changed.
    first: String,
    _project: Project,
}

impl Waiting {
    /// `more` are further fields of `first`.
    fn new(more: &[(&str, &str)]) -> Self {
        let (project, model) = (project(), Model::scripted([bash("true")]));
        let site = site(project.patch(ASK_FOR_BASH), &model);
        let session = site.begin("start");
        let mut tab = site.follow(&session, "");
        let approval = attribute(&tab.until("Run this command?"), "action", "answer");
        site.post(&session, &[&[("text", "first")], more].concat()).succeeds();
        let first = attribute(&tab.until(">first<"), "action", "queue");
        site.post(&session, &[("text", "second")]).succeeds();
        Self { site, model, session, approval, first, _project: project }
    }

    fn edit_the_first(&self) {
        self.site.post(&self.first, &[("do", "edit"), ("text", "edited")]).succeeds();
    }

    fn stop(&self) {
        self.site.post(&format!("{}/-/stop", self.session), &[]).succeeds();
        self.site.follow(&self.session, "").until("role=\"status\"></p>");
    }

    /// What the user had said by the request with this index, once `turn` has ended.
    fn heard(&self, turn: &str, request: usize) -> Vec<String> {
        self.site.follow(&self.session, "").until(turn);
        let mut said = self.model.requests()[request].said_by("user");
        // The others are dsh's own notes.
        said.retain(|it| it.len() < 10);
        said
    }
}

#[test]
fn an_edited_message_keeps_its_place() {
    let waiting = Waiting::new(&[]);
    waiting.edit_the_first();
    waiting.site.post(&waiting.approval, &[("allow", "once")]).succeeds();
    assert_eq!(waiting.heard("Turn 3", 3), ["start", "edited", "second"]);
}

#[test]
fn an_edited_steer_still_reaches_the_next_step() {
    let waiting = Waiting::new(&[("steer", "yes")]);
    waiting.edit_the_first();
    waiting.site.post(&waiting.approval, &[("allow", "once")]).succeeds();
    assert_eq!(waiting.heard("Turn 1", 1), ["start", "edited"]);
}

#[test]
fn an_edit_does_not_start_a_stopped_agent() {
    let waiting = Waiting::new(&[]);
    waiting.stop();
    waiting.edit_the_first();
    let Waiting { site, model, session, .. } = &waiting;
    // An agent that had been started would be idle again only after its requests.
    site.follow(session, "").until("role=\"status\"></p>");
    assert_eq!(model.requests().len(), 1);
    let dock = site.follow(session, "").until("id=\"dock\"");
    assert!(between(&dock, ">edited<", ">second<").contains("Queued"));
}

#[test]
fn after_a_stop_a_correction_goes_before_the_queue() {
    let waiting = Waiting::new(&[]);
    waiting.stop();
    say(&waiting.site, &waiting.session, "mend");
    assert_eq!(waiting.heard("Turn 4", 3), ["start", "mend", "first", "second"]);
}
