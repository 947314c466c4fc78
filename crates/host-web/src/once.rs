//! A message that is sent again, because its answer was lost, arrives once.

use std::collections::VecDeque;
use std::sync::Arc;

use kernel::Fault;
use seam_ui::PageUpdate;
use tokio::sync::Mutex;

const REMEMBERED: usize = 256;

/// Set once the message has been taken, to the page that follows, if one does.
type Taken = Arc<Mutex<Option<Option<String>>>>;

/// The latest messages, by the nonce that the page has given each.
#[derive(Default)]
pub(crate) struct Sent(parking_lot::Mutex<VecDeque<(String, Taken)>>);

impl Sent {
    pub(crate) async fn once(
        &self,
        nonce: Option<&str>,
        send: impl Future<Output = Result<PageUpdate, Fault>>,
    ) -> Result<PageUpdate, Fault> {
        let Some(nonce) = nonce else { return send.await };
        let mut taken = self.slot(text::head(nonce, 64)).lock_owned().await;
        if let Some(page) = taken.clone() {
            return Ok(page.map_or(PageUpdate::Done(String::new()), PageUpdate::Go));
        }
        let update = send.await?;
        *taken = Some(if let PageUpdate::Go(page) = &update { Some(page.clone()) } else { None });
        Ok(update)
    }

    fn slot(&self, nonce: &str) -> Taken {
        let mut all = self.0.lock();
        if let Some((_, taken)) = all.iter().find(|(known, _)| known == nonce) {
            return taken.clone();
        }
        let taken = Taken::default();
        all.push_front((nonce.into(), taken.clone()));
        all.truncate(REMEMBERED);
        taken
    }
}
