//! What a module imports, read from its text.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::path::Path;

use regex::Regex;

const MAX_FILES: usize = 500;
const MAX_FILE_BYTES: u64 = 8 * 1024 * 1024;
/// What a script on the embedded engine can import.
const EMBEDDED: [&str; 2] = ["dsh", "@deepseek-ai/dsh-tools"];
const IMPORT: &str = r#"(?m-u)(?:^\s*(?:import|export|\})[\w\s{},*$]*?(?:from)?\s*|\b(?:import|require)\(\s*)["']([\w@.:/~-]+)["']"#;

/// The packages and built-in modules that `module` imports, itself or through its own files.
pub(crate) fn packages(module: &Path) -> BTreeSet<String> {
    let (mut found, mut seen, mut waiting) =
        (BTreeSet::new(), HashSet::new(), vec![module.to_owned()]);
    let Ok(import) = Regex::new(IMPORT) else { return found };
    while let Some(file) = waiting.pop().filter(|_| seen.len() < MAX_FILES) {
        let Some(file) =
            file.canonicalize().ok().filter(|it| it.is_file() && seen.insert(it.clone()))
        else {
            continue;
        };
        let mut bytes = Vec::new();
        // Whoever runs the file reports that it cannot be read.
        let _ = std::fs::File::open(&file)
            .and_then(|it| it.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
        let text = String::from_utf8_lossy(&bytes);
        for (whole, [name]) in import.captures_iter(text::without_bom(&text)).map(|it| it.extract())
        {
            if name.starts_with(['.', '/']) {
                waiting.push(file.with_file_name("").join(name));
            } else if !whole.contains("import type") && !whole.starts_with("export default") {
                found.insert(
                    Vec::from_iter(name.split('/').take(1 + usize::from(name.starts_with('@'))))
                        .join("/"),
                );
            }
        }
    }
    found
}

/// Whether `module` is written for Node: it imports what the embedded engine lacks, or it is the
/// module of a `package` that has dependencies, asks for a version of Node or has a browser half.
pub fn needs_node(module: &Path, package: Option<&Path>) -> bool {
    let manifest = package.map(crate::npm::manifest).unwrap_or_default();
    let is_declared =
        ["/dependencies", "/peerDependencies", "/engines/node", "/dsh/client"].iter().any(|at| {
            manifest
                .pointer(at)
                .is_some_and(|it| it.as_object().is_none_or(|keys| !keys.is_empty()))
        });
    let is_script = module
        .extension()
        .and_then(|it| it.to_str())
        .is_some_and(|it| ["js", "mjs", "cjs", "ts", "mts"].contains(&it));
    is_script && (is_declared || packages(module).iter().any(|name| !EMBEDDED.contains(&&**name)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_import_counts_in_any_form_and_a_mention_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let (main, other) = (folder.path().join("a.js"), folder.path().join("b.js"));
        std::fs::write(&main, "\u{feff}import {\r\n  a,\r\n} from '@x/y/z'\nexport * from \"./b.js\"\n// from 'prose'\nimport type { T } from 'types'").unwrap();
        std::fs::write(
            other,
            "import './a.js'\nconst fs = await import('node:fs/promises'), c = require('c')",
        )
        .unwrap();
        assert_eq!(Vec::from_iter(super::packages(&main)), ["@x/y", "c", "node:fs"]);
    }
}
