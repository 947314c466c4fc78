//! What each key does.

use crossterm::event::{Event, KeyCode, KeyEvent};
use kernel::Fault;

use super::Conversation;
use crate::compose::{MAX_DRAFT_BYTES, Source, earlier_prompts, edit_outside, files_of};
use crate::dialog::Dialog;
use crate::input::control;
use crate::requests::Next;
use crate::ui::Ui;

impl Conversation<'_> {
    pub(super) async fn typed(&mut self, burst: Vec<Event>, ui: &mut Ui) -> Result<Next, Fault> {
        for event in burst {
            let key = event.as_key_event();
            match (
                ui.dialogs.front().filter(|it| it.is_open()).map(Dialog::is_from_agent),
                key,
                &event,
            ) {
                (_, Some(key), _) if control(key) == Some('z') => ui.suspend()?,
                (_, Some(key), _) if control(key) == Some('l') => ui.screen.clear()?,
                (_, Some(key), _) if control(key) == Some('o') => self.transcript.toggle_folding(),
                (Some(true), Some(key), _)
                    if key.code == KeyCode::Esc || control(key) == Some('c') =>
                {
                    self.host.client.stop(&self.id, seam_client::Stop::turn("user")).await?;
                    ui.dialogs.pop_front();
                }
                (Some(_), ..) => ui.fill_in(&event),
                (None, Some(key), _) if self.quits(key, ui) => return Ok(Next::Quit),
                (None, Some(key), _) => self.press(key, ui).await,
                (None, _, Event::Paste(text)) if !ui.composer.field.paste(text) => {
                    let fix = "save the text in a file, and name that";
                    self.complain(&format!("a draft may have {MAX_DRAFT_BYTES} bytes; {fix}"));
                }
                _ => {}
            }
        }
        self.pace.hurry();
        Ok(Next::Stay)
    }

    fn quits(&mut self, key: KeyEvent, ui: &Ui) -> bool {
        let (is_again, is_empty) =
            (std::mem::take(&mut self.is_about_to_quit), ui.composer.field.is_empty());
        match control(key) {
            Some('d') => is_empty,
            Some('c') => {
                self.is_about_to_quit = is_empty && self.busy_since().is_none();
                is_again
            }
            _ => false,
        }
    }

    async fn press(&mut self, key: KeyEvent, ui: &mut Ui) {
        let composer = &mut ui.composer;
        if composer.needs_history(key) {
            let earlier = earlier_prompts(&*self.host.client, &self.state.workspace).await;
            composer.history.add_earlier(earlier.unwrap_or_default());
        }
        self.pace.note_typing();
        match (key.code, control(key)) {
            (KeyCode::Esc, _) if composer.completions.is_open() => composer.completions.close(),
            (_, Some('c')) if !composer.field.is_empty() => composer.discard(),
            (KeyCode::Esc, _) | (_, Some('c')) if self.busy_since().is_some() => {
                self.interrupt(ui).await
            }
            (KeyCode::Esc, _) | (_, Some('c')) => {}
            (_, Some('g')) => {
                let edited = edit_outside(ui, &self.host.launch).await;
                edited.unwrap_or_else(|fault| self.complain(&fault));
            }
            _ => {
                let sent = composer.press(key, self.running_since.is_some());
                sent.into_iter().for_each(|(line, delivery)| self.submit(line, delivery));
            }
        }
    }

    /// Without them the menu stays shut, and the line can still be typed in full.
    pub(super) fn fetch_completions(&mut self, ui: &mut Ui) {
        let Some(source) = ui.composer.completions.wanted() else { return };
        let (host, id) = (self.host, self.id.clone());
        let describe = |it: seam_client::Command| {
            (it.name, format!("{}  {}", it.description, it.hint).trim().into())
        };
        self.fetching = Some(Box::pin(async move {
            let candidates = match source {
                Source::Files => files_of(&*host.client, &id).await.unwrap_or_default(),
                Source::Commands => host
                    .client
                    .commands(Some(&id), &host.launch.cwd)
                    .await
                    .into_iter()
                    .flatten()
                    .map(describe)
                    .collect(),
            };
            (source, candidates)
        }));
    }
}
