//! Puts what the user has typed into a command's or a skill's text.

use std::collections::BTreeSet;
use std::ops::Range;

use kernel::Fault;
use regex::Regex;

const MAX_PROMPT_BYTES: usize = 16 * 1024 * 1024;

/// A text with its arguments in place.
pub(crate) struct Filled {
    pub(crate) text: String,
    /// The commands that stand in it as `` !`command` ``, in order.
    pub(crate) commands: Vec<String>,
    /// Whether it had a place for any argument.
    pub(crate) is_placed: bool,
}

/// Where an argument goes: its word's index, or `None` for all of them.
type Place = (Range<usize>, Option<usize>);

/// It takes one pass, so a `$1` or a command among the arguments stays text.
pub(crate) fn fill(template: &str, arguments: Option<&str>) -> Result<Filled, Fault> {
    let (places, words) = (places(template)?, split(arguments.unwrap_or_default()));
    if places.len().saturating_mul(arguments.map_or(0, str::len)) > MAX_PROMPT_BYTES {
        return Err(format!("the prompt would have over {MAX_PROMPT_BYTES} bytes").into());
    }
    let (mut places, mut is_placed) = (places.into_iter().peekable(), false);
    let mut fill_part = |part: Range<usize>, is_command: bool| {
        let (mut text, mut done) = (String::new(), part.start);
        while let Some((place, index)) = places.next_if(|(place, _)| place.start < part.end) {
            let Some(value) = index.map_or(arguments, |index| words.get(index).map(String::as_str))
            else {
                continue;
            };
            text += &template[done..place.start];
            text +=
                &if is_command { for_shell(&text, value, index.is_some()) } else { value.into() };
            (done, is_placed) = (place.end, true);
        }
        text + &template[done..part.end]
    };
    let (mut text, mut commands, mut done) = (String::new(), Vec::new(), 0);
    for command in
        Regex::new(r"(?:^|[\s(:*])!`([^`\n]+)`")?.captures_iter(template).filter_map(|it| it.get(1))
    {
        text += &fill_part(done..command.start(), false);
        let filled = fill_part(command.range(), true);
        text += &filled;
        commands.push(filled);
        done = command.end();
    }
    text += &fill_part(done..template.len(), false);
    Ok(Filled { text, commands, is_placed })
}

fn places(template: &str) -> Result<Vec<Place>, Fault> {
    let marks = Regex::new(
        r"```|\bawk\b[^'\n]*'[^']*'|\\\$\d|\$\d[.,]\d|\$ARGUMENTS\[(\d+)\]|(\$ARGUMENTS\b)|\$(\d)\b",
    )?;
    let marks = Vec::from_iter(marks.captures_iter(template));
    let (takes_all, mut is_code) = (marks.iter().any(|it| it.get(2).is_some()), false);
    let (mut places, mut numbered) = (Vec::new(), Vec::new());
    for mark in marks {
        let (range, number) =
            (mark.get_match().range(), |group| mark.get(group)?.as_str().parse::<usize>().ok());
        is_code ^= &mark[0] == "```";
        match (number(1), mark.get(2), number(3)) {
            (Some(index), ..) => places.push((range, Some(index))),
            (_, Some(_), _) => places.push((range, None)),
            // Beside `$ARGUMENTS`, a `$1` in a block of code is that code's own.
            (.., Some(position)) if !(takes_all && is_code) => numbered.push((range, position)),
            _ => {}
        }
    }
    let used = BTreeSet::from_iter(numbered.iter().map(|(_, position)| *position));
    // Claude Code has counted from 1 and from 0. A `$5` with no `$4` is a price.
    let first = usize::from(!used.contains(&0));
    numbered.retain(|(_, position)| (2..*position).all(|lower| used.contains(&lower)));
    places.extend(numbered.into_iter().map(|(range, position)| (range, Some(position - first))));
    places.sort_by_key(|(range, _)| range.start);
    Ok(places)
}

/// `value` as plain text at the end of the shell line `before`.
fn for_shell(before: &str, value: &str, is_one_word: bool) -> String {
    let toggle = |open: Option<char>, c: char| match open {
        None if "'\"".contains(c) => Some(c),
        Some(quote) if quote == c => None,
        same => same,
    };
    let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    match before.chars().fold(None, toggle) {
        Some(quote) => format!("{quote}{}{quote}", quoted(value)),
        None if is_one_word => quoted(value),
        None => Vec::from_iter(split(value).iter().map(|word| quoted(word))).join(" "),
    }
}

/// Double quotes keep words together. A shell's rules would lose `#12`, `don't` and `a\b`.
fn split(arguments: &str) -> Vec<String> {
    let words = |(index, part): (usize, &str)| match index % 2 {
        0 => part.split_whitespace().map(String::from).collect(),
        _ => vec![part.to_owned()],
    };
    arguments.split('"').enumerate().flat_map(words).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_take_their_places_and_other_dollars_stay() {
        for (template, arguments, expected) in [
            ("$1 and $2", "a \"b c\"", "a and b c"),
            ("$0 $1 $ARGUMENTS[1] $3", "a b", "a b b $3"),
            ("<$ARGUMENTS> $1", "$2 #12 don't", "<$2 #12 don't> $2"),
            ("$1 for $1.50, $2,000, $5 or \\$2", "a b c d e", "a for $1.50, $2,000, $5 or \\$2"),
            ("$1: awk -F: '{print $0, $2}'", "a b", "a: awk -F: '{print $0, $2}'"),
            ("$ARGUMENTS\n```\nf() { echo $1; }\n```", "a", "a\n```\nf() { echo $1; }\n```"),
            ("```\ngh issue view $1\n```", "7", "```\ngh issue view 7\n```"),
        ] {
            assert_eq!(fill(template, Some(arguments)).unwrap().text, expected);
        }
    }

    #[test]
    fn an_argument_is_never_code() {
        let filled =
            fill("!`echo $1 \"x $1\" 'y $1'` and $ARGUMENTS. Stop!`no`", Some("a;$(b) !`c`"))
                .unwrap();
        assert_eq!(filled.commands.len(), 1);
        assert_eq!(
            shlex::split(&filled.commands[0]).unwrap(),
            ["echo", "a;$(b)", "x a;$(b)", "y a;$(b)"]
        );
    }
}
