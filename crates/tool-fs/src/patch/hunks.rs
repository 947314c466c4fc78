//! Applies one file's hunks. A line that a hunk keeps, keeps its bytes.

use std::ops::Range;

use super::parse::Hunk;

const BOM: &[u8] = "\u{feff}".as_bytes();
/// What is left of a line when it is compared, strictest first, and what the model is then told.
type Strictness = (fn(&[u8]) -> &[u8], Option<&'static str>);
const STRICTNESS: [Strictness; 3] = [
    (without_ending, None),
    (<[u8]>::trim_ascii_end, Some("spaces at the ends of lines")),
    (<[u8]>::trim_ascii, Some("indentation")),
];

fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

pub(super) fn apply(
    file: &[u8],
    hunks: &[Hunk],
    remark: &mut dyn FnMut(String),
) -> Result<Vec<u8>, String> {
    let (mark, body) = file.split_at(if file.starts_with(BOM) { BOM.len() } else { 0 });
    let lines = Vec::from_iter(body.split_inclusive(|byte| *byte == b'\n'));
    let (mut places, mut from, is_utf8) = (Vec::new(), 0, str::from_utf8(file).is_ok());
    for (number, hunk) in (1..).zip(hunks) {
        if !is_utf8 && hunk.lines.iter().any(|(sign, line)| *sign == '+' && !line.is_ascii()) {
            return Err("only ASCII can be added, as it is not UTF-8".into());
        }
        let mut remark = |what: String| remark(format!("hunk {number} {what}."));
        let found = locate(&lines, hunk, from, &mut remark)
            .or_else(|| locate(&lines, hunk, 0, &mut remark));
        let place = found.ok_or_else(|| {
            let (file, old, new) = (
                String::from_utf8_lossy(body).replace("\r\n", "\n"),
                hunk.without('+').join("\n"),
                hunk.without('-').join("\n"),
            );
            let new =
                if format!("\n{file}\n").contains(&format!("\n{new}\n")) { &*new } else { "" };
            crate::nearest::explain_miss(&file, &old, new)
                .replacen("old_string", &format!("the old text of hunk {number}"), 1)
                .replacen("new_string", "the new text", 1)
        })?;
        from = place.end;
        places.push((place, hunk));
    }
    places.sort_by_key(|(place, _)| (place.start, place.end));
    let (mut patched, mut done) = (Vec::<std::borrow::Cow<[u8]>>::new(), 0);
    for (place, hunk) in places {
        patched.extend(
            lines
                .get(done..place.start)
                .ok_or("two hunks overlap")?
                .iter()
                .map(|line| (*line).into()),
        );
        done = place.start;
        for (sign, line) in &hunk.lines {
            match sign {
                '+' => patched.push([line.as_bytes(), ending_near(&lines, done)].concat().into()),
                ' ' => patched.push(lines[done].into()),
                _ => {}
            }
            done += usize::from(*sign != '+');
        }
    }
    patched.extend(lines[done..].iter().map(|line| (*line).into()));
    // Only the last line may lack an ending, and it does if it did before.
    let ending = ending_near(&lines, lines.len());
    let ended =
        patched.iter().flat_map(|line| [&**line, if line.ends_with(b"\n") { b"" } else { ending }]);
    let joined = Vec::from_iter(ended).concat();
    Ok([
        mark,
        if body.is_empty() || body.ends_with(b"\n") { &joined } else { without_ending(&joined) },
    ]
    .concat())
}

/// The ending of the last line before `at` that has one, or else of the first.
fn ending_near(lines: &[&[u8]], at: usize) -> &'static [u8] {
    let near = lines[..at].iter().rfind(|line| line.ends_with(b"\n")).or(lines.first());
    if near.is_some_and(|line| line.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" }
}

/// The first lines from `from` on that `hunk` replaces.
fn locate(
    lines: &[&[u8]],
    hunk: &Hunk,
    mut from: usize,
    remark: &mut dyn FnMut(String),
) -> Option<Range<usize>> {
    let (old, mut is_anchored) = (hunk.without('+'), false);
    for anchor in hunk.anchors.iter().map(|it| it.as_bytes()) {
        let exact = lines[from..].iter().position(|line| line.trim_ascii() == anchor);
        let found = exact.or_else(|| {
            lines[from..].iter().position(|line| line.trim_ascii().starts_with(anchor))
        });
        (from, is_anchored) = (from + found.unwrap_or(0), found.is_some());
    }
    if old.is_empty() {
        let at = if is_anchored { from + 1 } else { lines.len() };
        return (is_anchored || hunk.anchors.is_empty()).then_some(at..at);
    }
    let last = lines.len().checked_sub(old.len())?;
    STRICTNESS.iter().find_map(|(essence, difference)| {
        let fits = |at: &usize| {
            lines[*at..]
                .iter()
                .zip(&old)
                .all(|(line, wanted)| essence(line) == essence(wanted.as_bytes()))
        };
        let at_end = Some(last).filter(|at| hunk.is_at_end && fits(at));
        let mut all = (from..=last).filter(fits);
        let first = at_end.or_else(|| all.next())?;
        if let Some(second) = all.next().filter(|_| !is_anchored && at_end.is_none()) {
            remark(format!(
                "was applied at line {}, and would also fit at line {}",
                first + 1,
                second + 1
            ));
        }
        difference.iter().for_each(|what| remark(format!("differed from the file in {what}")));
        Some(first..first + old.len())
    })
}
