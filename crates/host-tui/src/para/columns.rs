//! One row of a table, in the room that there is.

use ratatui::text::{Line, Span};

use super::{Para, Row};

const GAP: usize = 2;
/// In a narrower column nothing can be read.
const MIN_WIDTH: usize = 6;

pub(super) fn rows(cells: &[(Para, usize)], lead: Span<'static>, width: usize) -> Vec<Row> {
    let room = (width - lead.width()).saturating_sub(GAP * (cells.len() - 1));
    // The widest columns give way first.
    let fits =
        |most: &usize| cells.iter().map(|(_, wanted)| wanted.min(most)).sum::<usize>() <= room;
    let Some(most) = (MIN_WIDTH..=width).rev().find(fits) else {
        let stacked = cells.iter().flat_map(|(cell, _)| cell.rows(width));
        return stacked.chain([Row::default()]).collect();
    };
    let columns = Vec::from_iter(
        cells.iter().map(|(cell, wanted)| (cell.rows(most.min(*wanted).max(1)), most.min(*wanted))),
    );
    let row = |at: usize| {
        let (mut row, mut owed) = (Line::from(lead.clone()), 0);
        for ((lines, width), (cell, _)) in columns.iter().zip(cells) {
            let line = lines.get(at).cloned().unwrap_or_default();
            let before = if cell.is_right { width.saturating_sub(line.width()) } else { 0 };
            owed += before;
            if line.width() > 0 {
                row.push_span(" ".repeat(std::mem::take(&mut owed)));
            }
            owed += (width + GAP).saturating_sub(before + line.width());
            row.extend(line.spans);
        }
        row
    };
    (0..columns.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0)).map(row).collect()
}
