//! Which values are secrets.

use std::sync::LazyLock;

use regex::Regex;
use seam_credentials::{LABEL_START, is_secret_name};

/// Each group is a password: in a URL, or in the settings of Maven or NuGet.
static PASSWORD: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(r"://[^ \t\n/:@]*(:)([^ \t\n/@]+)(@)|(<password>)([^<\n]+)(</password>)")
});

/// A value, with any text that has to stand around it for it to count.
pub(crate) struct Secret {
    pub(crate) name: String,
    parts: [String; 3],
}

impl Secret {
    pub(crate) fn alone(name: &str, value: &str) -> Self {
        Self::between(name, "", value, "")
    }

    fn between(name: &str, before: &str, value: &str, after: &str) -> Self {
        let name = name.rsplit([':', '/']).next().unwrap_or_default().trim_start_matches('_');
        // A label has to be known for one when it comes back, and a key in JSON has quotes.
        let name = name.replace(|c| !crate::labels::is_part_of_name(c), "");
        let parts = if is_distinct(value) { ["", value, ""] } else { [before, value, after] };
        Self { name, parts: parts.map(String::from) }
    }

    /// Whether a label has been written in place of a value. To mask it would hide that mistake.
    pub(crate) fn is_label(&self) -> bool {
        self.parts[1].starts_with(LABEL_START)
    }

    pub(crate) fn text(&self) -> String {
        self.parts.concat()
    }

    /// `number` tells apart the values that share a name.
    pub(crate) fn mark(&self, number: usize) -> String {
        let ([before, _, after], number) =
            (&self.parts, if number > 1 { format!("#{number}") } else { String::new() });
        format!("{before}{LABEL_START}{}{number}]{after}", self.name)
    }
}

/// Whether `value` would hardly occur by chance. A password such as `postgres` would.
pub(crate) fn is_distinct(value: &str) -> bool {
    let has = |kind: fn(char) -> bool| value.contains(kind);
    let is_mixed = has(|c| c.is_ascii_digit()) && has(char::is_alphabetic);
    value.len() >= 20 || (value.len() >= 10 && is_mixed)
}

/// The secrets in the `value` of a setting. `lead` is the text just before that.
pub(crate) fn of(name: &str, lead: &str, value: &str) -> Vec<Secret> {
    let is_plain = value.len() < 4
        || ["/", "./", "../", "~/", "$"].iter().any(|start| {
            value.starts_with(start)
                && (value.contains(['.', '{'])
                    || value.len() < 20
                    || std::path::Path::new(value).exists())
        })
        || (value.len() < 10 && value.parse::<f64>().is_ok())
        || ["true", "false", "none", "null"].contains(&&*value.to_lowercase());
    if is_secret_name(name)
        && !name.to_uppercase().contains("PUBLIC")
        && !is_plain
        && !only_describes(name, value)
    {
        // A key of many lines is shown line by line.
        let lines = value
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with("-----") && line.len() >= 4);
        return lines.map(|line| Secret::between(name, lead, line, "")).collect();
    }
    passwords(name, value)
}

/// Such as `TOKEN_URL` or `SECRET_NAME`, unless a part of the value looks made up by a machine.
fn only_describes(name: &str, value: &str) -> bool {
    const ENDINGS: &str = "URL URI ENDPOINT HOST PATH FILE DIR NAME TYPE PREFIX FIELD ISSUER AUDIENCE ALGORITHM TTL EXPIRY LIFETIME";
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or_default();
    ENDINGS.split(' ').any(|it| it.eq_ignore_ascii_case(last))
        && !value.contains('?')
        && !value.split(['/', '.', '-', '_', ':', '@']).any(is_distinct)
}

fn passwords(name: &str, text: &str) -> Vec<Secret> {
    if !text.contains('@') && !text.contains("<password>") {
        return Vec::new();
    }
    let found = PASSWORD.iter().flat_map(|pattern| pattern.captures_iter(text));
    let parts = found.map(|it| it.extract::<3>().1).filter(|[_, value, _]| !value.starts_with('$'));
    parts.map(|[before, value, after]| Secret::between(name, before, value, after)).collect()
}

/// The secrets in a file of lines such as `NAME=value` or `name: value`.
pub(crate) fn in_settings(file: &str) -> Vec<Secret> {
    let file = text::without_bom(file).replace("\r\n", "\n");
    let (mut found, mut rest) = (passwords("password", &file), &*file);
    while !rest.is_empty() {
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let whole = std::mem::replace(&mut rest, after);
        let signs = [line.find('='), line.find(": ")].into_iter().flatten();
        let Some(sign) = signs.min() else { continue };
        let name =
            line[..sign].split_whitespace().last().unwrap_or_default().trim_start_matches('#');
        let (start, written) = (
            line[..sign].rfind(name).unwrap_or(0),
            line[sign + 1..].trim_start_matches([' ', '\t']),
        );
        let at = line.len() - written.len();
        let quoted = written.chars().next().filter(|c| ['"', '\'', '`'].contains(c));
        let (at, value) = match quoted.and_then(|quote| whole[at + 1..].split_once(quote)) {
            Some((value, _)) => (at + 1, value),
            None => (at, written.split(" #").next().unwrap_or_default().trim_end()),
        };
        if is_secret_name(name) {
            found.extend(of(name, &whole[start..at], value));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_as_people_write_them() {
        let file = "\u{feff}PORT=3000\r\nexport API_KEY = \"abc123def456\" # live\r\nDB_PASS=postgres\nKEY_FILE=./a.pem\n\
                    # OLD_TOKEN=0123456789abc\nURL=postgres://me:hunter2@db/x\nPEM_KEY=\"-----BEGIN\nAAAABBBBCCCCDDDDEEEE\n-----END\"\n\
                    //npm.example.com/:_authToken=npm_0123456789\nnpmAuthToken: yarn_0123456789\nPUBLIC_KEY=0123456789abcd";
        let texts = Vec::from_iter(in_settings(file).iter().map(Secret::text));
        let expected = ":hunter2@ abc123def456 DB_PASS=postgres 0123456789abc AAAABBBBCCCCDDDDEEEE npm_0123456789 yarn_0123456789";
        assert_eq!(texts.join(" "), expected);
    }
}
