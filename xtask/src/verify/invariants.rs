//! Each crate says what must hold while it runs, or why nothing needs checking.

use std::path::Path;

use crate::workspace::Crate;

const FILE: &str = "src/invariant.rs";
const NONE: &str = "//! No runtime invariant:";
const MIN_REASON_WORDS: usize = 8;

pub(super) fn check(one: &Crate, all: &[Crate]) -> Vec<String> {
    let (text, sources) = (one.read(FILE), one.sources());
    let elsewhere: String = sources
        .iter()
        .filter(|(path, _)| path != Path::new(FILE))
        .map(|(_, code)| &**code)
        .collect();
    if text.is_empty() || !elsewhere.contains("mod invariant;") {
        return vec![format!(
            "add {FILE} and `mod invariant;`, with invariants or the line `{NONE} <reason>`"
        )];
    }
    if let Some(own) = reason(one) {
        let is_borrowed =
            all.iter().any(|other| other.name != one.name && reason(other).as_ref() == Some(&own));
        let is_vague = own.split_whitespace().count() < MIN_REASON_WORDS;
        let fix = "the reason for having no invariant is not specific; say what in this crate makes one needless";
        return Vec::from_iter((is_borrowed || is_vague).then(|| fix.into()));
    }

    let (code, tests) = text.split_once("#[cfg(test)]").unwrap_or((&text, ""));
    let invariants: Vec<_> = code
        .split("\nimpl")
        .skip(1)
        .filter(|block| block.contains("const ID:"))
        .filter_map(subject)
        .collect();
    // A seam states the rules of its log entries, and its provider enforces them.
    let everywhere: String = all.iter().flat_map(Crate::sources).map(|(_, code)| code).collect();
    let mut findings = Vec::new();
    if invariants.is_empty() {
        findings.push(format!(
            "{FILE} has no invariant; add a type with a `const ID`, or the line `{NONE} <reason>`"
        ));
    }
    for name in invariants {
        if !tests
            .split("fn fires_")
            .skip(1)
            .any(|test| test.contains(name) && test.contains("assert"))
        {
            findings.push(format!("`{name}` is never seen to fire; add a test `fires_...` in {FILE} that asserts it does"));
        }
        let is_log_invariant = code.contains(&format!("LogInvariant for {name}"));
        let mut enforced =
            everywhere.split("enforce::<").skip(1).filter_map(|rest| rest.split('>').next());
        if !elsewhere.contains(name)
            || (is_log_invariant && !enforced.any(|path| path.ends_with(name)))
        {
            findings.push(format!(
                "`{name}` never runs; call it from the crate, or pass it to `Sessions::enforce`"
            ));
        }
    }
    findings
}

/// The type that an `impl` block is for.
fn subject(block: &str) -> Option<&str> {
    block.split('{').next()?.split_whitespace().next_back()
}

/// The reason for having no invariant, if the module is just that.
fn reason(one: &Crate) -> Option<String> {
    let text = one.read(FILE);
    let lines =
        text.strip_prefix(NONE).filter(|_| text.lines().all(|line| line.starts_with("//!")))?;
    Some(lines.replace("//!", "").split_whitespace().collect::<Vec<_>>().join(" "))
}
