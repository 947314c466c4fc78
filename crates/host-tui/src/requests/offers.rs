//! What a command's answer lets the user pick and look through.

use seam_client::{ChangeList, NextCommand};
use seam_commands::ChangedFile;

use super::Request;
use crate::dialog::{Form, Kind, Pager};
use crate::para::{PLAIN, Para};
use crate::transcript::{counts, hunks, numbered};

/// A longer list is searched.
const MAX_NUMBERED: usize = 8;

fn menu(title: &str, rows: &[(String, String)], start: usize) -> Form {
    let kind = if rows.len() > MAX_NUMBERED { Kind::Search } else { Kind::One };
    Form { choices: rows.into(), start, ..Form::new(kind, title) }
}

fn row(offer: &NextCommand) -> (String, String) {
    let arguments = offer.line.split_once(' ').map_or(&*offer.line, |(_, arguments)| arguments);
    (format!("{arguments}{}", if offer.is_current { " (current)" } else { "" }), offer.note.clone())
}

impl Request<'_> {
    pub(super) async fn pick(&self, mut offers: Vec<NextCommand>) -> Option<NextCommand> {
        let rows = Some(Vec::from_iter(offers.iter().map(row))).filter(|rows| !rows.is_empty())?;
        let current = offers.iter().position(|offer| offer.is_current).unwrap_or(0);
        let title = format!("Choose for {}", offers[0].line.split(' ').next().unwrap_or_default());
        let offer = offers.swap_remove(self.choose(menu(&title, &rows, current)).await?);
        let Some(warning) = &offer.warning else { return Some(offer) };
        let sure =
            Form::new(Kind::One, warning).with("No, leave it", "").with("Yes, allow that", "");
        (self.choose(sure).await? == 1).then_some(offer)
    }

    /// The offers, and below them the files, each of which opens in a pager.
    pub(super) async fn review(
        &self,
        line: &str,
        ChangeList { files, notes }: ChangeList,
        mut offers: Vec<NextCommand>,
    ) -> Option<NextCommand> {
        let count = match files.len() {
            0 => None,
            1 => Some(Para::new("1 file differs.", PLAIN)),
            count => Some(Para::new(format!("{count} files differ."), PLAIN)),
        };
        self.show(line, count.into_iter().chain(Para::lines(&notes, PLAIN)));
        let about =
            |file: &ChangedFile| format!("{}  {}", counts(&file.diff), file.note).trim().to_owned();
        let rows = offers
            .iter()
            .map(|offer| (offer.note.clone(), String::new()))
            .chain(files.iter().map(|file| (file.path.clone(), about(file))));
        let rows = Some(Vec::from_iter(rows)).filter(|rows| !rows.is_empty())?;
        let title = match (offers.is_empty(), files.is_empty()) {
            (true, _) => "Open a file",
            (_, true) => "Go ahead?",
            _ => "Go ahead, or first open a file?",
        };
        let mut picked = 0;
        loop {
            picked = self.choose(menu(title, &rows, picked)).await?;
            let Some(file) = picked.checked_sub(offers.len()).map(|at| &files[at]) else {
                return Some(offers.swap_remove(picked));
            };
            let pager = Pager::at_start(numbered(hunks(&file.diff), &file.path));
            self.choose(Form {
                pager,
                ..Form::new(Kind::Pager, format!("{}  {}", file.path, about(file)))
            })
            .await;
        }
    }
}
