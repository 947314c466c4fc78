//! A form from a config's JSON Schema, and the edits that a filled one amounts to.

use maud::{Markup, html};
use seam_settings::{Edit, Row};
use seam_ui::{FieldError, Params};
use serde_json::Value;
use ui_kit::Lang;

/// What stands in a form for a value that may be a key.
const HIDDEN: &str = "(hidden)";

/// `value`, which is under `key`, without the text of its headers and variables.
fn masked(key: &str, value: &Value) -> Value {
    let hide = |(name, value): (&String, &Value)| match value {
        Value::String(_) if matches!(key, "headers" | "env") => (name.clone(), HIDDEN.into()),
        _ => (name.clone(), masked(name, value)),
    };
    match value {
        Value::Object(fields) => Value::Object(fields.iter().map(hide).collect()),
        Value::Array(items) => items.iter().map(|item| masked(key, item)).collect(),
        other => other.clone(),
    }
}

/// The name of the form's field that `edit` comes from.
pub(crate) fn field_of(row: &Row, edit: &Edit) -> String {
    let mut all = fields(&[], &row.schema, &row.config).into_iter();
    all.find(|field| edit.path.starts_with(&field.path))
        .map(|field| field.name())
        .unwrap_or_default()
}

/// Why another part of dsh has refused the value of `field`.
pub(crate) fn refused(field: &str, cause: impl std::fmt::Display, lang: Lang) -> FieldError {
    FieldError::new(field, lang.tr_with("This cannot be used: {cause}", &[("cause", &cause)]))
}

#[derive(PartialEq)]
enum Control {
    Text,
    Number,
    Choice(Vec<String>),
    /// For lists, maps and computed values.
    Yaml,
}

struct Field<'a> {
    path: Vec<String>,
    schema: &'a Value,
    value: &'a Value,
    control: Control,
}

fn fields<'a>(path: &[String], schema: &'a Value, value: &'a Value) -> Vec<Field<'a>> {
    let is_computed = value.as_object().is_some_and(|it| it.keys().any(|key| key.starts_with('$')));
    match schema["properties"].as_object().filter(|_| !is_computed) {
        Some(properties) => (properties.iter())
            .flat_map(|(key, own)| {
                fields(&[path, std::slice::from_ref(key)].concat(), own, &value[key])
            })
            .collect(),
        None if path.is_empty() && schema["additionalProperties"] == false => Vec::new(),
        None => {
            let control = if is_computed { Control::Yaml } else { control(schema) };
            vec![Field { path: path.into(), schema, value, control }]
        }
    }
}

fn has_type(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || schema["type"][0] == kind
}

fn control(schema: &Value) -> Control {
    let is = |kind| has_type(schema, kind);
    match choices(schema) {
        _ if is("boolean") => Control::Choice(vec!["true".into(), "false".into()]),
        Some(words) => Control::Choice(words),
        None if is("integer") || is("number") => Control::Number,
        None if is("string") => Control::Text,
        None => Control::Yaml,
    }
}

/// The words that `schema` allows, if it allows nothing else but null.
fn choices(schema: &Value) -> Option<Vec<String>> {
    if let Some(variants) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
        let each = variants.iter().filter(|variant| variant["type"] != "null").map(choices);
        return Some(each.collect::<Option<Vec<_>>>()?.concat());
    }
    let listed = schema["enum"].as_array().map(Vec::as_slice);
    let words = listed.or(schema.get("const").map(std::slice::from_ref))?.iter();
    words.filter(|word| !word.is_null()).map(|word| word.as_str().map(Into::into)).collect()
}

impl Field<'_> {
    fn name(&self) -> String {
        format!("config.{}", self.path.join("."))
    }

    fn spelled(&self, value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) if self.control != Control::Yaml => text.clone(),
            other => serde_yaml::to_string(other).unwrap_or_default().trim_end().into(),
        }
    }

    fn read(&self, text: &str, lang: Lang) -> Result<Value, FieldError> {
        match &self.control {
            _ if text.is_empty() => Ok(Value::Null),
            Control::Text => Ok(text.into()),
            Control::Choice(_) if !["true", "false"].contains(&text) => Ok(text.into()),
            _ => bounded_yaml::from_str(text).map_err(|cause| {
                let flaw = lang.tr_with("This is not valid YAML: {cause}", &[("cause", &cause)]);
                FieldError::new(&self.name(), flaw)
            }),
        }
    }

    /// The plugin would refuse such a number too, but in English and in the terms of its types.
    fn check_number(&self, text: &str, lang: Lang) -> Result<(), FieldError> {
        let is_whole = has_type(self.schema, "integer");
        let [least, most] = ["minimum", "maximum"].map(|bound| self.schema[bound].as_f64());
        let fits = |number: f64| {
            number.is_finite()
                && (!is_whole || number.fract() == 0.0)
                && least.is_none_or(|least| number >= least)
                && most.is_none_or(|most| number <= most)
        };
        if self.control != Control::Number || text.is_empty() || text.parse().is_ok_and(fits) {
            return Ok(());
        }
        let kind = if is_whole { lang.tr("a whole number") } else { lang.tr("a number") };
        let flaw = match (least, most) {
            (Some(least), Some(most)) => lang.tr_with(
                "Give {kind} from {least} to {most}.",
                &[("kind", &kind), ("least", &least), ("most", &most)],
            ),
            (Some(least), None) => lang
                .tr_with("Give {kind} of {least} or more.", &[("kind", &kind), ("least", &least)]),
            (None, _) => lang.tr_with("Give {kind}.", &[("kind", &kind)]),
        };
        Err(FieldError::new(&self.name(), flaw))
    }

    fn draw(&self, lang: Lang) -> Markup {
        let value = masked(self.path.last().map_or("", String::as_str), self.value);
        let (name, text, usual) =
            (self.name(), self.spelled(&value), self.spelled(&self.schema["default"]));
        let (shown, unset) = (format!("was.{name}"), lang.tr("Default"));
        let is_long = self.control == Control::Yaml || text.contains('\n');
        html! {
            (ui_kit::hidden(&shown, &text))
            label.row.setting.tall[is_long] {
                span {
                    b.mono { @if self.path.is_empty() { "config" } @else { (self.path.join(".")) } }
                    small { (ui_kit::sentence(self.schema["description"].as_str().unwrap_or_default())) }
                }
                @match &self.control {
                    Control::Choice(words) => {
                        select name=(name) {
                            option value="" { (unset) @if !usual.is_empty() { " (" (usual) ")" } }
                            (ui_kit::options(words.iter().map(|word| (word, word)), &text))
                        }
                    },
                    _ if is_long => {
                        textarea.mono name=(name) spellcheck="false" placeholder="YAML" { (text) }
                    },
                    control => {
                        input name=(name) value=(text) autocomplete="off"
                            placeholder=(if usual.is_empty() { unset } else { &usual })
                            inputmode=[(*control == Control::Number).then_some("decimal")];
                    },
                }
            }
        }
    }
}

pub(crate) fn action(row: &Row) -> String {
    ui_kit::url("/x/row", &[("row", &row.id)])
}

pub(crate) fn draw(row: &Row, lang: Lang) -> Markup {
    let fields = fields(&[], &row.schema, &row.config);
    html! {
        @if fields.is_empty() {
            p.muted { (lang.tr("This plugin has no settings.")) }
        } @else {
            form.stack method="post" action=(action(row)) {
                .rows { @for field in &fields { (field.draw(lang)) } }
                .buttons { button.primary { (lang.tr("Save")) } }
            }
        }
    }
}

/// Only what the user has changed in the form, so that what was changed elsewhere meanwhile stays.
pub(crate) fn edits(row: &Row, form: &Params, lang: Lang) -> Result<Vec<Edit>, FieldError> {
    let mut edits = Vec::new();
    for field in fields(&[], &row.schema, &row.config) {
        let [old, new] = [format!("was.{}", field.name()), field.name()]
            .map(|name| form.get(&name).trim().replace("\r\n", "\n"));
        if old != new {
            field.check_number(&new, lang)?;
            differences(
                &field.path,
                &field.read(&old, lang)?,
                &field.read(&new, lang)?,
                &mut edits,
            );
        }
    }
    match edits.iter().find(|edit| edit.value.to_string().contains(HIDDEN)) {
        Some(edit) => Err(FieldError::new(
            &field_of(row, edit),
            lang.tr_with("Write the real value in place of each {hidden}.", &[("hidden", &HIDDEN)]),
        )),
        None => Ok(edits),
    }
}

fn differences(path: &[String], old: &Value, new: &Value, edits: &mut Vec<Edit>) {
    let keys = |value: &Value| {
        Vec::from_iter(value.as_object().into_iter().flatten().map(|it| it.0.clone()))
    };
    let mut both = [keys(old), keys(new)].concat();
    both.sort();
    both.dedup();
    let is_mapping = |value: &Value| value.is_object() || value.is_null();
    let is_computed = both.iter().any(|key| key.starts_with('$'));
    if is_mapping(old) && (new.is_object() || path.is_empty() && new.is_null()) && !is_computed {
        for key in both {
            differences(
                &[path, std::slice::from_ref(&key)].concat(),
                &old[&key],
                &new[&key],
                edits,
            );
        }
    } else if old != new {
        edits.push(Edit { path: path.into(), value: new.clone() });
    }
}
