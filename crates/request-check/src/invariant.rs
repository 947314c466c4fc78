//! A request equals the fold of its log.
//!
//! This is a second, independent fold: it shares no state with the projection that requests are
//! built from, and decodes each message anew from the entry's bytes.

use std::sync::Arc;

use seam_llm::{HeaderLogged, Request, SideRequest};
use seam_session::{
    AssistantMessage, Entry, History, Message, Seq, Session, SurfaceOp, SystemMessage,
};

#[derive(Default)]
pub(crate) struct Witness {
    folded_until: Seq,
    surface: Vec<Item>,
    system: Option<Arc<Entry>>,
    header: Option<HeaderLogged>,
    header_seq: Seq,
    /// The newest entry, if it announces a side request.
    side: Option<SideRequest>,
    /// The last history that passed, and how much of `surface` it stands for. Histories are
    /// immutable, so one that is built on it needs only its new messages compared.
    verified: (History, usize),
}

/// An entry is let go once it has been compared, so that the conversation is not in memory twice.
struct Item {
    seq: Seq,
    held: Option<Arc<Entry>>,
}

impl Item {
    fn entry(&self, session: &Session) -> Result<Arc<Entry>, String> {
        let entry = self.held.clone().or_else(|| session.entry(self.seq));
        entry.ok_or_else(|| format!("entry {} can no longer be read", self.seq))
    }
}

impl Witness {
    pub(crate) const ID: &'static str = "request-check/matches-log";

    /// Returns how many messages had to be compared, or the first difference.
    pub(crate) fn verify(&mut self, request: &Request) -> Result<usize, String> {
        self.fold(request);
        if request.purpose.is_some() {
            return self.verify_side(request);
        }
        if self.header.as_ref().is_none_or(|logged| logged.header != request.header) {
            return Err(format!("its settings or tools differ from entry {}", self.header_seq));
        }
        self.verify_conversation(request)
    }

    /// A side request is its entry's message, alone or after the conversation.
    fn verify_side(&mut self, request: &Request) -> Result<usize, String> {
        let side = self.side.as_ref().ok_or("no `request/side` entry announces it")?;
        let logged = self.header.as_ref().filter(|_| side.with_history);
        let mut sent = request.history.messages();
        if request.purpose.as_ref() != Some(&side.purpose)
            || request.header.config != side.config
            || request.header.tools != logged.map_or(&[][..], |logged| &logged.header.tools)
            || sent.pop().is_none_or(|last| **last != side.message)
            || !(side.with_history || (sent.is_empty() && request.system.is_none()))
        {
            return Err(format!("it differs from entry {}", request.as_of - 1));
        }
        if !side.with_history {
            return Ok(1);
        }
        let mut conversation = request.clone();
        conversation.history = sent.into_iter().cloned().collect();
        self.verify_conversation(&conversation)
    }

    fn verify_conversation(&mut self, request: &Request) -> Result<usize, String> {
        if self.system.as_ref().and_then(|entry| entry.message()).as_ref()
            != request.system.as_deref()
        {
            let seq = self.system.as_ref().map_or(0, |entry| entry.seq());
            return Err(format!("its system prompt differs from entry {seq}"));
        }
        let (sent, from) = match request.history.since(&self.verified.0) {
            Some(added) => (added, self.verified.1),
            None => (request.history.messages(), 0),
        };
        let mut unmatched = sent.iter();
        for (at, item @ Item { seq, .. }) in self.surface.iter().enumerate().skip(from) {
            let Some(logged) = for_model(&*item.entry(&request.session)?) else { continue };
            // A side request ends before a step whose calls still run.
            if request.purpose.is_some()
                && unmatched.len() == 0
                && is_running(&logged, &self.surface[at + 1..], &request.session)
            {
                return Ok(sent.len());
            }
            if unmatched.next().is_none_or(|message| ***message != logged) {
                return Err(format!("its history differs from entry {seq}"));
            }
        }
        if unmatched.next().is_some() {
            return Err(format!("it has a message that no entry before {} holds", request.as_of));
        }
        self.surface[from..].iter_mut().for_each(|item| item.held = None);
        self.verified = (request.history.clone(), self.surface.len());
        Ok(sent.len())
    }

    fn fold(&mut self, request: &Request) {
        if request.as_of < self.folded_until {
            *self = Self::default();
        }
        let mut cursor = request.session.follow(self.folded_until);
        while let Some(entry) = cursor.try_next().filter(|entry| entry.seq() < request.as_of) {
            self.folded_until = entry.seq() + 1;
            self.side = entry.read();
            if let Some(header) = entry.read() {
                (self.header, self.header_seq) = (Some(header), entry.seq());
            }
            if let Some(op) = entry.surface_op().filter(|_| entry.message().is_some()) {
                self.place(entry, op);
            }
        }
    }

    fn place(&mut self, entry: Arc<Entry>, op: SurfaceOp) {
        if entry.is::<SystemMessage>() {
            self.system = Some(entry.clone());
        }
        let item = Item { seq: entry.seq(), held: Some(entry) };
        let SurfaceOp::Replace(run) = op else { return self.surface.push(item) };
        let find = |seq| self.surface.iter().position(|other| other.seq == seq);
        if let Some((start, end)) =
            find(run.start_seq).zip(find(run.end_seq)).filter(|(a, b)| a <= b)
        {
            self.surface.splice(start..=end, [item]);
            self.verified = Default::default();
        }
    }
}

fn is_running(reply: &Message, later: &[Item], session: &Session) -> bool {
    let results = later.iter().filter_map(|item| item.entry(session).ok()?.message()?.tool_call_id);
    results.count() < reply.calls().count()
}

fn for_model(entry: &Entry) -> Option<Message> {
    let message = entry.message().filter(|_| !entry.is::<SystemMessage>())?;
    (!entry.is::<AssistantMessage>() || !message.content.is_empty()).then_some(message)
}

#[cfg(test)]
mod tests {
    use seam_llm::{CallConfig, Header};
    use seam_session::{Placement, Progress, Session, UserMessage};

    use super::*;

    fn session() -> Session {
        let session = Session::in_memory::<Progress>();
        let header = Arc::new(Header { config: CallConfig::new("p", "m"), tools: Vec::new() });
        session.append(&HeaderLogged { header, reason: "initial".into() }).unwrap();
        session
    }

    fn say(session: &Session, text: &str) -> Request {
        session.append(&UserMessage(Message::user(text))).unwrap();
        Request::from_log(session).unwrap()
    }

    #[test]
    fn fires_on_any_change_that_is_not_logged() {
        let (session, mut witness) = (session(), Witness::default());
        let (first, honest) = (say(&session, "one"), say(&session, "two"));
        assert_eq!(witness.verify(&honest), Ok(2));
        let mut difference = |tamper: &dyn Fn(&mut Request)| {
            let mut request = honest.clone();
            tamper(&mut request);
            witness.verify(&request).unwrap_err()
        };
        let extra = Arc::new(Message::user("extra"));
        let newest = honest.history.newest_first().next().unwrap();
        assert!(
            difference(&|r| r.history = r.history.with(extra.clone()))
                .contains("no entry before 3")
        );
        assert!(difference(&|r| r.history = first.history.clone()).ends_with("entry 2"));
        assert!(
            difference(&|r| r.history = [extra.clone(), newest.clone()].into_iter().collect())
                .ends_with("entry 1")
        );
        assert!(difference(&|r| r.system = Some(extra.clone())).contains("system prompt"));
        assert!(
            difference(&|r| Arc::make_mut(&mut r.header).config.temperature = Some(1.0))
                .contains("settings")
        );
    }

    #[tokio::test]
    async fn a_side_request_must_be_what_its_entry_says() {
        let (session, mut witness) = (session(), Witness::default());
        let mut unannounced = say(&session, "one");
        unannounced.purpose = Some("title".into());
        assert!(witness.verify(&unannounced).unwrap_err().contains("announces"));
        for with_history in [true, false] {
            let (config, message) = (CallConfig::new("p", "small"), Message::user("name this"));
            let side = SideRequest { purpose: "title".into(), config, with_history, message };
            let honest = side.log(&session).await.unwrap();
            assert!(witness.verify(&honest).is_ok());
            let mut smuggling = honest.clone();
            let last = honest.history.newest_first().next().unwrap().clone();
            smuggling.history = [Arc::new(Message::user("extra")), last].into_iter().collect();
            assert!(witness.verify(&smuggling).is_err());
        }
    }

    #[test]
    fn it_keeps_no_entry_that_it_has_compared() {
        let (session, mut witness) = (session(), Witness::default());
        let request = say(&session, "one");
        let entry = session.entry(1).unwrap();
        let holders = Arc::strong_count(&entry);
        assert_eq!(witness.verify(&request), Ok(1));
        assert_eq!(Arc::strong_count(&entry), holders);
    }

    #[test]
    fn a_step_costs_the_same_late_as_early() {
        let (session, mut witness) = (session(), Witness::default());
        for _ in 0..1000 {
            assert_eq!(witness.verify(&say(&session, "x")), Ok(1));
        }
        let mut stale = Request::from_log(&session).unwrap();
        session
            .append_at(&UserMessage(Message::user("summary")), Placement::replacing(1, 990))
            .unwrap();
        assert_eq!(witness.verify(&Request::from_log(&session).unwrap()), Ok(11));
        stale.as_of = session.next_seq();
        assert!(witness.verify(&stale).is_err());
    }
}
