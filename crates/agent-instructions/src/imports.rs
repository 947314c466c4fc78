//! `@path` in an instruction file, which brings in another file.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;

use seam_fs::FileKind;

use crate::Instructions;
use crate::files::{Page, Reach};

const MAX_HOPS: usize = 5;
const MAX_IMPORTS: usize = 100;

/// The words after an `@` that are not in code.
fn named(text: &str) -> Vec<&str> {
    let prose = text
        .split("```")
        .step_by(2)
        .flat_map(str::lines)
        .flat_map(|line| line.split('`').step_by(2));
    let words = prose
        .flat_map(str::split_whitespace)
        .filter_map(|word| word.trim_start_matches(['(', '*']).strip_prefix('@'));
    words
        .map(|word| word.trim_end_matches(['.', ',', ';', ':', ')', '*']))
        .filter(|word| !word.is_empty())
        .collect()
}

impl Instructions {
    /// The text of `page` with its imports after it. A name that is no file, such as a person's,
    /// stays as it is, and so does one that is `loaded` already.
    pub(crate) async fn with_imports(
        &self,
        page: &Page,
        reach: &Reach<'_>,
        loaded: &mut HashSet<PathBuf>,
    ) -> String {
        let (mut whole, mut waiting) =
            (page.content.clone(), VecDeque::from([(page.path.clone(), page.content.clone(), 0)]));
        let mut tried = 0;
        while let Some((from, text, hops)) = waiting.pop_front() {
            for name in named(&text) {
                let path = match name.starts_with("~/") {
                    true => self.launch.path(name.as_ref()),
                    false => from.with_file_name(name).components().collect(),
                };
                let skip = |cause: &str| {
                    reach.tell(format!(
                        "{} imports {name}, which is not loaded: {cause}",
                        from.display()
                    ))
                };
                tried += 1;
                let real = match reach.fs.stat(&path).await {
                    _ if tried > 10 * MAX_IMPORTS => return whole,
                    Ok(stat) if stat.kind == FileKind::File => stat.real_path,
                    Err(_) if name.ends_with(".md") => {
                        skip("there is no such file");
                        continue;
                    }
                    _ => continue,
                };
                // A cloned repository could otherwise send a key to the model, with one line.
                let is_hidden =
                    real.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".env"))
                        || real.iter().any(|it| it == ".git");
                if !real.starts_with(reach.root) || is_hidden {
                    skip(
                        "a project's file can import only the project's own, and none that holds secrets",
                    );
                } else if !loaded.insert(real) {
                    continue;
                } else if hops >= MAX_HOPS
                    || loaded.len() > MAX_IMPORTS
                    || whole.len() > self.config.max_bytes
                {
                    skip(&format!(
                        "imports may go {MAX_HOPS} deep, to {MAX_IMPORTS} files, within `maxBytes`"
                    ));
                } else if let Some(Page { content, .. }) = self.read(path.clone(), reach).await {
                    whole += &format!("\n\n<imported from={name:?}>\n{content}\n</imported>");
                    waiting.push_back((path, content, hops + 1));
                }
            }
        }
        whole
    }
}
