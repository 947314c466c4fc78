//! Opening and closing a conversation.

use seam_client::{Answering, Closing, Follow, HostOptions, Open, Reader, SessionFlags, State};
use seam_session::{Failure, Recording, SessionId};

use super::Conversation;
use crate::para::{ACCENT, BOLD, DIM, Para};
use crate::transcript::Transcript;
use crate::user::User;
use crate::{Services, requests};

/// How many entries of a resumed session are shown again.
const REPLAYED: usize = 400;

impl<'a> Conversation<'a> {
    pub(crate) async fn open(
        host: &'a Services,
        user: &User,
        flags: SessionFlags,
        after: Option<SessionId>,
    ) -> Result<Self, Failure> {
        let (client, own_commands) = (&host.client, requests::own_commands());
        let options = HostOptions {
            answers_approvals: true,
            answers_questions: true,
            own_commands,
            ..HostOptions::default()
        };
        let folder = Some(host.launch.cwd.clone());
        let opened = client
            .open(Open {
                flags: flags.clone(),
                folder,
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
        let follow = Follow {
            from: opened.from,
            is_paced: true,
            children: true,
            output: true,
            keeps_open: true,
        };
        Ok(Self {
            host,
            user: user.clone(),
            flags,
            updates: client.follow(&opened.id, follow).await?,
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
        })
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
        let mut successor = Self::open(self.host, &self.user, flags, Some(self.id.clone())).await?;
        successor.backlog = std::mem::take(&mut self.backlog);
        Ok(successor)
    }

    /// Returns the session's id, unless it was never used and is gone.
    pub(crate) async fn close(self) -> Result<Option<SessionId>, Failure> {
        drop((self.updates, self.handling));
        Ok(self.host.client.close(&self.id, Closing::DiscardIfUnused).await?.then_some(self.id))
    }
}

/// A heading, and the end of the log so far.
fn replay(host: &Services, State { workspace, .. }: &State, earlier: &Recording) -> Transcript {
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
    transcript.team.disband();
    transcript
}
