//! Tells the model which files a command has written.

use seam_fs::Alteration;

const NAMES_SHOWN: usize = 20;

pub(crate) fn note(mut files: Vec<(Alteration, String)>, output: &str) -> Option<String> {
    // As after `git status`: the model has just been told.
    let words = std::collections::HashSet::<&str>::from_iter(output.split_whitespace());
    if files.iter().all(|(how, name)| *how == Alteration::New && words.contains(&**name)) {
        return None;
    }
    // Python leaves the one wherever it runs, and the sandbox the other in each bare repository.
    files.retain(|(_, name)| !name.contains("__pycache__/") && !name.ends_with("/config.worktree"));
    files.sort();
    let name = |(how, name): &(Alteration, String)| {
        let mark = match how {
            Alteration::Written => "",
            Alteration::Removed => " (removed)",
            Alteration::New => " (new)",
        };
        text::excerpt(name, 200) + mark
    };
    let mut names = Vec::from_iter(files.iter().take(NAMES_SHOWN).map(name));
    names.extend(
        (files.len() > NAMES_SHOWN).then(|| format!("and {} more", files.len() - NAMES_SHOWN)),
    );
    (!names.is_empty()).then(|| format!("[files written: {}]", names.join(", ")))
}
