//! The files of a project that its patch, hooks or servers would run.

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};

const SCRIPT_ENDINGS: [&str; 13] =
    ["js", "mjs", "cjs", "ts", "mts", "py", "sh", "bash", "zsh", "rb", "pl", "php", "jar"];

/// Words after which a file is run, rather than read.
const INTERPRETERS: [&str; 15] = [
    "node", "deno", "bun", "tsx", "ts-node", "bash", "sh", "zsh", "source", ".", "ruby", "perl",
    "php", "run", "java",
];
const PROJECT_VARIABLES: [&str; 4] =
    ["$CLAUDE_PROJECT_DIR/", "${CLAUDE_PROJECT_DIR}/", "${workspaceFolder}/", "$PWD/"];
const MAX_FILES: usize = 500;

/// The YAML parser takes quadratic time over more, and no such file would load.
const MAX_DEPTH: usize = 1000;

/// Whether `word` has the ending of a script.
pub fn is_script(word: &str) -> bool {
    word.rsplit_once('.')
        .is_some_and(|(_, ending)| SCRIPT_ENDINGS.contains(&&*ending.to_lowercase()))
}

/// JSON with or without comments, or YAML; null if it is neither.
pub(crate) fn parse(text: &str) -> serde_yaml::Value {
    let (text, mut depth) = (text::without_bom(text), 0usize);
    let is_shallow = text.bytes().all(|byte| {
        depth = (depth + usize::from(b"[{".contains(&byte)))
            .saturating_sub(usize::from(b"]}".contains(&byte)));
        depth <= MAX_DEPTH
    });
    let as_json = || jsonc_parser::parse_to_serde_value(text, &Default::default()).ok();
    is_shallow
        .then(|| bounded_yaml::from_str(text).ok().or_else(as_json))
        .flatten()
        .unwrap_or_default()
}

/// What the file `name` with this `content` runs, and what those scripts import, as paths from
/// `project`. They need not exist.
pub(crate) fn named_by(
    project: &Path,
    name: &str,
    content: &serde_yaml::Value,
) -> io::Result<BTreeSet<String>> {
    let mut words = Vec::new();
    collect(content, &mut words);
    let bases = [project.join(name).parent().unwrap_or(project).to_owned(), project.into()];
    let mut waiting =
        Vec::from_iter(words.iter().flat_map(|word| bases.iter().map(move |base| base.join(word))));
    let (mut found, mut existing) = (BTreeSet::new(), 0);
    while let Some(path) = waiting.pop() {
        let path = without_dots(&path);
        let Some(name) = path.strip_prefix(project).ok().and_then(Path::to_str) else { continue };
        if !found.insert(name.to_owned()) || !path.is_file() {
            continue;
        }
        existing += 1;
        if existing > MAX_FILES {
            return Err(io::Error::other(format!(
                "its scripts have over {MAX_FILES} files; install them as a bundle"
            )));
        }
        let (code, folder) =
            (user_file::read(&path).unwrap_or_default(), path.parent().unwrap_or(project));
        waiting.extend(imports(&code).map(|import| folder.join(import)));
    }
    Ok(found)
}

fn collect(value: &serde_yaml::Value, words: &mut Vec<String>) {
    let keys = match value {
        serde_yaml::Value::Sequence(items) => {
            return items.iter().for_each(|item| collect(item, words));
        }
        serde_yaml::Value::Mapping(keys) => keys,
        _ => return,
    };
    for (key, value) in keys {
        match key.as_str().unwrap_or_default() {
            "name" | "file" | "envFile" => {
                let is_file = |it: &&str| is_script(it) || it.starts_with(['.', '/', '$']);
                words.extend(texts(value).into_iter().filter(is_file).map(in_project));
            }
            key if key == "command" || key.ends_with("Command") => {
                let line = [texts(value), keys.get("args").map(texts).unwrap_or_default()].concat();
                let mut run = programs(&line.join(" "));
                // A word of a list can have spaces in it.
                run.extend(
                    line.iter()
                        .filter(|it| it.contains(' ') && is_script(it))
                        .map(|it| in_project(it)),
                );
                let cwd = keys
                    .get("cwd")
                    .and_then(|it| it.as_str())
                    .map(|it| in_project(&format!("{it}/")));
                words.extend(
                    cwd.iter().flat_map(|cwd| run.iter().map(move |it| format!("{cwd}{it}"))),
                );
                words.extend(run);
            }
            _ => {}
        }
        collect(value, words);
    }
}

/// The strings in a value, which may be a list or a computed form.
fn texts(value: &serde_yaml::Value) -> Vec<&str> {
    match value {
        serde_yaml::Value::Sequence(items) => items.iter().flat_map(texts).collect(),
        serde_yaml::Value::Mapping(keys) => keys.values().flat_map(texts).collect(),
        other => Vec::from_iter(other.as_str()),
    }
}

fn in_project(word: &str) -> String {
    let word = word.replace(['"', '\''], "");
    PROJECT_VARIABLES.iter().fold(word, |word, variable| word.replace(variable, "./"))
}

/// The words of a shell line that are run: a command's first, and the scripts given to an interpreter.
fn programs(line: &str) -> Vec<String> {
    let (mut run, mut folders) = (Vec::new(), Vec::new());
    for command in line.split([';', '|', '&', '(', ')', '`', '\n']) {
        let words =
            Vec::from_iter(command.split_whitespace().map(in_project).skip_while(|it| {
                it.contains('=') || matches!(&**it, "exec" | "env" | "if" | "then")
            }));
        folders.extend(
            words.get(1).filter(|_| words[0] == "cd").map(|it| in_project(&format!("{it}/"))),
        );
        run.extend(words.first().filter(|it| it.contains('/') || is_script(it)).cloned());
        let is_interpreter = |word: &String| {
            let name = word.rsplit('/').next().unwrap_or_default();
            INTERPRETERS.contains(&name) || name.starts_with("python")
        };
        let Some(at) = words.iter().position(is_interpreter) else { continue };
        match &words[at + 1..] {
            [flag, module, ..] if flag == "-m" => run.extend(python_module(module)),
            rest => {
                run.extend(rest.iter().find(|it| !it.starts_with('-')).cloned());
                run.extend(rest.iter().find(|it| is_script(it)).cloned());
            }
        }
    }
    let after_cd = Vec::from_iter(
        folders.iter().flat_map(|folder| run.iter().map(move |it| format!("{folder}{it}"))),
    );
    [run, after_cd].concat()
}

fn python_module(name: &str) -> [String; 3] {
    let path = name.trim_matches(['.', ',']).replace('.', "/");
    [".py", "/__init__.py", "/__main__.py"].map(|ending| format!("{path}{ending}"))
}

/// The files beside a script that it may load.
fn imports(code: &str) -> impl Iterator<Item = String> {
    let is_loading = |line: &&str| {
        ["import", "require", "from", "source ", ". "].iter().any(|word| line.contains(word))
    };
    code.lines().filter(is_loading).flat_map(|line| {
        let words = line.split(|c: char| c.is_whitespace() || "\"'`();".contains(c));
        let paths = words
            .filter(|it| it.starts_with(['.', '/']) && it.contains('/'))
            .map(|it| it.trim_start_matches('/'));
        let paths = paths.flat_map(|it| {
            if is_script(it) {
                vec![it.into()]
            } else {
                vec![format!("{it}.js"), format!("{it}.ts")]
            }
        });
        // Any word of Python's `import a, b` or `from a import b` can be a file.
        let statements = line
            .split(';')
            .map(str::trim_start)
            .filter(|it| it.starts_with("import ") || it.starts_with("from "));
        let is_module = |word: &&str| {
            word.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
                && !matches!(*word, "" | "import" | "from" | "as")
        };
        let modules = statements.flat_map(|it| it.split([' ', ',', '(', ')'])).filter(is_module);
        paths.chain(modules.flat_map(python_module))
    })
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, part| {
        match part {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(part),
        }
        path
    })
}
