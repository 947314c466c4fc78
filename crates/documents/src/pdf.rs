//! A PDF's text, page by page. The library's own extraction joins lines with nothing between them.

use lopdf::content::Content;
use lopdf::{Document, Encoding, LoadOptions, Object, ObjectId};

const MAX_STREAM_BYTES: usize = 32 * 1024 * 1024;
const MAX_TEXT_BYTES: usize = 16 * 1024 * 1024;
/// A wider gap between letters, in thousandths of the font's size, is a space.
const WORD_GAP: f32 = 150.0;

pub(crate) fn text(file: &[u8]) -> lopdf::Result<String> {
    let document = Document::load_mem_with_options(
        file,
        LoadOptions::with_max_decompressed_size(MAX_STREAM_BYTES),
    )?;
    let mut all = String::new();
    for (number, id) in document.get_pages() {
        if all.len() > MAX_TEXT_BYTES {
            return Ok(all + &format!("[the pages from {number} on are left out]\n"));
        }
        all += &match page(&document, id) {
            Ok(text) if text.trim().is_empty() => {
                format!("[page {number} has no text; it may be a picture]\n")
            }
            Ok(text) => format!("[page {number}]\n{}\n", text.trim()),
            Err(cause) => format!("[page {number} cannot be read: {cause}]\n"),
        };
    }
    Ok(all)
}

fn page(document: &Document, id: ObjectId) -> lopdf::Result<String> {
    let fonts = document.get_page_fonts(id)?;
    let encodings = Vec::from_iter(fonts.iter().filter_map(|(name, font)| {
        Some((name, font.get_font_encoding_with_limit(document, MAX_STREAM_BYTES).ok()?))
    }));
    let (mut text, mut encoding, mut height, mut written_at) = (String::new(), None, 0.0, 0.0);
    for operation in
        Content::decode(&document.get_page_content_with_limit(id, MAX_STREAM_BYTES)?)?.operations
    {
        let number =
            |at: usize| operation.operands.get(at).and_then(|it| it.as_float().ok()).unwrap_or(0.0);
        match &*operation.operator {
            "Tf" => {
                let font = operation.operands.first().and_then(|it| it.as_name().ok());
                encoding =
                    encodings.iter().find(|(name, _)| Some(&name[..]) == font).map(|(_, it)| it);
            }
            "BT" => height = 0.0,
            "Tm" => height = number(5),
            "Td" | "TD" => height += number(1),
            "T*" => height -= 1.0,
            operator @ ("Tj" | "TJ" | "'" | "\"") => {
                if std::mem::replace(&mut written_at, height) != height
                    || !operator.starts_with('T')
                {
                    text.push('\n');
                }
                add(&mut text, encoding, &operation.operands);
            }
            _ => {}
        }
    }
    Ok(text.replace('\0', ""))
}

fn add(text: &mut String, encoding: Option<&Encoding>, pieces: &[Object]) {
    for piece in pieces {
        match piece {
            Object::String(bytes, _) => {
                *text += &encoding
                    .and_then(|it| Document::decode_text(it, bytes).ok())
                    .unwrap_or("\u{fffd}".into());
            }
            Object::Array(inner) => add(text, encoding, inner),
            gap => text.extend(gap.as_float().is_ok_and(|shift| shift < -WORD_GAP).then_some(' ')),
        }
    }
}
