//! One patch file, parsed and checked for shape.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::source::Origin;
use crate::{MAX_PATCH_BYTES, Problem, js};

const FIELDS: &[&str] =
    &["id", "name", "config", "merge", "disabled", "optional", "isolate", "group", "preset"];
const PLACEMENT: &[&str] = &["insert", "id", "before", "after"];
/// Row keys of other loaders. Here a plugin declares its needs in code.
const INERT: &[&str] = &["inject", "intercept"];
/// The YAML parser takes quadratic time over nested brackets, so they are counted first.
const MAX_OPEN_BRACKETS: usize = 1000;

/// A list of changes to the rows.
#[derive(Debug, Clone)]
pub struct Layer {
    pub(crate) patches: Vec<Patch>,
    pub(crate) modules: Vec<crate::Module>,
    pub(crate) is_managed: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Patch {
    Insert { rows: Vec<Fields>, place: Place, origin: Origin },
    Change(Box<Fields>),
}

#[derive(Debug, Clone)]
pub(crate) enum Place {
    End,
    InGroup(String),
    Before(String),
    After(String),
}

/// A row as written: in full when inserted, in part when changed.
#[derive(Debug, Clone)]
pub(crate) struct Fields {
    pub(crate) id: String,
    pub(crate) name: Option<String>,
    pub(crate) config: Option<Value>,
    pub(crate) merge: Option<Value>,
    pub(crate) disabled: Option<Value>,
    pub(crate) optional: Option<bool>,
    pub(crate) isolate: Option<BTreeMap<String, Isolation>>,
    pub(crate) group: Option<bool>,
    pub(crate) preset: Option<Membership>,
    pub(crate) inert: Vec<&'static str>,
    pub(crate) origin: Origin,
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[serde(untagged, expecting = "expected `true`, or the label of a shared realm")]
pub(crate) enum Isolation {
    Private(bool),
    Shared(String),
}

/// Which presets have a row.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Membership {
    /// `standard`, and those that extend it.
    Standard,
    All,
}

impl Layer {
    /// Parses `text`. `file` is the name that problems and dumps give for it.
    pub fn parse(file: &str, text: &str) -> Result<Self, Problem> {
        let (list, origin) = Self::read(file, text)?;
        Ok(Self {
            patches: each(list, &origin, "a patch", Patch::read)?,
            modules: Vec::new(),
            is_managed: false,
        })
    }

    /// This layer, and then `later`.
    pub fn then(mut self, later: Self) -> Self {
        self.patches.extend(later.patches);
        self
    }

    /// The same layer as an installed package's. The rows that it inserts are required unless
    /// they say otherwise, and a row of any layer can name its `modules`.
    pub fn of_package(mut self, modules: Vec<crate::Module>) -> Self {
        for patch in &mut self.patches {
            if let Patch::Insert { rows, .. } = patch {
                rows.iter_mut().for_each(|row| row.optional = row.optional.or(Some(false)));
            }
        }
        Self { modules, ..self }
    }

    /// A settings file of the dialect, whose sections are merged into the rows of their names.
    /// Any other section is a plugin's or the other harness's own.
    pub fn of_settings(
        file: &str,
        text: &str,
        catalog: &crate::Catalog,
        below: &crate::Tree,
    ) -> Result<Self, Problem> {
        let is_blank = text::without_bom(text)
            .lines()
            .all(|line| line.trim().is_empty() || line.trim().starts_with('#'));
        let (sections, origin) = Self::read(file, if is_blank { "{}" } else { text })?;
        let Value::Object(sections) = sections else {
            return Err(origin.problem("it must be a mapping of sections"));
        };
        let change = |(name, section): (String, Value)| {
            let renamed =
                catalog.dialect.setting_sections.iter().find(|(theirs, _)| *theirs == name);
            let id = renamed.map_or(&*name, |(_, row)| row);
            let row = crate::compose::flatten(&below.rows).into_iter().find(|row| row.id == id)?;
            let keys = Map::from_iter([("id".into(), id.into()), ("merge".into(), section)]);
            (catalog.get(&row.name).is_some() && !keys["merge"].is_null())
                .then(|| Patch::read(Entry { keys, origin: origin.at(&name) }))
        };
        Ok(Self {
            patches: sections.into_iter().filter_map(change).collect::<Result<_, _>>()?,
            modules: Vec::new(),
            is_managed: false,
        })
    }

    /// A layer that inserts the rows which `text` lists.
    pub(crate) fn of_rows(file: &str, text: &str) -> Result<Self, Problem> {
        let (list, origin) = Self::read(file, text)?;
        let rows = each(list, &origin, "the file", Fields::read_new)?;
        Ok(Self {
            patches: vec![Patch::Insert { rows, place: Place::End, origin }],
            modules: Vec::new(),
            is_managed: false,
        })
    }

    fn read(file: &str, text: &str) -> Result<(Value, Origin), Problem> {
        let text = text::without_bom(text);
        check_size(text).map_err(|cause| Problem::from(format!("{file}: {cause}")))?;
        check_spaces(file, text)?;
        let origin = Origin::new(file, text);
        let plain = yaml(file, text)?;
        let tagged = text.contains("!!js").then(|| yaml(file, &text.replace("!!js", "!js")));
        match js::to_json(&plain, tagged.transpose()?.as_ref().unwrap_or(&plain), &origin)? {
            Value::Null => Err(Problem::from(format!(
                "{file}:1: the file is empty; write `[]` for no changes"
            ))),
            list => Ok((list, origin)),
        }
    }
}

fn check_size(text: &str) -> Result<(), String> {
    let depths = text.bytes().scan(0usize, |open, byte| {
        match byte {
            b'[' | b'{' => *open += 1,
            b']' | b'}' => *open = open.saturating_sub(1),
            _ => {}
        }
        Some(*open)
    });
    if text.len() > MAX_PATCH_BYTES {
        Err(format!("a patch may have at most {MAX_PATCH_BYTES} bytes; split it"))
    } else if depths.max() > Some(MAX_OPEN_BRACKETS) {
        Err(format!("more than {MAX_OPEN_BRACKETS} brackets are open at once; close them"))
    } else {
        Ok(())
    }
}

/// Text that is copied from a page can hold spaces which YAML takes for letters. In a quoted value,
/// a comment or the middle of a text they do no harm.
fn check_spaces(file: &str, text: &str) -> Result<(), Problem> {
    let is_unseen = |c: char| {
        (c.is_whitespace() && !c.is_ascii())
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}')
    };
    let mut block = None;
    for (number, line) in (1..).zip(text.lines()) {
        let indent = line.len() - line.trim_start_matches(' ').len();
        if block.is_some_and(|outer| indent > outer || line.trim().is_empty()) {
            continue;
        }
        block =
            line.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>']).then_some(indent);
        let plain = line.split(['"', '\'', '#']).next().unwrap_or_default();
        let (key, value) = plain.split_once(": ").unwrap_or((plain, ""));
        let word = if value.trim().contains(' ') { "" } else { value };
        if let Some(unseen) = key
            .chars()
            .chain(word.chars().filter(|_| word.chars().all(|c| c.is_ascii() || is_unseen(c))))
            .find(|c| is_unseen(*c))
        {
            let name =
                if unseen == '\u{a0}' { "a no-break space" } else { "an invisible character" };
            return Err(Problem::from(format!(
                "{file}:{number}: this line has {name}, U+{:04X}; type the line again, or put the value in quotes",
                u32::from(unseen)
            )));
        }
    }
    Ok(())
}

fn yaml(file: &str, text: &str) -> Result<serde_yaml::Value, Problem> {
    let parsed = bounded_yaml::from_str(text).and_then(|mut value: serde_yaml::Value| {
        value.apply_merge()?;
        Ok(value)
    });
    parsed.map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        let has_tab = text.lines().nth(line.saturating_sub(1)).is_some_and(|l| l.contains('\t'));
        let hint = if has_tab { "; indent with spaces, not tabs" } else { "" };
        Problem::from(format!("{file}:{line}: not valid YAML: {error}{hint}"))
    })
}

/// Reads a list of mappings.
pub(crate) fn each<T>(
    list: Value,
    origin: &Origin,
    what: &str,
    read: impl Fn(Entry) -> Result<T, Problem>,
) -> Result<Vec<T>, Problem> {
    let shape = || format!("{what} must be a list of entries such as `- id: tool-bash`");
    let Value::Array(items) = list else { return Err(origin.problem(shape())) };
    let read = |(index, item)| match item {
        Value::Object(keys) => read(Entry { keys, origin: origin.at(index) }),
        _ => Err(origin.at(index).problem(shape())),
    };
    items.into_iter().enumerate().map(read).collect()
}

pub(crate) struct Entry {
    keys: Map<String, Value>,
    origin: Origin,
}

impl Entry {
    fn allow(&self, known: &[&str]) -> Result<(), Problem> {
        let Some(key) = self.keys.keys().find(|key| !known.contains(&key.as_str())) else {
            return Ok(());
        };
        let mut hint = text::did_you_mean(key, known.iter().chain(&["insert"]).copied());
        if hint.is_empty() {
            hint = "; a plugin's settings go under `config`".into();
        }
        Err(self.origin.at(key).problem(format!("unknown key `{}`{hint}", text::excerpt(key, 80))))
    }

    fn take<T: serde::de::DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Problem> {
        let value = self.keys.shift_remove(key).map(serde_json::from_value).transpose();
        value.map_err(|error| self.origin.at(key).problem(format!("`{key}`: {error}")))
    }
}

impl Patch {
    fn read(mut entry: Entry) -> Result<Self, Problem> {
        if !entry.keys.contains_key("insert") {
            return Fields::read(entry).map(Box::new).map(Self::Change);
        }
        entry.allow(PLACEMENT)?;
        let place = match (entry.take("id")?, entry.take("before")?, entry.take("after")?) {
            (None, None, None) => Place::End,
            (Some(group), None, None) => Place::InGroup(group),
            (None, Some(row), None) => Place::Before(row),
            (None, None, Some(row)) => Place::After(row),
            _ => return Err(entry.origin.problem("give only one of `id`, `before` and `after`")),
        };
        let rows = entry.take("insert")?.unwrap_or_default();
        let rows = each(rows, &entry.origin.at("insert"), "`insert`", Fields::read_new)?;
        Ok(Self::Insert { rows, place, origin: entry.origin })
    }
}

impl Fields {
    /// An inserted row with no id goes by its plugin's name.
    pub(crate) fn read_new(mut entry: Entry) -> Result<Self, Problem> {
        if let Some(name) = entry.keys.get("name").cloned() {
            entry.keys.entry("id").or_insert(name);
        }
        Self::read(entry)
    }

    fn read(mut entry: Entry) -> Result<Self, Problem> {
        entry.allow(&[FIELDS, INERT].concat())?;
        Ok(Self {
            id: entry.take("id")?.ok_or_else(|| entry.origin.problem("the entry needs an `id`"))?,
            name: entry.take("name")?,
            config: entry.take("config")?,
            merge: entry.take("merge")?,
            disabled: entry.take("disabled")?,
            optional: entry.take("optional")?,
            isolate: entry.take("isolate")?,
            group: entry.take("group")?,
            preset: entry.take("preset")?,
            inert: INERT.iter().copied().filter(|key| entry.keys.contains_key(*key)).collect(),
            origin: entry.origin,
        })
    }
}
