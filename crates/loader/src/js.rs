//! Reads the few `!!js` expressions that have a computed form. Config holds no code.

use serde_json::{Value, json};
use serde_yaml::Value as Yaml;

use crate::Problem;
use crate::source::Origin;

const MAX_VARIABLES: usize = 32;

/// Turns YAML into JSON, with each `!!js` scalar as its computed form.
///
/// The library drops `!!` tags silently but keeps `!` ones. So `tagged` is the same document
/// parsed with `!!js` rewritten to `!js`: it tells which scalars of `plain` were expressions.
pub(crate) fn to_json(plain: &Yaml, tagged: &Yaml, origin: &Origin) -> Result<Value, Problem> {
    match (plain, tagged) {
        (Yaml::Tagged(tag), _) => {
            Err(origin.problem(format!("the tag {} is not supported", tag.tag)))
        }
        (_, Yaml::Tagged(_)) => plain.as_str().and_then(expression).ok_or_else(|| {
            origin.problem(format!(
                "`!!js {}` is code, which a patch cannot hold; write a plain value, or a \
                 computed form such as {{$env: NAME, default: value}}",
                text::excerpt(plain.as_str().unwrap_or_default(), 80),
            ))
        }),
        (Yaml::Sequence(items), Yaml::Sequence(twins)) => (items.iter().zip(twins).enumerate())
            .map(|(index, (item, twin))| to_json(item, twin, &origin.at(index)))
            .collect(),
        (Yaml::Mapping(entries), Yaml::Mapping(twins)) => (entries.iter().zip(twins.values()))
            .map(|((key, value), twin)| {
                let key = match key {
                    Yaml::String(key) => key.clone(),
                    Yaml::Number(number) => number.to_string(),
                    Yaml::Bool(flag) => flag.to_string(),
                    _ => return Err(origin.problem("a key must be a plain word")),
                };
                let value = to_json(value, twin, &origin.at(&key))?;
                Ok((key, value))
            })
            .collect(),
        _ => serde_json::to_value(plain).map_err(|error| origin.problem(error)),
    }
}

fn expression(code: &str) -> Option<Value> {
    let code = Some(code.trim()).filter(|it| it.matches("process.env").count() <= MAX_VARIABLES)?;
    match code.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
        Some(template) => interpolated(template),
        None => lookup(code),
    }
}

fn lookup(code: &str) -> Option<Value> {
    if code == "process.cwd()" {
        return Some(json!({ "$cwd": "" }));
    }
    if let Some(arguments) = code.strip_prefix("dshHomePath(") {
        let arguments = arguments.strip_suffix(')')?.split(',').filter(|a| !a.trim().is_empty());
        let parts: Vec<_> = arguments.map(quoted).collect::<Option<_>>()?;
        return Some(json!({ "$home": parts.join("/") }));
    }
    let rest = code.strip_prefix("process.env.")?;
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (name, rest) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
    match rest.trim() {
        _ if name.is_empty() => None,
        "" => Some(json!({ "$env": name })),
        rest => {
            let fallback = rest.strip_prefix("??").or_else(|| rest.strip_prefix("||"))?;
            Some(json!({ "$env": name, "default": literal(fallback.trim())? }))
        }
    }
}

fn literal(code: &str) -> Option<Value> {
    let scalar =
        || serde_json::from_str(code).ok().filter(|v: &Value| v.is_number() || v.is_boolean());
    quoted(code).map(Value::from).or_else(scalar).or_else(|| lookup(code))
}

fn quoted(code: &str) -> Option<&str> {
    let code = code.trim();
    let quote = code.chars().next().filter(|c| matches!(c, '\'' | '"'))?;
    code[1..].strip_suffix(quote).filter(|inner| !inner.contains([quote, '\\']))
}

fn interpolated(template: &str) -> Option<Value> {
    let mut pieces = template.split("${");
    let mut parts = vec![Value::from(pieces.next()?)];
    for piece in pieces {
        let (code, after) = piece.split_once('}')?;
        parts.extend([lookup(code.trim())?, after.into()]);
    }
    parts.retain(|part| part != "");
    (!template.contains(['`', '\\'])).then(|| json!({ "$join": parts }))
}
