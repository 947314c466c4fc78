//! A notebook's cells, with their output and without its images.

use serde_json::Value;

const MAX_OUTPUT_BYTES: usize = 4000;

pub(crate) fn text(json: &str) -> Option<String> {
    let notebook: Value = serde_json::from_str(json).ok()?;
    let mut shown = String::from(
        "[a notebook, shown as cells; in the file, each line of a cell is a JSON string]\n",
    );
    for (number, cell) in (1..).zip(notebook["cells"].as_array()?) {
        shown += &format!(
            "[cell {number}: {}]\n{}\n",
            cell["cell_type"].as_str()?,
            joined(&cell["source"], "").trim_end()
        );
        for one in cell["outputs"].as_array().into_iter().flatten() {
            let mut folded = text::Folded::new(MAX_OUTPUT_BYTES);
            folded.push(output(one).as_bytes());
            shown += &format!(
                "[output]\n{}\n",
                folded.take(true).within(MAX_OUTPUT_BYTES, "").trim_end()
            );
        }
    }
    Some(shown)
}

fn output(one: &Value) -> String {
    let others =
        one["data"].as_object().into_iter().flatten().filter(|(kind, _)| *kind != "text/plain");
    let texts = [
        joined(&one["text"], ""),
        joined(&one["data"]["text/plain"], ""),
        joined(&one["traceback"], "\n"),
    ];
    let parts = texts.into_iter().chain(others.map(|(kind, _)| format!("[{kind}, left out]")));
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join("\n")
}

/// The format allows a string, or a list of them.
fn joined(text: &Value, between: &str) -> String {
    let pieces = text.as_array().map_or(std::slice::from_ref(text), Vec::as_slice);
    Vec::from_iter(pieces.iter().filter_map(Value::as_str)).join(between)
}
