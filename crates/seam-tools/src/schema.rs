//! Compact schemas for the model.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use seam_session::Failure;
use serde_json::{Map, Value};

pub(crate) fn of<Args: JsonSchema>(hidden: &[&str]) -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let generator = settings.with_transform(RecursiveTransform(compact)).into_generator();
    let mut schema = generator.into_root_schema_for::<Args>();
    schema.remove("description");
    let properties =
        schema.ensure_object().entry("properties").or_insert_with(|| Map::new().into());
    if let Value::Object(properties) = properties {
        properties.retain(|name, _| !hidden.contains(&name.as_str()));
    }
    schema.into()
}

/// Drops what would cost tokens in every request and tell the model nothing.
fn compact(schema: &mut Schema) {
    let Some(keys) = schema.as_object_mut() else { return };
    keys.retain(|key, value| match key.as_str() {
        "title" | "format" | "default" => false,
        "minimum" => *value != 0,
        _ => true,
    });
    if let Some(Value::Array(types)) = keys.get("type")
        && let [only, null] = &types[..]
        && null == "null"
    {
        keys["type"] = only.clone();
    }
    if let Some(Value::Array(options)) = keys.get_mut("enum") {
        options.retain(|option| !option.is_null());
    }
    if let Some(Value::String(text)) = keys.get_mut("description") {
        *text = text.replace('\n', " ");
    }
}

/// The failure of a call whose arguments do not fit.
pub fn invalid_arguments(cause: impl std::fmt::Display) -> Failure {
    Failure::new(
        "INVALID_ARGUMENTS",
        format!("invalid arguments: {}", text::excerpt(&cause.to_string(), 600)),
    )
}
