//! Shows a tree as YAML, and the shape of patches as JSON Schema.

use serde_json::{Map, Value, json};

use crate::compose::{Row, flatten};
use crate::{Catalog, Problem, Tree};

impl Tree {
    /// The rows as a YAML list, each under a comment that names the layers that set it.
    /// Computed forms stay as written, so no secret from the environment is shown.
    pub fn to_yaml(&self) -> Result<String, serde_yaml::Error> {
        let mut yaml = String::new();
        for row in &self.rows {
            for member in flatten(std::slice::from_ref(row)) {
                let mut files: Vec<_> = member.set_by.iter().map(|origin| &*origin.file).collect();
                files.dedup();
                let comment = format!("{}: set by {}", member.id, files.join(", then "));
                yaml += &format!("# {}\n", text::excerpt(&comment, usize::MAX));
            }
            yaml += &serde_yaml::to_string(&[written(row)])?;
        }
        Ok(if yaml.is_empty() { "[]\n".into() } else { yaml })
    }

    /// Every row, each group before its children: as [`Tree::row`] shows it, with the id of
    /// its group and the layers that set it, oldest first.
    pub fn listing(&self) -> Vec<(Value, Option<&str>, Vec<&str>)> {
        let rows = flatten(&self.rows);
        let group_of = |id: &str| {
            let holds = |row: &&&Row| row.children.iter().flatten().any(|child| child.id == id);
            rows.iter().find(holds).map(|group| group.id.as_str())
        };
        let listed = rows.iter().map(|row| {
            let mut files: Vec<_> = row.set_by.iter().map(|origin| &*origin.file).collect();
            files.dedup();
            (written(row), group_of(&row.id), files)
        });
        listed.collect()
    }

    /// The row `id` as [`Tree::to_yaml`] shows it.
    pub fn row(&self, id: &str) -> Result<Value, Problem> {
        let rows = flatten(&self.rows);
        rows.iter().find(|row| row.id == id).map(|row| written(row)).ok_or_else(|| {
            let hint = text::did_you_mean(id, rows.iter().map(|row| row.id.as_str()));
            Problem::from(format!("--dump-config shows no row `{}`{hint}", text::excerpt(id, 80)))
        })
    }
}

fn written(row: &Row) -> Value {
    let config = row.children.as_ref().map(|rows| rows.iter().map(written).collect());
    let fields = [
        ("id", json!(row.id)),
        ("name", json!(row.name)),
        ("group", json!(row.children.is_some())),
        ("disabled", row.disabled.clone()),
        ("optional", json!(row.optional)),
        ("preset", json!(row.preset)),
        ("isolate", json!(row.isolate)),
        ("config", config.unwrap_or_else(|| row.config.clone())),
    ];
    let is_set = |value: &Value| ![Value::Null, json!(false), json!({})].contains(value);
    fields.into_iter().filter(|(_, value)| is_set(value)).collect()
}

impl Catalog {
    /// The JSON Schema of a patch for `tree`. Each plugin's config is under `$defs`, by name.
    pub fn patch_schema(&self, tree: &Tree) -> Value {
        let settings = schemars::generate::SchemaSettings::draft2020_12();
        let mut generator = settings.with(|s| s.inline_subschemas = true).into_generator();
        let mut definitions: Map<_, _> = self
            .entries()
            .map(|entry| (entry.name.into(), (entry.schema)(&mut generator).into()))
            .collect();

        let configured_when = |key: &str, values: Value, plugin: &str| {
            json!({
                "if": { "properties": { key: { "enum": values } }, "required": [key] },
                "then": { "properties": { "config": { "$ref": format!("#/$defs/{plugin}") } } },
            })
        };
        let by_name = self.entries().map(|entry| {
            let names = json!([entry.name, format!("{}{}", self.dialect.prefix, entry.name)]);
            configured_when("name", names, entry.name)
        });
        let known = flatten(&tree.rows).into_iter().filter(|row| self.get(&row.name).is_some());
        let by_id = known.map(|row| configured_when("id", json!([row.id]), &row.name));
        let text = json!({ "type": "string" });
        let entry = json!({
            "type": "object",
            "properties": {
                "id": text, "name": text, "before": text, "after": text,
                "insert": { "type": "array", "items": { "$ref": "#/$defs/entry" } },
                "config": {},
                "merge": { "type": "object" },
                "disabled": { "type": ["boolean", "object"] },
                "optional": { "type": "boolean" },
                "group": { "type": "boolean" },
                "preset": { "enum": ["standard", "all"] },
                "isolate": { "type": "object", "additionalProperties": { "type": ["boolean", "string"] } },
            },
            "additionalProperties": false,
            "allOf": by_name.chain(by_id).collect::<Value>(),
        });
        definitions.insert("entry".into(), entry);
        json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "dsh patch",
            "type": "array",
            "items": { "$ref": "#/$defs/entry" },
            "$defs": definitions,
        })
    }
}
