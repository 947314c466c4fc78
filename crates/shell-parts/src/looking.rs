//! Commands that are used only to look at files.

use crate::Part;

const PROGRAMS: &str = "ls cat head tail wc grep rg pwd echo printf true cd which file stat du diff tree nl cut tr sleep";
const GIT_VERBS: &str = "status log diff show blame grep ls-files rev-parse";

/// Whether `script` is very unlikely to change or run anything. It is a guess, and not for policy.
pub fn only_looks(script: &str) -> bool {
    let lists = |list: &str, word: Option<&Option<String>>| {
        list.split(' ').any(|it| word.and_then(Option::as_deref) == Some(it))
    };
    crate::parts(script).iter().all(|part| match part {
        Part::Run(command) => {
            let words = command.words();
            let prints_lines =
                lists("sed", words.first()) && lists("-n", words.get(1)) && words.len() <= 4;
            lists(PROGRAMS, words.first())
                || prints_lines
                || (lists("git", words.first()) && lists(GIT_VERBS, words.get(1)))
        }
        Part::Write(_) => false,
        Part::Wrap(_) | Part::Read(_) => true,
    })
}
