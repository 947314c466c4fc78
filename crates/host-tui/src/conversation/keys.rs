//! What each key does.

use crossterm::event::{Event, KeyCode, KeyEvent};
use kernel::{CancellationToken, Fault};
use seam_client::{Change, Delivery, Input};
use seam_session::{CallId, Failure};

use super::Conversation;
use crate::compose::{MAX_DRAFT_BYTES, Source, earlier_prompts, edit_outside, files_of};
use crate::dialog::{Form, Kind};
use crate::input::control;
use crate::requests::Next;
use crate::ui::Ui;

impl Conversation<'_> {
    pub(super) async fn typed(&mut self, burst: Vec<Event>, ui: &mut Ui) -> Result<Next, Fault> {
        for event in burst {
            let key = event.as_key_event();
            let form = ui
                .dialogs
                .front_mut()
                .and_then(|it| (!it.gives_way(&event)).then(|| it.is_from_agent()));
            match (form, key, &event) {
                (_, Some(key), _)
                    if control(key) == Some('z')
                        && self.host.client.state(Some(&self.id)).await?.is_shared =>
                {
                    self.complain(&"others have this session too, and suspending could stop it for them; use /detach");
                }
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
                (None, Some(key), _) if self.quits(key, ui) => {
                    if crate::requests::would_end(&self.state).is_empty() {
                        return Ok(Next::Quit);
                    }
                    if self.handling.is_some() {
                        self.interrupt(ui).await;
                    }
                    self.submit("/quit".into(), Delivery::Steer);
                }
                (None, Some(key), _) => self.press(key, ui).await,
                (None, _, Event::Paste(text)) => self.paste(text, ui),
                _ => {}
            }
        }
        self.pace.hurry();
        Ok(Next::Stay)
    }

    fn paste(&mut self, text: &str, ui: &mut Ui) {
        self.pace.note_typing();
        if !ui.composer.paste(text) {
            let fix = "save the text in a file, and name that";
            self.complain(&format!("a draft may have {MAX_DRAFT_BYTES} bytes; {fix}"));
        }
        self.transcript.pastes.clone_from(&ui.composer.pastes);
    }

    /// From the user's own preset to plan mode, to read-only, and back. It never goes beyond their own.
    async fn next_mode(&mut self) -> Result<(), Failure> {
        const READ_ONLY: &str = "read-only";
        let (client, id) = (&self.host.client, &self.id);
        let state = client.state(Some(id)).await?;
        let is_read_only = state.terms.permission.as_deref() == Some(READ_ONLY);
        let preset = match self.own_preset.take().filter(|_| is_read_only) {
            own if state.is_planning => {
                client.submit(id, Input::typed("/plan off")).await?;
                self.own_preset = own.or(state.terms.permission.filter(|_| !is_read_only));
                self.own_preset.as_ref().map(|_| READ_ONLY.into())
            }
            None => client.submit(id, Input::typed("/plan")).await.map(|_| None)?,
            own => own,
        };
        match preset {
            Some(preset) => client.change(id, Change::Permission(preset)).await,
            None => Ok(()),
        }
    }

    fn search_history(&mut self, prompts: Vec<String>) {
        let (user, cancel) = (self.user.clone(), CancellationToken::new());
        let menu = Form::new(Kind::Search, "Which earlier prompt?");
        let menu =
            prompts.iter().fold(menu, |menu, prompt| menu.with(text::excerpt(prompt, 500), ""));
        self.begin(String::new(), Delivery::Queue, CallId::random(), cancel.clone(), async move {
            let picked = cancel.run_until_cancelled(user.choose(menu)).await.flatten();
            Ok(picked.map_or(Next::Stay, |at| Next::Draft(prompts[at].clone())))
        });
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
        let is_second_escape = std::mem::take(&mut self.is_about_to_edit);
        match (key.code, control(key)) {
            // Both would wait for the command that runs.
            (KeyCode::BackTab, _) | (_, Some('r')) if self.handling.is_some() => {}
            (KeyCode::BackTab, _) => {
                self.next_mode().await.unwrap_or_else(|failure| self.complain(&failure))
            }
            (_, Some('r')) => self.search_history(composer.history.all()),
            (_, Some('v')) => {
                composer.paste_image().await.unwrap_or_else(|fault| self.complain(&fault))
            }
            (KeyCode::Esc, _) if composer.completions.is_open() => composer.completions.close(),
            (_, Some('c')) if !composer.field.is_empty() => composer.discard(),
            (KeyCode::Esc, _) | (_, Some('c')) if self.busy_since().is_some() => {
                self.interrupt(ui).await
            }
            (KeyCode::Esc, _) if is_second_escape => self.submit("/edit".into(), Delivery::Steer),
            (KeyCode::Esc, _) => {
                self.is_about_to_edit = composer.field.is_empty() && self.transcript.title.is_some()
            }
            (_, Some('c')) => {}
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
                Source::Commands => crate::requests::commands(host, &id)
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
