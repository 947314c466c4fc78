//! Checks a call's arguments against its tool's schema.

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use seam_session::Failure;
use seam_tools::invalid_arguments;
use serde_json::Value;

const MAX_ERRORS_SHOWN: usize = 5;

pub(crate) struct Checked {
    pub(crate) arguments: Value,
    pub(crate) is_repaired: bool,
    /// The names that the schema has no place for.
    pub(crate) unread: Vec<String>,
}

pub(crate) fn check(raw: &str, schema: &Value, validator: &Validator) -> Result<Checked, Failure> {
    let parsed = seam_llm::parse_arguments(raw);
    let written = Value::Object(
        parsed.map_err(|error| invalid_arguments(format!("not a JSON object ({error})")))?,
    );
    let (mut arguments, mut unread) = (written.clone(), Vec::new());
    crate::repair::repair(&mut arguments, schema, &mut unread);
    unread.sort();
    unread.dedup();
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
        errors if errors.is_empty() => {
            Ok(Checked { is_repaired: arguments != written, arguments, unread })
        }
        errors if unread.is_empty() => Err(invalid_arguments(errors)),
        errors => {
            Err(invalid_arguments(format!("{errors}; there is no parameter {}", unread.join(", "))))
        }
    }
}
