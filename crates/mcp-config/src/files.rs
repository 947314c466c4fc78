//! The files that list servers, as `{"mcpServers": {NAME: entry}}`. These functions block.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use launch::Launch;
use serde_json::{Map, Value};
use trust::{Guarded, MCP, Project, Standing};
use user_file::Readers;

use crate::entry::Entry;

const KEY: &str = "mcpServers";

pub(crate) type Servers = Map<String, Value>;

fn of_user(launch: &Launch) -> PathBuf {
    launch.home.join("mcp.json")
}

/// The servers of some files.
#[derive(Default)]
pub(crate) struct Listed {
    /// By name; a later file's in place of an earlier one's.
    pub(crate) entries: BTreeMap<String, Entry>,
    /// What could not be read.
    pub(crate) problems: Vec<String>,
}

impl Listed {
    pub(crate) fn with_users(mut self, launch: &Launch) -> Self {
        self.add(&of_user(launch), user_file::read(&of_user(launch)), &launch.cwd, None);
        self
    }

    pub(crate) fn with_projects(mut self, project: &Project) -> Self {
        let untrusted = |why| {
            Err(io::Error::other(format!(
                "it {why}, so its servers are not started; review it with `dsh trust`"
            )))
        };
        for name in trust::EDITORS_MCP.into_iter().chain([MCP]) {
            let text = project.read(name).and_then(|file| match file {
                Guarded::Absent => Ok(String::new()),
                Guarded::Text(text) => Ok(text),
                Guarded::New => untrusted("is not trusted"),
                Guarded::Changed => untrusted("or a program that it names has changed"),
            });
            self.add(&project.folder().join(name), text, project.folder(), None);
        }
        self
    }

    pub(crate) fn add(
        &mut self,
        file: &Path,
        text: io::Result<String>,
        folder: &Path,
        bundle: Option<&Path>,
    ) {
        match text.and_then(|text| servers(&text, bundle.is_some())) {
            Ok(servers) => self.entries.extend(servers.into_iter().map(|(name, written)| {
                (
                    name,
                    Entry {
                        file: file.into(),
                        folder: folder.into(),
                        bundle: bundle.map(Into::into),
                        written,
                    },
                )
            })),
            Err(cause) => self.problems.push(format!("{}: {cause}", file.display())),
        }
    }
}

/// VS Code's file has comments and calls them `servers`, and a bundle's may have nothing around them.
fn servers(text: &str, may_be_bare: bool) -> io::Result<Servers> {
    let lenient: Servers =
        jsonc_parser::parse_to_serde_value(text::without_bom(text), &Default::default())
            .unwrap_or_default();
    match lenient.get(KEY).or(lenient.get("servers")) {
        Some(Value::Object(servers)) => Ok(servers.clone()),
        None if may_be_bare && !lenient.is_empty() => Ok(lenient),
        _ => Ok(parse(text)?.1),
    }
}

/// The whole document, and its servers.
fn parse(text: &str) -> io::Result<(Map<String, Value>, Servers)> {
    let text = text::without_bom(text);
    let document: Map<_, _> = match text.trim() {
        "" => Map::new(),
        _ => serde_json::from_str(text).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            // The parser's words for a wrong type quote the value, which can be a key.
            let cause = match error.is_data() {
                true => format!("it is no object at line {line} column {column}"),
                false => error.to_string(),
            };
            io::Error::other(format!("{cause}; write plain JSON, with no comments"))
        })?,
    };
    match document.get(KEY).cloned() {
        Some(Value::Object(servers)) => Ok((document, servers)),
        None if document.is_empty() => Ok((document, Map::new())),
        _ => Err(io::Error::other(format!("write it as {{\"{KEY}\": {{\"NAME\": {{…}}}}}}"))),
    }
}

/// Changes the servers of the user's file or of the project's, and returns its path. The project's
/// stays trusted, or becomes so, only if it holds nothing that the user has not seen.
pub(crate) fn change(
    launch: &Launch,
    is_shared: bool,
    edit: impl FnOnce(&mut Servers) -> Result<(), String>,
) -> Result<PathBuf, String> {
    let project = Project::around(&launch.cwd, &launch.home);
    let file = if is_shared { project.folder().join(MCP) } else { of_user(launch) };
    let mut vouched = None;
    let rewrite = |old: &str| {
        let (mut document, mut servers) = parse(old)?;
        edit(&mut servers).map_err(io::Error::other)?;
        document.insert(KEY.into(), servers.into());
        let new = format!("{:#}\n", Value::Object(document));
        if is_shared && (old.is_empty() || project.read(MCP)? == Guarded::Text(old.into())) {
            vouched = Some(new.clone());
        }
        Ok(new)
    };
    let blame = |file: &Path, error: io::Error| format!("{}: {error}", file.display());
    if is_shared && file.is_symlink() {
        return Err(blame(&file, io::Error::other("it is a link; edit what it leads to")));
    }
    user_file::update(&file, Readers::AsBefore, rewrite).map_err(|error| blame(&file, error))?;
    if let Some(text) = vouched {
        let mut files = project.review(&[]).map_err(|error| blame(&file, error))?;
        // The user has just named the scripts that are new, unless another file waits for trust.
        let is_own = |shown: &trust::Shown| shown.name == MCP && shown.text == text;
        let is_alone = files.iter().all(|it| {
            is_own(it)
                || it.standing == Standing::Trusted
                || !it.name.ends_with(".json") && !it.name.ends_with(".yml")
        });
        let is_whole = files.iter().any(is_own);
        files.retain(|shown| {
            is_own(shown) || (is_whole && is_alone && shown.standing == Standing::New)
        });
        project.trust(&files).map_err(|error| blame(&file, error))?;
    }
    Ok(file)
}
