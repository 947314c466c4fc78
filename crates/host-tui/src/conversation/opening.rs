//! Opening and closing a conversation.

use seam_client::{Answering, Closing, Follow, HostOptions, Open, Reader, SessionFlags, State};
use seam_session::{Failure, Recording, SessionId};

use super::Conversation;
use crate::Services;
use crate::para::{ACCENT, BOLD, DIM, NOTICE, Para};
use crate::transcript::Transcript;
use crate::user::User;

/// How often a session is asked for whose process is ending, and has yet to unlock it.
const TAKEOVER_TRIES: u32 = 50;
/// How many entries of a resumed session are shown again.
const REPLAYED: usize = 400;

impl<'a> Conversation<'a> {
    pub(crate) async fn open(
        host: &'a Services,
        user: &User,
        flags: SessionFlags,
        folder: std::path::PathBuf,
        after: Option<SessionId>,
    ) -> Result<Self, Failure> {
        let (client, options) = (&host.client, options());
        let opened = client
            .open(Open {
                flags: flags.clone(),
                folder: Some(folder.clone()),
                after: after.clone(),
                options,
                ..Open::default()
            })
            .await?;
        if after.as_ref() == Some(&opened.id) {
            return Err(Failure::new("USAGE", "you are in that session"));
        }
        let state = client.state(Some(&opened.id)).await?;
        let earlier = client.tail(&opened.id, opened.from, REPLAYED).await?;
        Ok(Self {
            host,
            user: user.clone(),
            flags,
            folder,
            updates: client.follow(&opened.id, follow(opened.from)).await?,
            seen: opened.from,
            has_missed_reply: opened.from > 0,
            answering: Answering::new(client.clone()),
            id: opened.id,
            transcript: replay(host, &state, &earlier),
            state,
            is_stale: false,
            running_since: None,
            backlog: Default::default(),
            handling: None,
            unread: Vec::new(),
            fetching: None,
            pace: Default::default(),
            is_about_to_quit: false,
            is_about_to_edit: false,
            own_preset: None,
        })
    }

    /// Goes on from the last entry that was shown, after the session's process has ended.
    pub(super) async fn take_over(&mut self) -> Result<(), Failure> {
        let (client, mut reader) = (&self.host.client, Reader::default());
        self.stop_answering();
        let request = Open {
            which: seam_client::Which::Stored(self.id.clone()),
            options: options(),
            ..Open::default()
        };
        let mut opened = client.open(request.clone()).await;
        for _ in 0..TAKEOVER_TRIES {
            if opened.is_err() {
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                opened = client.open(request.clone()).await;
            }
        }
        let from = opened?.from;
        for entry in client.tail(&self.id, from, REPLAYED).await?.entries {
            let fact = reader.read(&entry);
            (entry.seq() >= self.seen).then(|| self.transcript.apply(&entry, fact));
        }
        (self.updates, self.seen) = (client.follow(&self.id, follow(from)).await?, from);
        (self.running_since, self.is_stale) = (None, true);
        self.transcript.team.keep(&[]);
        self.transcript.say([Para::new(
            "The dsh that held this session has ended, with its jobs. The session goes on here.",
            NOTICE,
        )]);
        Ok(())
    }

    /// What the agent has asked stays open for others.
    pub(crate) fn stop_answering(&mut self) {
        self.answering = Answering::new(self.host.client.clone());
    }

    /// Another session, or a new one with this one's model and preset.
    pub(super) async fn successor(&mut self, id: Option<SessionId>) -> Result<Self, Failure> {
        let (now, mut flags) =
            (self.host.client.state(Some(&self.id)).await?, SessionFlags::default());
        if id.is_none() {
            flags.preset.clone_from(&self.flags.preset);
            if now.is_model_chosen {
                (flags.model, flags.effort) = (Some(now.model.name()), now.model.reasoning_effort);
            }
        }
        (flags.session_id, flags.cwd) = (id.map(|id| id.to_string()), self.flags.cwd.clone());
        let folder = self.folder.clone();
        let mut successor =
            Self::open(self.host, &self.user, flags, folder, Some(self.id.clone())).await?;
        successor.transcript.pastes = std::mem::take(&mut self.transcript.pastes);
        successor.backlog = std::mem::take(&mut self.backlog);
        Ok(successor)
    }

    /// Returns the session's id, unless it was never used and is gone.
    pub(crate) async fn close(self, closing: Closing) -> Result<Option<SessionId>, Failure> {
        drop((self.updates, self.handling));
        Ok(self.host.client.close(&self.id, closing).await?.then_some(self.id))
    }
}

fn options() -> HostOptions {
    HostOptions { answers_approvals: true, answers_questions: true, ..HostOptions::default() }
}

fn follow(from: seam_session::Seq) -> Follow {
    Follow { from, is_paced: true, children: true, output: true, keeps_open: true }
}

/// A heading, and the end of the log so far.
fn replay(
    host: &Services,
    State { workspace, children, .. }: &State,
    earlier: &Recording,
) -> Transcript {
    let (mut transcript, mut reader) = (Transcript::default(), Reader::default());
    let within_home = host
        .launch
        .user_home()
        .and_then(|home| Some(format!("~/{}", workspace.strip_prefix(home).ok()?.display())));
    let place = within_home.unwrap_or_else(|| workspace.display().to_string());
    transcript.say([Para::new("dsh", ACCENT.patch(BOLD)).and(format!("  {place}"), DIM)]);
    if earlier.entries.first().is_some_and(|first| first.seq() > 0) {
        transcript
            .say([Para::new("The start of this session is left out; /export has it all.", DIM)]);
    }
    earlier.entries.iter().for_each(|entry| transcript.apply(entry, reader.read(entry)));
    transcript.team.keep(children);
    transcript
}
