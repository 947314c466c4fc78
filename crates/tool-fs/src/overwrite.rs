//! What writing a whole file anew has to keep.

use kernel::Fault;
use seam_agent::Agent;
use seam_fs::Overwriting;
use text::diff::Diff;

const BOM: &str = "\u{feff}";
/// Fewer lines are not worth a placeholder.
const MIN_REPLACED_LINES: usize = 3;
const MAX_PLACEHOLDER_BYTES: usize = 160;
const COMMENT_MARKS: [&str; 12] =
    ["//", "#", "/*", "{/*", "<!--", "--", ";", "%", "[", "(", "...", "…"];
/// What a placeholder calls the lines, and what it says of them.
const SUBJECTS: [&str; 10] = [
    "rest",
    "remainder",
    "remaining",
    "existing",
    "previous",
    "other",
    "else",
    "original",
    "其余",
    "其他",
];
const CODE: [&str; 16] = [
    "rest",
    "remainder",
    "else",
    "code",
    "file",
    "lines",
    "content",
    "contents",
    "methods",
    "functions",
    "imports",
    "implementation",
    "tests",
    "sections",
    "其余",
    "代码",
];
const CLAIMS: [&str; 8] =
    ["unchanged", "same", "omitted", "before", "as-is", "untouched", "不变", "省略"];

/// `content` with the byte-order mark and the line endings of `old`, which the model is never shown.
/// Content that has a CRLF of its own is taken as it is.
pub(crate) fn in_style_of(old: &[u8], content: &str) -> Vec<u8> {
    let body = old.strip_prefix(BOM.as_bytes());
    let (mut styled, old) = (Vec::from(if body.is_some() { BOM } else { "" }), body.unwrap_or(old));
    let content = if body.is_some() { text::without_bom(content) } else { content };
    let lines = Vec::from_iter(old.split_inclusive(|byte| *byte == b'\n'));
    let crlf = lines.iter().filter(|line| line.ends_with(b"\r\n")).count();
    if crlf == 0 || content.contains("\r\n") {
        styled.extend(content.bytes());
        return styled;
    }
    let ending = if crlf * 2 >= memchr::memchr_iter(b'\n', old).count() { "\r\n" } else { "\n" };
    let plain = lines
        .iter()
        .flat_map(|line| line.strip_suffix(b"\r\n").map_or([*line, b""], |it| [it, b"\n"]));
    let plain = Vec::from_iter(plain).concat();
    let (diff, mut done) = (Diff::of(&plain, content.as_bytes()), 0);
    for hunk in &diff.hunks {
        styled.extend(lines[done..hunk.old.start].concat());
        styled.extend(
            String::from_utf8_lossy(&diff.new[hunk.new.clone()].concat())
                .replace('\n', ending)
                .bytes(),
        );
        done = hunk.old.end;
    }
    styled.extend(lines[done..].concat());
    styled
}

/// Refuses a write that loses lines which the model has not meant to lose.
pub(crate) fn check(agent: &Agent, old: &[u8], new: &[u8]) -> Result<(), Fault> {
    let diff = Diff::of(old, new);
    let (old_lines, new_lines) = (trimmed(&diff.old), trimmed(&diff.new));
    let added = diff
        .hunks
        .iter()
        .filter(|it| it.old.len() > it.new.len())
        .flat_map(|it| &diff.new[it.new.clone()]);
    let mut added = added
        .filter(|line| !old_lines.contains(line.trim_ascii()))
        .map(|it| String::from_utf8_lossy(it));
    if let Some(line) =
        added.find(|line| is_placeholder(line)).filter(|_| diff.removed() >= MIN_REPLACED_LINES)
    {
        let (count, fix) = (diff.removed(), "write every line, or change the file with edit");
        return Err(format!(
            "this write would drop {count} lines for the placeholder `{}`; {fix}",
            line.trim()
        )
        .into());
    }
    let removed = diff.hunks.iter().flat_map(|hunk| hunk.old.clone());
    let dropped = removed.filter(|at| !new_lines.contains(diff.old[*at].trim_ascii()));
    let dropped =
        dropped.map(|at| (at + 1, String::from_utf8_lossy(diff.old[at]).into())).collect();
    agent
        .ctx()
        .bail(&Overwriting { agent: agent.clone(), dropped })?
        .map_or(Ok(()), |why| Err(why.into()))
}

fn trimmed<'a>(lines: &[&'a [u8]]) -> std::collections::HashSet<&'a [u8]> {
    lines.iter().map(|line| line.trim_ascii()).collect()
}

fn is_placeholder(line: &str) -> bool {
    let line = line.trim().to_lowercase();
    let words = Vec::from_iter(
        line.split(|c: char| !c.is_alphanumeric() && c != '-')
            .filter(|it| it.contains(char::is_alphanumeric)),
    );
    let has = |list: &[&str]| {
        list.iter().any(|it| words.contains(it) || (!it.is_ascii() && line.contains(it)))
    };
    let is_comment = COMMENT_MARKS.iter().any(|mark| line.starts_with(mark));
    // Dots that touch a name are JavaScript's spread.
    let trails_off = line.contains("... ")
        || line.contains(" ...") && words.is_empty()
        || line.ends_with("...")
        || line.contains('…');
    let is_bare = trails_off && words.is_empty() && !line.starts_with(['.', '[', '(']);
    let is_only_a_claim =
        has(&CLAIMS) && words.iter().all(|it| CLAIMS.contains(it) || ["as", "above"].contains(it));
    let says_so = is_only_a_claim
        || (has(&SUBJECTS) && has(&CODE) && has(&CLAIMS))
        || line.contains("rest of the file");
    let is_prose = !line.contains(['=', ';', '"', '{'])
        && has(&["rest", "remainder"])
        && has(&["unchanged"])
        && (words.len() <= 4 || has(&["file", "document"]));
    line.len() <= MAX_PLACEHOLDER_BYTES
        && (is_prose
            || is_comment && (says_so || is_bare || trails_off && (has(&SUBJECTS) || has(&CLAIMS))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_told_from_code_and_comments() {
        for line in [
            "// ... existing code ...",
            "# rest of the class remains the same",
            "<!-- ... -->",
            "<!-- same as before -->",
            "The rest is unchanged.",
            "// 其余代码不变",
        ] {
            assert!(is_placeholder(line), "{line}");
        }
        for line in [
            "...rest,",
            "    ...",
            "[first, ...rest] = all",
            "(...other) => 1",
            "// Keeps the same order.",
            "# Other tools",
            "# Keep the existing values unchanged",
            "The rest of the config is unchanged.",
            "let rest = unchanged;",
        ] {
            assert!(!is_placeholder(line), "{line}");
        }
    }

    #[test]
    fn unchanged_lines_keep_their_endings_and_new_ones_get_the_usual() {
        assert_eq!(in_style_of(b"a\r\nb\nc\r\n", "a\nb\nx\nc\nd"), b"a\r\nb\nx\r\nc\r\nd");
        assert_eq!(in_style_of("\u{feff}a\n".as_bytes(), "b\n"), "\u{feff}b\n".as_bytes());
        assert_eq!(in_style_of(b"a\n", "b\r\n"), b"b\r\n");
    }
}
