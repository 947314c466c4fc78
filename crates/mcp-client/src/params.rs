//! A request's parameters. A `Value` rounds an integer of over 64 bits, so numbers travel as text.

use std::collections::HashMap;

use seam_tools::Call;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Serialize)]
pub(crate) struct Params {
    #[serde(flatten)]
    pub(crate) plain: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Arguments>,
}

struct Arguments {
    checked: Value,
    written: HashMap<String, Box<RawValue>>,
}

impl Params {
    /// Those of `tools/call`.
    pub(crate) fn of_call(name: &str, call: &Call) -> Self {
        let arguments =
            Arguments { checked: call.arguments.clone(), written: members(&call.written) };
        Self { plain: serde_json::json!({ "name": name }), arguments: Some(arguments) }
    }
}

impl From<Value> for Params {
    fn from(plain: Value) -> Self {
        Self { plain, arguments: None }
    }
}

impl Serialize for Arguments {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Argument<'a> {
            Written(&'a RawValue),
            Checked(&'a Value),
        }
        serializer.collect_map(self.checked.as_object().into_iter().flatten().map(
            |(name, checked)| {
                let written = self.written.get(name).filter(|_| has_float(checked));
                (name, written.map_or(Argument::Checked(checked), |it| Argument::Written(it)))
            },
        ))
    }
}

fn has_float(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_float),
        Value::Object(members) => members.values().any(has_float),
        other => other.is_f64(),
    }
}

/// The members of a JSON object as they were written, but each on one line.
pub(crate) fn members(object: &str) -> HashMap<String, Box<RawValue>> {
    serde_json::from_str(&text::mend_surrogates(object).replace(['\n', '\r'], " "))
        .unwrap_or_default()
}
