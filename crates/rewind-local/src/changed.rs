//! Tells the model which files a command has changed.

use shell_parts::Part;

const NAMES_SHOWN: usize = 20;
/// Programs, and verbs of git, that are used to look. After one, a large workspace is not searched.
const LOOKING: &str = "ls cat head tail wc grep rg pwd echo printf true cd which file stat du diff tree nl cut tr sleep";
const GIT_LOOKING: &str = "status log diff show blame grep ls-files rev-parse";

/// How a file differs after a command.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum How {
    Altered,
    Removed,
    New,
}

pub(crate) fn only_looks(command: &str) -> bool {
    let lists = |list: &str, word: Option<&Option<String>>| {
        list.split(' ').any(|it| word.and_then(Option::as_deref) == Some(it))
    };
    shell_parts::parts(command).iter().all(|part| match part {
        Part::Run(command) => {
            let words = command.words();
            let prints_lines =
                lists("sed", words.first()) && lists("-n", words.get(1)) && words.len() <= 4;
            lists(LOOKING, words.first())
                || prints_lines
                || (lists("git", words.first()) && lists(GIT_LOOKING, words.get(1)))
        }
        Part::Write(_) => false,
        Part::Wrap(_) | Part::Read(_) => true,
    })
}

pub(crate) fn note(mut files: Vec<(How, String)>) -> Option<String> {
    // Python leaves these wherever it runs.
    files.retain(|(_, name)| !name.contains("__pycache__/"));
    files.sort();
    let name = |(how, name): &(How, String)| {
        let mark = match how {
            How::Altered => "",
            How::Removed => " (removed)",
            How::New => " (new)",
        };
        text::excerpt(name, 200) + mark
    };
    let mut names = Vec::from_iter(files.iter().take(NAMES_SHOWN).map(name));
    names.extend(
        (files.len() > NAMES_SHOWN).then(|| format!("and {} more", files.len() - NAMES_SHOWN)),
    );
    (!names.is_empty()).then(|| format!("[files changed: {}]", names.join(", ")))
}
