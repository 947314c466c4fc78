//! Text of fixed width: plain, highlighted, or a diff.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;

/// Of a longer text, the start and the end are shown.
const MAX_BYTES: usize = 128 * 1024;
const KEYWORDS: &str = "as|async|await|break|case|catch|class|const|continue|def|do|done|elif|\
    else|enum|export|false|fi|fn|for|from|func|function|if|impl|import|in|interface|let|match|mod|\
    mut|new|nil|None|null|package|pub|raise|return|self|static|struct|switch|then|this|throw|trait|\
    true|True|False|try|type|use|var|where|while|with|yield";
const HASH_COMMENTS: [&str; 10] =
    ["bash", "py", "python", "r", "ruby", "sh", "shell", "toml", "yaml", "yml"];

/// The tokens that most languages share. Grammars are too slow for a reply that is redrawn as it grows.
static TOKENS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [r"//.*|/\*(?s:.*?)\*/", r"(?m:^|[ \t])#.*"].map(|comment| {
        let string = r#""(?:[^"\\\n]|\\.)*"|(?-u:\B)'(?:[^'\\\n]|\\.)*'(?-u:\B)"#;
        let words = format!(r"(?-u:\b)(?:([0-9][0-9a-fx_.]*)|({KEYWORDS}))(?-u:\b)");
        Regex::new(&format!("({comment})|({string})|{words}")).expect("the pattern is valid")
    })
});
const CLASSES: [&str; 4] = ["comment", "string", "number", "keyword"];

/// `text` within the limit, with what could hide or reorder its characters spelled out.
fn visible(text: &str) -> String {
    let bounded = match text.len().checked_sub(MAX_BYTES) {
        None | Some(0) => text.into(),
        Some(more) => {
            let (head, tail) = (text::head(text, MAX_BYTES / 2), text::tail(text, MAX_BYTES / 2));
            format!("{head}\n[… {more} bytes …]\n{tail}")
        }
    };
    spelled_out(&bounded)
}

fn spelled_out(text: &str) -> String {
    let mut shown = String::new();
    for c in text::printable(text).trim_end_matches('\n').chars() {
        match c {
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}

/// `text` as it is.
pub fn plain(text: &str) -> Markup {
    html! { pre tabindex="0" { code { (visible(text)) } } }
}

/// `text` with nothing left out however long it is, for what the user has to approve.
pub fn whole(text: &str) -> Markup {
    html! { pre.whole { code { (spelled_out(text)) } } }
}

/// A JSON value, indented.
pub fn json(value: &serde_json::Value) -> Markup {
    code(&format!("{value:#}"), "json")
}

/// `text` in the colours of `language`, which is a name or a file's extension.
pub fn code(text: &str, language: &str) -> Markup {
    if ["", "text", "txt", "md", "markdown", "console"].contains(&language) {
        return plain(text);
    } else if language == "diff" {
        return diff(text);
    }
    let (text, mut parts, mut done) = (visible(text), Vec::new(), 0);
    for found in TOKENS[usize::from(HASH_COMMENTS.contains(&language))].captures_iter(&text) {
        let mut groups = found.iter().skip(1).zip(CLASSES);
        let Some((Some(token), class)) = groups.find(|(token, _)| token.is_some()) else {
            continue;
        };
        parts.push((&text[done..token.start()], class, token.as_str()));
        done = token.end();
    }
    html! {
        pre tabindex="0" { code {
            @for (gap, class, token) in parts { (gap) span class=(class) { (token) } }
            (&text[done..])
        } }
    }
}

/// A unified diff.
pub fn diff(patch: &str) -> Markup {
    let patch = visible(patch);
    // The lines before the first hunk only name the file.
    let hunks = patch.find("\n@@").filter(|_| !patch.starts_with("@@")).map_or(0, |at| at + 1);
    let class = |line: &str| match line.bytes().next() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b'@' | b'\\') => "hunk",
        _ => "same",
    };
    html! {
        pre.diff tabindex="0" { code {
            @for line in patch[hunks..].lines() { span class=(class(line)) { (line) "\n" } }
        } }
    }
}

/// The difference between two texts.
pub fn diff_between(old: &str, new: &str) -> Markup {
    let lines = |text: &str| match text {
        "" => String::new(),
        _ => visible(text) + "\n",
    };
    diff(&text::diff::Diff::of(lines(old).as_bytes(), lines(new).as_bytes()).unified(3))
}
