//! Checks a call's arguments against its tool's schema.

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use seam_session::Failure;
use seam_tools::invalid_arguments;
use serde_json::Value;

const MAX_ERRORS_SHOWN: usize = 5;

/// Parses and checks a call's arguments, after mending two harmless habits of models: `null`
/// for a parameter that they mean to leave out, and `5.0` for a whole number.
pub(crate) fn check(raw: &str, schema: &Value, validator: &Validator) -> Result<Value, Failure> {
    let parsed = seam_llm::parse_arguments(raw);
    let mut arguments =
        parsed.map_err(|error| invalid_arguments(format!("not a JSON object ({error})")))?;
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.iter().any(|n| n == name));
    arguments.retain(|name, value| !value.is_null() || is_required(name));
    for value in arguments.values_mut().filter(|value| value.is_f64()) {
        let whole = value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 1e15);
        *value = whole.map_or_else(|| value.take(), |number| (number as i64).into());
    }
    let arguments = Value::Object(arguments);
    let errors = validator.iter_errors(&arguments).take(MAX_ERRORS_SHOWN).map(|error| {
        let problem = match error.kind() {
            ValidationErrorKind::Required { property } => {
                format!("missing required property {property}")
            }
            _ => error.masked().to_string(),
        };
        match error.instance_path().to_string().trim_start_matches('/') {
            "" => problem,
            path => format!("\"{path}\": {problem}"),
        }
    });
    match errors.collect::<Vec<_>>().join("; ") {
        errors if errors.is_empty() => Ok(arguments),
        errors => Err(invalid_arguments(errors)),
    }
}
