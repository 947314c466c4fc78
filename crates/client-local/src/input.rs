//! What the user says: messages with their images, slash commands, and commands of their own.

use std::path::Path;

use kernel::{CancellationToken, Fault};
use seam_agent::Agent;
use seam_attachments::MAX_IMAGE_BYTES;
use seam_client::{Delivery, Input, Part, ShellOutput, Submitted};
use seam_commands::Outcome;
use seam_process::Exit;
use seam_sandbox::{Confinement, Mode};
use seam_session::{Attachment, Block, CallStatus, Failure, Message, MessageId, Role, Source};
use tokio::io::AsyncReadExt;

use crate::live::Live;
use crate::{LocalClient, present, usage};

/// How much of the end of a shared command's output the model gets.
const SHARED_BYTES: usize = 16 * 1024;

impl LocalClient {
    pub(crate) async fn take_input(&self, live: &Live, input: Input) -> Result<Submitted, Failure> {
        let stop = live.next_stop();
        input.check_size()?;
        let _alone = live.input.lock().await;
        let (mut parts, mut message) =
            (input.parts, Message::new(Role::User, Source::new("user"), Vec::new()));
        if let (true, Some(Part::Text(line))) = (input.is_typed, parts.first())
            && let Some(outcome) = self.command(live, line, &stop).await?
        {
            message = match outcome {
                Outcome::Prompt(prompt) => prompt,
                Outcome::Show(text) => {
                    return Ok(Submitted::Answered { text, offers: Vec::new(), review: None });
                }
                Outcome::Offer { text, lines } => {
                    return Ok(Submitted::Answered { text, offers: lines, review: None });
                }
                Outcome::Review { text, review, lines } => {
                    return Ok(Submitted::Answered { text, offers: lines, review: Some(review) });
                }
                Outcome::Switch { text, session } => {
                    self.hand_on(live.agent.session(), &session).await;
                    return Ok(Submitted::Switched { text, session });
                }
            };
            parts.remove(0);
        }
        for part in parts {
            message.content.extend(self.block(&live.agent, part).await?);
        }
        if stop.is_cancelled() {
            return Err(Failure::new("ABORTED", "this was stopped before the agent got it"));
        }
        if let Some(check) = &input.until {
            present(&self.with.goals)?.set(&live.agent, &message.text(), Some(check))?;
        }
        deliver(live, message, input.delivery).await.map(Submitted::Sent)
    }

    async fn command(
        &self,
        live: &Live,
        line: &str,
        stop: &CancellationToken,
    ) -> Result<Option<Outcome>, Failure> {
        if seam_commands::parse(line).is_none() {
            return Ok(None);
        }
        let _busy = live.busy(&self.running);
        seam_commands::run(&live.agent, line, stop).await
    }

    async fn block(&self, agent: &Agent, part: Part) -> Result<Option<Block>, Failure> {
        let attachment = match part {
            Part::Text(text) => return Ok(Some(Block::text(text))),
            Part::Image(file) => {
                self.check_image_support(agent).await.and(self.store(file).await)?
            }
            Part::StoredImage(image) => self.check_image_support(agent).await.map(|()| image)?,
            Part::ImageFile(path) => self.image_file(agent, &path).await?,
            // The prompt may be about just that.
            Part::Mention(path) => match self.image_file(agent, &path).await {
                Ok(image) => image,
                Err(failure) => {
                    self.with.ctx.warn(format!("the model gets only the name: {failure}"));
                    return Ok(None);
                }
            },
        };
        Ok(Some(Block::Image { attachment }))
    }

    async fn image_file(&self, agent: &Agent, path: &Path) -> Result<Attachment, Failure> {
        let stored = async {
            let (file, mut content) =
                (tokio::fs::File::open(self.with.launch.path(path)).await?, Vec::new());
            file.take(MAX_IMAGE_BYTES + 1).read_to_end(&mut content).await?;
            Ok::<_, Fault>(self.store(content).await?)
        };
        let image = stored.await.map_err(|cause| usage(format!("{}: {cause}", path.display())))?;
        self.check_image_support(agent).await.map(|()| image)
    }

    async fn store(&self, file: Vec<u8>) -> Result<Attachment, Failure> {
        present(&self.with.attachments)?.store(file).await.map_err(usage)
    }

    /// An answer about an image that the model never saw would pass for a real one.
    async fn check_image_support(&self, agent: &Agent) -> Result<(), Failure> {
        let config = self.with.choice.get().await.map_err(Fault::from)?.current(agent.session());
        let fix = "choose another model, or add `image` to its input in your patch";
        match self.with.llm.model(agent.ctx(), &config)?.takes_images {
            true => Ok(()),
            false => Err(usage(format!("{} takes no images; {fix}", config.model))),
        }
    }

    pub(crate) async fn shell(
        &self,
        live: &Live,
        script: &str,
        is_shared: bool,
    ) -> Result<ShellOutput, Failure> {
        let (stop, session, _busy) =
            (live.next_stop(), live.agent.session(), live.busy(&self.running));
        let mut within = Confinement::new(Mode::DangerFullAccess, session.workspace());
        within.withheld =
            self.with.credentials.get().map(|it| it.footprint().variables).unwrap_or_default();
        let running =
            present(&self.with.shell)?.start(&live.agent, script, session.cwd(), within).await?;
        if stop.run_until_cancelled(running.exited()).await.is_none() {
            running.stop();
        }
        let exit = running.exited().await;
        let [stdout, stderr] = running.take_output();
        let mut output =
            ShellOutput { text: stdout.text + &stderr.text, status: CallStatus::Completed };
        if exit != Exit::Code(0) {
            output = ShellOutput {
                text: format!("{}\n[{exit}]", output.text.trim_end()),
                status: CallStatus::Failed,
            };
        }
        if is_shared {
            let news = format!(
                "The user has run a command.\n$ {script}\n{}",
                text::tail(&output.text, SHARED_BYTES)
            );
            live.agent.inject(Message::notice(Source::new("user-shell"), news))?;
        }
        Ok(output)
    }
}

/// The host is told that a message is accepted only once it is stored.
pub(crate) async fn deliver(
    live: &Live,
    message: Message,
    delivery: Delivery,
) -> Result<MessageId, Failure> {
    let id = message.id.clone();
    seam_feed::waking(&live.agent, |agent| match delivery {
        Delivery::Steer => agent.steer(message),
        Delivery::First => agent.queue_at(0, message).map(drop),
        Delivery::Queue => {
            agent.followup(message).map(|receipt| *live.receipt.lock() = Some(receipt))
        }
    })?;
    live.agent.session().flush().await?;
    Ok(id)
}
