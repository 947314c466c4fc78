//! Tells that a command has met a path which a rule hides. The usual hint would send the model to
//! ask for full access, and so around the user's rule.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::hints::FILE_SIGNS;
use crate::{Confinement, Ran};

const MISSING_SIGN: &str = "no such file";

impl Confinement {
    /// The hint, and the lines of the output that it does not explain.
    pub(crate) fn rule_hint(&self, ran: &Ran<'_>) -> Option<(String, String)> {
        let is_error = |line: &str| {
            let line = line.to_lowercase();
            FILE_SIGNS.iter().any(|sign| line.contains(sign))
        };
        if self.places.denied.reads.is_empty() || !(ran.has_failed || is_error(ran.output)) {
            return None;
        }
        let rules = self.places.denied.reads.iter();
        let rules = Vec::from_iter(rules.filter_map(|glob| Some((glob, self.matcher(glob)?))));
        // With `skipped` at 1, only a folder above the path counts.
        let rule_for = |text: &str, skipped: usize| {
            self.paths_in(text).find_map(|path| {
                let fits = |rule: &GlobMatcher| {
                    path.ancestors().skip(skipped).any(|above| rule.is_match(above))
                };
                rules.iter().find(|(_, rule)| fits(rule)).map(|(glob, _)| *glob)
            })
        };
        let (explained, rest): (Vec<_>, Vec<_>) =
            ran.output.lines().partition(|line| is_error(line) && rule_for(line, 0).is_some());
        let glob = match explained.first() {
            Some(line) => rule_for(line, 0)?,
            None if is_error(ran.output) => return None,
            // A hidden file is refused, and only what is in a hidden folder seems to be missing.
            None if ran.output.to_lowercase().contains(MISSING_SIGN) => rule_for(ran.output, 1)?,
            None => rule_for(ran.output, 0)?,
        };
        let hint = format!(
            "[sandbox: a rule of the user's denies reading {glob}, which may be the cause. Such a \
             file cannot be opened or moved and looks changed to git, and such a folder looks \
             empty. Do not work around the rule; if the task needs that path, ask the user.]"
        );
        Some((hint, rest.join("\n")))
    }

    /// The home folder may be another machine's, so any folder passes for it.
    fn matcher(&self, glob: &str) -> Option<GlobMatcher> {
        let (anchor, rest) = glob.split_once('/')?;
        let start = match anchor {
            "." => globset::escape(self.workspace.to_str()?),
            "~" => "**".into(),
            _ => String::new(),
        };
        let whole = GlobBuilder::new(&format!("{start}/{rest}")).literal_separator(true).build();
        Some(whole.ok()?.compile_matcher())
    }

    /// Each word as a path from the workspace, which is where most commands run.
    fn paths_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
        let words = text.split(|c: char| c.is_whitespace() || ":;,='\"`‘’|&<>()".contains(c));
        let paths = words.filter(|word| !word.is_empty()).map(Path::new);
        paths
            .filter(|path| !path.components().any(|part| part == Component::ParentDir))
            .map(|path| self.workspace.join(path).components().collect())
    }
}
