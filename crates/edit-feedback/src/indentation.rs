//! Python's rules of indentation, which its grammar does not enforce.

use crate::grammars::{Flaw, MAX_FLAWS};

pub(crate) fn flaws(tree: &tree_sitter::Tree, source: &str) -> Vec<Flaw> {
    let (mut found, mut pending, lines) =
        (Vec::new(), vec![tree.root_node()], Vec::from_iter(source.lines()));
    let flaw = |row: usize, cause: &str| Flaw {
        line: row + 1,
        what: format!("{cause} `{}`", text::excerpt(lines.get(row).unwrap_or(&""), 120)),
    };
    while let Some(node) = pending.pop().filter(|_| found.len() < MAX_FLAWS) {
        let inner =
            Vec::from_iter(node.named_children(&mut node.walk()).filter(|it| !it.is_extra()));
        if node.kind() == "block" && inner.is_empty() {
            found.push(flaw(
                node.prev_sibling().unwrap_or(node).start_position().row,
                "an indented block must follow",
            ));
        } else if ["block", "module"].contains(&node.kind()) {
            let indent = |at: &tree_sitter::Point| {
                lines.get(at.row)?.get(..at.column).filter(|it| it.trim().is_empty())
            };
            let is_continued = |row: usize| row > 0 && lines[row - 1].ends_with('\\');
            let starts = inner
                .iter()
                .map(|it| it.start_position())
                .filter_map(|at| Some((at.row, indent(&at)?.trim_start_matches('\x0c'))));
            let mut usual = (node.kind() == "module").then_some("");
            let mut astray = starts.filter(|(row, indent)| {
                !is_continued(*row) && usual.get_or_insert(indent) != indent
            });
            found.extend(astray.next().map(|(row, _)| flaw(row, "wrong indentation in")));
        }
        pending.extend(inner.into_iter().rev());
    }
    found
}
